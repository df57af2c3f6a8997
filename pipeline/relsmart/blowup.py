"""From the crossings at several sizes to an exponent."""

from collections.abc import Sequence
from typing import NamedTuple

from relsmart.search import Bracket
from relsmart_core.exponents import Slope, bracketed_slope

MIN_SIZES = 3
_LEAST_SPAN = 4


class Point(NamedTuple):
    """Both crossings at one size."""

    n: int
    certified: Bracket
    learned: Bracket

    @property
    def usable(self) -> bool:
        return self.certified.hi is not None and self.learned.hi is not None


class Fit(NamedTuple):
    """`used` indexes the points that the fit rests on. Only the status ``ok`` has a slope."""

    status: str
    used: list[int]
    slope: Slope | None = None


def fit_exponent(points: Sequence[Point]) -> Fit:
    """Fit the larger half of the sizes that have both crossings, given in order of n."""
    usable = [i for i, point in enumerate(points) if point.usable]
    if len(usable) < MIN_SIZES:
        return Fit("too-few-sizes", [])
    used = usable[-max(MIN_SIZES, (len(usable) + 1) // 2) :]
    first, last = points[used[0]], points[used[-1]]
    if _rises(first.certified, last.certified):
        return Fit("ok", used, slope([points[i] for i in used]))
    if last.n >= _LEAST_SPAN * first.n and _flat(first.certified, last.certified):
        if _flat(first.learned, last.learned):
            return Fit("bounded", used)
        if last.learned.lo > _notably_more(_ends(first.learned)[1]):
            return Fit("unbounded", used)
    return Fit("undecided", used)


def local_slope(earlier: Point, later: Point) -> float | None:
    """The slope between two neighbouring sizes, if the certified size rises between them."""
    return slope([earlier, later]).value if _rises(earlier.certified, later.certified) else None


def slope(points: Sequence[Point]) -> Slope:
    return bracketed_slope([_ends(p.certified) for p in points], [_ends(p.learned) for p in points])


def _ends(bracket: Bracket) -> tuple[int, int]:
    return bracket.lo, bracket.hi or bracket.lo


def _rises(first: Bracket, last: Bracket) -> bool:
    """By more than the two samples that rounding and parity can explain."""
    return last.lo > _ends(first)[1] + 2


def _flat(first: Bracket, last: Bracket) -> bool:
    """The brackets show no rise at all, and are too narrow to hide a notable one."""
    return last.lo <= _ends(first)[1] and _ends(last)[1] <= _notably_more(first.lo)


def _notably_more(m: int) -> int:
    return m + m // 4 + 2
