"""Samples as counts of each point: drawn at random, or all listed with their probabilities.

Here `mass` always sums to 1. Its last entry is the mass outside the class's points.
"""

from collections.abc import Iterator
from itertools import combinations_with_replacement, islice
from math import comb, inf

import numpy as np
from numpy.random import Generator
from scipy.special import gammaln

from relsmart_core.marginals import Marginal
from relsmart_core.protocols import Floats, Ints

Batches = Iterator[tuple[Ints, Floats]]


def masses(marginal: Marginal, points: int) -> Floats:
    """The mass of each point, followed by the mass outside."""
    return np.append(marginal.weights(points), marginal.outside)


def _count_draws(draws: Ints, points: int) -> Ints:
    """How often each point occurs in each row."""
    slots = draws + points * np.arange(len(draws))[:, None]
    return np.bincount(slots.ravel(), minlength=len(draws) * points).reshape(len(draws), points)


def draw_counts(rng: Generator, mass: Floats, m: int, trials: int) -> Ints:
    """The counts in `trials` samples of size m, at a cost that stops growing once m passes the support."""
    support = np.flatnonzero(mass)
    if m <= len(support):
        return _count_draws(rng.choice(support, (trials, m), p=mass[support]), len(mass))
    counts = np.zeros((trials, len(mass)), np.int64)
    counts[:, support] = rng.multinomial(m, mass[support], trials)
    return counts


def _sizes(support: int, m: int, cap: int) -> tuple[float, float]:
    """How many multisets of m points there are, and how many patterns of capped counts."""
    multisets = comb(support + m - 1, m) if m <= 64 else inf  # Past that, patterns are fewer.
    return min(multisets, 1e99), min(float(cap + 1) ** min(support, 200), 1e99)


def count_samples(mass: Floats, m: int, cap: int) -> float:
    """At most how many rows `list_samples` yields."""
    return min(_sizes(int(np.count_nonzero(mass)), m, cap))


def list_samples(mass: Floats, m: int, cap: int, batch: int) -> Batches:
    """Every sample of size m with its probability, for a loss that tells counts apart only up to `cap`.

    Yields at most `batch` rows at a time. The `cap` is 1 or 2.
    """
    support = np.flatnonzero(mass)
    multisets, patterns = _sizes(len(support), m, cap)
    rows = _multisets(mass[support], m, batch) if multisets <= patterns else _patterns(mass[support], m, cap, batch)
    for inside, chance in rows:
        counts = np.zeros((len(inside), len(mass)), np.int64)
        counts[:, support] = inside
        yield counts, chance


def _multisets(mass: Floats, m: int, batch: int) -> Batches:
    samples = combinations_with_replacement(range(len(mass)), m)
    while rows := list(islice(samples, batch)):
        counts = _count_draws(np.array(rows, np.int64), len(mass))
        yield counts, np.exp(gammaln(m + 1) - gammaln(counts + 1).sum(axis=1) + counts @ np.log(mass))


def _patterns(mass: Floats, m: int, cap: int, batch: int) -> Batches:
    chance = capped_chances(mass, m, cap)
    possible = np.flatnonzero(chance)
    for start in range(0, len(possible), batch):
        rows = possible[start : start + batch]
        yield np.column_stack(np.unravel_index(rows, chance.shape)), chance.ravel()[rows]


def capped_chances(mass: Floats, m: int, cap: int) -> Floats:
    """The law of the counts in m draws, capped at 1 or 2, as an array with an axis for each point.

    It is a product to find the chance that some points are missed, s others are drawn once and the rest
    are left free. Inclusion and exclusion along each axis then turns "free" into "at least `cap`".

    >>> capped_chances(np.array([0.5, 0.5]), 3, 1).round(3)
    array([[0.   , 0.125],
           [0.125, 0.75 ]])
    """
    levels = np.arange(cap + 1)
    is_once, is_free = (levels == 1) & (levels < cap), levels == cap
    free, fixed, log_once, once, least = (np.zeros(()) for _ in range(5))
    for weight in mass:
        free, fixed = np.add.outer(free, weight * is_free), np.add.outer(fixed, weight * ~is_free)
        log_once, once = np.add.outer(log_once, np.log(weight) * is_once), np.add.outer(once, is_once)
        least = np.add.outer(least, levels)
    log_orders = np.cumsum(np.log([1.0, *(max(m - s, 1) for s in range(len(mass)))]))
    with np.errstate(divide="ignore", invalid="ignore"):
        log_free = np.where(free < 0.5, np.log(free), np.log1p(-fixed))
        log_rest = np.where(once < m, (m - once) * log_free, np.where(once == m, 0, -inf))
    chance: Floats = np.exp(log_orders[once.astype(int)] + log_once + log_rest)
    for axis in range(len(mass)):
        along = np.moveaxis(chance, axis, 0)
        along[cap] -= along[:cap].sum(axis=0)
    return np.where((least <= m) & ((free > 0) | (least == m)), chance.clip(0), 0)
