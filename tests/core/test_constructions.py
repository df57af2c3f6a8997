import pickle
from functools import reduce
from math import exp, sqrt

import numpy as np
import pytest
from numpy.random import default_rng

from relsmart_core import OUTSIDE, InputError, Marginal, Setting
from relsmart_core.classes.allowed import weight_class_of
from relsmart_core.construction_problem import construction_problem
from relsmart_core.constructions import by_weight, listed, power, product, union
from relsmart_core.sampling.levels import LevelSampler
from relsmart_core.sampling.literal import point_sampler
from tolerances import NORMAL_SCORE, mean_slack

BIT = by_weight(1, [0, 1])


def two_parts(n, gamma=0.5):
    rare, free = power(n, 0.8), power(n, gamma)
    return product(by_weight(n, [0, rare, n - rare]), by_weight(free, range(free + 1)), masses=[0.7, 0.3])


def members(construction):
    return set(construction.listed("the test").hypotheses.names)


def test_the_builders_give_the_classes_of_their_definitions():
    one, some = by_weight(2, [1]), listed([[0, 0], [1, 1]], weights=[1, 3])
    assert members(product(one, some)) == {"1000", "0100", "1011", "0111"}
    assert members(union(one, some)) == {"1000", "0100", "0000", "0011"}
    assert members(union(one, product(BIT, one))) == {"10000", "01000", "00010", "00001", "00110", "00101"}
    nested = product(union(one, some, masses=[0.2, 0.8]), BIT)
    assert nested.listed("the test").mass == pytest.approx([0.05, 0.05, 0.1, 0.3, 0.5, 0])
    assert [level[:2] for level in nested.levels] == [(0, 2), (2, 1), (3, 1), (4, 1)]


def test_any_list_of_ranges_allows_just_its_weights():
    rng, n = default_rng(0), 60
    for _ in range(300):
        ranges = [
            range(a, rng.integers(a, n + 1) + 1, rng.integers(1, 5)) for a in rng.integers(n, size=rng.integers(1, 4))
        ]
        found, wanted = weight_class_of(n, ranges), sorted({weight for run in ranges for weight in run})
        assert [weight for run in found.runs for weight in run] == wanted
        shattered = [all(any(k <= w <= k + n - d for w in wanted) for k in range(d + 1)) for d in range(n + 1)]
        assert found.dimension == sum(shattered) - 1
        assert {
            max([w for w in wanted if w <= 30], default=wanted[0]),
            min([w for w in wanted if w > 30], default=wanted[-1]),
        } <= set(found.nearest(0.5))


def test_a_construction_travels_small_and_compares_by_value():
    def build():
        return union(two_parts(10**50), listed([[0, 1], [1, 1]]), by_weight(10**9, range(10**9, 5, -7)))

    used, fresh = build(), build()
    assert used.levels and used.size is None and used.n == 10**50 + 10**25 + 10**9 + 2
    assert used == fresh == pickle.loads(pickle.dumps(used)) and hash(used) == hash(fresh)
    assert pickle.dumps(used) == pickle.dumps(fresh) and len(pickle.dumps(used)) < 2000
    assert two_parts(10**50, 0.3) != two_parts(10**50)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: by_weight(1e20, [0]), r"by_weight\(1e\+20.*power"),
        (lambda: by_weight(10**30, [0, 10**30 * 0.5]), "allowed weight.*power"),
        (lambda: power(1e20, 0.5), r"2\^53"),
        (lambda: power(10, -1), "exponent from 0"),
        (lambda: power(10, 1e9), "below 1e300"),
        (lambda: by_weight(2.5, [0]), "whole number"),
        (lambda: by_weight(0, [0]), "from 1 to"),
        (lambda: by_weight(10**400, [0]), "from 1 to"),
        (lambda: by_weight(5, [0, 6]), r"by_weight\(5.*weight 6"),
        (lambda: by_weight(10**50, range(10**50 + 2)), r"weight n \+ 1"),
        (lambda: by_weight(5, range(-1, 3)), "weight -1"),
        (lambda: by_weight(5, [range(0)]), "empty"),
        (lambda: by_weight(5, 3), "use a list"),
        (lambda: by_weight(10**9, (w for w in range(10**9))), "as ranges"),
        (lambda: by_weight(10**9, [range(0, 10**9, 2), range(0, 10**9, 3)]), "interleave"),
        (lambda: by_weight(5, [1], [(2, 0.5), (2, 0.5)]), "1 fewer points"),
        (lambda: by_weight(5, [1], [(2, 0.5), (3, 0.6)]), "levels sum to 1.1"),
        (lambda: by_weight(5, [1], [(0, 0.5), (5, 0.5)]), "level 1"),
        (lambda: by_weight(5, [1], [(2, 0.5), (3, float("nan"))]), "Level 2"),
        (lambda: listed([[0, 1]], [1]), "2 points.*shape"),
        (lambda: listed([[0, 1]], [1, -1]), "Weight 2"),
        (lambda: product(), "at least one part"),
        (lambda: product([BIT, BIT]), r"Part 1 is a list.*\*parts"),
        (lambda: union(BIT, BIT, masses=[1]), "union.*one for each part"),
        (lambda: product(BIT, BIT, masses=[1, -0.1]), "Part 2 has the mass -0.1"),
        (lambda: product(BIT, BIT, masses=[0.7, 0.7]), "sum to 1.4"),
        (lambda: reduce(union, [BIT] * 400), r"at most 50 deep.*union\(\*parts"),
    ],
)
def test_nonsense_is_refused_and_named(attempt, message):
    with pytest.raises(InputError, match=message):
        attempt()


