"""Classes defined by their allowed weights, and what a sample leaves open in them."""

from bisect import bisect
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import combinations, pairwise
from math import comb, floor

import numpy as np
from numpy.typing import NDArray

from relsmart_core.numerics import Counts
from relsmart_core.protocols import Bools, Floats
from relsmart_core.sampling.literal import SortedSamples

FEW = 16
"""Up to this many allowed weights, each is tried as a target."""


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


def length(run: range) -> int:
    """`len`, for a rising range of any length."""
    return (run[-1] - run[0]) // run.step + 1 if run else 0


def trimmed(run: range, start: int, stop: int) -> range:
    """The weights of a rising range from `start` up to `stop`."""
    return range(max(run.start, start + (run.start - start) % run.step), min(run.stop, stop), run.step)


class _Runs:
    """A class whose allowed weights are `runs`: rising ranges that follow one another."""

    n: int
    runs: tuple[range, ...]

    def around(self, weight: int) -> tuple[int, ...]:
        """The last allowed weight up to this one, and the first above it, where there are such."""
        place = bisect(self.runs, weight, key=lambda run: run.start)
        near = self.runs[max(place - 1, 0) : place + 1]
        below = [part[-1] for run in near if (part := trimmed(run, 0, weight + 1))]
        above = [part[0] for run in near if (part := trimmed(run, weight + 1, self.n + 1))]
        return (*below[-1:], *above[:1])

    @property
    def dimension(self) -> int:
        """The VC dimension: the other points must be able to bridge every gap between allowed weights."""
        gaps = [high[0] - low[-1] - 1 for low, high in pairwise(self.runs)] + [run.step - 1 for run in self.runs]
        return self.n - max(self.runs[0][0], self.n - self.runs[-1][-1], *gaps)

    @property
    def radius(self) -> int:
        """The most points with a member's rarer label."""
        return max(min(weight, self.n - weight) for weight in self.around(self.n // 2))

    def rivals(self, target: int, seen: Seen) -> Iterator[tuple[Bools, Floats, Floats]]:
        """The members that may err most: whether each is consistent, and the unseen zeros and ones that it flips.

        A member of a given weight flips every unseen point of one label, and spares as few of the other as it can.
        So in a run, only the ends matter, and the weights next to that of flipping everything.
        """
        zeros, ones = seen.unseen
        for run in self.runs:
            for weight in dict.fromkeys((run[0], run[-1])):
                gain = weight - target
                swaps = np.minimum((zeros - max(gain, 0)).values, (ones - max(-gain, 0)).values)
                consistent = zeros.at_least(gain) & ones.at_least(-gain)
                yield consistent, swaps + float(max(gain, 0)), swaps + float(max(-gain, 0))
            if length(run) > 2:
                flipped = zeros.less(ones) - (
                    run[0] - target
                )  # the weight of flipping everything, above the run's first
                inside = flipped.at_least(0) & ~flipped.at_least(run[-1] - run[0] + 1)
                if run.step == 1:
                    yield inside, zeros.values, ones.values
                    continue
                excess = (flipped.base + run.step // 2) % run.step - run.step // 2 + flipped.offset
                fewer, more = excess % float(run.step), -excess % float(run.step)
                yield inside & (fewer <= zeros.values), zeros.values - fewer, ones.values
                yield inside & (more <= ones.values), zeros.values, ones.values - more

    def flips(self, target: int, seen: Seen) -> Iterator[tuple[Floats, Floats]]:
        """The unseen zeros and ones that each of the `rivals` gets wrong, or none if it is not consistent."""
        for consistent, false_ones, false_zeros in self.rivals(target, seen):
            yield false_ones * consistent, false_zeros * consistent

    def run(self, target: int, seen: Seen) -> tuple[Floats, Floats]:
        """How far the weight on the seen points can fall, and rise, from the target's, one step at a time.

        A member of weight w lets it change by w − target − (unseen zeros) to w − target + (unseen ones).
        """
        zeros, ones = seen.unseen
        below = [part[::-1] for run in reversed(self.runs) if (part := trimmed(run, 0, target))]
        above = [part for run in self.runs if (part := trimmed(run, target + 1, self.n + 1))]
        unseen, ends = zeros + ones, []
        for slack, chain in ((zeros, below), (ones, above)):
            end, joined, near = slack.values, np.ones(len(slack.offset), np.bool_), target
            for part in chain:
                for far, gap in ((part[0], part[0] - near), (part[-1], part.step)):
                    if far != near:
                        joined &= unseen.at_least(abs(gap) - 1)
                        end += joined * float(abs(far - near))
                        near = far
            ends.append(end)
        return ends[0], ends[1]


@dataclass(frozen=True)
class FewWeights(_Runs):
    """Every labeling of n points whose number of ones is one of a few `weights`, in increasing order."""

    n: int
    weights: tuple[int, ...]

    @cached_property
    def runs(self) -> tuple[range, ...]:  # type: ignore[override]
        return tuple(range(weight, weight + 1) for weight in self.weights)

    @property
    def targets(self) -> tuple[int, ...]:
        """The weights among which the worst target of ERM and of OIG lies."""
        return self.weights

    def nearest(self, share: Fraction | float) -> tuple[int, ...]:
        """Weights that include the nearest on each side of share·n."""
        return self.weights

    def __reduce__(self) -> tuple[type["FewWeights"], tuple[int, tuple[int, ...]]]:
        return FewWeights, (self.n, self.weights)


@dataclass(frozen=True)
class WeightRuns(_Runs):
    """Every labeling of n points whose number of ones lies in one of the `runs`, which may be of any length."""

    n: int
    runs: tuple[range, ...]

    @property
    def targets(self) -> tuple[int, ...]:
        """All the weights, if they are few. Otherwise some ends and middles of runs, which may miss the worst."""
        if sum(map(length, self.runs)) <= FEW:
            return tuple(weight for run in self.runs for weight in run)
        marks = sorted({run[place] for run in self.runs for place in (0, length(run) // 2, -1)})
        spread = {marks[step * (len(marks) - 1) // (FEW - 2)] for step in range(FEW - 1)}
        return tuple(sorted({*spread, self.around(self.n // 2)[0]}))

    def nearest(self, share: Fraction | float) -> tuple[int, ...]:
        return self.around(floor(Fraction(share) * self.n))

    @property
    def ball(self) -> tuple[int, int] | None:
        """If the members are all the labelings near a constant one: that one's weight, and the radius."""
        run = self.runs[0]
        if len(self.runs) > 1 or run.step > 1 or (run[0] > 0 and run[-1] < self.n):
            return None
        return (self.n if run[0] else 0), run[-1] - run[0]


@dataclass(frozen=True)
class Periodic:
    """Every labeling of n points (`step` 1), or every one with an even number of ones (`step` 2).

    Flipping the labels of a member maps the class to itself, so ERM and OIG find all targets equally hard.
    """

    n: int
    step: int

    targets = (0,)

    @property
    def runs(self) -> tuple[range, ...]:
        return (range(0, self.n + 1, self.step),)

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


WeightClass = FewWeights | WeightRuns | Periodic

MAX_MEMBERS = 5000
"""The largest class that is handed to the solvers for explicit classes."""


def count_members(weight_class: WeightClass) -> int | None:
    """The number of members, or None if there are more than `MAX_MEMBERS`."""
    n = weight_class.n
    if n > MAX_MEMBERS or any(min(weight, n - weight) > 20 for run in weight_class.runs for weight in run):
        return None
    count = sum(comb(n, weight) for run in weight_class.runs for weight in run)
    return count if count <= MAX_MEMBERS else None


def members(weight_class: WeightClass) -> NDArray[np.bool_]:
    """The class as a matrix, with a member in each row.

    >>> members(FewWeights(2, (0, 1))).astype(int).tolist()
    [[0, 0], [1, 0], [0, 1]]
    """
    n = weight_class.n
    choices = [ones for run in weight_class.runs for weight in run for ones in combinations(range(n), weight)]
    matrix = np.zeros((len(choices), n), np.bool_)
    for row, ones in zip(matrix, choices, strict=True):
        row[list(ones)] = True
    return matrix
