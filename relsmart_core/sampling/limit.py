"""The limit law of occupancy, for more points than exact draws can handle.

The number of unseen points is a sum of independent coin flips. We draw it
from the Poisson law shifted to match its mean and variance, which serves from the first repeat to the
last unseen point. The once-seen points follow by regression on it.
"""

from decimal import Context, Decimal, localcontext
from functools import lru_cache
from math import exp, expm1, log1p, sqrt

import numpy as np
from numpy.random import Generator

from relsmart_core.numerics import DRAW_ERROR, EXACT_COUNT, NORMAL_VARIANCE, Counts
from relsmart_core.protocols import Floats

_SERIES_LOAD = 1e-4


def limit_error(points: int) -> float:
    """A leading-order estimate, not a proved bound, of the law's Kolmogorov distance from the exact one.

    The shift is an integer, so the variance can be off by 1/2. That matters most where the shift first
    leaves zero, at a variance of order points^(1/3).
    """
    return float(0.2 * float(points) ** (-1 / 3) + DRAW_ERROR)


def occupancy_error(points: int, draws: int) -> float:
    """`limit_error` at one number of draws, where the normal law's part in it is mostly far smaller."""
    if points <= EXACT_COUNT or not 0 < draws < 1000 * points:
        return 0.0
    variance = _spread(points, draws)[0]
    return limit_error(points) - DRAW_ERROR + (0.5 / sqrt(variance) if variance >= NORMAL_VARIANCE else 0.0)


def limit_occupancy(rng: Generator, points: int, draws: Counts) -> tuple[Counts, Counts]:
    """For each number of draws, how many points are never hit, and how many are hit once."""
    (unseen_base, unseen_rest), (once_base, once_rest) = _means(points, draws.base)
    unseen_variance, slope, once_variance = _spread(points, draws.base)

    # Move both means from the base number of draws to each trial's own.
    missed = unseen_base + unseen_rest
    change = missed * np.expm1(draws.offset * log1p(-1 / points))
    unseen_mean = unseen_rest + change
    once_mean = once_rest + change * (draws.values / float(points - 1)) + missed / (points - 1) * draws.offset

    unseen = _shifted_poisson(rng, unseen_mean, unseen_variance)
    once = _shifted_poisson(rng, once_mean + slope * (unseen - unseen_mean), once_variance)
    return (
        Counts(unseen_base, np.maximum(unseen, -float(unseen_base))),
        Counts(once_base, np.maximum(once, -float(once_base))),
    )


@lru_cache(maxsize=256)
def _means(points: int, draws: int) -> tuple[tuple[int, float], ...]:
    """The mean numbers of unseen and once-seen points, each as an exact integer and a remainder."""
    with localcontext(Context(prec=len(str(points)) + 20)):
        log_miss = -sum(Decimal(draws) / (order * points**order) for order in range(1, 5))
        unseen = points * Decimal(log_miss).exp()
        once = unseen * draws / (points - 1)
        return tuple((round(mean), float(mean - round(mean))) for mean in (unseen, once))


def _spread(points: int, draws: int) -> tuple[float, float, float]:
    """To leading order: the unseen count's variance, and the once-seen count's slope and variance given it."""
    load = draws / points
    miss = exp(-load)
    if load < _SERIES_LOAD:
        unseen = draws * max(draws - 1, 0) / (2 * points) * (1 - 5 * load / 3)
        return unseen, -2 + 2 * load / 3, unseen * load / 3
    again = -expm1(-load) - load * miss
    slope = -(load**2) * miss / again
    once = load * miss * (-expm1(-load) + load * miss * (1 - load))
    return points * miss * again, slope, points * (once - slope**2 * miss * again)


def _shifted_poisson(rng: Generator, mean: Floats, variance: float) -> Floats:
    """Integers with these means, and this variance to within 1/2."""
    if variance >= NORMAL_VARIANCE:
        return np.rint(mean + sqrt(variance) * rng.standard_normal(len(mean)))
    shift = np.rint(mean - variance)
    return np.asarray(shift + rng.poisson(np.maximum(mean - shift, 0)), np.float64)
