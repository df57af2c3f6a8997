from math import comb, exp, lgamma, log

import numpy as np
import pytest
from scipy.special import gammaincc, ndtr

from relsmart_core.sampling.collisions import collision_cdf, collision_error


def exact_cdf(n, draws, most):
    """Add one point at a time, with a Poisson number of hits, and condition on the total."""
    law = np.zeros((draws + 1, most + 1))
    law[0, 0] = 1
    for _ in range(n):
        before, law = law, np.zeros_like(law)
        for hits in range(min(draws, 18) + 1):
            if (pairs := comb(hits, 2)) <= most:
                chance = exp(hits * log(draws / n) - draws / n - lgamma(hits + 1))
                law[hits:, pairs:] += chance * before[: draws + 1 - hits, : most + 1 - pairs]
    return np.cumsum(law[draws]) / exp(draws * log(draws) - draws - lgamma(draws + 1))


@pytest.mark.parametrize(("n", "draws"), [(50, 2), (50, 12), (50, 150), (200, 30), (200, 120), (1000, 60)])
def test_stated_error_covers_the_exact_law(n, draws):
    exact = exact_cdf(n, draws, draws**2 // n + 15)
    error = max(abs(collision_cdf(n, draws, pairs) - chance) for pairs, chance in enumerate(exact))
    assert error < collision_error(n, draws)


@pytest.mark.parametrize("score", [-3, -1, 0, 0.3, 2])
@pytest.mark.parametrize("draws", [1414 * 10**20, 1415 * 10**20])
def test_poisson_law_holds_across_the_switch_to_the_normal(draws, score):
    n = 10**40
    mean = comb(draws, 2) / n
    pairs = int(mean + score * mean**0.5)
    assert abs(collision_cdf(n, draws, pairs) - gammaincc(pairs + 1, mean)) < collision_error(n, draws)


def test_an_excess_below_float_resolution_counts():
    n, draws = 10**100, 10**80
    mean, sigma = comb(draws, 2) // n, (0.5e60) ** 0.5
    assert collision_cdf(n, draws, mean + int(sigma)) == pytest.approx(ndtr(1), abs=1e-12)
