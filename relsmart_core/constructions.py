"""Build a class together with its marginal. The builders nest; docs/constructions.md is their manual."""

from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from relsmart_core.classes.allowed import weight_class_of
from relsmart_core.classes.composites import Composite, Product, Union
from relsmart_core.classes.constructions import ByWeight, Construction, Listed
from relsmart_core.classes.hypotheses import Hypotheses, HypothesisClass
from relsmart_core.errors import InputError, naming
from relsmart_core.levels import ROUNDING, exact_mass
from relsmart_core.marginals import Marginal
from relsmart_core.numerics import ceil_power
from relsmart_core.protocols import MAX_N

__all__ = ["Construction", "by_weight", "listed", "power", "product", "union"]

_MAX_ENTRIES = 10**5
_MAX_POWER_BITS = 1000

_MAX_DEPTH = 50
"""Solving and pickling recurse through the parts, and overflow Python's stack from about twice this depth."""


def power(n: int, exponent: float | Fraction) -> int:
    """⌈n^exponent⌉ as an exact integer. The exponent is read as the decimal that was typed.

    >>> power(10**100, 0.8) == 10**80, power(10, 0.5)
    (True, 4)
    """
    with naming(f"power({_short(n)}, {exponent!r})"):
        base = _whole(n, "n")
        if base < 1:
            raise InputError("Use an n from 1 up.")
        if (
            not isinstance(exponent, Real)
            or not 0 <= float(exponent) * max(base.bit_length() - 1, 1) <= _MAX_POWER_BITS
        ):
            raise InputError("Use an exponent from 0 up, with a result below 1e300.")
        return ceil_power(base, Fraction(str(exponent)))


def by_weight(
    n: int, allowed: range | Iterable[int | range], levels: Iterable[tuple[int, float]] | None = None
) -> ByWeight:
    """All labelings of n points whose number of ones is allowed.

    Parameters
    ----------
    allowed
        A range, or a list of integers and ranges. A range may be of any length.
    levels
        (points, mass) pairs, whose points sum to n and whose masses sum to 1. The marginal is uniform within each.

    >>> by_weight(4, [0, range(3, 5)], levels=[(1, 0.5), (3, 0.5)]).size
    6
    """
    with naming(f"by_weight({_short(n)}, …)"):
        points = _points(n, "n")
        weight_class = weight_class_of(points, _ranges(allowed, points))
        return ByWeight(weight_class, Marginal() if levels is None else _marginal(levels, points))


def listed(hypotheses: Hypotheses, weights: ArrayLike | None = None) -> Listed:
    """An explicit class, with a member in each row. The marginal is uniform, or in proportion to `weights`."""
    with naming("listed(…)"):
        found = HypothesisClass.of(hypotheses)
    with naming(f"listed({len(found)} hypotheses on {found.points} points)"):
        if weights is None:
            return Listed.of(found, Marginal())
        try:
            values = np.asarray(weights, np.float64)
        except (TypeError, ValueError) as error:
            raise InputError("The weights are not a list of numbers; give one for each point.") from error
        if values.shape != (found.points,):
            raise InputError(f"Got weights of shape {values.shape}; give one for each point.")
        return Listed.of(found, Marginal("weights", values=tuple(values.tolist())))


def product(*parts: Construction, masses: Sequence[float] | None = None) -> Product:
    """Disjoint domains, and any member on each. The masses are equal by default.

    >>> [level.first for level in product(by_weight(3, [1]), by_weight(2, [0, 2])).levels]
    [0, 3]
    """
    return Product(parts, _masses("product", parts, masses))


def union(*parts: Construction, masses: Sequence[float] | None = None) -> Union:
    """Disjoint domains, with a member on one and 0 on the rest: the paper's union of rows."""
    return Union(parts, _masses("union", parts, masses))


