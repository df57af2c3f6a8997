"""Every learner and every certifier for a finite family of marginals, as vectors in a unit cube.

Replacing a learner or a certifier by its mean given a sufficient statistic changes no expectation in the
family. The statistic here is the set of points seen and, among those, the number of draws in each group of
points whose masses keep the same proportions in every marginal that could have drawn the set. For one
marginal, or for marginals that are uniform on their supports, that is the set alone, whatever m is.

A family is a matrix with a row of `counts.masses` for each marginal.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from math import comb

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import gammaln

from relsmart_core.classes.hypotheses import HypothesisClass
from relsmart_core.errors import InputError, unknown
from relsmart_core.marginals import Marginal
from relsmart_core.protocols import Bools, Family, Floats, Ints
from relsmart_core.sampling.counts import masses

MAX_SUBSET_POINTS = 12

ALL = "all"
"""The family of every marginal."""


def family_members(family: Family, points: int) -> tuple[Marginal, ...]:
    """The marginals of a family. ``"subsets"`` has one uniform on each non-empty set, largest first.

    ``"all"`` cannot be listed, so it gives none.
    """
    if not isinstance(family, str):
        return tuple(family or ())
    if family == ALL:
        return ()
    if family != "subsets":
        raise unknown("family", family, ["subsets", ALL])
    if points > MAX_SUBSET_POINTS:
        raise InputError(f"Got family = 'subsets' on {points} points; use at most {MAX_SUBSET_POINTS}.")
    subsets = (subset for size in range(points, 0, -1) for subset in combinations(range(points), size))
    return tuple(Marginal("weights", values=tuple(float(x in s) for x in range(points))) for s in subsets)


def family_masses(marginals: Sequence[Marginal], points: int) -> Floats:
    return np.array([masses(marginal, points) for marginal in marginals])


def spanned_points(mass: Floats) -> int:
    """The class's points, and one more for the outside if that has mass."""
    return len(mass) - int(mass[-1] == 0)


def _groups(columns: Floats) -> NDArray[np.intp]:
    """Number the positive columns, giving one number to those that are proportional to 13 digits."""
    logs = np.log(columns)
    numbers: dict[bytes, int] = {}
    shapes = (logs - logs[0]).T.round(13) + 0.0
    return np.array([numbers.setdefault(shape.tobytes(), len(numbers)) for shape in shapes], np.intp)


def _totals(sizes: Ints, m: int) -> Ints:
    """The ways to share m draws among groups so that each has at least its size."""
    if len(sizes) <= 1:
        return np.full((1, len(sizes)), m)
    slots = m - int(sizes.sum()) + len(sizes) - 1
    bars = np.array(list(combinations(range(slots), len(sizes) - 1)))
    return np.asarray(np.diff(bars, prepend=-1, append=slots) - 1 + sizes)


def _log_share(part: Floats, rest: Floats) -> Floats:
    """log(part / (part + rest)), also where the share is close to 1 and will be raised to a large power."""
    with np.errstate(divide="ignore", over="ignore"):
        return -np.log1p(rest / part)


def _cover(mass: Floats, draws: Ints) -> Floats:
    """The chance that so many draws from a group miss none of its points, by inclusion and exclusion."""
    kept, sign = np.zeros(1), np.ones(1)
    for weight in mass:
        kept, sign = np.append(kept, kept + weight), np.append(-sign, sign)
    values, where = np.unique(draws, return_inverse=True)
    chance: Floats = np.exp(np.outer(values, _log_share(kept, kept[::-1]))) @ sign
    return chance.clip(0)[where]


@dataclass(frozen=True, eq=False)
class Support:
    """The samples that consist of one set of points.

    Attributes
    ----------
    group, totals
        The group of each of the `points`, and a row of draws per group for each value of the statistic.
    live, chance
        The marginals that can draw the set, and the chance of each value under each of them.
    question
        For each hypothesis and point, the number of the prediction that this labelling leaves open
        there, or −1 if the label is implied or the point has no mass.
    first_value, first_prediction
        Where this set's entries begin in a certifier's and in a learner's vector.
    """

    points: list[int]
    group: NDArray[np.intp]
    totals: Ints
    live: NDArray[np.intp]
    chance: Floats
    question: NDArray[np.intp]
    questions: int
    first_value: int
    first_prediction: int


