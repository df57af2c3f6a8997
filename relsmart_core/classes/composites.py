"""Products and unions of constructions, on disjoint domains. Points are numbered part by part."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from itertools import accumulate
from math import prod
from typing import Self

import numpy as np

from relsmart_core.classes.constructions import Construction, Listed, on_demand, too_large
from relsmart_core.classes.hypotheses import MAX_POINTS, HypothesisClass
from relsmart_core.classes.weights import MAX_MEMBERS
from relsmart_core.levels import MAX_LEVELS, Level, in_a_row
from relsmart_core.marginals import Marginal
from relsmart_core.protocols import Bools

_MAX_LABELS = MAX_MEMBERS**2


@dataclass(frozen=True)
class Composite(Construction):
    """Parts side by side.

    Attributes
    ----------
    masses
        Each part's share of the mass on the n points. They sum to 1.
    outside
        The mass off the n points. The parts have none of their own.
    """

    parts: tuple[Construction, ...]
    masses: tuple[Fraction, ...]
    outside: float = 0.0

    @cached_property
    def firsts(self) -> tuple[int, ...]:
        """The first point of each part."""
        return (0, *accumulate(part.n for part in self.parts[:-1]))

    @cached_property
    def depth(self) -> int:
        """How many products and unions lie one within another, this one included."""
        return 1 + max((part.depth for part in self.parts if isinstance(part, Composite)), default=0)

    @cached_property
    def n(self) -> int:  # type: ignore[override]
        return sum(part.n for part in self.parts)

    @cached_property
    def marginal(self) -> Marginal:  # type: ignore[override]
        weighted = zip(self.parts, self.masses, strict=True)
        levels = tuple((level.points, mass * level.mass) for part, mass in weighted for level in part.levels)
        return Marginal("levels", levels=levels, outside=self.outside)

    @cached_property
    def size(self) -> int | None:  # type: ignore[override]
        sizes = [part.size for part in self.parts if part.size is not None]
        if len(sizes) < len(self.parts) or self.n > MAX_POINTS:
            return None
        size = self._count(sizes)
        return size if size <= MAX_MEMBERS and size * self.n <= _MAX_LABELS else None

    def listed(self, purpose: str) -> Listed:
        if self.size is None:
            raise too_large(self.n, purpose)
        return Listed(self.n, self.size, on_demand(_list_members, self), self.marginal)

    def fit_marginal(self, marginal: Marginal) -> Marginal:
        return marginal.in_steps() if self.size is None or self.n > MAX_LEVELS else marginal

    def under(self, marginal: Marginal) -> Self:
        levels = replace(self.fit_marginal(marginal), outside=0.0).levels_at(self.n)
        parts, masses = [], []
        for part, first in zip(self.parts, self.firsts, strict=True):
            own = [level.within(first, first + part.n) for level in _meeting(levels, first, first + part.n)]
            scaled = in_a_row((level.points, level.mass) for level in own)
            parts.append(part.under(Marginal.of_levels([(level.points, level.mass) for level in scaled])))
            masses.append(sum((level.mass for level in own), Fraction(0)))
        return type(self)(tuple(parts), tuple(masses), marginal.outside)

    @abstractmethod
    def _count(self, sizes: list[int]) -> int:
        """The number of members, from those of the parts."""

    @abstractmethod
    def _combine(self, matrices: list[Bools]) -> Bools:
        """The members, from those of the parts."""


class Product(Composite):
    """Any member on each part."""

    @property
    def has_zero(self) -> bool:
        return all(part.has_zero for part in self.parts)

    def _count(self, sizes: list[int]) -> int:
        return prod(sizes)

    def _combine(self, matrices: list[Bools]) -> Bools:
        rest, columns = np.arange(prod(map(len, matrices))), []
        for matrix in matrices:
            rest, rows = np.divmod(rest, len(matrix))
            columns.append(matrix[rows])
        return np.hstack(columns)


class Union(Composite):
    """A member on one part, and 0 on the rest."""

    @property
    def has_zero(self) -> bool:
        return any(part.has_zero for part in self.parts)

    def _count(self, sizes: list[int]) -> int:
        return sum(sizes) - sum(part.has_zero for part in self.parts) + self.has_zero

    def _combine(self, matrices: list[Bools]) -> Bools:
        placed = zip(matrices, self.firsts, strict=True)
        return np.vstack([np.pad(rows, ((0, 0), (first, self.n - first - rows.shape[1]))) for rows, first in placed])


def _meeting(levels: tuple[Level, ...], start: int, stop: int) -> list[Level]:
    return [level for level in levels if level.first < stop and level.stop > start]


def _list_members(composite: Composite) -> HypothesisClass:
    return HypothesisClass(composite._combine([part.listed("").hypotheses.matrix for part in composite.parts]))
