"""The loops of `fast`, on classes given as masks."""

import numpy as np

from relsmart_core.kernels.density import balance
from relsmart_core.kernels.jit import kernel
from relsmart_core.protocols import Bools, Floats, Ints

OUT_DEGREE, DEGREE, DENSITY = 0, 1, 2
SHARED_GRAPHS = 2**16
"""The subgraphs of the 4-cube, whose orientations are remembered."""


@kernel
def _list_members(mask: int, members: Ints) -> int:
    size = 0
    for labeling in range(32):
        if mask >> labeling & 1:
            members[size] = labeling
            size += 1
    return size


@kernel
def worst_erm(masks: Ints, mass_of: Floats, chances: Floats) -> Floats:
    """The worst ERM's error on its worst target, with a row for each class and a column for each m.

    `mass_of` has the mass of each set of points, and ``chances[m, s]`` is the chance that just the set s is seen.
    """
    errors = np.zeros((len(masks), len(chances)))
    members, losses = np.empty(32, np.int64), np.empty(len(mass_of))
    for row in range(len(masks)):
        size = _list_members(masks[row], members)
        for target in range(size):
            # The farthest member that differs from the target only inside each set of points.
            losses[:] = 0
            for other in range(size):
                differ = members[target] ^ members[other]
                losses[differ] = mass_of[differ]
            point = 1
            while point < len(losses):
                for rest in range(len(losses)):
                    losses[rest | point] = max(losses[rest | point], losses[rest])
                point *= 2
            for m in range(len(chances)):
                error = 0.0
                for seen in range(len(losses)):
                    error += chances[m, seen] * losses[len(losses) - 1 - seen]
                errors[row, m] = max(errors[row, m], error)
    return errors


@kernel
def _orient(mask: int, graph: Floats) -> None:
    """Fill in each vertex's out-degree and degree, and the density, for the subgraph of the 5-cube on a mask."""
    ends, count = np.empty(160, np.int32), 0
    for vertex in range(32):
        graph[vertex, DEGREE] = 0
        for point in range(5):
            other = vertex ^ 1 << point
            if mask >> vertex & mask >> other & 1:
                graph[vertex, DEGREE] += 1
                if vertex < other:
                    ends[count], ends[count + 1] = vertex, other
                    count += 2
    units, scale, _ = balance(len(graph), ends[:count])
    density = 0.0
    for vertex in range(32):
        graph[vertex, OUT_DEGREE] = units[vertex] / scale[vertex] if graph[vertex, DEGREE] else 0.0
        density = max(density, graph[vertex, OUT_DEGREE])
    graph[0, DENSITY] = density


@kernel
def graph_errors(masks: Ints, samples: Ints, weights: Floats, squeezed: Ints, graphs: Floats, known: Bools) -> Floats:
    """Weighted sums over samples, of shape (3, classes, m): of the out-degree, the worst out-degree and the density.

    Each is taken on its worst target.

    Parameters
    ----------
    samples
        A row for each sample: the set of points drawn once, the set drawn again, and its column of `weights`.
    weights
        Of shape (3, m, columns).
    squeezed
        ``squeezed[s, v]`` is the labeling v cut down to the set of points s.
    graphs, known
        What `_orient` gave for those of the `SHARED_GRAPHS` that are `known`, and a spare row for any larger graph.
    """
    errors = np.zeros((3, len(masks), weights.shape[1]))
    members, cells = np.empty(32, np.int64), np.empty(32, np.int64)
    sums = np.empty((weights.shape[2], 3, 32))
    for row in range(len(masks)):
        size = _list_members(masks[row], members)
        sums[:] = 0
        for sample in range(len(samples)):
            once, again, column = samples[sample, 0], samples[sample, 1], samples[sample, 2]
            # The members that agree on the repeated points make a subgraph of the cube on the others.
            count = squeezed[again, again] + 1
            cells[:count] = 0
            for h in range(size):
                cells[squeezed[again, members[h]]] |= 1 << squeezed[once, members[h]]
            density = 0.0
            for cell in range(count):
                slot = min(cells[cell], SHARED_GRAPHS)
                if slot == SHARED_GRAPHS or not known[slot]:
                    _orient(cells[cell], graphs[slot])
                    known[slot] = True
                cells[cell] = slot
                density = max(density, graphs[slot, 0, DENSITY])
            for h in range(size):
                slot, vertex = cells[squeezed[again, members[h]]], squeezed[once, members[h]]
                sums[column, 0, h] += graphs[slot, vertex, OUT_DEGREE]
                sums[column, 1, h] += min(graphs[slot, vertex, DEGREE], density)
                sums[column, 2, h] += density
        for kind in range(3):
            for m in range(weights.shape[1]):
                for h in range(size):
                    error = 0.0
                    for column in range(len(sums)):
                        error += weights[kind, m, column] * sums[column, kind, h]
                    errors[kind, row, m] = max(errors[kind, row, m], error)
    return errors
