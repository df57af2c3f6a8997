"""`transductive` and `sound`, against the reference table, the listed class, and brute force over marginals."""

import csv
from dataclasses import replace
from itertools import combinations, product
from pathlib import Path

import numpy as np
import pytest
from numpy.random import default_rng
from scipy.stats import binom

from relsmart_core import OUTSIDE, Exact, Marginal, Setting
from relsmart_core import constructions as build
from relsmart_core.certifiers.composed import Composed
from relsmart_core.certifiers.repeat import Repeat, listed_repeat_curve
from relsmart_core.certifiers.sound import certified_curve, sound_curve
from relsmart_core.certifiers.transductive import _solve, transductive_certificate, transductive_curve
from relsmart_core.classes.target_tree import bare_leaves
from relsmart_core.explicit import best_certifiable
from relsmart_core.learners import oig
from relsmart_core.registry import find_problem
from relsmart_core.routes.choose import learner_curve
from relsmart_core.routes.part_samples import PointCounter
from relsmart_core.solvers.densest import listed_density
from tolerances import mean_slack

with (Path(__file__).parents[2] / "reference" / "benchmark.csv").open() as table:
    REFERENCE = [row for row in csv.DictReader(table) if row["quantity"] == "transductive"]

SETTING = Setting()


def measure(curve, m, trials=4000):
    """The cell's value, and how far off it can be."""
    cell = curve.prepare(m)
    if isinstance(cell, Exact):
        return max(cell.values), 1e-9
    losses = cell.draw(default_rng(m), trials)
    return losses.mean(axis=0).max(), mean_slack(losses).max() + cell.bias


def row(n, rare, **keys):
    return build.by_weight(n, [0, rare, n - rare], **keys)


def random_listed(rng, points):
    return build.listed(rng.random((rng.integers(2, 2**points), points)) < rng.random(), rng.dirichlet([1] * points))


def random_by_weight(rng, most):
    n = int(rng.integers(1, most + 1))
    start = int(rng.integers(n + 1))
    stepped = range(start, int(rng.integers(start, n + 1)) + 1, int(rng.integers(1, 5)))
    return build.by_weight(n, [stepped, *rng.integers(n + 1, size=rng.integers(2)).tolist()])


@pytest.mark.parametrize("line", REFERENCE, ids=lambda line: f"{line['problem']}-{line['m']}")
def test_transductive_matches_the_reference(line):
    curve = find_problem(line["problem"]).build(Setting(n=int(line["n"]))).certifiers["transductive"]("auto")
    assert curve.prepare(int(line["m"])).values[0] == pytest.approx(float(line["lo"]), abs=1e-9)


def test_the_certificate_of_one_sample_is_its_densest_subgraph():
    rng = default_rng(0)
    for _ in range(30):
        matrix, points = rng.random((7, 4)) < 0.5, rng.integers(OUTSIDE, 4, size=rng.integers(1, 6))
        vertices = np.unique(np.pad(matrix, ((0, 0), (0, 1)))[:, points], axis=0)
        edge = (vertices[:, None] != vertices).sum(axis=2) == 1
        subsets = (list(some) for size in range(len(vertices)) for some in combinations(range(len(vertices)), size + 1))
        densest = max(edge[some][:, some].sum() / (2 * len(some)) for some in subsets)
        assert transductive_certificate(matrix, points) == pytest.approx(densest / len(points))
    assert transductive_certificate(matrix, []) == 0.5


def test_the_formulas_give_the_density_of_the_listed_class_sample_by_sample():
    rng = default_rng(1)

    def part():
        return random_by_weight(rng, 3)

    shapes = [
        (True, lambda: random_by_weight(rng, 9)),
        (True, lambda: build.product(part(), random_listed(rng, 2))),
        (True, lambda: build.union(random_by_weight(rng, 5), part(), build.union(part(), part()))),
        (True, lambda: build.product(build.union(part(), build.product(part(), part())), part())),
        (False, lambda: build.union(random_listed(rng, 3), part(), build.product(part(), build.union(part(), part())))),
    ]
    for (exact, shape), _ in product(shapes, range(20)):
        construction = shape()
        n, leaves = construction.n, bare_leaves(construction)
        points = rng.integers(n, size=(12, rng.integers(1, 2 * n + 1)))
        counts = np.array([np.bincount(sample, minlength=n + 1) for sample in points])
        truth = listed_density(construction.listed("the test").hypotheses, counts)
        found = _solve(construction, iter(leaves), PointCounter(leaves).count(points, n)).density
        assert found == pytest.approx(truth, abs=1e-9) if exact else (found >= truth - 1e-9).all()