def test_points_are_drawn_without_listing_them():
    n = 4 * 10**17
    whole = union(by_weight(n, [0], [(3, 0.5), (n - 3, 0.5)]), by_weight(n, [1]), masses=[0.8, 0.2])
    marginal = Marginal("levels", levels=whole.marginal.levels, outside=0.5)
    points = point_sampler(marginal, whole.n)(default_rng(0), 20_000, 1)
    events = np.hstack([points == OUTSIDE, points == 2, (points > 2) & (points < n // 2), points >= n]) * 1.0
    assert (abs(events.mean(axis=0) - [0.5, 0.2 / 3, 0.1, 0.1]) < mean_slack(events)).all()
    assert points.max() < 2 * n


@pytest.mark.parametrize("n", [10**6, 10**13, 10**100])
def test_level_profiles_have_their_closed_form_means(n):
    levels = Marginal("levels", levels=[(0.25, 0.75)], outside=0.2).levels_at(n)
    drawn = LevelSampler(levels, [n // 20, 0]).draw(default_rng(0), n, 500)
    points, load = np.array([0.25, 0.75]), np.array([2.4, 0.8 / 3])
    unseen = points * np.exp(-load)
    for counts, expected in (
        (drawn.draws, [0.6, 0.2]),
        (drawn.ones, [0.12, 0]),
        (drawn.unseen, unseen),
        (drawn.unseen_ones, [0.05 * exp(-2.4), 0]),
        (drawn.once, unseen * load),
        (drawn.repeats, points * load - points + unseen),
        (drawn.outside, 0.2),
    ):
        assert counts.mean(axis=0) / n == pytest.approx(expected, abs=NORMAL_SCORE / sqrt(500 * 10**6))


def test_a_function_declares_its_parameters():
    def rows(n, count, beta=0.5):
        return union(*[by_weight(n, [power(n, 1 - beta)])] * count)

    problem = construction_problem(rows)
    assert (problem.needs, problem.allows) == (("n", "count"), ("beta", "marginal", "family"))
    instance = problem.build(Setting(n=10**4, beta=0.75, parameters={"count": 2}))
    assert (instance.label, instance.n, instance.points, instance.landmarks) == ("rows", 10**4, 2 * 10**4, (10, 10**4))
    for parameters, message in (
        ({}, "needs count"),
        ({"count": 0}, r"rows\(n=9, count=0\).*union"),
        ({"count": 1, "k": 1}, "no k"),
    ):
        with pytest.raises(InputError, match=message):
            problem.build(Setting(n=9, parameters=parameters))
    with pytest.raises(InputError, match="returned a int"):
        construction_problem(lambda n: n).build(Setting(n=9))


def test_a_marginal_replaces_the_constructions_own():
    small = product(by_weight(3, [1], [(1, 0.9), (2, 0.1)]), union(BIT, listed([[0, 1], [1, 1]])))
    for marginal in (
        Marginal(),
        Marginal("zipf", exponent=1, outside=0.1),
        Marginal("two-level", heavy=2, mass=1),
        Marginal("weights", values=(0, 1, 1, 1, 2, 5)),
    ):
        replaced = small.under(marginal)
        assert members(replaced) == members(small)
        assert replaced.listed("the test").mass == pytest.approx([*marginal.weights(6), marginal.outside])
    settings = [{}, {"marginal_given": True}, {"marginal": Marginal("zipf", exponent=1)}]
    instances = [construction_problem(two_parts).build(Setting(n=10**40, **keys)) for keys in settings]
    assert [each.label for each in instances] == [
        "two_parts",
        "two_parts, uniform",
        "two_parts, zipf(exponent=1) in steps",
    ]
    # The free part is learned, and OIG still guesses on the row, whose mass is 0.7 or nearly 1.
    errors = [each.learners["oig"]("auto").prepare(10**30).draw(default_rng(0), 2).max() for each in instances[:2]]
    assert errors == pytest.approx([0.35, 0.5])
