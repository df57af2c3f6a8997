"""Stumps, halfspaces, boxes and conjunctions, listed on examples that have a row of features each.

A set of points is held as an integer, with point i in bit i.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count, islice, pairwise
from math import comb, prod

import numpy as np

from relsmart_core.classes.halfspaces import halfspace_labelings, most_halfspaces
from relsmart_core.classes.hypotheses import MAX_ENTRIES, MAX_HYPOTHESES, MAX_POINTS, HypothesisClass
from relsmart_core.classes.inequalities import decimal, inequalities
from relsmart_core.errors import InputError
from relsmart_core.protocols import Bools, Floats, Ints

NEVER, ALWAYS = "never", "always"

Labelings = Mapping[int, str | None]
"""Each set of points that a member labels 1, with a rule that picks it out. A halfspace's is left to be found."""


class TooLargeError(InputError):
    """The class has more labelings than can be listed."""


@dataclass(frozen=True)
class FeatureClass:
    """A class that is defined on any number of features, and so on any rows.

    Attributes
    ----------
    labelings
        Takes distinct points, the columns' names, and a limit past which it raises `TooLargeError`.
    most
        An upper bound on the number of labelings of distinct points.
    dimension
        An upper bound on the VC dimension, for a number of columns.
    two_valued
        Whether it is defined only for columns that take two values.
    """

    name: str
    labelings: Callable[[Floats, Sequence[str], int], Labelings]
    most: Callable[[Floats], int]
    dimension: Callable[[int], int]
    two_valued: bool = False

    def check(self, rows: Floats, columns: Sequence[str]) -> None:
        """Refuse columns on which the class is not defined."""
        many = [repr(name) for name, values in zip(columns, rows.T, strict=True) if len(np.unique(values)) > 2]
        if self.two_valued and many:
            raise InputError(
                f"{self.name} take columns with two values, and there are more in {', '.join(many[:10])}. "
                'Pick others with the key columns, or use problem = "boxes".'
            )

    def unnamed(self, points: Floats, limit: int) -> HypothesisClass:
        """The class on distinct points, without the cost of naming its members."""
        return HypothesisClass(_matrix(self.labelings(points, [""] * points.shape[1], limit), len(points)))

    def on(self, rows: Floats, columns: Sequence[str]) -> HypothesisClass:
        """The class on the distinct rows, in the order of `pooled`. Each member is named by a rule that gives it.

        >>> STUMPS.on(np.array([[1.7], [0.2], [1.7]]), ["width"]).names
        ('never', 'always', 'width ≥ 1.7', 'width < 1.7')
        """
        self.check(rows, columns)
        points = pooled(rows)[0]
        try:
            labelings = self.labelings(points, columns, room(len(points)))
        except TooLargeError as error:
            why = f"{error}, and the limit on so many rows is {room(len(points)):,}"
            if len(points) > MAX_POINTS:
                why = f"the limit is {MAX_POINTS:,} rows"
            raise TooLargeError(
                f"{self.name} on {len(points):,} distinct rows of {len(columns)} column(s) are too many to list: "
                f"{why}. {self._what_fits(rows, columns)}"
            ) from None
        everything, rules = (1 << len(points)) - 1, dict(labelings)
        halves = [ones for ones, rule in rules.items() if rule is None and ones & 1]
        for row, rule, opposite in inequalities(_matrix(halves, len(points)), points, columns):
            rules[halves[row]], rules[everything ^ halves[row]] = rule, opposite
        names = [rule or f"member {number}" for number, rule in enumerate(rules.values(), 1)]
        return HypothesisClass(_matrix(rules, len(points)), names)

    def _what_fits(self, rows: Floats, columns: Sequence[str]) -> str:
        def too_large(part: Floats) -> bool:
            points = pooled(part)[0]
            return len(points) > MAX_POINTS or self.most(points) > room(len(points))

        height = _largest(len(rows), lambda height: too_large(rows[:height]))
        width = _largest(len(columns), lambda width: too_large(rows[:, :width]))
        names = ", ".join(f'"{name}"' for name in columns[:width])
        return f"The first {height:,} rows would fit" + (f", and so would columns = [{names}]." if width else ".")


def _largest(most: int, too_large: Callable[[int], bool]) -> int:
    """The largest size up to `most` that fits. It doubles first, so as to try no size far beyond that."""
    top = 1
    while top < most and not too_large(top):
        top *= 2
    return bisect_left(range(1, min(top, most) + 1), True, key=too_large)


