from fractions import Fraction
from itertools import combinations, product
from math import comb
from statistics import NormalDist

import numpy as np
import pytest
from numpy.random import default_rng
from scipy.stats import binom

from relsmart_core.classes.weights import FewWeights, Periodic, Seen, members
from relsmart_core.learners.majority import hardest_share, majority_error, vote_chances, worst_majority_error
from relsmart_core.registry import LEARNERS, load
from relsmart_core.sampling.literal import SortedSamples
from relsmart_core.solvers.layers import out_degree


def layers_degree(s, low, high):
    layer, vertices, edges = comb(s, low), comb(s, low), 0
    for w in range(low + 1, high + 1):
        layer = layer * (s - w + 1) // w
        vertices, edges = vertices + layer, edges + w * layer
    return edges / vertices


def test_out_degree_matches_exact_sums():
    rng = default_rng(1)
    cases = [(s, low, high) for s in range(9) for high in range(s + 1) for low in range(high + 1)]
    for s in (60, 150, 1000, 5000):
        for _ in range(60):
            low, high = sorted(rng.integers(s + 1, size=2).tolist())
            cases += [(s, low, high), (s, 0, high), (s, low, min(s, low + 3))]
    expected = [layers_degree(*case) for case in cases]
    assert out_degree(*np.array(cases, float).T) == pytest.approx(expected, rel=1e-9, abs=1e-9)


@pytest.mark.parametrize("s", [10**6, 10**9])
@pytest.mark.parametrize("score", [-300, -10.1, -9.9, 0, 3, 9.9, 10.1])
def test_out_degree_is_the_mean_layer_of_a_large_ball(s, score):
    high = int((s + score * s**0.5) / 2)
    layers = np.arange(high, high - 11 * s**0.5, -1)
    sizes = np.append(1, np.cumprod(layers / (s - layers + 1))[:-1])
    degree = out_degree(*np.array([[s], [0], [high]], float))
    assert degree[0] == pytest.approx(np.average(layers, weights=sizes), rel=1e-10)


def random_classes(count):
    rng = default_rng(2)
    for _ in range(count):
        n = int(rng.integers(2, 8))
        yield FewWeights(n, tuple(np.unique(rng.integers(n + 1, size=rng.integers(1, 5))).tolist()))


@pytest.mark.parametrize("weight_class", [*random_classes(30), Periodic(5, 1), Periodic(5, 2), Periodic(6, 2)])
def test_losses_and_dimension_match_the_listed_class(weight_class):
    n, matrix = weight_class.n, members(weight_class)
    samples = default_rng(3).integers(n, size=(20, 5))
    for weight in weight_class.targets:
        target, seen = np.arange(n) < weight, Seen.of(SortedSamples(samples, n), range(weight))
        erm, oig = (load(LEARNERS[name]).on_profiles.loss(weight_class, weight, seen, 5) for name in ("erm", "oig"))
        for sample, erm_value, oig_value in zip(samples, erm, oig, strict=True):
            consistent = matrix[(matrix[:, sample] == target[sample]).all(axis=1)]
            assert erm_value == pytest.approx((consistent != target).mean(axis=1).max())
            assert oig_value == pytest.approx(component_density(matrix[:, sample], target[sample]) / 5)
    shattered = [
        size
        for size in range(n + 1)
        if any(len({*map(tuple, matrix[:, list(s)])}) == 2**size for s in combinations(range(n), size))
    ]
    assert weight_class.dimension == max(shattered)


def component_density(behaviours, target):
    """Edges per vertex in the target's component of the one-inclusion graph."""
    vertices, component, edges = {*map(tuple, behaviours)}, [tuple(target)], 0
    for vertex in component:
        for other in vertices:
            if sum(a != b for a, b in zip(vertex, other, strict=True)) == 1:
                edges += 1
                if other not in component:
                    component.append(other)
    return edges / 2 / len(component)


@pytest.mark.parametrize("m", range(6))
def test_majority_error_matches_enumeration(m):
    p = Fraction(3, 10)
    votes = [(p ** sum(s) * (1 - p) ** (m - sum(s)), 2 * sum(s) >= m) for s in product((0, 1), repeat=m)]
    assert majority_error(0.3, m) == pytest.approx(sum(chance * (1 - p if one else p) for chance, one in votes))


@pytest.mark.parametrize("m", [10**8, 10**8 + 1, 10**8 + 2])
def test_majority_error_across_the_switch_to_the_normal(m):
    p = 0.5 + np.linspace(-2, 2, 17) / m**0.5
    expected = p + (1 - 2 * p) * binom.sf((m - 1) // 2, m, p)
    assert majority_error(p, m) == pytest.approx(expected, abs=1e-11)


@pytest.mark.parametrize("m", [0, 1, 2, 3, 4, 10, 100, 10_000, 10_002])
def test_worst_error_is_the_running_maximum_over_both_labels(m):
    p = np.unique(np.append(np.linspace(0, 1, 1001), 0.5 - np.linspace(0, 0.5, 2001) / max(m, 1)))
    running = np.maximum.accumulate(np.maximum(majority_error(p, m), majority_error(1 - p, m)))
    worst = worst_majority_error(p, m)
    assert (worst >= running - 1e-13).all()
    assert worst == pytest.approx(running, abs=1e-7)
    assert 0 <= hardest_share(m) <= 0.5


@pytest.mark.parametrize("m", [10**6, 10**8, 10**8 + 2, 10**12])
@pytest.mark.parametrize("score", [0.0, 0.3, 2.0])
def test_a_close_vote_of_very_many_draws_follows_the_normal_law(m, score):
    """With the continuity correction, the normal law is off by O(1/m) this near a fair coin."""
    ones = 0.5 + score / (2 * m**0.5)
    expected = NormalDist(m * ones, (m * ones * (1 - ones)) ** 0.5).cdf(m / 2 - 0.5)
    says_zero, says_one = vote_chances(np.array(ones), np.array(1 - ones), m)
    assert (says_zero, says_one) == pytest.approx((expected, 1 - expected), abs=2e-6)
