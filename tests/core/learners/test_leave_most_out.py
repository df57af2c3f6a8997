"""`leave-most-out`: its program against the definition, and its bounds against the program."""

import csv
from itertools import combinations, product
from pathlib import Path

import numpy as np
import pytest
from numpy.random import default_rng
from scipy.optimize import linprog
from scipy.stats import binom

from relsmart_core import InputError, Marginal, Setting
from relsmart_core.classes.set_system import SetSystem
from relsmart_core.constructions import by_weight, listed, union
from relsmart_core.constructions import product as product_of
from relsmart_core.learners.leave_most_out import LEARNER, set_system_curve
from relsmart_core.registry import find_problem
from relsmart_core.solvers.pool_bounds import Bands, construction_bound, heaviest_share, set_system_bound
from relsmart_core.solvers.pool_program import pool_values, shown_sets
from tolerances import mean_slack

with (Path(__file__).parents[2] / "reference" / "benchmark.csv").open() as file:
    REFERENCE = [row for row in csv.DictReader(file) if row["quantity"] in ("leave-most-out", "transductive")]


def curve(problem, sampler="auto", **keys):
    return find_problem(problem).build(Setting(**keys)).learners["leave-most-out"](sampler)


def value(curve, m):
    (only,) = curve.prepare(m).values
    return only


def by_definition(matrix, pool, shown):
    """An unknown for each choice of labelled positions, their labels, and other position."""
    unknowns, errors = {}, []
    for member in matrix[:, pool]:
        errors.append([])
        for seen in combinations(range(len(pool)), shown):
            for test in set(range(len(pool))) - set(seen):
                key = seen, tuple(member[list(seen)]), test
                errors[-1].append((unknowns.setdefault(key, len(unknowns)), member[test]))
    rows, limits = np.zeros((len(matrix), len(unknowns) + 1)), np.zeros(len(matrix))
    for row, terms in enumerate(errors):
        for column, label in terms:
            rows[row, column] += (-1 if label else 1) / len(terms)
            limits[row] -= label / len(terms)
    rows[:, -1] = -1
    return linprog(np.eye(len(unknowns) + 1)[-1], rows, limits, bounds=(0, 1)).fun


def test_the_reference_values():
    """With no budget the value at m is the transductive certificate at m + 1."""
    assert len(REFERENCE) == 20
    for row in REFERENCE:
        labels = int(row["labels"]) if row["labels"] else None
        m, found = int(row["m"]) - (labels is None), curve(row["problem"], n=int(row["n"]), labels=labels)
        assert (found.route(m).method, found.route(m).bound) == ("exact", "upper")
        assert value(found, m) == pytest.approx(float(row["lo"]), abs=1e-7), row


def test_the_program_is_that_of_the_definition():
    rng = default_rng(0)
    for _ in range(25):
        matrix, pool = rng.random((rng.integers(1, 8), 4)) < 0.5, rng.integers(4, size=rng.integers(1, 7))
        shown = int(rng.integers(len(pool)))
        (found,) = pool_values(matrix, np.bincount(pool, minlength=4)[None], shown)
        assert found == pytest.approx(by_definition(matrix, pool, shown), abs=1e-7)


def test_a_huge_pool_is_labelled_like_independent_draws():
    sets, chances = shown_sets(np.array([25 * 10**10, 75 * 10**10]), 2)
    assert dict(zip(map(tuple, sets.tolist()), chances, strict=True)) == pytest.approx(
        {(True, False): 1 / 16, (False, True): 9 / 16, (True, True): 6 / 16}
    )


def test_sampled_pools_agree_with_all_pools():
    keys = {"n": 3, "labels": 2, "marginal": Marginal("zipf", exponent=1, outside=0.2)}
    losses = curve("intervals", "literal", **keys).prepare(4).draw(default_rng(1), 20_000)
    assert abs(losses.mean() - value(curve("intervals", **keys), 4)) < mean_slack(losses)[0] < 0.01
    assert curve("intervals", **keys).route(10**6).method == "literal"


def test_a_program_too_large_is_refused_or_bounded():
    explicit, singletons = curve("thresholds", n=200, labels=5), curve("singletons", n=200, labels=5)
    with pytest.raises(InputError, match=f"Use m up to {explicit.reach},"):
        explicit.route(explicit.reach + 1)
    assert singletons.seams == (explicit.reach + 1,)
    assert value(singletons, 10**50) == pytest.approx(1 / 200)


