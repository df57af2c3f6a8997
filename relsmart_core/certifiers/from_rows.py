"""How many labels OIG needs on the population behind some unlabelled rows.

The transductive certificate of k independent draws has a mean of at least OIG's worst-case error after k − 1 labels.
Any k of the rows, taken without replacement, are such draws. So the certificate's average over all subsets of k rows,
a U-statistic, has that same mean. It never rises with k, since a learner for k points may ignore one at random.
"""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import combinations
from math import ceil, comb, log
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from relsmart_core.classes.hypotheses import HypothesisClass
from relsmart_core.classes.on_points import FeatureClass, TooLargeError, pooled, room
from relsmart_core.intervals import TOTAL, TRIALS, interval, tally
from relsmart_core.protocols import Floats, Ints
from relsmart_core.solvers.densest import listed_density

DELTA = 0.025
"""The chance of being misled by the choice of subsets, and again by the rows themselves."""

MAX_ON_SUBSET = 10_000
"""A class is listed once on all rows, or else on each subset, where it may have this many labelings."""

_MAX_ON_ALL = 50_000
_BATCH = 32
_MOST_SUBSETS = 4096
_GRID_SECONDS, _PROBE_SECONDS = 0.05, 1.0  # modelled, so that no result depends on a clock
_GRID_RATIO = 1.25


class Average(NamedTuple):
    """The certificate's mean over `subsets` subsets of `labels` + 1 rows, with bounds on its mean over all of them."""

    labels: int
    mean: float
    lo: float
    hi: float
    subsets: int
    exact: bool


class Need(NamedTuple):
    """The labels that bring the certified error to `error`.

    Attributes
    ----------
    labels, certified
        The fewest labels found to suffice on average over the rows, and the `hi` there. None if the rows cannot tell.
    labels_95
        Enough with 95% confidence, even if these rows were a lucky draw.
    labels_any
        Enough on every population, by the VC dimension.
    """

    error: float
    labels: int | None
    certified: float | None
    labels_95: int
    labels_any: int


def labels_needed(
    rng: Generator, kind: FeatureClass, rows: Floats, errors: Sequence[float]
) -> tuple[list[Need], list[Average]]:
    """What each error takes, and the averages that were measured on the way.

    They stop short of the number of rows where the VC bound makes more needless, or the class too large to list.
    """
    dimension = kind.dimension(rows.shape[1])
    enough = [ceil(round(dimension / error, 9)) for error in errors]
    last = min(len(rows), max(enough))
    subsets = _Subsets(rng, kind, rows, delta=DELTA / last)
    with suppress(TooLargeError):
        for size in sorted({min(last, round(_GRID_RATIO**step)) for step in range(2 + int(log(last, _GRID_RATIO)))}):
            subsets.measure(size, _GRID_SECONDS)
    sizes = range(1, max(subsets.averages) + 1)
    for error in errors:
        bisect_left(sizes, True, key=lambda size: subsets.reaches(size, error))
    averages = [subsets.averages[size] for size in sorted(subsets.averages)]
    needs = []
    for error, size in zip(errors, enough, strict=True):
        first = next((average for average in averages if average.hi <= error), None)
        labels, certified = (first.labels, first.hi) if first else (None, None)
        needs.append(Need(error, labels, certified, _confident(averages, len(rows), dimension, error, size), size - 1))
    return needs, averages


def _confident(averages: list[Average], rows: int, dimension: int, error: float, enough: int) -> int:
    """Lower the size from `enough` for as long as the rows refute a population's mean above `error`.

    A U-statistic has the tails of ⌊rows/size⌋ independent terms (Hoeffding, 1963, section 5a). The tests come in a
    fixed order and end at the first that fails, so they can all spend the same `DELTA`.
    """
    for size in range(enough - 1, 0, -1):
        seen = min(average.hi for average in averages if average.labels < size) * size / dimension
        goal = error * size / dimension
        if seen >= goal or rows // size * _divergence(seen, goal) < log(1 / DELTA):
            return size
    return 0


