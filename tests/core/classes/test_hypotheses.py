from itertools import combinations
from math import ceil

import numpy as np
import pytest

from relsmart_core.errors import InputError
from relsmart_core.explicit import HypothesisClass, cover_size, hamming_ball, intervals, thresholds, vc_dimension
from relsmart_core.marginals import Marginal


def shatters(matrix, points):
    return len({tuple(row) for row in matrix[:, list(points)]}) == 2 ** len(points)


def test_ways_to_build_a_class():
    from_function = HypothesisClass.from_function(lambda t, x: x >= t, [0, 0.5, 1, 2, 3], range(3))
    assert from_function == thresholds(3) == HypothesisClass(2 * thresholds(3).matrix - 1)
    assert from_function.names == ("0", "0.5", "2", "3")
    assert HypothesisClass(np.eye(50)[[0, 0, 7]]).names == ("row 1", "row 3")
    assert HypothesisClass(np.eye(3, dtype=bool).T[::-1]).names == ("001", "010", "100")


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: HypothesisClass([[0, 1], [1, 2]]), "Row 2, column 2 holds 2"),
        (lambda: HypothesisClass([[0, -1]]), "Row 1, column 1"),
        (lambda: HypothesisClass([[0, np.nan]]), "holds nan"),
        (lambda: HypothesisClass([[]]), "at least one"),
        (lambda: HypothesisClass([[0], [1]], ["a"]), "1 names for 2"),
        (lambda: HypothesisClass([[0], [1]], ["a", "a"]), "named 'a'"),
        (lambda: hamming_ball(1000, 500), "at most"),
        (lambda: cover_size(thresholds(3), radius=2), "radius = 2"),
    ],
)
def test_bad_input(build, message):
    with pytest.raises(InputError, match=message):
        build()


@pytest.mark.parametrize(
    ("hypotheses", "dimension"),
    [
        (HypothesisClass([[1]]), 0),
        (thresholds(90), 1),
        (intervals(30), 2),
        (hamming_ball(12, 3), 3),
        (hamming_ball(9, 9), 9),
    ],
)
def test_known_vc_dimensions(hypotheses, dimension):
    assert str(vc_dimension(hypotheses)) == f"{dimension} (exact)"


@pytest.mark.parametrize("seed", range(40))
def test_vc_dimension_by_enumeration(seed):
    rng = np.random.default_rng(seed)
    matrix = rng.random((rng.integers(1, 100), 7)) < rng.uniform(0.1, 0.5, 7)
    truth = max(k for k in range(8) for points in combinations(range(7), k) if shatters(matrix, points))
    found, hurried = vc_dimension(matrix), vc_dimension(matrix, effort=1e4)
    assert found.lower == found.upper == len(found.witness) == truth and shatters(matrix, found.witness)
    assert hurried.lower <= truth <= hurried.upper


@pytest.mark.parametrize("seed", range(20))
def test_cover_size_by_enumeration(seed):
    hypotheses = HypothesisClass(np.random.default_rng(seed).random((11, 6)) < 0.5)
    marginal, rows = Marginal("zipf", exponent=0.5), range(len(hypotheses))
    near = (hypotheses.matrix[:, None] != hypotheses.matrix) @ marginal.weights(6) <= 0.35
    truth = min(k + 1 for k in rows for cover in combinations(rows, k + 1) if near[list(cover)].any(axis=0).all())
    found = cover_size(hypotheses, radius=0.35, marginal=marginal)
    assert found.lower == found.upper == truth and near[list(found.witness)].any(axis=0).all()


def test_known_covers():
    """The Hamming code covers the 7-cube perfectly; a threshold covers ten more on each side."""
    assert str(cover_size(hamming_ball(7, 7), radius=1 / 7)) == "16 (exact)"
    found = cover_size(thresholds(1000), radius=0.01)
    assert found.lower <= ceil(1001 / 21) <= found.upper
