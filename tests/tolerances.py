"""Tolerances for seeded statistical checks. Each check raises a false alarm with chance `FALSE_ALARM`."""

from math import log, sqrt

import numpy as np

FALSE_ALARM = 1e-9
NORMAL_SCORE = 6.11  # a standard normal exceeds this in size with chance FALSE_ALARM


def mean_slack(losses):
    """For each column of values in [0, 1]: the empirical Bernstein bound on the error of its mean."""
    trials, level = len(losses), log(4 / FALSE_ALARM)
    return np.sqrt(2 * losses.var(axis=0, ddof=1) * level / trials) + 7 * level / (3 * (trials - 1))


def cdf_slack(trials):
    """The Dvoretzky–Kiefer–Wolfowitz bound on the error of an empirical distribution function."""
    return sqrt(log(2 / FALSE_ALARM) / (2 * trials))


def cdf_distance(first, second):
    """The Kolmogorov distance between two samples."""
    points = np.union1d(first, second)
    shares = [np.sort(sample).searchsorted(points, side="right") / len(sample) for sample in (first, second)]
    return np.abs(shares[0] - shares[1]).max()


def assert_moments(deviations, variance):
    """Deviations from a true mean average 0 and have this variance, by the central limit theorem.

    The variance's own error allows a fourth cumulant as large as that of twice a Poisson count.
    """
    trials, variance = len(deviations), float(variance)
    assert abs(deviations.mean()) <= NORMAL_SCORE * sqrt(variance / trials)
    spread = sqrt((2 * variance**2 + 4 * variance) / trials)
    assert abs(np.mean(deviations**2) - variance) <= NORMAL_SCORE * spread
