from fractions import Fraction
from itertools import permutations

import numpy as np
import pytest

from relsmart_core.explicit import expected_errors, explicit_instance, vc_dimension
from relsmart_core.hunting.fast import FAST, fast_values
from relsmart_core.hunting.labelings import matrix_of, members_of, vc_dimensions
from relsmart_core.hunting.moves import neighbour, random_class
from relsmart_core.hunting.quantities import Quantities, quantity_names
from relsmart_core.hunting.rational import as_fraction
from relsmart_core.hunting.symmetry import Symmetries, count_types, group, types
from relsmart_core.marginals import Marginal
from relsmart_core.protocols import Setting


def some_classes(points, count, seed=0):
    rng = np.random.default_rng(seed)
    return np.array([random_class(rng, points) for _ in range(count)])


def test_the_counts_are_those_of_the_oeis():
    """A000616, and A003180 for permutations alone, each less the empty class."""
    assert [len(types(np.ones(n), Symmetries.ALL)) for n in range(1, 5)] == [2, 5, 21, 401]
    assert [len(types(np.ones(n), Symmetries.PERMUTATIONS)) for n in range(1, 5)] == [3, 11, 79, 3983]
    assert count_types(np.ones(5), Symmetries.PERMUTATIONS) == 37_333_247


@pytest.mark.parametrize("symmetries", Symmetries)
@pytest.mark.parametrize("weights", [(1, 1, 1), (1, 2, 1), (1, 1, 2), (1, 2, 3)])
def test_each_type_appears_once_by_its_least_mask(weights, symmetries):
    orders = [order for order in permutations(range(3)) if tuple(weights[i] for i in order) == weights]
    orders, flips = orders if symmetries else orders[:1], range(8 if symmetries == Symmetries.ALL else 1)

    def image(mask, order, flip):
        return sum(1 << (sum((v >> order[i] & 1) << i for i in range(3)) ^ flip) for v in range(8) if mask >> v & 1)

    least = {min(image(mask, order, flip) for order in orders for flip in flips) for mask in range(1, 256)}
    assert types(np.array(weights), symmetries).tolist() == sorted(least)
    assert count_types(np.array(weights), symmetries) == len(least)


@pytest.mark.parametrize(
    ("points", "marginal"),
    [
        (1, Marginal()),
        (3, Marginal("weights", values=(0, 1, 3))),
        (4, Marginal("zipf", exponent=1, outside=0.25)),
        (5, Marginal()),
        (5, Marginal("weights", values=(1, 2, 1, 2, 7))),
    ],
)
def test_the_fast_paths_agree_with_the_registry(points, marginal):
    members, ms = some_classes(points, 4, seed=points), (0, 1, 4, 6, 70)
    values = fast_values(FAST, members, marginal, ms)
    for row, one in enumerate(members):
        matrix = matrix_of(one)
        for name in ("erm", "oig", "oig-worst"):
            expected = [expected_errors(name, matrix, m=m, marginal=marginal).max() for m in ms]
            assert values[name][row] == pytest.approx(expected, rel=1e-10, abs=0)
        curve = explicit_instance(matrix, Setting(marginal=marginal), label="").certifiers["transductive"]("exact")
        assert values["transductive"][row] == pytest.approx([curve.prepare(m).values[0] for m in ms], rel=1e-10, abs=0)


def test_fractions_give_the_closed_forms_and_the_fast_values():
    cube, even = matrix_of(np.ones(8, bool)), np.full(3, 1 / 3)
    assert [as_fraction(name, cube, even, 2) for name in FAST] == [
        Fraction(4, 9),
        Fraction(2, 9),
        Fraction(2, 9),
        Fraction(1, 3),
    ]
    assert as_fraction("erm", cube, np.array([np.pi, 1, 1]) / (np.pi + 2), 2) is None
    members, marginal = some_classes(4, 3), Marginal("weights", values=(1, 2, 2, 5))
    for name, values in fast_values(FAST, members, marginal, (2,)).items():
        exact = [float(as_fraction(name, matrix_of(one), marginal.weights(4), 2)) for one in members]
        assert values[:, 0] == pytest.approx(exact, rel=1e-13)


@pytest.mark.parametrize("name", [name for name in quantity_names() if Quantities((name,), ()).symmetries])
def test_a_quantity_has_the_symmetries_claimed_for_it(name):
    quantities, rng = Quantities((name,), (2,), "subsets"), np.random.default_rng(1)
    marginal, members = Marginal("weights", values=(1, 1, 2)), members_of(np.array([7, 27, 47], np.uint32), 3)
    images = group(marginal.weights(3), quantities.symmetries)[1:]
    moved = np.array([one[rng.choice(images)] for one in members])
    assert quantities.measure(moved, marginal)[name] == pytest.approx(quantities.measure(members, marginal)[name])


def test_quantities_that_are_equal_get_the_same_bits():
    """At m = 0 and on a cube, OIG is optimal, and no orientation is worse than another."""
    values = Quantities(("oig", "oig-worst", "optimal"), (0, 3, 5)).measure(np.ones((1, 8), bool), Marginal())
    assert values["oig"].tolist() == values["oig-worst"].tolist() == values["optimal"].tolist()
    assert values["oig"][0] == pytest.approx([(2 / 3) ** m / 2 for m in (0, 3, 5)], rel=1e-13)


@pytest.mark.parametrize("points", [1, 4, 7])
def test_vc_dimensions_and_moves(points):
    members, rng = some_classes(points, 12), np.random.default_rng(0)
    assert vc_dimensions(members).tolist() == [vc_dimension(matrix_of(one)).lower for one in members]
    assert all(neighbour(rng, one).any() for one in members for _ in range(20))
