"""Targets on up to 1e18 points, which label a point only once it is drawn.

A learner on points can tell the points of a level apart. So each way to put a target's ones on the levels is tried in
several arrangements within them.
"""

from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np
from numpy.random import Generator

from relsmart_core.classes.constructions import Construction
from relsmart_core.classes.level_targets import level_targets
from relsmart_core.marginals import Marginal
from relsmart_core.protocols import Bools, Ints

MAX_PLACEMENTS = 64
"""The most ways to put the ones on the levels that are tried. Each costs several fits."""

FIRST, LAST, EVEN, RANDOM = "ones first", "ones last", "ones evenly spread", "ones at random"
HEAVIEST, LIGHTEST = "ones on the heaviest points", "ones on the lightest points"

_LOW_BITS = 30


class LazyTargets:
    """The targets of a class that is too large to list. A random one is drawn anew in each trial."""

    def __init__(self, construction: Construction) -> None:
        self._construction, marginal = construction, construction.marginal
        found = level_targets(construction if marginal.has_levels else construction.under(Marginal()))
        kept = np.unique(np.linspace(0, len(found.names) - 1, MAX_PLACEMENTS).round().astype(int))
        # The outside is one more level, of one point labelled 0. It comes last, where its number −1 finds it.
        self._firsts = np.array([level.first for level in found.levels])
        self._sizes = np.array([*(level.points for level in found.levels), 1])
        self._weights = np.array([[*found.weights[row], 0] for row in kept])
        mixed = (self._weights > 0) & (self._weights < self._sizes)
        self._mixed_levels, mixed_rows = np.asarray(mixed.any(axis=0))[:-1], np.asarray(mixed.any(axis=1))
        arrangements = [FIRST, LAST, EVEN, RANDOM] + [HEAVIEST, LIGHTEST] * (marginal.kind in ("weights", "empirical"))
        self._targets = [
            (row, arrangement)
            for row in range(len(kept))
            for arrangement in (arrangements if mixed_rows[row] else arrangements[:1])
        ]
        self.names = [
            found.names[kept[row]] + (f" ({arrangement})" if mixed_rows[row] else "")
            for row, arrangement in self._targets
        ]

    def __reduce__(self) -> tuple[type["LazyTargets"], tuple[Construction]]:
        return LazyTargets, (self._construction,)

    def labels(self, rng: Generator, points: Ints, targets: Iterable[int]) -> Iterator[Bools]:
        """The labels of the points under each of those targets."""
        level = self._firsts.searchsorted(points, side="right") - 1
        size, offset = self._sizes[level], np.maximum(points - self._firsts[level], 0)
        places = {FIRST: offset}  # A point is labelled 1 if its place in the level is below the weight.
        for target in targets:
            row, arrangement = self._targets[target]
            if arrangement == EVEN:
                places[EVEN] = self._times(offset, row, level)
            elif arrangement == RANDOM and RANDOM not in places:
                places[RANDOM] = self._shuffled(rng, points)
            elif arrangement not in places:
                rank = offset if arrangement == LAST else self._ranks[offset] % size
                places[arrangement] = rank if arrangement == HEAVIEST else size - 1 - rank
            yield places[arrangement] < self._weights[row][level]

    @cached_property
    def _ranks(self) -> Ints:
        return np.argsort(np.argsort(-self._construction.marginal.weights(self._construction.n), kind="stable"))

    def _shuffled(self, rng: Generator, points: Ints) -> Ints:
        """The place of each point in a uniformly random order of its level."""
        distinct, where = np.unique(points, return_inverse=True)
        places, ends = np.zeros_like(distinct), np.append(distinct.searchsorted(self._firsts), len(distinct))
        for level in np.flatnonzero(self._mixed_levels & (np.diff(ends) > 0)):
            start, stop = ends[level : level + 2]
            places[start:stop] = rng.choice(self._sizes[level], stop - start, replace=False)
        return places[where]

    @cached_property
    def _shifted_weights(self) -> Ints:
        return np.array((self._weights.astype(object) << _LOW_BITS) % self._sizes.astype(object), np.int64)

    def _times(self, offset: Ints, row: int, level: Ints) -> Ints:
        """offset · weight modulo the level's size, exactly. It is below the weight at evenly spread offsets.

        Each half of the offset is so small that floats find the quotient to within 1. The remainder then fits in 64
        bits, so the products may wrap around.
        """
        size, weight, shifted = self._sizes[level], self._weights[row][level], self._shifted_weights[row][level]
        high, low = offset >> _LOW_BITS, offset & (2**_LOW_BITS - 1)
        quotient = (high * (shifted / size) + low * (weight / size)).astype(np.int64)
        return np.asarray((high * shifted + low * weight - quotient * size) % size)
