"""Every labeling that an affine halfspace gives a set of points, exactly, whatever their position.

A point x becomes the integer vector (1, x), and a labeling is a cell of the arrangement of the planes normal to those
vectors. Add the planes one by one. The cells that a plane splits are those of the earlier planes within it, which is
the same problem in one dimension less (Cover, 1965, Theorem 1; Zaslavsky, 1975, for any position).

A set of points is held as an integer, with point i in bit i.
"""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import accumulate, islice
from math import comb, lcm
from operator import xor

from relsmart_core.protocols import Floats

Vectors = list[Sequence[int]]

_HIGH_RANK = 22
"""From this rank on there are too many labelings to list, so the exact rank is not worth its cost."""


def most_halfspaces(points: Floats) -> int:
    """Cover's count for distinct points, in the dimension that they span. It is exact in general position.

    >>> import numpy as np
    >>> most_halfspaces(np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]]))
    14
    """
    rank = len(list(islice(_coordinates(points), _HIGH_RANK)))
    return 2 * sum(comb(len(points) - 1, k) for k in range(rank if rank < _HIGH_RANK else points.shape[1] + 1))


def halfspace_labelings(points: Floats) -> list[int]:
    """The sets that halfspaces cut from distinct points. A coordinate counts as the decimal that prints it.

    >>> import numpy as np
    >>> len(halfspace_labelings(np.array([[0.1, 0.2], [0.2, 0.1], [0.3, 0.0]])))  # on one line
    6
    """
    everything = (1 << len(points)) - 1
    halves = _cells(list(zip(*_coordinates(points), strict=True)), len(points), everything)
    return sorted({*halves, *(everything ^ half for half in halves)})


def _coordinates(points: Floats) -> Iterator[list[int]]:
    """Each coordinate of the vectors (1, x), in integers, but for those that are linear in earlier ones."""
    echelon: list[tuple[int, list[int]]] = []
    for column in ([1.0] * len(points), *points.T.tolist()):
        if len(echelon) == len(points):
            break
        exact = [Fraction(repr(value)) for value in column]
        unit = lcm(*(value.denominator for value in exact))
        rest = whole = [int(value * unit) for value in exact]
        divisor = 1
        for place, other in echelon:
            rest = [(other[place] * a - rest[place] * b) // divisor for a, b in zip(rest, other, strict=True)]
            divisor = other[place]
        if any(rest):
            yield whole
            echelon.append((next(place for place, value in enumerate(rest) if value), rest))


def _cells(vectors: Vectors, first: int, nonzero: int, divisor: int = 1) -> list[int]:
    """For each pair of opposite cells of the `first` planes, the vectors that are positive at some place in one.

    That place lies on no plane at all. `nonzero` is the set of the vectors that are not 0, and `divisor` is the last
    pivot, by which Bareiss's elimination keeps the integers short.
    """
    earlier = nonzero & ((1 << first) - 1)
    ahead = sum(1 << i for i, vector in enumerate(vectors) if next(filter(None, vector), 0) > 0)
    found = [ahead]
    if len(vectors[0]) == 2 and earlier:
        found = _turning(vectors, ahead)
    elif len(vectors[0]) > 2:
        done = 0
        for i in range(first):
            if (earlier & ~done) >> i & 1:
                within, pivot, parallel, along = _within_plane(vectors, vectors[i], divisor)
                done |= parallel
                for cell in _cells(within, i, nonzero ^ parallel, pivot):
                    found += (cell | along, cell | (parallel ^ along))
    lowest = earlier & -earlier
    return list({(cell if cell & lowest else ~cell) & earlier: cell for cell in found}.values())


def _within_plane(vectors: Vectors, normal: Sequence[int], divisor: int) -> tuple[Vectors, int, int, int]:
    """The vectors as they act within a plane; the pivot; those parallel to `normal`; and those that point its way."""
    axis = next(j for j, value in enumerate(normal) if value)
    pivot, sign = abs(normal[axis]), 1 if normal[axis] > 0 else -1
    others = [(j, sign * value) for j, value in enumerate(normal) if j != axis]
    within: Vectors = [[(pivot * v[j] - v[axis] * value) // divisor for j, value in others] for v in vectors]
    parallel = [i for i, rest in enumerate(within) if vectors[i][axis] and not any(rest)]
    along = sum(1 << i for i in parallel if sign * vectors[i][axis] > 0)
    return within, pivot, sum(1 << i for i in parallel), along


def _turning(vectors: Vectors, positive: int) -> list[int]:
    """In two dimensions, turn a direction from just above (0, −1) to just short of (0, 1), through (1, 0).

    `positive` is the set at just above (1, 0). A vector (x, y) changes sign where the direction has the slope −x/y.
    """
    shift = 2 * max(abs(y) for _, y in vectors).bit_length()  # different slopes differ by more than 2^-shift
    flips: dict[int, int] = {}
    for i, (x, y) in enumerate(vectors):
        if y:
            slope = (-x << shift) // y
            flips[slope] = flips.get(slope, 0) | 1 << i
    start = positive ^ sum(flipped for slope, flipped in flips.items() if slope <= 0)
    return list(accumulate(map(flips.__getitem__, sorted(flips)), xor, initial=start))