@pytest.mark.parametrize("sampler", ["profile", "literal"])
def test_every_route_of_transductive_has_the_enumerated_mean(sampler):
    construction = build.union(row(4, 1, levels=[(1, 0.5), (3, 0.5)]), build.by_weight(2, [1]), masses=[0.8, 0.2])
    for whole in (construction, construction.under(Marginal(outside=0.3))):
        value, slack = measure(transductive_curve(whole, SETTING, sampler), 5, 20_000)
        assert value == pytest.approx(measure(transductive_curve(whole, SETTING, "exact"), 5)[0], abs=slack)


def test_transductive_keeps_its_digits_at_1e100():
    """The graph is a ball of radius 3 about a constant labeling, whose density tends to 3."""
    n, m = 10**100, 10**60
    for allowed in (range(4), range(n - 3, n + 1), [3], [n - 3]):
        value, _ = measure(transductive_curve(build.by_weight(n, allowed), SETTING, "auto"), m, 8)
        assert value * m == pytest.approx(3)


def test_transductive_covers_oig_on_every_marginal_and_a_shaved_copy_does_not():
    rng, least = default_rng(2), np.inf
    for _ in range(40):
        listed = random_listed(rng, 4)
        listed = listed.under(replace(listed.marginal, outside=rng.choice([0, 0.3])))
        rates = [measure(transductive_curve(listed, SETTING, "exact"), m)[0] for m in range(5)]
        errors = [measure(learner_curve(oig.LEARNER, listed, SETTING, "exact"), m)[0] for m in range(4)]
        assert (np.diff(rates) <= 1e-12).all() and (np.array(rates[1:]) >= np.array(errors) - 1e-12).all()
    cube = build.by_weight(6, range(7))
    for m in (1, 4):
        rate = measure(transductive_curve(cube, SETTING, "auto"), m)[0]
        least = min(least, rate / measure(learner_curve(oig.LEARNER, cube, SETTING, "auto"), m)[0])
    assert 0.8 * least < 1 <= least


def test_sound_lies_between_the_best_on_all_marginals_and_transductive():
    rng = default_rng(3)
    for m in (1, 1, 2, 2, 3):
        listed = random_listed(rng, 3)
        best = best_certifiable(listed.hypotheses, m=m, marginal=listed.marginal, family="all")
        rate = measure(sound_curve(listed, SETTING, "auto"), m)[0]
        assert best.lo - 1e-9 <= rate <= measure(transductive_curve(listed, SETTING, "auto"), m)[0] + 1e-9


def test_sound_is_the_lower_of_repeat_and_transductive_and_names_their_learner():
    n, rare = 10**40, 10**20
    repeat, sound = Repeat(n, rare), sound_curve(row(n, rare), SETTING, "auto")
    assert measure(sound, 10**11)[0] == repeat.rate(repeat.rule(10**11)) and sound.certifies == "certified"
    assert measure(certified_curve(row(n, rare), SETTING, "auto"), 10**11)[0] == pytest.approx(1e-20)
    assert measure(sound, 10**39, 8)[0] == pytest.approx(1e-19)  # M/m
    heavy = row(n, rare, levels=[(1, 0.9), (n - 1, 0.1)])  # every sample has repeats
    value, slack = measure(sound_curve(heavy, SETTING, "auto"), 1000)
    assert value == pytest.approx(0.05, abs=slack)
    assert sound_curve(build.by_weight(n, range(n + 1)), SETTING, "auto").certifies == "oig"


def test_with_mass_off_a_minority_row_sound_is_still_the_lower_and_its_learner_follows():
    """On five draws `transductive` is ½, of which 0.0375 is for the mass off the row. `repeat` lies within that."""
    n, rare, outside = 10**6, 4, 0.075
    instance = find_problem("minority").build(Setting(n=n, beta=0.9, marginal=Marginal(outside=outside)))
    rule = Repeat(n, rare).rule(5)
    rate = 1 - (1 - rule.value) * (1 - outside) ** rule.prefix
    value, slack = measure(instance.certifiers["sound"]("auto"), 5, 100_000)
    assert 0.4625 < rate < 0.5 - 2 * slack and value == pytest.approx(rate, abs=slack)
    assert measure(instance.learners["certified"]("auto"), 5)[0] < 0.1  # majority; OIG would err 0.4625


