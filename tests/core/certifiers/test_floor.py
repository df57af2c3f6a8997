"""`floor` against what is known of the best certifiable error, and each step of its proof against enumeration."""

from fractions import Fraction
from itertools import combinations
from itertools import product as tuples
from math import exp, factorial, log

import numpy as np
import pytest
from numpy.random import default_rng
from scipy.optimize import linprog

from relsmart_core import Marginal
from relsmart_core.certifiers.floor import floor
from relsmart_core.certifiers.repeat import Repeat
from relsmart_core.classes.hypotheses import HypothesisClass
from relsmart_core.constructions import by_weight, listed, product, union
from relsmart_core.explicit import best_certifiable, optimal, thresholds
from relsmart_core.solvers.hard_weights import _Bands, _hidden_labels
from relsmart_core.solvers.matchings import listed_hardness
from relsmart_core.solvers.pools import SCALES, Hardness, least_certificate
from relsmart_core.solvers.programs import best_on_all

N, M = 10**40, 10**20
MINORITY = by_weight(N, [0, M, N - M])


def limit(c, most=0.5):
    """The limit law at m = c·√M, if the pool may take up to that mass."""
    q = np.linspace(0, min(most, 1 / c), 10**5)
    return (1 - (1 - q) * np.exp((q * c) ** 2 / 2)).max()


def random_part(rng, points):
    if rng.random() < 0.5:
        return listed(rng.random((rng.integers(2, 7), points)) < 0.5)
    return by_weight(points, [int(weight) for weight in rng.integers(points + 1, size=2)])


@pytest.mark.parametrize("seed", range(9))
def test_it_is_at_most_the_best_on_every_marginal(seed):
    rng = default_rng(seed)
    parts = random_part(rng, 1), random_part(rng, 2)
    construction = (random_part(rng, 3), product(*parts), union(*parts))[seed % 3]
    values = tuple(rng.dirichlet(np.ones(3))) if seed % 4 else (1, 1, 1)
    construction = construction.under(Marginal("weights", values=values, outside=0.2 * (seed % 5 == 1)))
    whole, m = construction.listed("the test"), int(rng.integers(1, 4))
    best = best_on_all(whole.hypotheses, whole.mass, m)
    assert optimal(whole.hypotheses, m=m, marginal=whole.marginal).error - 1e-6 <= floor(construction, m) <= best.hi


def hidden_ones(n, rare, mass, m):
    """If random ones share this mass: the law of the number of distinct points drawn, and the Bayes error."""
    ones, zeros = np.ogrid[: m + 1, : m + 1]
    new_one, new_zero = mass * (1 - ones / rare).clip(0), (1 - mass) * (1 - zeros / (n - rare)).clip(0)
    chances = 1.0 * (ones + zeros == 0)
    for _ in range(m):
        moved = np.roll(chances * new_one, 1, axis=0) + np.roll(chances * new_zero, 1, axis=1)
        chances = moved + chances * (1 - new_one - new_zero)
    return np.bincount((ones + zeros).ravel(), chances.ravel()), (chances * np.minimum(new_one, new_zero)).sum()


@pytest.mark.parametrize(("n", "rare", "m"), [(14, 3, 3), (40, 5, 6), (200, 20, 12), (10**4, 30, 12), (10**6, 200, 25)])
def test_it_is_just_below_the_cheapest_certifier_that_covers_hidden_ones(n, rare, m):
    """The certifier reads how many points are distinct, and must cover the Bayes error at each mass of the ones."""
    laws, errors = map(
        np.array, zip(*(hidden_ones(n, rare, q, m) for q in np.linspace(rare / n, 0.5, 60)), strict=True)
    )
    cheapest = linprog(laws[0], -laws, -errors, bounds=(0, 1)).fun
    assert 0.75 * cheapest < floor(by_weight(n, [rare]), m) <= cheapest


def test_a_pool_lifts_it_above_optimal():
    singletons = by_weight(4, [0, 1])
    hypotheses = singletons.listed("the test").hypotheses
    best = best_certifiable(hypotheses, m=0, family="all").hi
    assert optimal(hypotheses, m=0).error + 0.2 < floor(singletons, 0) <= best


@pytest.mark.parametrize(("points", "rare", "m"), [(4, 1, 2), (5, 2, 3), (6, 2, 2), (6, 3, 2), (3, 1, 4)])
@pytest.mark.parametrize("share", [0.3, 0.97])
def test_hidden_labels_against_enumeration(share, points, rare, m):
    """Both halves of the proof: the Bayes error, and the least that a certifier pays under D to cover an error.

    The cheapest certifier outputs 1 on the samples that the mixture favours most (Neyman and Pearson).
    """
    mass = np.append(np.linspace(0.98, 1.02, points) * share / points, 1 - share)
    hardness = _hidden_labels(_Bands([points], mass[:1], mass[-2:-1]), np.array([float(rare)]), m)
    for scale in (0, 20, len(SCALES) - 1):
        error, pairs, variance = (field[scale] for field in hardness)
        pool = (pairs * rare * 2 / m / (m - 1)) ** 0.5
        labels = np.array([np.isin(np.arange(points + 1), ones) for ones in combinations(range(points), rare)])
        moved = mass + pool * (labels / rare - (np.arange(points + 1) < points) / points)
        bayes, laws = 0.0, []
        for sample in map(list, tuples(range(points + 1), repeat=m)):
            chances = moved[:, sample].prod(axis=1) / len(labels)
            laws.append((chances.sum(), mass[sample].prod()))
            for seen in np.unique(labels[:, sample], axis=0):
                weights = (chances * (labels[:, sample] == seen).all(axis=1))[:, None] * moved
                bayes += np.minimum((weights * labels).sum(axis=0), (weights * ~labels).sum(axis=0)).sum()
        assert error <= bayes + 1e-12 and (m >= points or error >= 0.3 * bayes)
        covered, paid = np.cumsum([(0, 0), *sorted(laws, key=lambda law: law[1] / law[0])], axis=0).T
        for to_cover in (error, 0.5):
            proved = least_certificate(Hardness(*np.array([[to_cover], [pairs], [variance]])), m)
            assert proved <= np.interp(to_cover, covered, paid) + 1e-12


