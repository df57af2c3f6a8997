"""The error of the worst and of a random consistent hypothesis, for every target at once.

Distances are sums of integers, so a result does not depend on which short cut found it. A *metric* has a
row for each byte of a hypothesis, giving the mass of each of that byte's 256 sets of points. One with no
rows stands for counting the points.
"""

import numpy as np

from relsmart_core.kernels.cells import Indices, Words, members, partition, popcount
from relsmart_core.kernels.jit import inline, kernel
from relsmart_core.protocols import Bools, Floats, Ints

SMALL_CELL = 48
LEAF = 8
NEIGHBOURS = 12
_FEW = 32  # rows, up to which a mean is quicker taken pair by pair
_LOST_SEARCHES = 4
_RETRY = 64


@kernel
def weigh(points: np.uint64, w: int, metric: Ints) -> np.int64:
    """The mass of a set of points within word w."""
    if not len(metric):
        return popcount(points)
    total = np.int64(0)
    if points:
        for byte in range(8):
            total += metric[8 * w + byte, (points >> np.uint64(8 * byte)) & np.uint64(255)]
    return total


@inline
def distance_between(left: Words, i: int, right: Words, j: int, metric: Ints) -> np.int64:
    total = np.int64(0)
    for w in range(left.shape[1]):
        total += weigh(left[i, w] ^ right[j, w], w, metric)
    return total


@kernel
def distances_from(columns: Words, h: int, metric: Ints) -> Ints:
    """The distance from hypothesis h to every one. Each is a column here, so that the loop is vectorised."""
    distances = np.full(columns.shape[1], 0, np.int64)
    for w in range(len(columns)):
        words, own = columns[w], columns[w, h]
        for other in range(len(words)):
            distances[other] += weigh(words[other] ^ own, w, metric)
    return distances


