from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest

from relsmart_core.errors import InputError
from relsmart_core.explicit import OIG, HypothesisClass, hamming_ball, intervals, orient, thresholds, vc_dimension


def random_case(seed):
    rng = np.random.default_rng(seed)
    points = int(rng.integers(1, 9))
    matrix = rng.random((rng.integers(1, 120), points)) < rng.uniform(0.1, 0.6)
    return HypothesisClass(matrix), rng.integers(points, size=rng.integers(1, points + 3))


def check_optimal(graph):
    """Shares add up to the out-degrees, and no vertex bears any of an edge to a lighter one.

    Those are the optimality conditions for the sum of squares.
    """
    degree = [graph.out_degree(v) for v in range(len(graph.out_degrees))]
    total = [Fraction(0)] * len(degree)
    for (zero, one), pair in zip(graph.edges.tolist(), graph.toward_one.tolist(), strict=True):
        share = Fraction(*pair)
        assert 0 <= share <= 1
        assert share == 0 or degree[zero] <= degree[one]
        assert share == 1 or degree[one] <= degree[zero]
        total[zero] += share
        total[one] += 1 - share
    assert total == degree
    spanned = int(np.isin(graph.edges, graph.densest).all(axis=1).sum())
    assert Fraction(spanned, len(graph.densest)) == graph.density == max(degree)


@pytest.mark.parametrize("seed", range(60))
def test_random_graphs(seed):
    hypotheses, sample = random_case(seed)
    graph = orient(hypotheses, sample)
    assert (graph.vertices[graph.vertex] == hypotheses.matrix[:, np.unique(sample)]).all()
    assert len(graph.vertices) == len({tuple(row) for row in hypotheses.matrix[:, sample]})
    labellings = hypotheses.matrix[graph.representative][:, sample].astype(int)
    neighbours = {
        (u, v) if labellings[u].sum() < labellings[v].sum() else (v, u)
        for u, v in combinations(range(len(labellings)), 2)
        if abs(labellings[u] - labellings[v]).sum() == 1
    }
    assert sorted(map(tuple, graph.edges.tolist())) == sorted(neighbours)
    check_optimal(graph)
    assert graph.density <= vc_dimension(hypotheses).upper


@pytest.mark.parametrize("seed", range(3))
def test_large_graphs_with_many_levels_across_words(seed):
    rng = np.random.default_rng(seed)
    cube = rng.random((2500, 12)) < np.linspace(0.2, 0.5, 12)
    spread = np.tile(rng.random(200) < 0.5, (len(cube), 1))
    spread[:, np.arange(12) * 16 + 15] = cube
    graph = orient(spread)
    check_optimal(graph)
    assert len({graph.out_degree(v) for v in range(len(graph.out_degrees))}) > 10
    assert len(graph.edges) == len(orient(cube).edges)


@pytest.mark.parametrize(
    ("hypotheses", "density"),
    [
        (hamming_ball(4, 2), Fraction(16, 11)),
        (hamming_ball(10, 3), Fraction(115, 44)),
        (hamming_ball(9, 9), Fraction(9, 2)),
        (thresholds(700), Fraction(700, 701)),
        (intervals(90), Fraction(90**2, 90 * 91 // 2 + 1)),
    ],
)
def test_known_densities(hypotheses, density):
    graph = orient(hypotheses)
    assert graph.density == density and graph.error == density / hypotheses.points


@pytest.mark.parametrize("seed", range(15))
def test_leave_one_out_predictions_share_one_orientation(seed):
    hypotheses, sample = random_case(seed)
    graph, rng = orient(hypotheses, sample), np.random.default_rng(seed)
    for vertex, row in enumerate(graph.representative):
        target, mistakes = hypotheses.matrix[row], 0.0
        for index, point in enumerate(sample):
            rest = rng.permutation(np.delete(sample, index))
            mistakes += abs(OIG(hypotheses).fit(rest, target[rest]).predict([point])[0] - target[point])
        assert mistakes == pytest.approx(graph.out_degree(vertex), abs=1e-12)


@pytest.mark.parametrize("points", [[], [3], [-1], [0.5], [[0]]])
def test_bad_points(points):
    with pytest.raises(InputError):
        orient(thresholds(3), points)
