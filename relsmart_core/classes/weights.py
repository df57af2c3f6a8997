"""Classes defined by their allowed weights, and what a sample leaves open in them."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations, pairwise
from math import comb, floor

import numpy as np
from numpy.typing import NDArray

from relsmart_core.numerics import Counts
from relsmart_core.protocols import Floats
from relsmart_core.sampling.literal import SortedSamples


@dataclass(frozen=True, eq=False)
class Seen:
    """What the losses need from each sample. Both pairs are indexed by the target's label.

    Attributes
    ----------
    unseen
        The numbers of points never drawn.
    once
        The numbers of points drawn exactly once.
    """

    unseen: tuple[Counts, Counts]
    once: tuple[Floats, Floats]

    @classmethod
    def of(cls, samples: SortedSamples, ones: range) -> "Seen":
        """From the points drawn, under the target that labels this range of points 1."""
        distinct, once = samples.below(ones.stop) - samples.below(ones.start)
        all_distinct, all_once = samples.below(samples.n)
        unseen = Counts(samples.n - len(ones), distinct - all_distinct), Counts(len(ones), -distinct)
        return cls(unseen, (all_once - once, once))

    def flipped(self) -> "Seen":
        """The same samples under the opposite target."""
        return Seen(self.unseen[::-1], self.once[::-1])


@dataclass(frozen=True)
class FewWeights:
    """Every labeling of n points whose number of ones is one of a few `weights`, in increasing order."""

    n: int
    weights: tuple[int, ...]

    @property
    def targets(self) -> tuple[int, ...]:
        """The weights among which the worst target of ERM and of OIG lies."""
        return self.weights

    def nearest(self, share: Fraction | float) -> tuple[int, ...]:
        """Weights that include the nearest on each side of share·n."""
        return self.weights

    @property
    def dimension(self) -> int:
        """The VC dimension: the other points must be able to bridge every gap between allowed weights."""
        gaps = [high - low - 1 for low, high in pairwise(self.weights)]
        return self.n - max(self.weights[0], self.n - self.weights[-1], *gaps)

    def flips(self, target: int, seen: Seen) -> Iterator[tuple[Floats, Floats]]:
        """For each weight, the most unseen zeros and ones that a consistent member gets wrong, or none."""
        zeros, ones = seen.unseen
        for weight in self.weights:
            gain = weight - target
            consistent = zeros.at_least(gain) & ones.at_least(-gain)
            swaps = np.minimum((zeros - max(gain, 0)).values, (ones - max(-gain, 0)).values)
            yield (swaps + float(max(gain, 0))) * consistent, (swaps + float(max(-gain, 0))) * consistent

    def run(self, target: int, seen: Seen) -> tuple[Floats, Floats]:
        """How far the weight on the seen points can fall, and rise, from the target's, one step at a time.

        A member of weight w lets it change by w − target − (unseen zeros) to w − target + (unseen ones).
        """
        zeros, ones = seen.unseen
        unseen, place = zeros + ones, self.weights.index(target)
        ends = []
        for slack, chain in ((zeros, self.weights[place::-1]), (ones, self.weights[place:])):
            end, joined = slack.values, np.ones(len(slack.offset), np.bool_)
            for near, far in pairwise(chain):
                joined &= unseen.at_least(abs(far - near) - 1)
                end += joined * float(abs(far - near))
            ends.append(end)
        return ends[0], ends[1]


@dataclass(frozen=True)
class Periodic:
    """Every labeling of n points (`step` 1), or every one with an even number of ones (`step` 2).

    Flipping the labels of a member maps the class to itself, so ERM and OIG find all targets equally hard.
    """

    n: int
    step: int

    targets = (0,)

    @property
    def weights(self) -> range:
        return range(0, self.n + 1, self.step)

    def nearest(self, share: Fraction | float) -> tuple[int, ...]:
        below = floor(Fraction(share) * self.n / self.step) * self.step
        return tuple(weight for weight in (below, below + self.step) if weight <= self.n)

    @property
    def dimension(self) -> int:
        return self.n + 1 - self.step

    def flips(self, target: int, seen: Seen) -> Iterator[tuple[Floats, Floats]]:
        unseen = seen.unseen[0].values
        yield unseen - unseen % self.step, np.zeros_like(unseen)

    def run(self, target: int, seen: Seen) -> tuple[Floats, Floats]:
        free = np.where(seen.unseen[0].at_least(self.step - 1), float(self.n), 0.0)
        return free, free


WeightClass = FewWeights | Periodic

MAX_MEMBERS = 5000
"""The largest class that is handed to the solvers for explicit classes."""


def count_members(weight_class: WeightClass) -> int | None:
    """The number of members, or None if there are more than `MAX_MEMBERS`."""
    n = weight_class.n
    if n > MAX_MEMBERS or any(min(weight, n - weight) > 20 for weight in weight_class.weights):
        return None
    count = sum(comb(n, weight) for weight in weight_class.weights)
    return count if count <= MAX_MEMBERS else None


def members(weight_class: WeightClass) -> NDArray[np.bool_]:
    """The class as a matrix, with a member in each row.

    >>> members(FewWeights(2, (0, 1))).astype(int).tolist()
    [[0, 0], [1, 0], [0, 1]]
    """
    n = weight_class.n
    choices = [ones for weight in weight_class.weights for ones in combinations(range(n), weight)]
    matrix = np.zeros((len(choices), n), np.bool_)
    for row, ones in zip(matrix, choices, strict=True):
        row[list(ones)] = True
    return matrix
