from fractions import Fraction

import numpy as np
import pytest
from numpy.random import default_rng

from relsmart_core.numerics import as_decimal, binomial_counts, ceil_power, floor_power, miss_chance
from tolerances import assert_moments, cdf_slack

TRIALS = 200_000


@pytest.mark.parametrize("beta", [0.05, 0.075, 0.1, 0.12, 0.5, 0.999])
@pytest.mark.parametrize("n", [1, 2, 1024, 10**20 - 1, 10**20, 10**20 + 1, 3**200, 10**100])
def test_powers_bracket_the_true_value(n, beta):
    for exponent in (1 - as_decimal(beta), Fraction(1, 2) + 3 * as_decimal(beta)):
        top, bottom = exponent.as_integer_ratio()
        below, above = floor_power(n, exponent), ceil_power(n, exponent)
        assert below**bottom <= n**top < (below + 1) ** bottom
        assert (above - 1) ** bottom < n**top <= above**bottom


def test_a_long_decimal_is_read_as_typed():
    assert floor_power(10**10, 1 - as_decimal(0.30000000000000004)) == 10**7 - 1
    assert ceil_power(10**10, 1 - as_decimal(0.29999999999999993)) == 10**7 + 1
    assert (
        ceil_power(7, as_decimal(1e-60)),
        floor_power(7, 1 - as_decimal(1e-60)),
        ceil_power(7, 1 - as_decimal(1e-60)),
    ) == (2, 6, 7)


def test_miss_chance():
    assert miss_chance(7, 5) == pytest.approx(6**5 / 7**5, rel=1e-14)
    assert miss_chance(10**100, 3 * 10**100) == pytest.approx(np.exp(-3), rel=1e-14)
    assert (miss_chance(1, 0), miss_chance(1, 1), miss_chance(2, 10**300)) == (1, 0, 0)


@pytest.mark.parametrize(
    ("count", "chance"),
    [
        (10**12, "0.3"),
        (10**12 + 1, "0.3"),
        (10**12, "3e-12"),
        (10**12 + 1, "3e-12"),
        (10**13, "0.9999999"),
        (10**15, "0.9e-6"),
        (10**15, "1.1e-6"),
        (10**15, "1.1e-5"),
        (10**17, "0.5"),
        (10**100, "2e-100"),
    ],
)
def test_binomial_moments_across_each_switch(count, chance):
    rng, chance = default_rng(2), Fraction(chance)
    mean, variance = count * chance, count * chance * (1 - chance)
    counts = binomial_counts(rng, count, chance, TRIALS)
    assert_moments(counts.offset + float(counts.base - mean), variance)


def test_counts_resolve_what_a_float_cannot():
    counts = binomial_counts(default_rng(3), 10**100, 1 - Fraction(1, 10**100), TRIALS)
    assert abs(counts.at_least(10**100).mean() - np.exp(-1)) < cdf_slack(TRIALS)
