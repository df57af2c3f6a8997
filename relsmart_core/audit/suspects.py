"""The marginals on which an audit looks for an unsound certificate."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from math import comb, isqrt

from relsmart_core.marginals import Marginal

_MOST_WEIGHTS = 12 * 2**12
"""How many weights the subsets may list in all: enough for every subset of 12 points."""


def suspects(n: int, *, landmarks: Sequence[int], ms: Sequence[int]) -> Iterator[Marginal]:
    """Two-level and Zipf marginals, mass off the n points, empirical marginals, and those on small subsets.

    The proof of Theorem 3.2 uses the empirical marginal of some m² draws, which m draws cannot tell from
    the true one.
    """
    yield Marginal()
    levels = sorted({heavy for heavy in (1, 2, isqrt(n), n // 2, *landmarks) if 0 < heavy < n})
    for heavy in levels:
        for mass in (0.03, 0.1, 0.2, 0.3, 0.4, 0.5, 0.7, 1.0):
            yield Marginal("two-level", heavy=heavy, mass=mass)
        yield Marginal("two-level", heavy=n - heavy, mass=0.5)  # the other half is on the last points
        if heavy > largest_subset(n):
            yield Marginal("two-level", heavy=n - heavy, mass=0.0)
    for exponent in (0.25, 0.5, 0.75, 1.0, 1.5, 2.0):
        yield Marginal("zipf", exponent=exponent)
    for outside in (0.003, 0.03, 0.2, 0.5, 0.9, 0.99, 1.0):
        yield Marginal(outside=outside)
    for heavy in (heavy for heavy in landmarks if 0 < heavy < n):
        for outside in (0.03, 0.2):
            yield Marginal("two-level", heavy=heavy, mass=0.2, outside=outside)
    for draws in sorted({max(1, m * m * halves // 2) for m in ms for halves in (1, 6)}):
        if draws <= 100 * n:
            yield Marginal("empirical", draws=draws, seed=0)
    for size in range(1, min(largest_subset(n) + 1, n)):
        for subset in combinations(range(n), size):
            weights = tuple(float(point in subset) for point in range(n))
            yield Marginal("weights", values=weights, name=f"uniform on {{{', '.join(map(str, subset))}}}")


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
    marginal = replace(marginal, name=None)
    for seed, factor in enumerate((0.7, 0.85, 1.15, 1.4), 1):
        if marginal.mass is not None:
            yield replace(marginal, mass=min(round(marginal.mass * factor, 6), 1.0))
        if marginal.exponent is not None:
            yield replace(marginal, exponent=round(marginal.exponent * factor, 6))
        if marginal.draws is not None:
            yield replace(marginal, draws=max(1, round(marginal.draws * factor)), seed=seed)
        if marginal.outside:
            yield replace(marginal, outside=min(round(marginal.outside * factor, 6), 1.0))
