"""The profile route: draw only how many points a sample misses, and how many it hits once."""

from dataclasses import dataclass
from numbers import Integral

import numpy as np
from numpy.random import Generator

from relsmart_core.errors import InputError
from relsmart_core.numerics import EXACT_COUNT, Counts, as_decimal
from relsmart_core.protocols import MAX_M, MAX_N, Floats, Method
from relsmart_core.sampling.limit import limit_error, limit_occupancy
from relsmart_core.sampling.rounds import exact_occupancy, is_saturated


@dataclass(frozen=True, eq=False)
class Profile:
    """The profiles of independent samples. The counts are floats, and so exact up to 2^53.

    Attributes
    ----------
    repeats
        m minus the number of distinct points.
    once
        The number of points drawn exactly once.
    unseen
        The number of points never drawn.
    method
        "profile" for the exact law, or "asymptotic" for the limit law.
    error
        The estimated Kolmogorov distance of the limit law from the exact one, or 0.
    """

    repeats: Floats
    once: Floats
    unseen: Floats
    method: Method
    error: float


def draw_profile(rng: Generator, *, n: int | float, m: int | float, trials: int) -> Profile:
    """Profiles of samples of m uniform draws from n points, at a cost that does not grow with n or m.

    The law is exact up to n = 1e12, and a limit law from there to 1e100. A float such as 1e40 stands for
    the decimal that it prints as.

    >>> profile = draw_profile(np.random.default_rng(0), n=1e40, m=1e21, trials=10_000)
    >>> round(profile.repeats.mean()), profile.method
    (50, 'asymptotic')
    """
    points, draws = _size("n", n, 1, MAX_N), _size("m", m, 0, MAX_M)
    unseen, once = draw_occupancy(rng, points, Counts(draws, np.zeros(_size("trials", trials, 1, 10**9))))
    repeats = float(draws - points + unseen.base) + unseen.offset
    if points <= EXACT_COUNT:
        return Profile(repeats, once.values, unseen.values, "profile", 0.0)
    return Profile(repeats, once.values, unseen.values, "asymptotic", limit_error(points))


def draw_occupancy(rng: Generator, points: int, draws: Counts) -> tuple[Counts, Counts]:
    """For each number of uniform draws, how many of the points are never hit, and how many are hit once."""
    if points == 0 or is_saturated(points, draws.base + int(draws.offset.min())):
        nothing = Counts(0, np.zeros_like(draws.offset))
        return nothing, nothing
    if points > EXACT_COUNT:
        return limit_occupancy(rng, points, draws)
    unseen, once = exact_occupancy(rng, points, draws.values.astype(np.int64))
    return Counts(0, unseen.astype(np.float64)), Counts(0, once.astype(np.float64))


def _size(name: str, value: int | float, least: int, most: int) -> int:
    if isinstance(value, float) and value.is_integer():
        value = int(as_decimal(value))
    if not (isinstance(value, Integral) and least <= value <= most):
        raise InputError(f"Got {name} = {value!r}; use a whole number from {least} to {most:.0e}.")
    return int(value)