def test_a_search_probes_sound_no_further_than_repeat_can_climb():
    n, rare = 10**6, 1000
    (seam,) = sound_curve(row(n, rare).under(Marginal("zipf", exponent=1)), SETTING, "auto").seams
    prefixes = [Repeat(n, rare).rule(m).prefix for m in (seam, 10 * seam, 10**7)]
    assert seam < n / 100 and prefixes[0] >= max(prefixes)


def test_the_exact_rate_of_repeat_is_its_mean_over_all_samples():
    listed = build.listed(np.eye(9), range(20, 29)).under(Marginal("zipf", exponent=0.1, outside=0.01))
    certify, samples = Repeat(9, 1), np.array(list(product(range(OUTSIDE, 9), repeat=3)))
    assert certify.rule(3).prefix > 1
    mean = listed.mass[samples].prod(axis=1) @ certify.rule(3).outputs(samples)
    assert measure(listed_repeat_curve(listed), 3)[0] == pytest.approx(mean)


def test_the_composed_learner_has_the_error_of_its_definition():
    """A vote on singletons, beside OIG on a cube. In a union, the target lies on one of them."""
    parts, m = (build.by_weight(13, [1]), build.by_weight(3, range(4))), 4
    draws, ones = np.ogrid[: m + 1, : m + 1]
    says_one = np.heaviside(2 * ones - draws, 0.5)

    def vote(share):
        errors = binom.pmf(ones, draws, share) * (says_one * (1 - share) + (1 - says_one) * share)
        return 0.6 * binom.pmf(draws[:, 0], m, 0.6) @ errors.sum(axis=1)

    guess = 0.4 * (1 - 0.4 / 3) ** m / 2
    for whole in (build.product(*parts, masses=[0.6, 0.4]), build.union(*parts, masses=[0.6, 0.4])):
        curve = Composed(whole).learner({0}, "profile")
        losses = curve.prepare(m).draw(default_rng(0), 60_000)
        errors, slack = losses.mean(axis=0), mean_slack(losses).max()
        assert errors.max() == pytest.approx(vote(1 / 13) + guess, abs=slack)
    assert errors.min() == pytest.approx(vote(0) + guess, abs=slack) and vote(1 / 13) - vote(0) > 2 * slack


@pytest.mark.parametrize("compose", [build.product, build.union])
def test_one_composed_pair_is_sound_on_other_marginals_and_a_shaved_copy_is_not(compose):
    n, rare, least = 10**8, 10**4, np.inf
    for heavy, mass, share, m in product((5, rare), (0.1, 0.5), (1, 0.7, 0), (1, 40)):
        part = row(n, rare, levels=[(heavy, mass), (n - heavy, 1 - mass)])
        composed = Composed(compose(part, build.by_weight(50, [2]), masses=[share, round(1 - share, 1)]))
        rate, slack = measure(composed.certifier({0}, "auto"), m, 1500)
        error, more = measure(composed.learner({0}, "auto"), m, 1500)
        assert rate >= error - slack - more
        if (heavy, mass, share, m) == (rare, 0.5, 1, 40):
            rate, slack = measure(composed.certifier({0}, "auto"), m, 20_000)
            error, more = measure(composed.learner({0}, "auto"), m, 20_000)
            least = 0.8 * (rate + slack) - (error - more)
    assert least < 0


def test_a_composition_has_the_rate_of_its_parts():
    """At c = 2.43, `repeat` certifies 0.1002 on the row. The cube's points are all new, so OIG tosses a coin."""
    n, rare = 10**100, 10**80
    whole = build.product(row(n, rare), build.by_weight(10**50, range(10**50 + 1)), masses=[0.7, 0.3])
    value, _ = measure(sound_curve(whole, SETTING, "auto"), 243 * 10**39 // 7, 64)
    assert value == pytest.approx(0.7 * 0.1002 + 0.3 / 2, abs=5e-4)


def test_an_audit_keeps_the_pair_of_the_marginal_assumed():
    heavy = row(10**8, 10**4, levels=[(1, 0.9), (10**8 - 1, 0.1)])
    assert measure(sound_curve(heavy, Setting(assumed=Marginal()), "auto"), 300, 64)[0] == 1
    assert measure(sound_curve(heavy, SETTING, "auto"), 300, 64)[0] < 0.1
