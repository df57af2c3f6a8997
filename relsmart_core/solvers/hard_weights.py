"""Hard priors on a class defined by its weights, in closed form at any n. The proofs are in docs/floor.md."""

from collections.abc import Iterator
from fractions import Fraction
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from relsmart_core.classes.constructions import ByWeight
from relsmart_core.classes.weights import WeightRuns
from relsmart_core.protocols import Floats
from relsmart_core.solvers.pools import TINY, Hardness, missed, pool_masses, unpooled, with_pools

_BANDS_PER_OCTAVE = 8


class _Bands(NamedTuple):
    """The points, in groups of nearly equal mass: the size of each, and the least and most mass of its points."""

    points: list[int]
    least: Floats
    most: Floats


def weight_hardness(construction: ByWeight, share: float, m: int) -> Iterator[Hardness]:
    """Some hard priors, if the construction's masses are multiplied by `share`."""
    n, runs = construction.n, construction.weight_class.runs
    points, least, most = _bands(construction)
    bands = _Bands(points, share * least, share * most)
    gain = bands.least * missed(bands.most, m)  # the mean unseen mass of one point
    order = np.argsort(-gain, kind="stable").tolist()

    free = _free_points(runs)
    yield unpooled(float(gain @ np.array(_filled([0] * len(points), points, free, order), float)) / 2)

    rare = WeightRuns(n, runs).radius
    halves = [count // 2 for count in points]
    starts = ([0] * len(points), _in_proportion(halves, rare, gain * np.array(points, float), order))
    for counts in {tuple(_filled(start, halves, rare, order)): None for start in starts}:
        yield _hidden_labels(bands, np.array(counts, float), m)


def _free_points(runs: tuple[range, ...]) -> int:
    """The most points that can take any labels while the others keep theirs: the span of consecutive weights."""
    most, first, last = 0, -2, -2
    for run in runs:
        if run.step == 1:
            first, last = first if run[0] == last + 1 else run[0], run[-1]
            most = max(most, last - first)
    return most


@lru_cache(maxsize=256)
def _bands(construction: ByWeight) -> _Bands:
    if construction.marginal.has_levels:
        counts = [level.points for level in construction.levels]
        masses = np.array([float(level.mass / level.points) for level in construction.levels])
        return _banded(np.array(counts, object), masses)
    masses, repeats = np.unique(construction.marginal.weights(construction.n), return_counts=True)
    return _banded(repeats, masses)


def _banded(counts: NDArray[Any], masses: Floats) -> _Bands:
    order = np.argsort(masses, kind="stable")
    counts, masses = counts[order], masses[order]
    with np.errstate(divide="ignore"):
        starts = np.unique(np.floor(_BANDS_PER_OCTAVE * np.log2(masses)), return_index=True)[1]
    return _Bands(np.add.reduceat(counts, starts).tolist(), masses[starts], np.maximum.reduceat(masses, starts))


def _filled(start: list[int], caps: list[int], total: int, order: list[int]) -> list[int]:
    """Raise the counts to their caps, in this order, until they sum to the total."""
    counts, left = list(start), total - sum(start)
    for band in order:
        added = min(left, caps[band] - counts[band])
        counts[band], left = counts[band] + added, left - added
    return counts


def _in_proportion(caps: list[int], total: int, weights: Floats, order: list[int]) -> list[int]:
    """Counts that follow the weights and sum to at most the total. What a cap cuts off goes to the later bands."""
    counts, remaining = [0] * len(caps), np.cumsum(weights[order[::-1]])[::-1]
    for band, rest in zip(order, remaining.tolist(), strict=True):
        if rest > 0:
            counts[band] = min(caps[band], int(total * Fraction(weights[band] / rest)))
            total -= counts[band]
    return counts


def _hidden_labels(bands: _Bands, counts: Floats, m: int) -> Hardness:
    """In each band, so many random points take the rarer label, and form a pool."""
    used = counts > 0
    size, rare = np.array(bands.points, float)[used], counts[used]
    least, spread, common = bands.least[used], (bands.most - bands.least)[used], size - rare
    pool = np.minimum(pool_masses(rare * common / size, m), (size / 2 - rare) * least * size / common)
    light = least - pool / size
    heavy = light + pool / rare
    (ones, ones_deviation), (zeros, zeros_deviation) = (
        _unseen(rare, heavy, spread, m),
        _unseen(common, light, spread, m),
    )

    gap, deviation = np.abs(ones - zeros), ones_deviation + zeros_deviation
    by_moments = np.minimum(ones, zeros) - deviation * (deviation / (2 * (np.hypot(gap, deviation) + gap) + TINY))
    by_counting = ones * np.minimum(1, light * (common - float(m)).clip(min=0) / (heavy * rare + TINY))
    error = np.maximum(by_moments, by_counting).sum(axis=1)
    return with_pools(error, m, mass=pool, points=rare, source=size * least)


def _unseen(points: Floats, mass: Floats, spread: Floats, m: int) -> tuple[Floats, Floats]:
    """Of `mass` times the number of these points unseen: its mean from below, and its deviation from above.

    Each point weighs from `mass` to `mass` + `spread`.
    """
    chance = missed(mass + spread, m)
    return points * mass * chance, mass * np.sqrt(points * missed(mass, m) * (1 - chance))
