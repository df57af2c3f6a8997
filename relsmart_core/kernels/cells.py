"""Group hypotheses by how they label a set of points, and link the groups that differ on one point.

A class is an array `bits` with a row of 64-bit words for each hypothesis; a set of points is one such
row, a mask. A *cell* holds the hypotheses that agree on a mask.
"""

import numpy as np
from numpy.typing import NDArray

from relsmart_core.kernels.jit import inline, kernel
from relsmart_core.protocols import Ints

Words = NDArray[np.uint64]
Indices = NDArray[np.int32]

_ONE = np.uint64(1)


@inline
def popcount(word: np.uint64) -> np.int64:
    """The number of ones. LLVM turns this idiom into a single instruction."""
    word -= (word >> _ONE) & np.uint64(0x5555555555555555)
    word = (word & np.uint64(0x3333333333333333)) + ((word >> np.uint64(2)) & np.uint64(0x3333333333333333))
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return np.int64((word * np.uint64(0x0101010101010101)) >> np.uint64(56))


@inline
def _mix(word: np.uint64, position: int) -> np.int64:
    """One word's term in a row's key. Terms add, so a key follows a flipped bit in constant time."""
    word *= np.uint64(0x9E3779B97F4A7C15) * np.uint64(2 * position + 1)
    word = (word ^ (word >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
    return np.int64(word >> np.uint64(24))


@kernel
def partition(bits: Words, mask: Words) -> tuple[Indices, Indices, Ints, Indices]:
    """Number the cells of `mask` in order of first appearance.

    Returns each hypothesis's cell, each cell's first hypothesis and key, and the hash table of the cells.
    Rows are compared in full, so a collision of keys costs time and nothing else.
    """
    size, words = bits.shape
    slots = 8
    while slots < 4 * size:
        slots *= 2
    table = np.empty(slots, np.int32)
    table[:] = -1
    cell, first, keys = np.empty(size, np.int32), np.empty(size, np.int32), np.empty(size, np.int64)
    count = 0
    for h in range(size):
        key = np.int64(0)
        for w in range(words):
            key += _mix(bits[h, w] & mask[w], w)
        slot = key & (slots - 1)
        while table[slot] >= 0:
            if keys[table[slot]] == key:
                other, differ = first[table[slot]], np.uint64(0)
                for w in range(words):
                    differ |= (bits[h, w] ^ bits[other, w]) & mask[w]
                if not differ:
                    break
            slot = (slot + 1) & (slots - 1)
        if table[slot] < 0:
            table[slot], first[count], keys[count] = count, h, key
            count += 1
        cell[h] = table[slot]
    return cell, first[:count], keys[:count], table


@kernel
def members(cell: Indices, count: int) -> tuple[Indices, Indices]:
    """Sort by cell: ``order[start[c]:start[c + 1]]`` are the members of cell c."""
    start, order = np.empty(count + 2, np.int32), np.empty(len(cell), np.int32)
    start[:] = 0
    for h in range(len(cell)):
        start[cell[h] + 2] += 1
    for c in range(count):
        start[c + 2] += start[c + 1]
    for h in range(len(cell)):
        order[start[cell[h] + 1]] = h
        start[cell[h] + 1] += 1
    return start, order


def one_inclusion_graph(bits: Words, seen: Words, repeated: Words) -> tuple[Indices, Indices, Indices]:
    """The graph on the cells of `seen`, with edges along the points that are not `repeated`.

    Returns each hypothesis's vertex, each vertex's first hypothesis, and a flat list of the edges' ends:
    the end that labels the point 0, then the end that labels it 1.
    """
    return one_inclusion_graphs(bits, seen[None], repeated[None])


@kernel
def one_inclusion_graphs(bits: Words, all_seen: Words, all_repeated: Words) -> tuple[Indices, Indices, Indices]:
    """`one_inclusion_graph` for each row of the masks, as one graph. The arrays and the vertices' numbers run on."""
    (size, words), trials = bits.shape, len(all_seen)
    all_vertex, all_first = np.empty(trials * size, np.int32), np.empty(trials * size, np.int32)
    # No set of V vertices of a cube spans more than V·log₂(V)/2 edges.
    ends = np.empty(trials * (int(size * np.log2(size)) + 2), np.int32)
    count = earlier = 0
    for trial in range(trials):
        seen = all_seen[trial]
        vertex, first, keys, table = partition(bits, seen)
        last_slot = len(table) - 1

        # An edge stays inside a cell of the repeated points, so only points that vary there can carry one.
        group, leaders, _, _ = partition(bits, all_repeated[trial])
        varies = np.empty((len(leaders), words), np.uint64)
        varies[:] = 0
        for v in range(len(first)):
            h = all_first[earlier + v] = first[v]
            for w in range(words):
                varies[group[h], w] |= (bits[h, w] ^ bits[leaders[group[h]], w]) & seen[w]

        tags = 32
        while tags < 32 * len(first):
            tags *= 2
        sharers, last_tag = np.empty(tags, np.uint8), tags - 1
        for w in range(words):
            # The ends of an edge in this word agree on all other words, so a vertex alone in that is skipped.
            sharers[:] = 0
            for v in range(len(first)):
                tag = (keys[v] - _mix(bits[first[v], w] & seen[w], w)) & last_tag
                sharers[tag] = min(sharers[tag] + 1, 2)
            for v in range(len(first)):
                h = first[v]
                word = bits[h, w] & seen[w]
                rest, ones = keys[v] - _mix(word, w), word & varies[group[h], w]
                if not ones or sharers[rest & last_tag] < 2:
                    continue
                while ones:
                    bit = ones & (~ones + _ONE)
                    ones ^= bit
                    key = rest + _mix(word ^ bit, w)
                    slot = key & last_slot
                    while table[slot] >= 0:
                        u = table[slot]
                        if keys[u] == key:
                            differ = np.uint64(0)
                            for j in range(words):
                                flip = bit if j == w else np.uint64(0)
                                differ |= (bits[h, j] ^ flip ^ bits[first[u], j]) & seen[j]
                            if not differ:
                                ends[count], ends[count + 1] = earlier + u, earlier + v
                                count += 2
                                break
                        slot = (slot + 1) & last_slot
        for h in range(size):
            all_vertex[trial * size + h] = earlier + vertex[h]
        earlier += len(first)
    return all_vertex, all_first[:earlier], ends[:count]