@kernel
def summary_tree(rows: Words, metric: Ints) -> tuple[Ints, Words, Words, Ints]:
    """Summarise runs of rows in a binary tree, stored as a heap with its root at 1.

    Returns each row's distance from a central labelling and, for each node, the AND and the OR of its rows
    and the largest of those distances. The last leaves repeat the last row.
    """
    count, words = rows.shape
    centre = np.empty((27, words), np.uint64)
    for w in range(words):
        for i in range(27):
            centre[i, w] = rows[(i * 10 % 27) * count // 27, w]
        for votes in (9, 3, 1):
            for i in range(votes):
                a, b, c = centre[3 * i, w], centre[3 * i + 1, w], centre[3 * i + 2, w]
                centre[i, w] = (a & b) | (c & (a | b))
    radius = np.empty(count, np.int64)
    for i in range(count):
        radius[i] = distance_between(centre, 0, rows, i, metric)

    leaves = 1
    while leaves * LEAF < count:
        leaves *= 2
    low, high = np.empty((2 * leaves, words), np.uint64), np.empty((2 * leaves, words), np.uint64)
    outermost = np.empty(2 * leaves, np.int64)
    for node in range(leaves, 2 * leaves):
        first = min((node - leaves) * LEAF, count - 1)
        outermost[node] = 0
        for w in range(words):
            low[node, w] = high[node, w] = rows[first, w]
        for i in range(first, min(first + LEAF, count)):
            outermost[node] = max(outermost[node], radius[i])
            for w in range(words):
                low[node, w] &= rows[i, w]
                high[node, w] |= rows[i, w]
    for node in range(leaves - 1, 0, -1):
        outermost[node] = max(outermost[2 * node], outermost[2 * node + 1])
        for w in range(words):
            low[node, w] = low[2 * node, w] & low[2 * node + 1, w]
            high[node, w] = high[2 * node, w] | high[2 * node + 1, w]
    return radius, low, high, outermost


@kernel
def _search(
    bits: Words, group: Indices, cell: Indices, metric: Ints, far: Indices, has_list: Bools, effort: Ints, out: Ints
) -> None:
    """`farthest_consistent` for the members of one large cell.

    Branch and bound skips a node if the triangle inequality, or the points on which all its rows agree, show
    that it cannot beat the record. The first guess is the previous row's answer, and the rows just before give a
    ceiling at which to stop. A search is given up once it has cost as much as a scan of all the rows. After
    several such in a row it is seldom tried, and the lists of rivals come first.
    """
    count, words = len(group), bits.shape[1]
    rows, columns = np.empty((count, words), np.uint64), np.empty((0, 0), np.uint64)
    for i in range(count):
        for w in range(words):
            rows[i, w] = bits[group[i], w]
    radius, low, high, outermost = summary_tree(rows, metric)
    leaves, stack, rival, lost = len(outermost) // 2, np.empty(64, np.int64), 0, 0
    affordable = 32 + count // (2 if len(metric) else 16)
    for i, h in enumerate(group):
        if lost >= _LOST_SEARCHES and lost % _RETRY:
            out[h], lost = _listed(bits, h, cell, metric, far, has_list), lost + 1
            if out[h] < 0:
                out[h] = _largest(distances_from(columns, i, metric))
                effort[h] += count
            continue
        best, stack[0], depth, work = distance_between(rows, i, rows, rival, metric), 1, 1, 0
        ceiling = radius[i] + outermost[1]
        for j in range(i - 1, max(i - NEIGHBOURS, 0) - 1, -1):
            if best == ceiling:
                break
            ceiling = min(ceiling, out[group[j]] + distance_between(rows, i, rows, j, metric))
        while depth and best < ceiling and work < affordable:
            depth -= 1
            node = stack[depth]
            if radius[i] + outermost[node] <= best:
                continue
            work += 1
            bound = np.int64(0)
            for w in range(words):
                bound += weigh((rows[i, w] ^ low[node, w]) | (rows[i, w] ^ high[node, w]), w, metric)
            if bound <= best:
                continue
            if node < leaves:
                outer = 2 * node + (outermost[2 * node + 1] > outermost[2 * node])
                stack[depth], stack[depth + 1] = outer ^ 1, outer
                depth += 2
                continue
            for j in range((node - leaves) * LEAF, min((node - leaves + 1) * LEAF, count)):
                if radius[i] + radius[j] > best:
                    work += 1
                    distance = distance_between(rows, i, rows, j, metric)
                    if distance > best:
                        best, rival = distance, j
        if depth and best < ceiling:
            if not len(columns):
                columns = np.ascontiguousarray(rows.T)
            distances = distances_from(columns, i, metric)
            best, rival, lost = _largest(distances), 0, lost + 1
            while distances[rival] < best:
                rival += 1
        else:
            lost = 0
        out[h] = best


@inline
def _largest(distances: Ints) -> np.int64:
    """A loop that is vectorised, unlike Numba's own `max`."""
    best = np.int64(0)
    for j in range(len(distances)):
        best = max(best, distances[j])
    return best


@inline
def _listed(bits: Words, h: int, cell: Indices, metric: Ints, far: Indices, has_list: Bools) -> np.int64:
    """The distance to the first of h's listed rivals that is in its cell, or −1."""
    if has_list[h]:
        for k in range(far.shape[1]):
            if cell[far[h, k]] == cell[h]:
                return distance_between(bits, h, bits, far[h, k], metric)
    return np.int64(-1)


@kernel
def farthest_consistent(
    bits: Words, seen: Words, metric: Ints, far: Indices, has_list: Bools, effort: Ints, out: Ints
) -> None:
    """Write to `out` each hypothesis's distance from the farthest one that agrees with it on `seen`.

    Branch and bound is quick in a structured class with similar hypotheses close together. In a random
    class it is not, but one of the farthest hypotheses of all is likely to be consistent: ``far[h]`` lists
    those in falling order, if ``has_list[h]``. Scans add their length to `effort`, to show where a list would pay.
    """
    cell, first, _, _ = partition(bits, seen)
    start, order = members(cell, len(first))
    for c in range(len(first)):
        if start[c + 1] - start[c] > SMALL_CELL:
            _search(bits, order[start[c] : start[c + 1]], cell, metric, far, has_list, effort, out)
            continue
        for i in range(start[c], start[c + 1]):
            best = np.int64(0)
            for j in range(start[c], i):
                distance = distance_between(bits, order[i], bits, order[j], metric)
                best, out[order[j]] = max(best, distance), max(out[order[j]], distance)
            out[order[i]] = best


@kernel
def mean_consistent(bits: Words, seen: Words, weights: Floats, metric: Ints, unit: float) -> Floats:
    """Each hypothesis's mean distance from those that agree with it, with a row for each mask in `seen`."""
    size, words = bits.shape
    losses = np.full((len(seen), size), 0.0)
    for trial in range(len(seen)):
        cell, first, _, _ = partition(bits, seen[trial])
        start, order = members(cell, len(first))
        column, total = np.empty(size, np.uint64), np.empty(size)
        for c in range(len(first)):
            low, count = start[c], start[c + 1] - start[c]
            if count <= (_FEW // 4 if len(metric) else _FEW):
                for i in range(low, low + count):
                    for j in range(low, i):
                        share = distance_between(bits, order[i], bits, order[j], metric) * unit / count
                        losses[trial, order[i]] += share
                        losses[trial, order[j]] += share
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