@pytest.mark.parametrize("m", [2, 3, 10, 40])
def test_the_chance_of_no_collision_in_several_pools(m):
    """The chance is m! times a coefficient of e^(rest·x)·∏(1 + mass·x/points)^points."""
    pools = [(Fraction(1, 2 * m), 1), (Fraction(1, m), 5)]
    series = [(1 - sum(mass for mass, _ in pools)) ** k / factorial(k) for k in range(m + 1)]
    for each in (mass / points for mass, points in pools for _ in range(points)):
        series = [now + each * before for now, before in zip(series, [0, *series], strict=False)]
    exact = 1 - 0.5 / float(series[m] * factorial(m))
    pairs = float(sum(mass**2 / points for mass, points in pools)) * m * (m - 1) / 2
    assert exact - 0.03 <= least_certificate(Hardness(*np.array([[0.5], [pairs], [0]])), m) <= exact + 1e-12


@pytest.mark.parametrize("seed", range(8))
def test_matchings_are_at_most_optimal(seed):
    rng = default_rng(seed)
    hypotheses, weights, m = HypothesisClass(rng.random((10, 5)) < 0.4), rng.dirichlet(np.ones(5)), seed % 4
    bound = next(listed_hardness(listed(hypotheses.matrix, weights), 1.0, m)).error[0]
    least = optimal(hypotheses, m=m, marginal=weights).error
    assert 0.5 * least <= bound <= least + 1e-6


def test_on_many_thresholds_it_meets_the_bayes_error_of_the_continuum():
    """A test point errs by the nearer of the two draws around it, or the ends: 1/(2(m + 2))."""
    assert floor(listed(thresholds(200).matrix), 10) == pytest.approx(1 / 24, rel=0.03)


@pytest.mark.parametrize("c", [0.3, 1, 2.43, 5, 100])
@pytest.mark.parametrize("allowed", [[0, M, N - M], range(M + 1), [N - M]])
def test_the_limit_on_rare_labels(allowed, c):
    assert 0.998 * limit(c) <= floor(by_weight(N, allowed), int(c * 1e10)) <= limit(c) * 1.0001


@pytest.mark.parametrize(("n", "rare"), [(50, 1), (1000, 30), (10**6, 1000), (10**100, 10**95)])
def test_it_is_at_most_repeat(n, rare):
    repeat = Repeat(n, rare)
    for m in (1, 2, 3, *(int(c * rare**0.5) + 4 for c in (1, 3, 30))):
        assert 0 < floor(by_weight(n, [0, rare, n - rare]), m) <= repeat.rate(repeat.rule(m))


def test_free_points_cost_half_their_unseen_mass():
    weights = Marginal("zipf", exponent=1).weights(10**4)
    least = (weights * (1 - weights) ** 1000).sum() / 2
    assert 0.9 * least <= floor(by_weight(10**4, range(10**4 + 1)).under(Marginal("zipf", exponent=1)), 1000) <= least
    assert floor(by_weight(N, range(0, N + 1, 2)), N) == pytest.approx(exp(-1) / 2)


def test_a_product_is_as_hard_as_its_parts_together():
    cube = by_weight(10**15, range(10**15 + 1))
    two_parts = product(MINORITY, cube, masses=[0.7, 0.3])
    assert floor(two_parts, int(10**15 * log(1.5) / 0.3)) == pytest.approx(0.1, rel=1e-6)
    alone = product(MINORITY, by_weight(10, range(11)), masses=[0.7, 0.3])
    assert floor(alone, 10**10) == pytest.approx(limit(1, most=0.35), rel=2e-3)
    assert floor(product(*[MINORITY] * 4), 4 * 10**10) == pytest.approx(limit(2), rel=2e-3)  # as one class with 4M


def test_a_union_is_as_hard_as_its_hardest_part():
    assert floor(union(MINORITY, MINORITY), 2 * 10**10) == pytest.approx(limit(2, most=0.25), rel=2e-3)


def test_levels_share_the_rare_labels():
    """Two levels hide as much as one."""
    levels = by_weight(N, [M], levels=[(N // 10, 0.5), (N - N // 10, 0.5)])
    assert floor(levels, 10**10) == pytest.approx(limit(1), rel=2e-3)


@pytest.mark.parametrize(
    "marginal",
    [Marginal(outside=1), Marginal("zipf", exponent=40), Marginal("two-level", heavy=1, mass=1), Marginal()],
)
def test_extremes_give_numbers(marginal):
    for construction in (by_weight(10**100, [1]), by_weight(7, [0]), listed(np.eye(20)), listed([[0, 1]])):
        values = [floor(construction.under(marginal), m) for m in (0, 1, 2, 10**50, 10**300)]
        assert all(0 <= value <= 0.5 for value in values) and values[-1] < 1e-290
