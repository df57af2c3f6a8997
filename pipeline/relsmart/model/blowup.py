"""From the crossings at several sizes to a slope. `verdicts` says what it shows."""

from collections.abc import Sequence
from typing import NamedTuple

from relsmart.model.brackets import CrossingRange
from relsmart_core.exponents import Slope, bracketed_slope

MIN_SIZES = 3
ROUNDING = 2
"""The samples by which rounding and parity can move a crossing."""


class Point(NamedTuple):
    """Both crossings at one size."""

    n: int
    certified: CrossingRange
    learned: CrossingRange

    @property
    def usable(self) -> bool:
        return self.certified.hi is not None and self.learned.hi is not None


class Fit(NamedTuple):
    """`used` indexes the points that the fit rests on. There is a slope if the certified size rises over them."""

    used: list[int]
    slope: Slope | None = None


def fit_exponent(points: Sequence[Point]) -> Fit:
    """Fit the larger half of the sizes that have both crossings, given in order of n.

    Refinement rounds are chosen from this, and reading a folder replays them, so it is part of the stored format.
    """
    usable = [i for i, point in enumerate(points) if point.usable]
    if len(usable) < MIN_SIZES:
        return Fit([])
    used = usable[-max(MIN_SIZES, (len(usable) + 1) // 2) :]
    if rises(points[used[0]].certified, points[used[-1]].certified):
        return Fit(used, slope([points[i] for i in used]))
    return Fit(used)


def local_slope(earlier: Point, later: Point) -> float | None:
    """The slope between two neighbouring sizes, if the certified size rises between them."""
    return slope([earlier, later]).value if rises(earlier.certified, later.certified) else None


def slope(points: Sequence[Point]) -> Slope:
    return bracketed_slope([ends(p.certified) for p in points], [ends(p.learned) for p in points])


def ends(bracket: CrossingRange) -> tuple[int, int]:
    return bracket.lo, bracket.hi or bracket.lo


def rises(first: CrossingRange, last: CrossingRange) -> bool:
    """By more than rounding can explain."""
    return last.lo > ends(first)[1] + ROUNDING
