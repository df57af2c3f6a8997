"""The worst consistent hypothesis for some targets alone, at a cost that hardly depends on the others.

Distances and metrics are those of `erm`, and so are the answers.
"""

import numpy as np

from relsmart_core.kernels.cells import Words, popcount
from relsmart_core.kernels.erm import LEAF, distance_between, weigh
from relsmart_core.kernels.jit import inline, kernel
from relsmart_core.protocols import Ints

_ONE = np.uint64(1)
_FAR = 2**62
_NEAREST, _AROUND = 6, 1024
_UNTOUCHED, _WAITING = -1, -2
_NODES_PER_HYPOTHESIS = 8  # about what a trial on every target costs


@inline
def _lowest_bit(word: np.uint64) -> np.int64:
    return popcount(~word & (word - _ONE))


@kernel
def rival_table(bits: Words, h: int, rivals: Ints, points: int) -> Words:
    """For each point, a bit for each of the `rivals` that says whether it differs from h there."""
    table = np.full((points, (len(rivals) + 63) // 64), 0, np.uint64)
    for rank, rival in enumerate(rivals):
        bit = _ONE << np.uint64(rank % 64)
        for w in range(bits.shape[1]):
            differ = bits[rival, w] ^ bits[h, w]
            while differ:
                table[64 * w + _lowest_bit(differ), rank // 64] |= bit
                differ &= differ - _ONE
    return table


@kernel
def first_consistent(table: Words, distances: Ints, starts: Ints, points: Words, out: Ints) -> None:
    """For each sample, the distance of the first rival in a `rival_table` that no seen point rules out.

    Sample t holds ``points[starts[t]:starts[t + 1]]``. The target is among its own rivals, so there always is one.
    """
    for trial in range(len(out)):
        start, last = starts[trial], starts[trial + 1] - 1
        if last < start:
            out[trial] = distances[0]
            continue
        # Five rows are read without a loop, which halves the time. They rule out most words.
        a, b, c = points[start], points[min(start + 1, last)], points[min(start + 2, last)]
        d, e = points[min(start + 3, last)], points[min(start + 4, last)]
        for w in range(table.shape[1]):
            left = ~(table[a, w] | table[b, w] | table[c, w] | table[d, w] | table[e, w])
            if not left:
                continue
            for k in range(start + 5, last + 1):
                left &= ~table[points[k], w]
            if left:
                out[trial] = distances[64 * w + _lowest_bit(left)]
                break


@inline
def _agree(bits: Words, i: int, j: int, seen: Words) -> bool:
    differ = np.uint64(0)
    for w in range(len(seen)):
        differ |= (bits[i, w] ^ bits[j, w]) & seen[w]
    return not differ


@inline
def _bound(bits: Words, h: int, low: Words, high: Words, node: int, seen: Words, metric: Ints) -> np.int64:
    """No consistent row of the node is farther from h. It is −1 if all of them differ from h on some seen point."""
    bound, ruled_out = np.int64(0), np.uint64(0)
    for w in range(len(seen)):
        from_low, from_high = bits[h, w] ^ low[node, w], bits[h, w] ^ high[node, w]
        ruled_out |= from_low & from_high & seen[w]
        bound += weigh((from_low | from_high) & ~seen[w], w, metric)
    return np.int64(-1) if ruled_out else bound


@kernel
def _branch_and_bound(
    bits: Words, h: int, rival: int, ceiling: int, low: Words, high: Words, seen: Words, metric: Ints, stack: Ints
) -> tuple[int, int]:
    """The farthest consistent row, from a first guess and a `ceiling` on its distance; and the nodes visited."""
    best, leaves = distance_between(bits, h, bits, rival, metric), len(low) // 2
    stack[0], depth, nodes = 1, 1, 0
    while depth and best < ceiling:
        depth -= 1
        node = stack[depth]
        nodes += 1
        if _bound(bits, h, low, high, node, seen, metric) <= best:
            continue
        if node < leaves:
            stack[depth], stack[depth + 1] = 2 * node + 1, 2 * node
            depth += 2
            continue
        nodes += LEAF
        for row in range((node - leaves) * LEAF, min((node - leaves + 1) * LEAF, len(bits))):
            distance = distance_between(bits, h, bits, row, metric)
            if distance <= best:
                continue
            if _agree(bits, h, row, seen):
                best, rival = distance, row
    return rival, nodes


@kernel
def neighbours(rows: Words, metric: Ints) -> Ints:
    """For each row, the nearest few of those around it, as pairs of a row and its distance. Its own number pads."""
    found = np.empty((len(rows), _NEAREST, 2), np.int64)
    for i in range(len(rows)):
        for k in range(_NEAREST):
            found[i, k, 0], found[i, k, 1] = i, _FAR
        for j in range(max(i - _AROUND, 0), min(i + _AROUND + 1, len(rows))):
            row, distance = j, distance_between(rows, i, rows, j, metric)
            for k in range(_NEAREST if j != i else 0):
                if distance < found[i, k, 1]:
                    found[i, k, 0], found[i, k, 1], row, distance = row, distance, found[i, k, 0], found[i, k, 1]
    return found


@kernel
def search_targets(
    bits: Words, low: Words, high: Words, masks: Words, metric: Ints, targets: Ints, near: Ints, out: Ints
) -> bool:
    """Fill `out`, of shape (samples, targets), by branch and bound on one `summary_tree` of the whole class.

    Most targets need no search. One that agrees with a neighbour on the sample can take its rival, and lies at most
    their distance farther from any. The two meet if the neighbour is on the way to the rival, so such a neighbour is
    solved first. It gives up, and returns False, once it has cost more than `farthest_consistent` would.
    """
    count, work = len(targets), 0
    rival_of, waiting, stack = np.empty(count, np.int64), np.empty(count, np.int64), np.empty(64, np.int64)
    for trial, seen in enumerate(masks):
        rival_of[:] = _UNTOUCHED
        rival, following, depth = 0, 0, 0
        while depth or following < count:
            if depth:
                depth -= 1
                i = waiting[depth]
            else:
                i, following = following, following + 1
                if rival_of[i] != _UNTOUCHED:
                    continue
            h = targets[i]
            if not _agree(bits, h, rival, seen):
                rival = h
            best, ceiling, first = distance_between(bits, h, bits, rival, metric), _FAR, -1
            for k in range(_NEAREST):
                j, apart = near[i, k, 0], near[i, k, 1]
                if best == ceiling or j == i:
                    break
                if not _agree(bits, h, targets[j], seen):
                    continue
                if rival_of[j] >= 0:
                    ceiling = min(ceiling, out[trial, j] + apart)
                    if rival_of[j] != rival:
                        distance = distance_between(bits, h, bits, rival_of[j], metric)
                        if distance > best:
                            best, rival = distance, rival_of[j]
                elif rival_of[j] == _UNTOUCHED and first < 0:
                    distance = distance_between(bits, targets[j], bits, rival, metric)
                    first = j if distance + apart == best else -1
            if best < ceiling and first >= 0:
                rival_of[i], waiting[depth], waiting[depth + 1] = _WAITING, i, first
                depth += 2
                continue
            if best < ceiling:
                rival, nodes = _branch_and_bound(bits, h, rival, ceiling, low, high, seen, metric, stack)
                best, work = distance_between(bits, h, bits, rival, metric), work + nodes
                if work > _NODES_PER_HYPOTHESIS * len(bits) * (trial + 1):
                    return False
            rival_of[i], out[trial, i] = rival, best
    return True
