"""The counts that a plug-in sees of a sample, part by part. Each level of the marginal that it knows is a part."""

from bisect import bisect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from math import log1p
from typing import Self

import numpy as np
from numpy.random import Generator

from relsmart_core.levels import Level
from relsmart_core.marginals import OUTSIDE
from relsmart_core.numerics import Counts
from relsmart_core.protocols import Bools, Floats, Ints, Method
from relsmart_core.sampling.levels import SECONDS_PER_LEVEL, Splitter, level_bias, level_method, occupy

_BATCH_ENTRIES = 2**20
_NEGLIGIBLE = 1e-17


@dataclass(frozen=True, eq=False)
class PartProfile:
    """What `certify_profile` sees: a row for each trial and a column for each part. Counts are exact up to 2^53.

    Attributes
    ----------
    draws
        The draws on each part.
    outside
        The draws on no part, of shape (trials,).
    """

    draws: Floats
    outside: Floats
    _repeats_and_once: Callable[[], tuple[Floats, Floats]] = field(repr=False)

    @property
    def repeats(self) -> Floats:
        """The draws less the distinct points."""
        return self._repeats_and_once()[0]

    @property
    def once(self) -> Floats:
        """The points drawn exactly once."""
        return self._repeats_and_once()[1]

    def rows(self, rows: slice) -> Self:
        """Some of the trials."""
        return replace(
            self,
            draws=self.draws[rows],
            outside=self.outside[rows],
            _repeats_and_once=lambda: (self.repeats[rows], self.once[rows]),
        )


@dataclass(frozen=True, eq=False)
class LabelledProfile(PartProfile):
    """What `predict_unseen` sees. `ones` counts the draws labelled 1."""

    ones: Floats

    def rows(self, rows: slice) -> Self:
        return replace(super().rows(rows), ones=self.ones[rows])


class PartCounter:
    """Counts one sample of points at a time.

    >>> from relsmart_core import Marginal
    >>> profile = PartCounter(Marginal("two-level", heavy=2, mass=0.5).levels_at(9)).count(np.array([1, 1, 5, -1]))
    >>> profile.draws, profile.repeats, profile.outside
    (array([[2., 1.]]), array([[1., 0.]]), array([1.]))
    """

    def __init__(self, parts: Sequence[Level]) -> None:
        self._firsts = np.array([part.first for part in parts])

    def part_of(self, points: Ints) -> Ints:
        """The part of each point, or `OUTSIDE`."""
        return self._firsts.searchsorted(points, side="right") + OUTSIDE

    def count(self, points: Ints) -> PartProfile:
        distinct, copies = np.unique(points, return_counts=True)
        draws, repeats, once = (self._by_part(distinct, counts) for counts in (copies, copies - 1, copies == 1))
        return PartProfile(draws, len(points) - draws.sum(axis=1), lambda: (repeats, once))

    def count_labelled(self, points: Ints, labels: Ints) -> LabelledProfile:
        return LabelledProfile(**vars(self.count(points)), ones=self._by_part(points, labels))

    def _by_part(self, points: Ints, counts: Ints | Bools) -> Floats:
        return np.bincount(self.part_of(points) - OUTSIDE, counts, len(self._firsts) + 1)[None, 1:].astype(float)


class PartSampler:
    """Draws profiles at any n and m. The true marginal is uniform on each piece, which lies within one part."""

    def __init__(self, pieces: Sequence[Level], parts: Sequence[Level]) -> None:
        firsts, masses = [part.first for part in parts], [piece.mass for piece in pieces]
        self.pieces, self.parts = pieces, len(parts)
        self.part_of = [bisect(firsts, piece.first) - 1 for piece in pieces]
        self.splitter = Splitter([*masses, 1 - sum(masses, Fraction(0))])
        self.seconds = SECONDS_PER_LEVEL * len(pieces)

    def method(self, m: int) -> Method:
        return level_method(self.pieces, m)

    def bias(self, m: int) -> float:
        return level_bias(self.pieces, m)

    def batches(self, trials: int) -> list[int]:
        """How many trials to draw at a time, so that memory stays small."""
        batch = max(1, _BATCH_ENTRIES // len(self.pieces))
        return [min(batch, trials - start) for start in range(0, trials, batch)]


class PartSample:
    """Samples of m draws. Which draws fall on the same point is drawn only once a plug-in asks for it."""

    def __init__(self, rng: Generator, sampler: PartSampler, m: int, trials: int) -> None:
        *self._shares, outside = sampler.splitter.split(rng, Counts(m, np.zeros(trials)))
        self._sampler, self._seed = sampler, rng.integers(2**63, size=4)
        self._hits = [share.values for share in self._shares]
        self._unseen_mass: list[Floats] = []
        self.profile = PartProfile(self._by_part(self._hits), outside.values, lambda: self._repeats_and_once)

    def labelled(self, labels: Sequence[bool]) -> LabelledProfile:
        """The profile under the target that gives each piece that label."""
        ones = self._by_part([hits if label else None for hits, label in zip(self._hits, labels, strict=True)])
        return LabelledProfile(**vars(self.profile), ones=ones)

    def unseen_mass(self) -> Sequence[Floats | float]:
        """The mass of each piece that was not drawn. If nobody has seen the repeats, its mean over them serves."""
        return self._unseen_mass or self._mean_unseen_mass

    @cached_property
    def _mean_unseen_mass(self) -> list[Floats | float]:
        return [
            float(piece.mass) * _miss_chance(piece.points, hits)
            for piece, hits in zip(self._sampler.pieces, self._hits, strict=True)
        ]

    @cached_property
    def _repeats_and_once(self) -> tuple[Floats, Floats]:
        rng, pieces = np.random.default_rng(self._seed), self._sampler.pieces
        drawn = [occupy(rng, piece.points, share) for piece, share in zip(pieces, self._shares, strict=True)]
        self._unseen_mass = [
            float(piece.mass / piece.points) * one.unseen.values for piece, one in zip(pieces, drawn, strict=True)
        ]
        return self._by_part([one.repeats.values for one in drawn]), self._by_part([one.once.values for one in drawn])

    def _by_part(self, counts: Sequence[Floats | None]) -> Floats:
        sums = np.zeros((self._sampler.parts, len(self._hits[0])))
        for part, piece_counts in zip(self._sampler.part_of, counts, strict=True):
            if piece_counts is not None:
                sums[part] += piece_counts
        sums.flags.writeable = False
        return sums.T


def _miss_chance(points: int, hits: Floats) -> Floats | float:
    """The chance that so many draws on those points all miss a given one."""
    if hits.max() < _NEGLIGIBLE * points:
        return 1.0
    return np.exp(hits * log1p(-1 / points)) if points > 1 else (hits == 0).astype(float)


def cut_along(levels: Sequence[Level], parts: Sequence[Level]) -> list[Level]:
    """The levels, cut wherever a part starts."""
    firsts, pieces = [part.first for part in parts], []
    for level in levels:
        meeting = parts[bisect(firsts, level.first) - 1 : bisect(firsts, level.stop - 1)]
        pieces += [level.within(part.first, part.stop) for part in meeting]
    return pieces