class Statistic:
    """The layout of learners and certifiers for one class, family and sample size."""

    def __init__(self, hypotheses: HypothesisClass, family: Floats, m: int) -> None:
        self.family, self.m = family, m
        self.labels: Bools = np.pad(hypotheses.matrix, ((0, 0), (0, 1)))
        self.supports: dict[tuple[int, ...], Support] = {}
        self.values = self.predictions = 0
        for points in self._sets():
            support = self.supports[points] = self._support(list(points))
            self.values += len(support.totals)
            self.predictions += len(support.totals) * support.questions

    def _sets(self) -> list[tuple[int, ...]]:
        sets: dict[tuple[int, ...], None] = {}
        for mass in self.family:
            support = np.flatnonzero(mass).tolist()
            for size in range(min(self.m, 1), min(self.m, len(support)) + 1):
                sets.update(dict.fromkeys(combinations(support, size)))
        return list(sets)

    def _support(self, points: list[int]) -> Support:
        live = np.flatnonzero(self.family[:, points].all(axis=1))
        mass = self.family[live]
        group = _groups(mass[:, points])
        totals = _totals(np.bincount(group), self.m)
        logs = np.tile(gammaln(self.m + 1) - gammaln(totals + 1).sum(axis=1), (len(live), 1))
        cover = np.ones(len(totals))
        for number, draws in enumerate(totals.T):
            inside = np.zeros(mass.shape[1], bool)
            inside[points] = group == number
            logs += np.outer(_log_share(mass[:, inside].sum(axis=1), mass[:, ~inside].sum(axis=1)), draws)
            cover *= _cover(mass[0, inside], draws)

        _, cell = np.unique(self.labels[:, points] @ (1 << np.arange(len(points))), return_inverse=True)
        ones = np.zeros((cell.max() + 1, mass.shape[1]), np.intp)
        np.add.at(ones, cell, self.labels.astype(np.intp))
        is_open = (ones > 0) & (ones < np.bincount(cell)[:, None]) & mass.any(axis=0)
        question = np.where(is_open, is_open.cumsum().reshape(is_open.shape) - 1, -1)[cell]
        chance, questions = np.exp(logs) * cover, int(is_open.sum())
        return Support(points, group, totals, live, chance, question, questions, self.values, self.predictions)

    def locate(self, points: ArrayLike) -> tuple[Support, int] | None:
        """A sample's set and its row of `totals`, or None if no marginal of the family can draw it."""
        sample = np.asarray(points, np.intp)
        if len(sample) != self.m:
            raise InputError(f"Got {len(sample)} points; this was solved for samples of {self.m}.")
        counts = np.zeros(self.family.shape[1], np.int64)
        np.add.at(counts, sample, 1)
        support = self.supports.get(tuple(np.flatnonzero(counts).tolist()))
        if support is None:
            return None
        totals = np.bincount(support.group, counts[support.points])
        return support, int((support.totals == totals).all(axis=1).argmax())

    def certificate_terms(self) -> Iterator[tuple[Ints, Ints, Floats]]:
        """Rows, columns and entries of the map from a certifier to its mean under each marginal."""
        for support in self.supports.values():
            live, value = np.indices(support.chance.shape).reshape(2, -1)
            yield support.live[live], support.first_value + value, support.chance.ravel()

    def error_terms(self) -> Iterator[tuple[Ints, Ints, Floats]]:
        """The same for a learner's errors, with a row for each marginal and, within it, each target.

        A prediction is the chance of answering 1. An entry is negative where the target's label is 1; the
        error is then the entry times the prediction, less the entry.
        """
        for support in self.supports.values():
            asked = (support.question >= 0) & (self.family[support.live, None] > 0)
            live, h, x = np.nonzero(asked)
            marginal = support.live[live]
            weight = np.where(self.labels[h, x], -1, 1) * self.family[marginal, x]
            first = support.first_prediction + support.questions * np.arange(len(support.totals))
            yield (
                np.repeat(marginal * len(self.labels) + h, len(first)),
                np.add.outer(support.question[h, x], first).ravel(),
                (weight[:, None] * support.chance[live]).ravel(),
            )


class Size:
    """Upper bounds on the size of a `Statistic` at any m, found without building it."""

    def __init__(self, hypotheses: int, points: int, family: Floats) -> None:
        self.hypotheses, self.points = hypotheses, points
        self.supports = Counter(np.count_nonzero(family, axis=1).tolist())
        self.width = int(family.any(axis=0).sum())
        uneven = family[((family > 0) & (family < family.max(axis=1, keepdims=True))).any(axis=1)]
        self.groups = 1 if len(family) == 1 else len({column.tobytes() for column in uneven.T[family.any(axis=0)]})

    def at(self, m: int) -> tuple[float, float]:
        """The numbers of sets of points and of matrix entries; past 10^18, just some number that large."""
        sets = entries = 0
        for size in range(min(m, max(self.supports), 64) + 1):
            groups = max(1, min(self.groups, size))
            values = comb(m - size + groups - 1, groups - 1) if size else 1
            sets += comb(self.width, size)
            for support, marginals in self.supports.items():
                entries += marginals * comb(support, size) * values * (1 + self.hypotheses * (support - size))
            if entries > 10**18:
                break
        return float(min(sets, entries)), float(entries)