def _divergence(p: float, q: float) -> float:
    return (p * log(p / q) if p else 0.0) + (1 - p) * log((1 - p) / (1 - q))


class _Subsets:
    """Averages over subsets of the rows. A graph's density is at most the VC dimension, which scales it to [0, 1]."""

    def __init__(self, rng: Generator, kind: FeatureClass, rows: Floats, *, delta: float) -> None:
        self.rng, self.kind, self.delta = rng, kind, delta
        self.dimension = kind.dimension(rows.shape[1])
        self.points, self.point_of_row = pooled(rows)
        self.averages: dict[int, Average] = {}
        self._tallies: dict[int, Floats] = {}
        self._seconds = 0.0
        self._on_all: HypothesisClass | None = None
        with suppress(TooLargeError):
            self._on_all = kind.unnamed(self.points, min(_MAX_ON_ALL, room(len(self.points)) // 10))

    def reaches(self, size: int, error: float) -> bool:
        """Whether the average at this size is shown to be at most `error`."""
        with suppress(TooLargeError):
            if size not in self.averages:
                self.measure(size, _GRID_SECONDS)
            return self.measure(size, _PROBE_SECONDS, error).hi <= error
        return False

    def measure(self, size: int, seconds: float, error: float | None = None) -> Average:
        """Draw subsets for about so long, or until the average is known to lie on one side of `error`."""
        rows, until = len(self.point_of_row), self._seconds + seconds
        if size not in self.averages and comb(rows, size) <= _BATCH * 8:
            mean = float(self._densities(combinations(range(rows), size)).mean()) / size
            self.averages[size] = Average(size - 1, mean, mean, mean, comb(rows, size), True)
        while not self._is_settled(size, error) and (size not in self.averages or self._seconds < until):
            drawn = (self.rng.choice(rows, size, replace=False) for _ in range(_BATCH))
            sums = tally(self._densities(drawn)[:, None] / self.dimension) + self._tallies.get(size, 0)
            self._tallies[size] = sums
            shares = (sums[0, TOTAL] / sums[0, TRIALS], *interval(sums, delta=self.delta))
            mean, lo, hi = (min(0.5, float(share) * self.dimension / size) for share in shares)  # a coin errs by half
            self.averages[size] = Average(size - 1, mean, lo, hi, int(sums[0, TRIALS]), False)
        return self.averages[size]

    def _is_settled(self, size: int, error: float | None) -> bool:
        known = self.averages.get(size)
        if known is None:
            return False
        is_decided = error is not None and not known.lo <= error < known.hi
        return known.exact or is_decided or known.subsets >= _MOST_SUBSETS

    def _is_quicker_on_all(self, on_all: HypothesisClass, size: int) -> bool:
        most = self.kind.most(self.points[:size])
        return most > MAX_ON_SUBSET or _lookup_seconds(on_all) < _listing_seconds(most)

    def _densities(self, subsets: Iterable[Sequence[int] | Ints]) -> Floats:
        drawn = [self.point_of_row[np.asarray(subset)] for subset in subsets]
        if self._on_all is not None and self._is_quicker_on_all(self._on_all, len(drawn[0])):
            counts = np.array([np.bincount(each, minlength=len(self.points) + 1) for each in drawn])
            self._seconds += len(drawn) * _lookup_seconds(self._on_all)
            return listed_density(self._on_all, counts)
        found = []
        for points, counts in (np.unique(each, return_counts=True) for each in drawn):
            hypotheses = self.kind.unnamed(self.points[points], MAX_ON_SUBSET)
            self._seconds += _listing_seconds(len(hypotheses))
            found.append(listed_density(hypotheses, np.append(counts, 0)[None]))
        return np.concatenate(found)


def _lookup_seconds(on_all: HypothesisClass) -> float:
    return 5e-5 + 1e-7 * on_all.bits.size


def _listing_seconds(labelings: int) -> float:
    return 3e-4 + 3e-6 * labelings