SMALL = {
    "minority": by_weight(5, [0, 1, 4]),
    "sparse": by_weight(4, range(3)),
    "singletons": by_weight(4, [0, 1]),
    "parity": by_weight(3, [0, 2]),
    "nearly all ones, mass outside": by_weight(3, [2, 3]).under(Marginal("zipf", exponent=1, outside=0.3)),
    "levels": by_weight(4, [1, 3], levels=[(1, 0.4), (3, 0.6)]),
    "product": product_of(by_weight(2, [0, 2]), listed([[0, 0], [0, 1]]), masses=[0.7, 0.3]),
    "union": union(by_weight(2, [2]), by_weight(2, [1, 2])),
}


@pytest.mark.parametrize("name", SMALL)
def test_the_bound_is_above_the_program(name):
    for m, labels in ((0, 0), (3, 3), (3, 0), (4, 1), (4, 3)):
        exact = value(LEARNER.own_curve(SMALL[name], Setting(labels=labels), "exact"), m)
        assert exact - 1e-7 <= construction_bound(SMALL[name], m, labels) <= 0.5


@pytest.mark.parametrize(
    ("construction", "labels"),
    [
        (by_weight(7, [0, 1, 6]), 1),
        (by_weight(7, [0, 1, 6]), 3),
        (by_weight(7, [0, 1]), 1),
        (product_of(by_weight(3, [0, 3]), by_weight(4, [0, 1])), 3),
        (union(by_weight(3, [3]), by_weight(4, [0, 1])), 2),
    ],
)
def test_the_bound_is_near_the_program_on_large_pools(construction, labels):
    """Here the vote and the constant give the bound, and every pool has nearly the same value."""
    values = LEARNER.own_curve(construction, Setting(labels=labels), "literal").prepare(10**8).draw(default_rng(2), 3)
    assert np.ptp(values) < 1e-3
    assert values.max() - 1e-3 <= construction_bound(construction, 10**8, labels) <= 3 * values.min()


def test_the_bound_is_the_program_on_the_cube():
    assert construction_bound(by_weight(3, range(4)), 5, 2) == pytest.approx(value(curve("cube", n=3, labels=2), 5))


def test_the_limits_at_huge_n():
    """The adversary gives the rarer label a share M/m of the pool."""
    huge, share = {"n": 10**100, "beta": 0.1}, 0.2
    for labels in (1, 3, 9):
        wrong = binom.sf(labels // 2, labels, share)
        expected = share * (1 - wrong) + (1 - share) * wrong
        assert value(curve("minority", labels=labels, **huge), 5 * 10**90) == pytest.approx(expected, rel=1e-6)
    assert value(curve("sparse", labels=0, **huge), 5 * 10**90) == pytest.approx(share, rel=1e-6)
    assert value(curve("minority", labels=10**80, **huge), 10**90) == pytest.approx(0.5)
    assert value(curve("minority", **huge), 5 * 10**90) == pytest.approx(share, rel=1e-6)
    assert value(curve("sparse", labels=3, **huge), 10**300) == pytest.approx(1e-10, rel=1e-6)
    assert value(curve("parity", n=10**100, labels=10**100), 10**200) == pytest.approx(0.5 / np.e)


@pytest.mark.parametrize(("radius", "draws"), list(product((1, 30), (20, 500, 10**5, 10**9))))
def test_the_heaviest_share(radius, draws):
    counts = np.sort(default_rng(3).multinomial(draws, np.full(200, 1 / 200), 400))
    shares = counts[:, -radius:].sum(axis=1) / draws
    bound = heaviest_share(Bands(np.array([200.0]), np.array([1 / 200]), np.array([1 / 200])), radius, draws)
    assert shares.mean() - 6.11 * shares.std() / 20 - 1e-12 <= bound <= 1.3 * shares.mean()


def test_the_set_system_bound_is_above_the_program_on_a_drawn_class():
    system = SetSystem(8, 0.5)
    for m, labels in ((4, 4), (10**4, 1)):
        losses = set_system_curve(system, labels, "literal").prepare(m).draw(default_rng(4), 20)
        assert 0 < losses.mean() <= set_system_bound(system, m, labels)


def test_the_set_system_bound_lies_above_bayes_and_falls_soon_after():
    learners = find_problem("set-system").build(Setting(n=10**100, beta=0.1, labels=9)).learners
    step = int(1e95 / (4 * np.log(2e10)))
    assert value(learners["bayes"]("auto"), step * 99 // 100) == pytest.approx(0.5, abs=1e-5)
    assert value(learners["leave-most-out"]("auto"), step * 99 // 100) == 0.5
    assert 0.1 < value(learners["leave-most-out"]("auto"), 10 * step) < 0.12
