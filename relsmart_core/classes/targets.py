"""Which targets to try, so that the worst is among them."""

from bisect import bisect
from collections.abc import Iterable
from fractions import Fraction

import numpy as np

from relsmart_core.classes.weights import FewWeights, WeightClass
from relsmart_core.marginals import Marginal


def target_name(n: int, weight: int) -> str:
    """Names a target by its rarer label.

    >>> target_name(10, 0), target_name(10, 1), target_name(10, 7)
    ('all zeros', '1 one', '3 zeros')
    """
    if weight in (0, n):
        return "all ones" if weight else "all zeros"
    count, label = (weight, "one") if 2 * weight <= n else (n - weight, "zero")
    return f"{count} {label}{'s' * (count > 1)}"


class Ranked:
    """A marginal with its points renumbered from the heaviest down. A target is a range of them.

    The mass outside is one more point, which every member labels 0.
    """

    def __init__(self, marginal: Marginal, n: int) -> None:
        self.marginal, self.n, self.outside = marginal, n, marginal.outside
        self.masses = np.sort(marginal.weights(n))[::-1]
        self.before = np.append(0, np.cumsum(self.masses))

    def __reduce__(self) -> tuple[type["Ranked"], tuple[Marginal, int]]:
        """Travel to workers as the rule, and not as n masses."""
        return Ranked, (self.marginal, self.n)

    def share(self, ones: range) -> float:
        """The mass of a range of points."""
        return min(1.0, float(self.before[ones.stop] - self.before[ones.start]))

    def name(self, ones: range) -> str:
        if len(ones) in (0, self.n):
            return target_name(self.n, len(ones))
        return f"ones on ranks {ones.start + 1} to {ones.stop}"

    def extremes(self, weight_class: WeightClass) -> list[range]:
        """For each weight that can be the worst, the heaviest, the middle and the lightest points."""
        spare = [(weight, self.n - weight) for weight in weight_class.targets]
        return _distinct(range(start, start + w) for w, rest in spare for start in (0, rest // 2, rest))

    def nearest(self, weight_class: WeightClass, peak: float) -> tuple[list[range], bool]:
        """Targets whose mass is near `peak`, and whether the nearest on each side are surely among them.

        They are if, for each weight, all the targets lie on one side of that mass.
        """
        n = self.n
        if not isinstance(weight_class, FewWeights):
            heaviest = int(self.before.searchsorted(peak))
            lightest = n - int(self.before.searchsorted(self.before[-1] - peak))
            counts = (min(n, heaviest), max(heaviest - 1, 0), lightest, min(n, lightest + 1))
            weights = sorted({w for count in counts for w in weight_class.nearest(Fraction(count, n))})
        else:
            weights = list(weight_class.weights)
        targets, complete = [], isinstance(weight_class, FewWeights)
        for weight in weights:
            last = n - weight
            lighter = self._first_lighter(weight, peak)
            targets += [range(start, start + weight) for start in (lighter - 1, lighter) if 0 <= start <= last]
            complete &= lighter in (0, last + 1)
        return _distinct(targets), complete

    def _first_lighter(self, weight: int, mass: float) -> int:
        """Where the first range of that many points with less than that mass starts."""
        starts = range(self.n - weight + 1)
        return bisect(starts, -mass, key=lambda start: -self.share(range(start, start + weight)))


def _distinct(targets: Iterable[range]) -> list[range]:
    return list(dict.fromkeys(targets))
