"""Powers, counts and random draws that stay accurate at sizes up to 1e100 and beyond."""

from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from math import exp, log1p, sqrt

import numpy as np
from mpmath import libmp
from numpy.random import Generator
from numpy.typing import NDArray

from relsmart_core.protocols import Floats

EXACT_COUNT = 10**12
"""Binomial draws are exact up to this many tosses. NumPy's acceptance test loses digits further on."""

NORMAL_VARIANCE = 1e10
"""From this variance, a Poisson draw, or a binomial one past `EXACT_COUNT`, is a rounded normal."""

DRAW_ERROR = 5e-6
"""Bounds the Kolmogorov distance of any draw here from its true law, by Berry–Esseen or Le Cam."""

_RARE = 1e-6


@lru_cache(maxsize=256)
def as_decimal(value: float) -> Fraction:
    """The decimal that a user typed, rather than the float nearest to it.

    >>> as_decimal(0.1)
    Fraction(1, 10)
    """
    return Fraction(str(value))


@lru_cache(maxsize=4096)
def _nearest_power(n: int, exponent: Fraction) -> tuple[int, int]:
    """The integer nearest to n^exponent, and the sign of the power minus that integer."""
    top, bottom = exponent.as_integer_ratio()
    guard = 128 + bottom.bit_length()  # binary places, enough for an exponent very near 0 or 1
    bits = n.bit_length() * top // bottom + guard + 16
    power = libmp.mpf_pow(libmp.from_int(n), libmp.from_rational(top, bottom, bits), bits)
    scaled = int(libmp.to_fixed(power, guard))
    nearest = (scaled + (1 << (guard - 1))) >> guard
    excess = scaled - (nearest << guard)
    if abs(excess) < 2**16 and bottom <= n.bit_length():  # past that order n is no perfect power, and cannot tie
        excess = n**top - nearest**bottom
    return nearest, (excess > 0) - (excess < 0)


def floor_power(n: int, exponent: Fraction) -> int:
    """⌊n^exponent⌋, for n ≥ 1 and exponent ≥ 0.

    >>> floor_power(10**100, Fraction(1, 2) + 3 * as_decimal(0.1)) == 10**80
    True
    """
    nearest, sign = _nearest_power(n, exponent)
    return nearest - (sign < 0)


def ceil_power(n: int, exponent: Fraction) -> int:
    """⌈n^exponent⌉, for n ≥ 1 and exponent ≥ 0.

    >>> ceil_power(10**10, 1 - as_decimal(0.1)), ceil_power(10**10 + 1, 1 - as_decimal(0.1))
    (1000000000, 1000000001)
    """
    nearest, sign = _nearest_power(n, exponent)
    return nearest + (sign > 0)


def miss_chance(n: int, m: int) -> float:
    """(1 − 1/n)^m: the chance that m uniform draws from n points all miss a given one.

    >>> round(miss_chance(10**100, 10**100), 6)
    0.367879
    """
    return exp(m * log1p(-1 / n)) if n > 1 else float(m == 0)


@dataclass(frozen=True, eq=False)
class Counts:
    """An integer for each trial, held as one exact `base` plus a small `offset` for each.

    A float cannot tell 1e50 from 1e50 + 1, and a loss can turn on that difference.

    >>> Counts(10**50, np.array([0.0, 1.0])).at_least(10**50 + 1)
    array([False,  True])
    """

    base: int
    offset: Floats

    @property
    def values(self) -> Floats:
        """The counts, rounded to floats."""
        return float(self.base) + self.offset

    def at_least(self, threshold: int) -> NDArray[np.bool_]:
        return self.offset >= float(threshold - self.base)

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(self.base + other.base, self.offset + other.offset)

    def less(self, other: "Counts") -> "Counts":
        return Counts(self.base - other.base, self.offset - other.offset)

    def __sub__(self, amount: int) -> "Counts":
        return Counts(self.base - amount, self.offset)

    def __rsub__(self, total: int) -> "Counts":
        return Counts(total - self.base, -self.offset)


def binomial_counts(rng: Generator, count: int, chance: Fraction, trials: int) -> Counts:
    """Binomial draws that keep their distance from the mean, however far below a float's resolution.

    They are exact up to `EXACT_COUNT` tosses, and within `DRAW_ERROR` beyond.
    """
    if 2 * chance > 1:
        return count - binomial_counts(rng, count, 1 - chance, trials)
    mean = count * chance
    base, variance = round(mean), float(mean) * (1 - float(chance))
    if count > EXACT_COUNT and variance >= NORMAL_VARIANCE:
        return Counts(base, np.rint(rng.normal(float(mean - base), sqrt(variance), trials)))
    if count > EXACT_COUNT and chance <= _RARE:
        return Counts(base, (rng.poisson(float(mean), trials) - base).astype(np.float64))
    return Counts(base, (rng.binomial(count, float(chance), trials) - base).astype(np.float64))


def thinned_counts(rng: Generator, tosses: Counts, chance: Fraction) -> Counts:
    """`binomial_counts` where the number of tosses differs between trials, and the chance is at most ½."""
    if not chance:
        return Counts(0, np.zeros_like(tosses.offset))
    mean, p = tosses.base * chance, float(chance)
    base, variance = round(mean), float(mean) * (1 - p)
    if tosses.base > EXACT_COUNT and variance >= NORMAL_VARIANCE:
        return Counts(base, np.rint(rng.normal(float(mean - base) + p * tosses.offset, sqrt(variance))))
    if tosses.base > EXACT_COUNT and p <= _RARE:
        return Counts(base, (rng.poisson(float(mean) + p * tosses.offset) - base).astype(np.float64))
    return Counts(base, (rng.binomial(tosses.base + tosses.offset.astype(np.int64), p) - base).astype(np.float64))


def binomial_error(tosses: int, chance: float) -> float:
    """About how far the law of one such draw is from the true one. It is at most `DRAW_ERROR`."""
    variance = tosses * chance * (1 - chance)
    if tosses <= EXACT_COUNT:
        return 0.0
    return 0.5 / sqrt(variance) if variance >= NORMAL_VARIANCE else min(chance, 1 - chance, _RARE)
