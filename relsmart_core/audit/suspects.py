"""The marginals on which an audit looks for an unsound certificate."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from math import comb, isqrt

from relsmart_core.levels import MAX_LEVELS
from relsmart_core.marginals import MAX_LISTED, Marginal

_MOST_WEIGHTS = 12 * 2**12
"""How many weights the subsets may list in all: enough for every subset of 12 points."""


def suspects(n: int, *, landmarks: Sequence[int], ms: Sequence[int], by_levels: bool = False) -> Iterator[Marginal]:
    """Two-level and Zipf marginals, mass off the n points, empirical marginals, and those on small subsets.

    The proof of Theorem 3.2 uses the empirical marginal of some m² draws, which m draws cannot tell from
    the true one. Where that cannot be listed, the uniform marginal on as many points stands in for it.
    `by_levels` says that the class needs a marginal with few levels.
    """
    listable = n <= (MAX_LEVELS if by_levels else MAX_LISTED)
    yield Marginal()
    levels = sorted({heavy for heavy in (1, 2, isqrt(n), n // 2, *landmarks) if 0 < heavy < n})
    for heavy in levels:
        for mass in (0.03, 0.1, 0.2, 0.3, 0.4, 0.5, 0.7, 1.0):
            yield Marginal("two-level", heavy=heavy, mass=mass)
        yield _on_the_last(heavy, 0.5, n)
        if heavy > largest_subset(n):
            yield _on_the_last(heavy, 1.0, n)
    for exponent in (0.25, 0.5, 0.75, 1.0, 1.5, 2.0) if listable else (0.5, 1.0):  # Steps cost a level for each bit.
        yield Marginal("zipf" if listable else "zipf-steps", exponent=exponent)
    for outside in (0.003, 0.03, 0.2, 0.5, 0.9, 0.99, 1.0):
        yield Marginal(outside=outside)
    for heavy in (heavy for heavy in landmarks if 0 < heavy < n):
        for outside in (0.03, 0.2):
            yield Marginal("two-level", heavy=heavy, mass=0.2, outside=outside)
    for draws in sorted({max(1, m * m * halves // 2) for m in ms for halves in (1, 6)}):
        if listable:
            if draws <= 100 * n:
                yield Marginal("empirical", draws=draws, seed=0)
        elif draws < n:
            yield Marginal("two-level", heavy=draws, mass=1.0)
    for size in range(1, min(largest_subset(n) + 1, n)):
        for subset in combinations(range(n), size):
            weights = tuple(float(point in subset) for point in range(n))
            yield Marginal("weights", values=weights, name=f"uniform on {{{', '.join(map(str, subset))}}}")


def _on_the_last(points: int, mass: float, n: int) -> Marginal:
    """Its usual label would round n − `points`, so past 15 digits it has a name."""
    name = f"mass {mass:g} on the last {points:.15g} points" if n >= 10**15 else None
    return Marginal("two-level", heavy=n - points, mass=1 - mass, name=name)


def largest_subset(n: int) -> int:
    """Up to this size, the uniform marginal on every subset of the n points is a suspect.

    >>> [largest_subset(n) for n in (12, 13, 45, 221, 222)]
    [12, 5, 2, 1, 0]
    """
    subsets = 0
    for size in range(1, n):
        subsets += comb(n, size)
        if subsets * n > _MOST_WEIGHTS:
            return size - 1
    return n


def variations(marginal: Marginal) -> Iterator[Marginal]:
    """The marginal and some near it.

    >>> [near.exponent for near in variations(Marginal("zipf", exponent=1))]
    [1, 0.7, 0.85, 1.15, 1.4]
    """
    yield marginal
    for seed, factor in enumerate((0.7, 0.85, 1.15, 1.4), 1):
        near = replace(marginal, name=marginal.name and f"{marginal.name}, varied by {factor}")
        if marginal.mass is not None:
            yield replace(near, mass=min(round(marginal.mass * factor, 6), 1.0))
        if marginal.exponent is not None:
            yield replace(near, exponent=round(marginal.exponent * factor, 6))
        if marginal.draws is not None:
            yield replace(near, draws=max(1, round(marginal.draws * factor)), seed=seed)
        if marginal.outside:
            name = near.name and f"{near.name} outside"
            yield replace(near, outside=min(round(marginal.outside * factor, 6), 1.0), name=name)
