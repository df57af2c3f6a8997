"""What a sample shows of each part, drawn as profiles or counted from points. One sample serves all targets."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import compress

import numpy as np
from numpy.random import Generator

from relsmart_core.classes.target_tree import ListedLeaf, WeightLeaf
from relsmart_core.classes.weights import Seen
from relsmart_core.levels import Level
from relsmart_core.marginals import OUTSIDE
from relsmart_core.numerics import EXACT_COUNT, Counts
from relsmart_core.protocols import Bools, Floats, Ints
from relsmart_core.sampling.levels import Occupancy, Splitter, occupy
from relsmart_core.sampling.literal import Points, SortedSamples

Leaf = WeightLeaf | ListedLeaf

_SPARSE = 10**8


class WeightSample:
    """The samples on a class defined by its weights.

    Attributes
    ----------
    unseen
        The points never drawn, of shape (pieces, trials).
    """

    def __init__(self, leaf: WeightLeaf, pieces: Sequence[Occupancy], draws: Counts) -> None:
        self._leaf, self._pieces, self._draws = leaf, pieces, draws
        self._nothing = Counts(0, np.zeros_like(draws.offset))
        self.unseen: Floats = np.array([piece.unseen.values for piece in pieces])

    def total(self, name: str, pieces: Bools) -> Counts:
        """A field of `Occupancy`, summed over the marked pieces."""
        chosen: list[Counts] = [getattr(piece, name) for piece in compress(self._pieces, pieces.tolist())]
        return sum(chosen[1:], chosen[0]) if chosen else self._nothing

    def seen(self, ones: Bools) -> Seen:
        """The samples under the labeling with ones on the marked pieces."""
        return Seen(
            (self._unseen(~ones), self._unseen(ones)),
            (self.total("once", ~ones).values, self.total("once", ones).values),
        )

    def hidden(self) -> Bools:
        """For each target and trial, whether no draw is labelled 1."""
        return np.array([~self.total("draws", ones).at_least(1) for ones in self._leaf.labels])

    def _unseen(self, pieces: Bools) -> Counts:
        """Where a sparse label has most of the draws, count from their total: the pieces' spreads cancel in it."""
        unseen = self.total("unseen", pieces)
        if self._draws.base > EXACT_COUNT and unseen.base > _SPARSE * self._draws.base:
            others = self.total("draws", ~pieces)
            if 2 * others.base < self._draws.base:
                points = sum(piece.points for piece in compress(self._leaf.pieces, pieces.tolist()))
                return points - self._draws.less(others).less(self.total("repeats", pieces))
        return unseen


@dataclass(frozen=True, eq=False)
class Sample:
    """The samples on each leaf. For a listed one, how often each point, and then the outside, was drawn."""

    draws: int
    by_weight: dict[WeightLeaf, WeightSample] = field(default_factory=dict)
    listed: dict[ListedLeaf, Ints] = field(default_factory=dict)

    def hidden(self, leaf: Leaf) -> Bools:
        """For each target and trial, whether no draw on this leaf is labelled 1."""
        if isinstance(leaf, WeightLeaf):
            return self.by_weight[leaf].hidden()
        return np.asarray(~(leaf.listed.hypotheses.matrix[leaf.rows] @ (self.listed[leaf][:, :-1] > 0).T))


class ProfileSampler:
    """Shares the draws among the leaves and the outside, and then within each leaf."""

    def __init__(self, leaves: Sequence[Leaf]) -> None:
        masses = [leaf.mass for leaf in leaves]
        self.leaves, self.among = leaves, Splitter([*masses, 1 - sum(masses, Fraction(0))])
        self.within = [Splitter([piece.mass for piece in pieces_of(leaf)]) for leaf in leaves]

    def draw(self, rng: Generator, draws: int, trials: int) -> Sample:
        sample = Sample(draws)
        shares = self.among.split(rng, Counts(draws, np.zeros(trials)))
        for leaf, within, share in zip(self.leaves, self.within, shares, strict=False):
            if isinstance(leaf, WeightLeaf):
                parted = zip(leaf.pieces, within.split(rng, share), strict=True)
                pieces = [occupy(rng, piece.points, hits) for piece, hits in parted]
                sample.by_weight[leaf] = WeightSample(leaf, pieces, share)
            else:
                hits = np.column_stack([point.values for point in within.split(rng, share)])
                sample.listed[leaf] = np.pad(np.minimum(hits, 2).astype(np.int64), ((0, 0), (0, 1)))
        return sample


class PointCounter:
    """Counts drawn points, piece by piece."""

    def __init__(self, leaves: Sequence[Leaf]) -> None:
        self.leaves = leaves
        self.firsts = np.sort([OUTSIDE, *(piece.first for leaf in leaves for piece in pieces_of(leaf))])
        self.places = [self.firsts.searchsorted([piece.first for piece in pieces_of(leaf)]) for leaf in leaves]

    def count(self, points: Points, n: int) -> Sample:
        samples, (trials, draws) = SortedSamples(points, n), points.shape
        slots = (self.firsts.searchsorted(samples.points, side="right") - 1) * trials + np.arange(trials)[:, None]
        hits, distinct, once = (
            np.bincount(chosen, minlength=len(self.firsts) * trials).reshape(-1, trials).astype(np.float64)
            for chosen in (slots.ravel(), slots[samples.first], slots[samples.lone])
        )
        sample = Sample(draws)
        for leaf, places in zip(self.leaves, self.places, strict=True):
            if isinstance(leaf, WeightLeaf):
                pieces = [
                    Occupancy(
                        Counts(0, hits[place]),
                        Counts(0, hits[place] - distinct[place]),
                        Counts(0, once[place]),
                        Counts(piece.points, -distinct[place]),
                    )
                    for piece, place in zip(leaf.pieces, places, strict=True)
                ]
                sample.by_weight[leaf] = WeightSample(leaf, pieces, Counts(0, hits[places].sum(axis=0)))
            else:
                sample.listed[leaf] = np.pad(hits[places].T.astype(np.int64), ((0, 0), (0, 1)))
        return sample


def pieces_of(leaf: Leaf) -> Sequence[Level]:
    """The stretches of points that all targets label alike. In a listed class, each point is one."""
    if isinstance(leaf, WeightLeaf):
        return leaf.pieces
    masses = leaf.listed.mass[:-1].tolist()
    return [Level(leaf.first + point, 1, leaf.mass * Fraction(mass)) for point, mass in enumerate(masses)]
