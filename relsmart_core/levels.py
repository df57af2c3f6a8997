"""Levels: stretches of consecutive points that all have the same mass."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import pairwise
from math import ceil, expm1, log1p
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from relsmart_core.errors import InputError

MAX_LEVELS = 2000
"""The most levels into which a marginal that lists its masses is cut."""

ROUNDING = 1e-9
"""Masses whose sum is this close to 1 are meant to sum to 1."""

_SUMMED_RANKS = 4096


class Level(NamedTuple):
    """`points` consecutive points from `first` on, which share `mass` evenly."""

    first: int
    points: int
    mass: Fraction

    @property
    def stop(self) -> int:
        return self.first + self.points

    def within(self, start: int, stop: int) -> "Level":
        """Its points from `start` up to `stop`, with their mass."""
        first = max(self.first, start)
        points = max(min(self.stop, stop) - first, 0)
        return self if points == self.points else Level(first, points, self.mass * points / self.points)


def in_a_row(pairs: Iterable[tuple[int, Fraction]], total: Fraction = Fraction(1)) -> tuple[Level, ...]:
    """Levels of these (points, mass) from point 0 on, scaled to a total mass. With no mass, points share it evenly."""
    given = [(points, mass) for points, mass in pairs if points]
    if not any(mass for _, mass in given):
        given = [(points, Fraction(points)) for points, _ in given]
    scale, first, levels = total / sum(mass for _, mass in given), 0, []
    for points, mass in given:
        levels.append(Level(first, points, mass * scale))
        first += points
    return tuple(levels)


def exact_mass(value: Any, owner: str) -> Fraction:
    """A mass as the decimal that was typed. The error names its `owner`."""
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) <= 1 + ROUNDING:
        raise InputError(f"{owner} has the mass {value!r}; use a number from 0 to 1.")
    return Fraction(str(value))


def fitted(pairs: Sequence[tuple[float, float | Fraction]], n: int) -> list[tuple[int, Fraction]]:
    """The (points, mass) of each level at size n. The points left over share the mass left over.

    A number of points below 1 is a share of n, and each level's end rounds up.

    >>> [(points, float(mass)) for points, mass in fitted([(1, 0.5), (0.25, 0.3)], 10)]
    [(1, 0.5), (3, 0.3), (6, 0.2)]
    """
    levels, end = [], Fraction(0)
    for number, (points, mass) in enumerate(pairs, 1):
        start, end = ceil(end), end + Fraction(str(points)) * (n if points < 1 else 1)
        if number == len(pairs) and points < 1 and abs(end - n) <= Fraction(n, 10**15):
            end = Fraction(n)  # shares such as thirds, which floats miss by a little
        if not start < ceil(end) <= n:
            raise InputError(f"Level {number} of the marginal does not fit in n = {n:.4g} points; use a larger n.")
        levels.append((ceil(end) - start, Fraction(str(mass))))
    left = 1 - sum((mass for _, mass in levels), Fraction(0))
    if ceil(end) == n and left > ROUNDING:
        raise InputError(f"The levels cover all {n:.4g} points, but their masses sum to {float(1 - left):g}, not 1.")
    return [*levels, (n - ceil(end), left if left > 1e-15 else Fraction(0))]


def zipf_steps(exponent: float, n: int) -> list[tuple[int, Fraction]]:
    """The ranks 1, 2–3, 4–7, … up to n, each step with the sum of rank^−exponent over it.

    Past rank 4,096 the sum is taken as an integral, which is off by under exponent·(exponent + 1)·3e-9 of it.
    """
    steps = []
    for first in (1 << bit for bit in range(n.bit_length())):
        points = min(first, n + 1 - first)
        if first < _SUMMED_RANKS:
            mass = float((np.arange(float(first), first + points) ** -exponent).sum())
        else:
            rise, span = 1 - exponent, log1p(points / (first - 0.5))
            mass = (first - 0.5) ** rise * (expm1(rise * span) / rise if rise else span)
        steps.append((points, Fraction(mass)))
    return steps


def equal_stretches(weights: NDArray[np.float64], label: str) -> list[tuple[int, Fraction]]:
    """The (points, mass) of each stretch of equal weights."""
    starts = np.flatnonzero(np.diff(weights, prepend=-1))
    if len(starts) > MAX_LEVELS:
        raise InputError(
            f"The marginal {label} has {len(starts):,} levels, and this needs at most {MAX_LEVELS:,}; "
            'use the kind "levels", "two-level" or "zipf-steps".'
        )
    ends = pairwise([*starts.tolist(), len(weights)])
    return [(stop - start, Fraction(float(weights[start])) * (stop - start)) for start, stop in ends]
