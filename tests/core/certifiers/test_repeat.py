from itertools import combinations
from math import log, perm

import numpy as np
import pytest
from numpy.random import default_rng
from scipy.stats import binom

from relsmart_core import OUTSIDE, InputError, Marginal
from relsmart_core.certifiers.repeat import PrefixRule, Repeat, log_all_distinct, log_no_repeat, repeat_curve
from relsmart_core.learners.majority import worst_majority_error
from tolerances import mean_slack


def pass_chance(weights, draws):
    """The chance that the draws land on the row and all differ: a symmetric polynomial of the weights."""
    sums = np.append(1.0, np.zeros(draws))
    for weight in weights:
        sums[1:] += weight * np.arange(1, draws + 1) * sums[:-1]
    return sums[draws]


def majority_worst(weights, heavy, m):
    """Majority's largest error over targets with a label on `heavy` points or none, and any label outside."""
    if len(weights) <= 10:
        on_row = [sum(points) for points in combinations(weights, heavy)]
    else:
        on_row = np.convolve(np.sort(weights), np.ones(heavy), "valid")
    rare = np.add.outer([0, 1 - weights.sum()], np.append(on_row, 0)).ravel().clip(0, 1)
    ones = np.append(rare, 1 - rare)
    return (ones + (1 - 2 * ones) * binom.sf((m - 1) // 2, m, ones)).max()


def least_slack(rule_at, n, heavy, sizes):
    """The smallest gap between certificate and error, over seeded random marginals."""
    rng, slacks = default_rng(1), []
    for trial in range(60):
        mass = rng.uniform(heavy / n, 1) ** 2
        two_level = np.repeat([mass / heavy, (1 - mass) / (n - heavy)], [heavy, n - heavy])
        weights = two_level if trial % 2 else rng.dirichlet(np.full(n, rng.choice([0.1, 1, 30])))
        weights = weights * (1 - rng.choice([0, 0, 0.001, 0.05, 0.6]))
        for m in sizes:
            rule = rule_at(m)
            rate = 1 - (1 - rule.value) * pass_chance(weights, rule.prefix)
            slacks.append(rate - majority_worst(weights, heavy, m))
    return min(slacks)


@pytest.mark.parametrize(
    ("n", "heavy", "sizes"),
    [(2, 1, (1, 2, 3)), (7, 2, (0, 1, 2, 3, 8)), (10, 1, (2, 4, 9)), (300, 4, (2, 5, 6, 40)), (600, 20, (10, 11))],
)
def test_certificate_is_never_below_majoritys_error(n, heavy, sizes):
    assert least_slack(Repeat(n, heavy).rule, n, heavy, sizes) >= -1e-12


@pytest.mark.parametrize("factor", [0.5, 0.9])
def test_the_same_check_rejects_a_lowered_value(factor):
    rule = Repeat(600, 20).rule(11)
    assert least_slack(lambda m: PrefixRule(rule.prefix, factor * rule.value), 600, 20, [11]) < -1e-3


def two_level_pass(p, n, heavy, draws):
    k = np.arange(draws + 1)
    with np.errstate(divide="ignore"):
        heavy_logs, light_logs = (
            np.append(0, np.cumsum(np.log(np.maximum(0, 1 - k[:-1] / size)))) for size in (heavy, n - heavy)
        )
    return binom.pmf(k, draws, p[:, None]) @ np.exp(heavy_logs + light_logs[::-1])


@pytest.mark.parametrize(
    ("n", "heavy", "m"),
    [(10**4, 100, 24), (10**8, 10**4, 256), (10**8, 10**4, 257), (10**9, 10**5, 800), (10**12, 3, 2000)],
)
def test_value_is_sound_and_nearly_the_least(n, heavy, m):
    rule, p = Repeat(n, heavy).rule(m), np.geomspace(heavy / n, 1, 1500)
    passing = two_level_pass(p, n, heavy, rule.prefix)
    assert (np.exp(log_no_repeat(p, n, heavy, rule.prefix)) >= passing * (1 - 1e-11) - 1e-290).all()
    needed = (1 - (1 - worst_majority_error(p, m)) / np.maximum(passing, 1e-200)).max()
    assert needed <= rule.value <= needed + (1e-4 if rule.prefix <= 256 else 1 / rule.prefix)


@pytest.mark.parametrize(("n", "heavy", "m"), [(6, 1, 9), (50, 20, 30), (400, 5, 60), (10**4, 100, 100)])
def test_prefix_has_the_best_rate(n, heavy, m):
    p = np.geomspace(heavy / n, 1, 2000)
    right, rates = 1 - worst_majority_error(p, m), []
    for j in range(1, min(m, n) + 1):
        kept = min(1, (right / np.maximum(two_level_pass(p, n, heavy, j), 1e-200)).min())
        rates.append(1 - kept * perm(n, j) / n**j)
    certifier = Repeat(n, heavy)
    assert certifier.rate(certifier.rule(m)) == pytest.approx(min(rates), abs=1e-3)


def test_rate_reaches_a_tenth_where_the_poisson_limit_says():
    """The value is the largest 1 − (1 − p)·exp(c²p²/2) at m = c√M, which passes 0.1 near c = 2.43."""
    curve = repeat_curve(Repeat(10**100, 10**90), Marginal(), "auto")
    p = np.linspace(0, 0.5, 10**5)
    for c in (243, 245):
        limit = (1 - (1 - p) * np.exp((c / 100 * p) ** 2 / 2)).max()
        assert curve.prepare(c * 10**43).values[0] == pytest.approx(limit, abs=1e-4)
    assert curve.prepare(243 * 10**43).values[0] > 0.1 > curve.prepare(245 * 10**43).values[0]


@pytest.mark.parametrize("draws", [0, 1, 4096, 4097, 20_000])
def test_birthday_product_across_its_switch(draws):
    assert log_all_distinct(10**5, draws) == pytest.approx(
        log(perm(10**5, draws)) - draws * log(10**5), rel=1e-8, abs=1e-12
    )


@pytest.mark.parametrize("marginal", [Marginal(), Marginal("zipf", exponent=0.5, outside=0.01)])
def test_drawn_points_give_the_closed_form(marginal):
    certifier = Repeat(2000, 20)
    rule = certifier.rule(50)
    outputs = repeat_curve(certifier, marginal, "literal").prepare(50).draw(default_rng(2), 50_000)
    expected = 1 - (1 - rule.value) * pass_chance(marginal.weights(2000), rule.prefix)
    assert abs(outputs.mean() - expected) < mean_slack(outputs)
    assert not marginal.is_uniform or certifier.rate(rule) == pytest.approx(expected)


def test_only_the_prefix_is_read():
    certify = Repeat(10**4, 100)
    rule = certify.rule(100)
    points = np.minimum(np.arange(100), rule.prefix - 1)
    assert certify(points) == rule.value < 1
    assert certify(np.append(OUTSIDE, points[1:])) == certify(np.append(1, points[1:])) == 1


def test_other_marginals_have_no_closed_form():
    with pytest.raises(InputError, match="auto"):
        repeat_curve(Repeat(100, 10), Marginal(outside=0.1), "exact")
