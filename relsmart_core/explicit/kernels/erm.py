"""The error of the worst and of a random consistent hypothesis, for every target at once.

Distances are sums of integers, so a result does not depend on which short cut found it. A *metric* has a
row for each byte of a hypothesis, giving the mass of each of that byte's 256 sets of points. A metric
without rows stands for counting the points.
"""

import numpy as np
from numba import njit

from relsmart_core.explicit.kernels.cells import Indices, Ints, Words, members, partition, popcount
from relsmart_core.protocols import Floats

_BUCKETS = 64
_SHORT_SCAN = 32


@njit(inline="always")
def _distance(left: Words, i: int, right: Words, j: int, metric: Ints) -> np.int64:
    total = np.int64(0)
    for w in range(left.shape[1]):
        differ = left[i, w] ^ right[j, w]
        if len(metric) == 0:
            total += popcount(differ)
        elif differ:
            for byte in range(8):
                total += metric[8 * w + byte, (differ >> np.uint64(8 * byte)) & np.uint64(255)]
    return total


@njit(cache=True)
def distances_from(bits: Words, h: int, metric: Ints) -> Ints:
    """The distance from hypothesis h to every hypothesis."""
    distances = np.empty(len(bits), np.int64)
    for other in range(len(bits)):
        distances[other] = _distance(bits, h, bits, other, metric)
    return distances


@njit(cache=True)
def _outermost_first(bits: Words, cell: Indices, metric: Ints, rows: Words, radius: Ints, bound: Ints) -> None:
    """Reorder a cell roughly by falling distance from a central labelling.

    Fills in the members' `rows`, their `radius` and, as `bound`, the largest radius from each place on.
    """
    size, words = len(cell), bits.shape[1]
    centre = np.empty((27, words), np.uint64)
    for w in range(words):
        for i in range(27):
            centre[i, w] = bits[cell[(i * 10 % 27) * size // 27], w]
        for count in (9, 3, 1):
            for i in range(count):
                a, b, c = centre[3 * i, w], centre[3 * i + 1, w], centre[3 * i + 2, w]
                centre[i, w] = (a & b) | (c & (a | b))

    largest, bucket, unsorted = 1, np.empty(size, np.int32), np.empty(size, np.int32)
    for i in range(size):
        unsorted[i], bound[i] = cell[i], _distance(centre, 0, bits, cell[i], metric)
        largest = max(largest, bound[i])
    for i in range(size):
        bucket[i] = int((largest - bound[i]) * ((_BUCKETS - 1) / largest))
    _, order = members(bucket, _BUCKETS)
    for i in range(size):
        cell[i], radius[i] = unsorted[order[i]], bound[order[i]]
        for w in range(words):
            rows[i, w] = bits[cell[i], w]
    largest = 0
    for i in range(size - 1, -1, -1):
        bound[i] = largest = max(largest, radius[i])


@njit(cache=True)
def farthest_consistent(bits: Words, seen: Words, metric: Ints, far: Indices, effort: Ints, out: Ints) -> None:
    """Write to `out` each hypothesis's distance from the farthest one that agrees with it on `seen`.

    In a structured class, the triangle inequality ends the scan of a cell early. In a random one it does
    not, but one of the farthest hypotheses of all is likely to be consistent: ``far[h]`` lists those in
    falling order, or starts with −1. Long scans are added to `effort`, to show where a list would pay.
    """
    size = len(bits)
    cell, first, _, _ = partition(bits, seen)
    start, order = members(cell, len(first))
    rows, radius, bound = np.empty(bits.shape, np.uint64), np.empty(size, np.int64), np.empty(size, np.int64)
    for c in range(len(first)):
        low, count = start[c], start[c + 1] - start[c]
        if count <= _SHORT_SCAN:
            for i in range(low, low + count):
                best = np.int64(0)
                for j in range(low, i):
                    distance = _distance(bits, order[i], bits, order[j], metric)
                    best, out[order[j]] = max(best, distance), max(out[order[j]], distance)
                out[order[i]] = best
            continue
        _outermost_first(bits, order[low : low + count], metric, rows, radius, bound)
        for i in range(count):
            h, best = order[low + i], np.int64(-1)
            if far[h, 0] >= 0 and count * far.shape[1] > size:
                for k in range(far.shape[1]):
                    if cell[far[h, k]] == c:
                        best = _distance(bits, h, bits, far[h, k], metric)
                        break
            if best < 0:
                j = 0
                while j < count and radius[i] + bound[j] > best:
                    best = max(best, _distance(rows, i, rows, j, metric))
                    j += 1
                if j > _SHORT_SCAN:
                    effort[h] += j
            out[h] = best


@njit(cache=True)
def mean_consistent(bits: Words, seen: Words, weights: Floats) -> Floats:
    """Each hypothesis's mean distance from those that agree with it, with a row for each mask in `seen`."""
    size, words = bits.shape
    losses = np.full((len(seen), size), 0.0)
    for trial in range(len(seen)):
        cell, first, _, _ = partition(bits, seen[trial])
        start, order = members(cell, len(first))
        column, total = np.empty(size, np.uint64), np.empty(size)
        for c in range(len(first)):
            low, count = start[c], start[c + 1] - start[c]
            if count == 1:
                continue
            for i in range(count):
                total[i] = 0.0
            for w in range(words):
                varies = np.uint64(0)
                for i in range(count):
                    column[i] = bits[order[low + i], w]
                    varies |= column[i] ^ column[0]
                while varies:
                    bit = varies & (~varies + np.uint64(1))
                    varies ^= bit
                    weight, ones = weights[64 * w + popcount(bit - np.uint64(1))] / count, 0
                    for i in range(count):
                        ones += column[i] & bit != 0
                    for i in range(count):
                        total[i] += weight * (count - ones) if column[i] & bit else weight * ones
            for i in range(count):
                losses[trial, order[low + i]] = total[i]
    return losses
