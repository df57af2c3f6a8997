"""The classes on a user's rows, against published counts, brute force and a linear program."""

import operator
import re
from fractions import Fraction
from itertools import product
from math import comb

import numpy as np
import pytest
from numpy.random import default_rng
from scipy.optimize import linprog
from sklearn.datasets import load_iris

from relsmart_core import InputError
from relsmart_core.classes.on_points import BOXES, CONJUNCTIONS, FEATURE_CLASSES, HALFSPACES, STUMPS, pooled
from relsmart_core.explicit import vc_dimension

SIGNS = {"≥": operator.ge, "≤": operator.le, "<": operator.lt, "=": operator.eq}


def listed(kind, rows):
    rows = np.array(rows, float)
    return kind.on(rows, "abcdefgh"[: rows.shape[1]])


def labelings(kind, rows):
    return set(map(tuple, listed(kind, rows).matrix.tolist()))


def cube(columns):
    return list(product((0, 1), repeat=columns))


@pytest.mark.parametrize(("columns", "count"), [(1, 4), (2, 14), (3, 104), (4, 1882)])
def test_threshold_functions_have_their_published_counts(columns, count):
    """OEIS A000609."""
    assert len(listed(HALFSPACES, cube(columns))) == count


@pytest.mark.parametrize(("rows", "columns"), [(1, 1), (9, 1), (30, 2), (14, 3), (10, 5), (6, 8)])
def test_general_position_gives_covers_count(rows, columns):
    points = default_rng(rows).normal(size=(rows, columns))
    assert len(listed(HALFSPACES, points)) == 2 * sum(comb(rows - 1, k) for k in range(columns + 1))


@pytest.mark.parametrize("columns", [2, 3, 4])
def test_halfspaces_on_a_decimal_grid_are_what_a_linear_program_separates(columns):
    grid = pooled(default_rng(columns).integers(3, size=(7, columns)) * 1.0)[0]
    vectors = np.column_stack([np.ones(len(grid)), grid])

    def separable(labels):
        constraints = np.where(labels, -1, 1)[:, None] * vectors
        return linprog(np.zeros(columns + 1), constraints, -np.ones(len(grid)), bounds=(None, None)).status == 0

    halves = {labels for labels in product((False, True), repeat=len(grid)) if labels[0] and separable(labels)}
    expected = halves | {tuple(not label for label in labels) for labels in halves}
    assert labelings(HALFSPACES, (grid + 1) / 10) == labelings(HALFSPACES, (grid + 1e9) / 100) == expected


def test_decimals_on_a_line_or_a_plane_stay_on_it():
    assert len(listed(HALFSPACES, [[0.1, 0.2], [0.2, 0.1], [0.3, 0]])) == 6
    assert len(listed(HALFSPACES, [[0.1, 0.2], [0.2, 0.1], [0.3, 1e-30]])) == 8
    assert len(listed(HALFSPACES, [[0.1, 0.2, 0.3], [0.2, 0.2, 0.4], [0.1, 0.7, 0.8], [0.2, 0.7, 0.9]])) == 14


def test_iris_has_238_stumps():
    assert len(listed(STUMPS, load_iris().data)) == 238


@pytest.mark.parametrize("seed", range(6))
def test_stumps_and_boxes_match_their_definitions(seed):
    points = pooled(default_rng(seed).integers(4, size=(9, 1 + seed % 3)) * 1.0)[0]
    cuts = [column >= cut for column in points.T for cut in range(5)]
    assert labelings(STUMPS, points) == {tuple(side) for cut in cuts for side in (cut, ~cut)}

    def is_box(labels):
        ones = points[list(labels)]
        return not len(ones) or tuple(((points >= ones.min(0)) & (points <= ones.max(0))).all(1)) == labels

    assert labelings(BOXES, points) == set(filter(is_box, product((False, True), repeat=len(points))))


def test_conjunctions_are_the_subcubes_and_need_two_values():
    assert len(listed(CONJUNCTIONS, cube(4))) == 3**4 + 1
    with pytest.raises(InputError, match=r"more in 'b'\. "):
        listed(CONJUNCTIONS, [[0, 0], [1, 1], [1, 2]])


def holds(rule, point):
    if rule in ("never", "always"):
        return rule == "always"
    if " and " in rule:
        return all(holds(part, point) for part in rule.split(" and "))
    side, sign, level = re.fullmatch(r"(.*) ([≥≤<=]) (\S+)", rule).groups()
    terms = re.findall(r"([-+]) (?:(\S+)·)?([a-h])", f"+ {side}")
    total = sum(Fraction(f"{s}{weight or 1}") * Fraction(repr(point[ord(name) - 97])) for s, weight, name in terms)
    return SIGNS[sign](total, Fraction(level))


@pytest.mark.parametrize("kind", FEATURE_CLASSES.values(), ids=FEATURE_CLASSES)
def test_each_name_is_a_rule_that_gives_its_labels_and_the_bounds_hold(kind):
    steps = default_rng(1).integers(2 if kind.two_valued else 30, size=(9, 3))
    points = pooled(steps / [10, 1e4, 0.01] + [0, 0, 2000])[0]
    found = listed(kind, points)
    assert [[holds(name, point) for point in points.tolist()] for name in found.names] == found.matrix.tolist()
    assert len(found) <= kind.most(points) and vc_dimension(found).upper <= kind.dimension(3)


def test_equal_rows_are_one_point():
    points, point = pooled(np.array([[2.0, 0.0], [1, 5], [2, -0.0]]))
    assert (points.tolist(), point.tolist()) == ([[2, 0], [1, 5]], [0, 1, 0])


def test_a_large_class_is_refused_with_what_would_fit():
    assert 2 * sum(comb(60, k) for k in range(5)) <= 2**20 < 2 * sum(comb(61, k) for k in range(5))
    with pytest.raises(InputError, match=r'first 61 rows would fit, and so would columns = \["a", "b"\]'):
        listed(HALFSPACES, default_rng(0).random((300, 4)))
    with pytest.raises(InputError, match="first 10,000 rows"):
        listed(STUMPS, np.arange(20_000)[:, None])
