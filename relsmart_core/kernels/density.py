"""The fractional orientation with the least sum of squared out-degrees, in exact integer arithmetic.

Take a connected piece of the graph and try to give every vertex the piece's mean out-degree, by a maximum
flow. If that succeeds, the piece is settled. If not, the minimum cut separates denser vertices from
sparser ones, the edges across it point from sparse to dense, and each side is treated in the same way.

Edge e has the arcs 2e and 2e + 1, which leave the vertices ``ends[2e]`` and ``ends[2e + 1]``. In a piece
of q vertices an edge weighs q units, and ``load[a]`` of them count towards the out-degree of arc a's source.
"""

import numpy as np

from relsmart_core.kernels.cells import Indices, members
from relsmart_core.kernels.jit import kernel
from relsmart_core.protocols import Ints

_CUT = -1


@kernel
def _drain(
    piece: Indices,
    start: Indices,
    head: Indices,
    twin: Indices,
    load: Indices,
    excess: Ints,
    height: Indices,
    queue: Indices,
) -> None:
    """Move positive `excess` to negative, by first-in first-out push-relabel with global relabelling.

    On return, `height` is ``len(piece)`` on exactly the vertices that cannot reach a negative excess.
    """
    size = len(piece)
    while True:
        reached = 0
        for v in piece:
            height[v] = size
            if excess[v] < 0:
                height[v], queue[reached] = 0, v
                reached += 1
        front = 0
        while front < reached < size:
            v = queue[front]
            front += 1
            for a in range(start[v], start[v + 1]):
                u = head[a]
                if u != _CUT and height[u] == size and load[a] < size:
                    height[u], queue[reached] = height[v] + 1, u
                    reached += 1

        # The first sweep runs downhill over every vertex, so that excess crosses a long path in one go.
        pending, sweep, relabels = 0, reached, 0
        for v in queue[:reached]:
            pending += excess[v] > 0
        if pending == 0:
            return
        front = back = size
        while sweep > 0 or (front != back and relabels < size // 2):
            if sweep > 0:
                sweep -= 1
                v = queue[sweep]
            else:
                v = queue[front]
                front = front + 1 if front < 2 * size else size
            while excess[v] > 0 and height[v] < size:
                lowest = size
                for a in range(start[v], start[v + 1]):
                    u = head[a]
                    if u == _CUT or load[a] == 0:
                        continue
                    if height[u] >= height[v]:
                        lowest = min(lowest, height[u])
                        continue
                    moved = min(excess[v], load[a])
                    if excess[u] <= 0 < excess[u] + moved:
                        queue[back] = u
                        back = back + 1 if back < 2 * size else size
                    load[a] -= moved
                    load[twin[a]] += moved
                    excess[u] += moved
                    excess[v] -= moved
                    if excess[v] == 0:
                        break
                else:
                    height[v] = min(lowest + 1, size)
                    relabels += 1


@kernel
def balance(vertices: int, ends: Indices) -> tuple[Ints, Ints, Ints]:
    """Orient a graph, given as a flat list of its edges' ends.

    Returns `units`, `scale` and `share`: vertex v has the out-degree ``units[v] / scale[v]``, to which the
    edge at ``ends[a]`` adds ``share[a] / scale[ends[a]]``.
    """
    start, arcs = members(ends, vertices)
    place, head = np.empty(len(ends), np.int32), np.empty(len(ends), np.int32)
    twin, load = np.empty(len(ends), np.int32), np.empty(len(ends), np.int32)
    for a in range(len(ends)):
        place[arcs[a]] = a
    for a in range(len(ends)):
        head[a], twin[a], load[a] = ends[arcs[a] ^ 1], place[arcs[a] ^ 1], 1

    units, scale = np.empty(vertices, np.int64), np.empty(vertices, np.int64)
    excess, height = np.empty(vertices, np.int64), np.empty(vertices, np.int32)
    found, visit = np.empty(vertices, np.int32), np.empty(vertices, np.int32)
    queue = np.empty(2 * vertices + 1, np.int32)
    for v in range(vertices):
        units[v], scale[v], visit[v] = -1, 2, -1
    visits = 0
    for seed in range(vertices):
        while units[seed] < 0:
            visits += 1
            found[0], visit[seed] = seed, visits
            size, front, halves = 1, 0, 0
            while front < size:
                v = found[front]
                front += 1
                for a in range(start[v], start[v + 1]):
                    u = head[a]
                    halves += 2 * load[a] if u == _CUT else 1
                    if u != _CUT and visit[u] != visits:
                        found[size], visit[u] = u, visits
                        size += 1
            piece, edges = found[:size], halves // 2

            # Start from the parent piece's orientation, rounded to the new unit. Cut edges count whole.
            shrink = size / scale[seed]
            for v in piece:
                scale[v], excess[v] = size, -edges
            for v in piece:
                for a in range(start[v], start[v + 1]):
                    if head[a] == _CUT:
                        excess[v] += size * load[a]
                    elif v < head[a]:
                        load[a] = int(load[a] * shrink + 0.5)
                        load[twin[a]] = size - load[a]
                        excess[v] += load[a]
                        excess[head[a]] += size - load[a]

            _drain(piece, start, head, twin, load, excess, height, queue)
            balanced = True
            for v in piece:
                balanced &= excess[v] == 0
            for v in piece:
                if balanced:
                    units[v] = edges
                elif height[v] == size:
                    for a in range(start[v], start[v + 1]):
                        if head[a] != _CUT and height[head[a]] < size:
                            head[a] = head[twin[a]] = _CUT
                            load[a], load[twin[a]] = 0, 1

    share = np.empty(len(ends), np.int64)
    for a in range(len(ends)):
        share[arcs[a]] = load[a] * (scale[ends[arcs[a]]] if head[a] == _CUT else 1)
    return units, scale, share
