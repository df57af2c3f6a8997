"""The marginals on which an audit looks for an unsound certificate."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import isqrt

from relsmart_core.marginals import Marginal


def suspects(n: int, *, landmarks: Sequence[int], ms: Sequence[int]) -> Iterator[Marginal]:
    """Two-level and Zipf marginals, mass off the n points, and empirical marginals.

    The proof of Theorem 3.2 uses the empirical marginal of some m² draws, which m draws cannot tell from
    the true one.
    """
    yield Marginal()
    levels = sorted({heavy for heavy in (1, isqrt(n), n // 2, *landmarks) if 0 < heavy < n})
    for heavy in levels:
        for mass in (0.03, 0.1, 0.2, 0.3, 0.4, 0.5, 0.7, 1.0):
            yield Marginal("two-level", heavy=heavy, mass=mass)
    for exponent in (0.25, 0.5, 0.75, 1.0, 1.5, 2.0):
        yield Marginal("zipf", exponent=exponent)
    for outside in (0.003, 0.03, 0.2, 0.5, 0.9):
        yield Marginal(outside=outside)
    for heavy in (heavy for heavy in landmarks if 0 < heavy < n):
        for outside in (0.03, 0.2):
            yield Marginal("two-level", heavy=heavy, mass=0.2, outside=outside)
    for draws in sorted({max(1, m * m * halves // 2) for m in ms for halves in (1, 6)}):
        if draws <= 100 * n:
            yield Marginal("empirical", draws=draws, seed=0)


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
