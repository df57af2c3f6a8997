"""The sizes of the random set system of Lemmas 4.2 and 4.3, and what is known of it without listing it."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from math import ceil, exp, log, log1p

import numpy as np
from numpy.random import Generator

from relsmart_core.errors import InputError
from relsmart_core.numerics import as_decimal, ceil_power, floor_power
from relsmart_core.protocols import MAX_N, Bools

FAILURE = 1e-9
"""The chance, over the class's draw, with which each bound on the class may fail."""


@dataclass(frozen=True)
class SetSystem:
    """k = ⌈exp(n^(1−β/2)/4)⌉ random n-sets among U = ⌈n^(1+β)⌉ points.

    Each set S has a hypothesis h_S, which labels S by fair coins and every other point 1.

    >>> system = SetSystem(40, 0.1)
    >>> system.universe, round(exp(system.log_sets))
    (58, 4088)
    """

    n: int
    beta: float

    def __post_init__(self) -> None:
        if not 2 <= self.n <= MAX_N:
            raise InputError(f"Got n = {self.n}; a set system takes n from 2 to {MAX_N:.0e}.")
        if not 0 < self.beta < 1:
            raise InputError(f"Got beta = {self.beta}; use a number strictly between 0 and 1.")

    @cached_property
    def universe(self) -> int:
        return ceil_power(self.n, 1 + as_decimal(self.beta))

    @cached_property
    def log_sets(self) -> float:
        """ln k."""
        exponent = float(self.n) ** (1 - self.beta / 2) / 4
        return log(ceil(exp(exponent))) if exponent < 40 else exponent

    @property
    def xi(self) -> float:
        """ξ(n) of Section 4."""
        return float(float(self.n) ** (-self.beta / 2))

    @property
    def tester_start(self) -> int:
        """m(n), from which the paper's certifier runs its test."""
        return floor_power(self.n, Fraction(1, 2) + 3 * as_decimal(self.beta))

    @cached_property
    def overlap(self) -> float:
        """c: no set holds a larger share of another, except with chance `FAILURE`."""
        return _largest_share(self.n / self.universe, self.n, 2 * self.log_sets)

    @cached_property
    def zeros(self) -> int:
        """Z: no hypothesis has more zeros on another's set, except with chance `FAILURE`."""
        return self._most_zeros(self.n, 2 * self.log_sets)

    def zeros_among(self, points: int) -> int:
        """No hypothesis but h_S has more zeros on that many given points of S, except with chance `FAILURE`."""
        return self._most_zeros(points, self.log_sets)

    def _most_zeros(self, points: int, log_events: float) -> int:
        return ceil(Fraction(_largest_share(self.n / (2 * self.universe), points, log_events)) * points)


def _largest_share(chance: float, points: int, log_events: float) -> float:
    """The least c ≥ `chance` with points·KL(c ‖ chance) ≥ ln(events/FAILURE), or 1.

    That is Chernoff's bound for each event. It holds without replacement too (Hoeffding, 1963).
    """
    needed = (log_events - log(FAILURE)) / points
    low, high = chance, 1.0
    while high > low * (1 + 1e-12):
        c = (low * high) ** 0.5
        divergence = c * log(c / chance) + (1 - c) * (log1p(-c) - log1p(-chance))
        low, high = (low, c) if divergence >= needed else (c, high)
    return high


def draw_class(rng: Generator, system: SetSystem, *, whole: bool = False) -> tuple[Bools, Bools]:
    """Which points each set holds, and how it labels them. Row 0 is S, which holds the first n points.

    The marginal lives on S, so no sample meets the other points. Only the `whole` class has them.
    """
    n, sets = system.n, round(exp(system.log_sets))
    holds = np.tile(np.arange(system.universe) < n, (sets, 1))
    holds[1:] = rng.permuted(holds[1:], axis=1)
    holds = holds if whole else holds[:, :n]
    return holds, ~holds | rng.integers(2, size=holds.shape, dtype=np.bool_)
