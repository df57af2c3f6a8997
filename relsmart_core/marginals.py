"""Marginals on the points 0, …, n − 1, with optional mass on points outside them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from hashlib import sha256
from math import ceil
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from relsmart_core.errors import InputError, unknown
from relsmart_core.levels import ROUNDING, Level, equal_stretches, exact_mass, fitted, in_a_row, zipf_steps

OUTSIDE = -1
"""How a draw that falls outside the n points appears in a sample."""

MAX_LISTED = 10**7
"""The most points whose weights are ever listed one by one."""

_PARAMETERS: dict[str, tuple[str, ...]] = {
    "uniform": (),
    "two-level": ("heavy", "mass"),
    "zipf": ("exponent",),
    "zipf-steps": ("exponent",),
    "levels": ("levels",),
    "weights": ("values",),
    "empirical": ("draws", "seed"),
}


@dataclass(frozen=True)
class Marginal:
    """A rule that gives a distribution at every size n.

    Attributes
    ----------
    kind
        ``two-level`` spreads `mass` evenly on the first `heavy` points and the rest on the others; a
        `heavy` below 1 is a share of n. ``zipf`` weighs point i by (i + 1)^−`exponent`. ``weights``
        normalises `values`. ``empirical`` is uniform on a multiset of `draws` uniform draws, fixed by `seed`.
        ``levels`` lists (points, mass) pairs from point 0 on, with points as in `heavy`; any points left over share
        the mass left over. ``zipf-steps`` evens out Zipf's masses within the ranks 1, 2–3, 4–7, and so on.
    outside
        The mass off the n points. The weights on them are scaled down to make room.
    name
        Replaces the label that tables show.

    >>> Marginal("two-level", heavy=1, mass=0.5).weights(3)
    array([0.5 , 0.25, 0.25])
    """

    kind: Literal["uniform", "two-level", "zipf", "zipf-steps", "levels", "weights", "empirical"] = "uniform"
    heavy: float | None = None
    mass: float | None = None
    exponent: float | None = None
    values: tuple[float, ...] | None = None
    draws: int | None = None
    seed: int | None = None
    outside: float = 0.0
    name: str | None = None
    levels: tuple[tuple[int | float, float | Fraction], ...] | None = None

    @classmethod
    def of_levels(cls, pairs: Sequence[tuple[int, Fraction]]) -> "Marginal":
        """The marginal with these (points, mass), which cover the domain. One level is the uniform marginal."""
        return cls("levels", levels=tuple(pairs)) if len(pairs) > 1 else cls()

    def __post_init__(self) -> None:
        if self.kind not in _PARAMETERS:
            raise unknown("marginal", self.kind, _PARAMETERS)
        wanted = _PARAMETERS[self.kind]
        keys = dict.fromkeys(key for keys in _PARAMETERS.values() for key in keys)
        given = [key for key in keys if getattr(self, key) is not None]
        if given != list(wanted):
            form = ", ".join([f'kind = "{self.kind}"', *(f"{key} = …" for key in wanted)])
            raise InputError(f"Write a {self.kind} marginal as {{ {form} }}; got {', '.join(given) or 'no parameter'}.")
        if not 0 <= self.outside <= 1:
            raise InputError(f"Got outside = {self.outside}; use a mass from 0 to 1.")
        if self.mass is not None and not 0 <= self.mass <= 1:
            raise InputError(f"Got mass = {self.mass}; use a mass from 0 to 1.")
        if self.heavy is not None and not (0 < self.heavy < 1 or (self.heavy >= 1 and self.heavy % 1 == 0)):
            raise InputError(f"Got heavy = {self.heavy}; use a number of points, or a share between 0 and 1.")
        if self.exponent is not None and not 0 <= self.exponent < np.inf:
            raise InputError(f"Got exponent = {self.exponent}; use a number from 0 up.")
        if self.draws is not None and not 1 <= self.draws < 2**62:
            raise InputError("Got draws out of range; use at least 1, and under 2^62.")
        if self.seed is not None and not 0 <= self.seed < 2**256:
            raise InputError("Got a seed out of range; use 0 or more, and under 2^256.")
        if self.values is not None:
            for point, value in enumerate(self.values):
                if not 0 <= value < np.inf:
                    raise InputError(f"Weight {point + 1} is {value}; use finite weights from 0 up.")
            if not any(self.values):
                raise InputError("The marginal has no positive weight; give at least one.")
        if self.levels is not None:
            object.__setattr__(self, "levels", _checked_levels(self.levels))

    @property
    def is_uniform(self) -> bool:
        return self.kind == "uniform" and self.outside == 0

    @property
    def has_levels(self) -> bool:
        """Whether it is given by levels, and so needs no list of its points' masses at any n."""
        return self.kind in ("uniform", "two-level", "levels", "zipf-steps")

    @property
    def label(self) -> str:
        """A readable name, which differs between different unnamed marginals."""
        if self.name is not None:
            return self.name
        if self.kind == "zipf-steps":
            return f"{replace(self, kind='zipf').label} in steps"
        if self.levels is not None:
            parts = [f"{points}: {float(mass):.15g}" for points, mass in self.levels]
            parts = parts if len(parts) <= 8 else [sha256(repr(parts).encode()).hexdigest()[:8]]
        elif self.values is None:
            parts = [f"{key}={getattr(self, key):.15g}" for key in _PARAMETERS[self.kind]]
        elif len(self.values) <= 8:
            parts = [f"{value:.15g}" for value in self.values]
        else:
            parts = [sha256(np.array(self.values, "<f8").tobytes()).hexdigest()[:8]]
        if self.outside:
            parts.append(f"outside={self.outside:.15g}")
        return f"{self.kind}({', '.join(parts)})" if parts else self.kind

    def heavy_points(self, n: int) -> int:
        """How many points form the first level of a two-level marginal; a share rounds up."""
        heavy = self.heavy or 0
        count = int(heavy) if heavy >= 1 else ceil(Fraction(str(heavy)) * n)
        if not 0 < count < n:
            raise InputError(f"Got heavy = {heavy:g} at n = {n}; leave at least one point on each level.")
        return count

    def in_steps(self) -> "Marginal":
        """Zipf in steps, and labelled so. Any other marginal stays as it is."""
        if self.kind != "zipf":
            return self
        return replace(self, kind="zipf-steps", name=self.name and f"{self.name} in steps")

    def at(self, n: int) -> "Marginal":
        """What stands for this marginal at size n: past `MAX_LISTED` points, Zipf comes in steps."""
        return self.in_steps() if n > MAX_LISTED else self

    def levels_at(self, n: int) -> tuple[Level, ...]:
        """Its levels on n points. Their masses are exact, and sum to 1 − `outside`."""
        if self.kind == "uniform":
            pairs = [(n, Fraction(1))]
        elif self.mass is not None:
            heavy, mass = self.heavy_points(n), Fraction(str(self.mass))
            pairs = [(heavy, mass), (n - heavy, 1 - mass)]
        elif self.levels is not None:
            pairs = fitted(self.levels, n)
        elif self.exponent is not None and self.has_levels:
            pairs = zipf_steps(self.exponent, n)
        else:
            pairs = equal_stretches(replace(self, outside=0.0).weights(n), self.label)
        return in_a_row(pairs, 1 - Fraction(str(self.outside)))

    def weights(self, n: int) -> NDArray[np.float64]:
        """The mass of each of the n points. They sum to 1 − `outside`."""
        if n > MAX_LISTED:
            raise InputError(f"The marginal {self.label} lists each point; use n up to {MAX_LISTED:.0e}.")
        if self.kind in ("levels", "zipf-steps"):
            levels = self.levels_at(n)
            return np.repeat([float(level.mass / level.points) for level in levels], [level.points for level in levels])
        if self.mass is not None:
            heavy = self.heavy_points(n)
            raw = np.repeat([self.mass / heavy, (1 - self.mass) / (n - heavy)], [heavy, n - heavy])
        elif self.exponent is not None:
            raw = np.arange(1.0, n + 1) ** -self.exponent
        elif self.draws is not None:
            raw = np.random.default_rng(self.seed).multinomial(self.draws, np.full(n, 1 / n))
        elif self.values is not None:
            if len(self.values) != n:
                raise InputError(f"The marginal has {len(self.values)} weights, but the class has {n} points.")
            raw = np.array(self.values) / max(self.values)
        else:
            raw = np.ones(n)
        return np.asarray(raw / raw.sum() * (1 - self.outside), np.float64)


def _checked_levels(levels: Any) -> tuple[tuple[float, float | Fraction], ...]:
    try:
        pairs = tuple((points, mass) for points, mass in levels)
    except (TypeError, ValueError) as error:
        raise InputError(f"Got levels = {levels!r}; use a list of [points, mass] pairs.") from error
    if not pairs:
        raise InputError("Got no levels; give at least one [points, mass] pair.")
    for number, (points, _) in enumerate(pairs, 1):
        if not (isinstance(points, int | float | np.integer) and points > 0 and (points < 1 or points % 1 == 0)):
            raise InputError(f"Level {number} has {points!r} points; use a whole number, or a share between 0 and 1.")
    total = sum(exact_mass(mass, f"Level {number}") for number, (_, mass) in enumerate(pairs, 1))
    if total > 1 + ROUNDING:
        raise InputError(f"The masses of the levels sum to {float(total):.10g}; use at most 1.")
    return pairs