def _masses(builder: str, parts: Sequence[Any], masses: Any) -> tuple[Fraction, ...]:
    with naming(f"{builder}({len(parts)} part{'s' * (len(parts) != 1)})"):
        if not parts:
            raise InputError("Give at least one part.")
        for number, part in enumerate(parts, 1):
            if not isinstance(part, Construction):
                raise InputError(
                    f"Part {number} is a {type(part).__name__}; use what by_weight, listed, product or union returns. "
                    f"Pass a list of parts as {builder}(*parts), and their masses as masses=[…]."
                )
            if part.marginal.outside:
                raise InputError(f"Part {number} has mass outside its points; only the whole may have.")
            if isinstance(part, Composite) and part.depth >= _MAX_DEPTH:
                raise InputError(
                    f"Products and unions nest at most {_MAX_DEPTH} deep; give all parts at once, as {builder}(*parts)."
                )
        if masses is None:
            return (Fraction(1, len(parts)),) * len(parts)
        given = _entries(masses, "masses")
        if len(given) != len(parts):
            raise InputError(f"Got {len(given)} masses; give one for each part.")
        return _shares(given, "Part")


def _shares(masses: Sequence[Any], owner: str) -> tuple[Fraction, ...]:
    exact = [exact_mass(mass, f"{owner} {number}") for number, mass in enumerate(masses, 1)]
    total = sum(exact, Fraction(0))
    if abs(total - 1) > ROUNDING:
        raise InputError(f"The masses of the {owner.lower()}s sum to {float(total):.10g}; make them sum to 1.")
    return tuple(mass / total for mass in exact)


def _marginal(levels: Any, n: int) -> Marginal:
    pairs = [_entries(pair, f"level {number}") for number, pair in enumerate(_entries(levels, "levels"), 1)]
    for number, pair in enumerate(pairs, 1):
        if len(pair) != 2:
            raise InputError(f"Level {number} is {pair}; use a pair (points, mass).")
    sizes = [_points(points, f"the size of level {number}") for number, (points, _) in enumerate(pairs, 1)]
    if (total := sum(sizes)) != n:
        gap = f"{_short(abs(total - n))} {'more' if total > n else 'fewer'}"
        raise InputError(f"The levels have {gap} points than the class; make their sizes sum to n.")
    return Marginal.of_levels(list(zip(sizes, _shares([mass for _, mass in pairs], "Level"), strict=True)))


def _ranges(allowed: Any, n: int) -> list[range]:
    ranges = []
    for entry in [allowed] if isinstance(allowed, range) else _entries(allowed, "allowed"):
        run = entry if isinstance(entry, range) else range(weight := _whole(entry, "an allowed weight"), weight + 1)
        for end in (run[0], run[-1]) if run else ():
            if not 0 <= end <= n:
                shown = f"n + {_short(end - n)}" if end > n > 10**6 else _short(end)
                raise InputError(f"Got the weight {shown}; use weights from 0 to n = {_short(n)}.")
        if run:
            ranges.append(run if run.step > 0 else run[::-1])
    if not ranges:
        raise InputError("No weight is allowed, so the class is empty; allow at least one.")
    return ranges


def _entries(given: Any, name: str) -> list[Any]:
    if isinstance(given, str | Mapping) or not isinstance(given, Iterable):
        raise InputError(f"Got {given!r} for {name}; use a list.")
    entries = [entry for entry, _ in zip(given, range(_MAX_ENTRIES + 1), strict=False)]
    if len(entries) > _MAX_ENTRIES:
        raise InputError(f"Got over {_MAX_ENTRIES:,} entries in {name}; use fewer. Weights can be given as ranges.")
    return entries


def _points(value: Any, name: str) -> int:
    points = _whole(value, name)
    if not 1 <= points <= MAX_N:
        raise InputError(f"Got {_short(value)} for {name}; use a number of points from 1 to {MAX_N:.0e}.")
    return points


def _whole(value: Any, name: str) -> int:
    if isinstance(value, Integral) and not isinstance(value, bool):
        return int(value)
    if isinstance(value, float) and abs(value) > 2**53:
        raise InputError(
            f"Got the float {value!r} for {name}, and above 2^53 a float is no exact count; "
            "use power(n, exponent), or integers with // and 10**k."
        )
    if not (isinstance(value, float | Fraction) and value % 1 == 0):
        raise InputError(f"Got {value!r} for {name}; use a whole number, such as power(n, exponent) or n // 2.")
    return int(value)


def _short(value: Any) -> str:
    return f"{Decimal(value):.4g}" if isinstance(value, int) and abs(value) >= 10**9 else str(value)