def room(points: int) -> int:
    """The most members that a listed class can have on so many points."""
    return min(MAX_HYPOTHESES, MAX_ENTRIES // points) if points <= MAX_POINTS else 0


def pooled(rows: Floats) -> tuple[Floats, Ints]:
    """The distinct rows in order of first appearance, and for each row its number among them."""
    _, first, point = np.unique(rows + 0.0, axis=0, return_index=True, return_inverse=True)
    order = first.argsort()
    return rows[first[order]], order.argsort()[point.ravel()]


def _matrix(sets: Iterable[int], points: int) -> Bools:
    width = (points + 7) // 8
    packed = np.frombuffer(b"".join(each.to_bytes(width, "little") for each in sets), np.uint8)
    return np.unpackbits(packed.reshape(-1, width), axis=1, count=points, bitorder="little").view(bool)


def _within(size: int, limit: int) -> None:
    if size > limit:
        raise TooLargeError(f"there are up to {size:,}" if size < 10**15 else "there may be over 1e15")


def _constants(points: int) -> dict[int, str]:
    return {0: NEVER, (1 << points) - 1: ALWAYS}


def _cuts(column: Floats) -> Iterator[tuple[int, str, str]]:
    """For each gap between neighbouring values, from the lowest: the points above it, and the values at its ends."""
    values, order = column.tolist(), column.argsort().tolist()
    above = (1 << len(values)) - 1
    for low, high in pairwise(order):
        above ^= 1 << low
        if values[low] < values[high]:
            yield above, decimal(values[low]), decimal(values[high])


def _values(points: Floats) -> list[int]:
    """The number of distinct values in each column."""
    return [1 + gaps for gaps in np.count_nonzero(np.diff(np.sort(points, axis=0), axis=0), axis=0).tolist()]


def _stumps(points: Floats, columns: Sequence[str], limit: int) -> Labelings:
    _within(_most_stumps(points), limit)
    found, everything = _constants(len(points)), (1 << len(points)) - 1
    for name, column in zip(columns, points.T, strict=True):
        for above, _, value in _cuts(column):
            found.setdefault(above, f"{name} ≥ {value}")
            found.setdefault(everything ^ above, f"{name} < {value}")
    return found


def _most_stumps(points: Floats) -> int:
    return 2 + 2 * sum(values - 1 for values in _values(points))


def _stumps_dimension(columns: int) -> int:
    """On k points there are at most 2 + 2·columns·(k − 1) stumps."""
    return next(k for k in count(1) if 2 ** (k + 1) > 2 + 2 * columns * k)


def _halfspaces(points: Floats, columns: Sequence[str], limit: int) -> Labelings:
    _within(2 * len(points), limit)
    _within(most_halfspaces(points), limit)
    return {**dict.fromkeys(halfspace_labelings(points)), **_stumps(points, columns, MAX_ENTRIES)}


def _intersections(
    points: Floats, columns: Sequence[str], limit: int, *, signs: tuple[str, str] = ("≥", "≤")
) -> Labelings:
    """Bound each column from below and then from above, in every way. No formula gives the count beforehand.

    Rules are long, so they are written out only once the class is known to fit.
    """
    rules, everything = _constants(len(points)), (1 << len(points)) - 1
    found: dict[int, tuple[int, str]] = dict.fromkeys(rules, (0, ""))  # the set that each was cut from, and by what
    for name, column in zip(columns, points.T, strict=True):
        lower = ((above, f"{name} {signs[0]} {high}") for above, _, high in _cuts(column))
        upper = ((everything ^ above, f"{name} {signs[1]} {low}") for above, low, _ in _cuts(column))
        for conditions in (lower, upper):
            earlier, previous = list(found), everything
            for holds, condition in conditions:
                moved, previous = holds ^ previous, holds
                for ones in filter(moved.__and__, earlier):  # The others are cut as the previous condition cut them.
                    if ones & holds not in found:
                        found[ones & holds] = ones, condition
                if len(found) > limit:
                    raise TooLargeError(f"there are at least {len(found):,}")
    for ones, (wider, condition) in islice(found.items(), len(rules), None):
        rules[ones] = condition if wider == everything else f"{rules[wider]} and {condition}"
    return rules


def _conjunctions(points: Floats, columns: Sequence[str], limit: int) -> Labelings:
    return _intersections(points, columns, limit, signs=("=", "="))


def _most_boxes(points: Floats) -> int:
    """A box is fixed by an interval of each column's values, and also by the points on its sides."""
    by_sides = sum(comb(len(points), k) for k in range(min(2 * points.shape[1], len(points)) + 1))
    return min(by_sides, 1 + prod(comb(values + 1, 2) for values in _values(points)))


STUMPS = FeatureClass("stumps", _stumps, _most_stumps, _stumps_dimension)
HALFSPACES = FeatureClass("halfspaces", _halfspaces, most_halfspaces, lambda columns: columns + 1)
BOXES = FeatureClass("boxes", _intersections, _most_boxes, lambda columns: 2 * columns)
CONJUNCTIONS = FeatureClass("conjunctions", _conjunctions, _most_boxes, lambda columns: max(columns, 2), True)
FEATURE_CLASSES = {kind.name: kind for kind in (STUMPS, HALFSPACES, BOXES, CONJUNCTIONS)}
