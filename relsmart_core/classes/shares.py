"""The masses that a construction's members label 1, and the search for those nearest a goal.

Masses are integers in units of 1/`WHOLE`, so that sums are exact and quick.
"""

from bisect import bisect
from fractions import Fraction
from itertools import accumulate

import numpy as np

from relsmart_core.classes.composites import Product, Union
from relsmart_core.classes.constructions import ByWeight, Construction
from relsmart_core.classes.placements import all_placements, heaviest_first
from relsmart_core.classes.target_tree import Placed
from relsmart_core.classes.weights import WeightRuns
from relsmart_core.limits import largest_m

WHOLE = 1 << 1200

_CLOSE = WHOLE // 10**13
_KEPT = 128
"""The most partial sums that the search over a product keeps."""

Found = tuple[set[int], bool]
"""Masses of members, and whether the nearest on each side of the goal are surely among them."""


class Shares:
    """Some of the masses, in rising order and with the least and the greatest. `complete` if they are all."""

    def __init__(self, values: set[int], complete: bool) -> None:
        self.values, self.complete = sorted(values), complete

    def nearest(self, goal: float) -> tuple[list[Fraction], bool]:
        """The masses found next to the goal, and whether no member is nearer on either side by over 1e-13."""
        wanted = int(Fraction(goal) * WHOLE)
        found, proved = self.near(wanted)
        best = _beside(sorted(found), wanted)
        proved |= any(abs(mass - wanted) <= _CLOSE for mass in best)
        return [Fraction(min(mass, WHOLE), WHOLE) for mass in best], proved

    def near(self, goal: int) -> Found:
        if self.complete or not self.values[0] < goal < self.values[-1]:
            return set(_beside(self.values, goal)), True
        return self._search(goal)

    def _search(self, goal: int) -> Found:
        return set(self.values), False


def shares_of(construction: Construction) -> Shares:
    return _shares(Placed.whole(construction))


def _shares(placed: Placed) -> Shares:
    construction = placed.construction
    if isinstance(construction, Union):
        return _OfUnion([_shares(part) for part in placed.split(Union)])
    if isinstance(construction, Product):
        return _OfProduct([_shares(part) for part in placed.split(Product)])
    if isinstance(construction, ByWeight):
        return _OfWeights(WeightRuns(construction.n, construction.weight_class.runs), placed)
    listed = construction.listed("this route")
    ones = np.unique(listed.hypotheses.label_masses(listed.mass)[1])
    return Shares({int(Fraction(share) * placed.mass * WHOLE) for share in ones.tolist()}, True)


def _beside(values: list[int], goal: int) -> list[int]:
    place = bisect(values, goal)
    return values[max(place - 1, 0) : place + 1]


class _OfWeights(Shares):
    def __init__(self, allowed: WeightRuns, placed: Placed) -> None:
        levels = heaviest_first(placed.levels)
        self.allowed, self.n = allowed, allowed.n
        self.each = [int(level.mass * WHOLE / level.points) for level in levels]
        self.starts = [0, *accumulate(level.points for level in levels[:-1])]
        *self.before, self.total = 0, *accumulate(a * b.points for a, b in zip(self.each, levels, strict=True))
        if every := all_placements(allowed, levels):
            super().__init__({sum(a * b for a, b in zip(self.each, ones, strict=True)) for ones in every}, True)
        else:
            super().__init__({self._lightest(allowed.runs[0][0]), self._heaviest(allowed.runs[-1][-1])}, False)

    def _heaviest(self, points: int) -> int:
        level = bisect(self.starts, points) - 1
        return self.before[level] + (points - self.starts[level]) * self.each[level]

    def _lightest(self, points: int) -> int:
        return self.total - self._heaviest(self.n - points)

    def _fitting(self, mass: int) -> int:
        """How many of the heaviest points weigh at most this mass, which is below the total."""
        level = bisect(self.before, mass) - 1
        return self.starts[level] + (mass - self.before[level]) // self.each[level]

    def _search(self, goal: int) -> Found:
        """Proved if each weight has all its targets on one side. Otherwise slide the ones from heavy to light."""
        counts = self._fitting(goal), self.n - self._fitting(self.total - goal) - 1
        found, proved = set(), True
        for weight in {weight for count in counts for weight in self.allowed.around(count)}:
            least, most = self._lightest(weight), self._heaviest(weight)
            found |= {least, most}
            if least < goal < most:
                found, proved = found | self._slide(weight, goal), False
        return found, proved

    def _slide(self, weight: int, goal: int) -> set[int]:
        def mass(start: int) -> int:
            return self._heaviest(start + weight) - self._heaviest(start)

        last_above = largest_m(lambda start: mass(start) > goal, self.n - weight)
        return {mass(last_above), mass(last_above + 1)}


class _OfUnion(Shares):
    def __init__(self, parts: list[Shares]) -> None:
        super().__init__({value for part in parts for value in part.values}, all(part.complete for part in parts))
        self.parts = parts

    def _search(self, goal: int) -> Found:
        found = [part.near(goal) for part in self.parts]
        return {mass for masses, _ in found for mass in masses}, all(proved for _, proved in found)


class _OfProduct(Shares):
    """A subset-sum problem. The parts with few masses go first, and leave the others to fill the gap."""

    def __init__(self, parts: list[Shares]) -> None:
        super().__init__({sum(part.values[end] for part in parts) for end in (0, -1)}, False)
        self.parts = sorted(parts, key=lambda part: (not _few(part), part.values[0] - part.values[-1]))

    def _search(self, goal: int) -> Found:
        (least, most), sums, found, proved = (self.values[0], self.values[-1]), {0}, set(), True
        for part in self.parts:
            least, most = least - part.values[0], most - part.values[-1]  # of the parts still to come
            aim = goal - (least + most) // 2
            if _few(part):
                sums = {total + value for total in sums for value in part.values}
            else:
                options = {total: part.near(aim - total) for total in sums}
                sums = {total + value for total, (values, _) in options.items() for value in values}
                proved &= all(sure and least == most for _, sure in options.values())
            found |= {total + rest for total in sums for rest in (least, most)}
            undecided = [total for total in sums if least < goal - total < most]
            kept = _KEPT if _few(part) else 2
            sums = set(sorted(undecided, key=lambda total: (abs(total - aim), total))[:kept])
            found, proved = set(_beside(sorted(found), goal)), proved and len(undecided) <= kept
        return found, proved


def _few(shares: Shares) -> bool:
    return shares.complete and len(shares.values) <= _KEPT
