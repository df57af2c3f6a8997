"""The largest out-degree that a valid orientation can give each target, for a batch of samples."""

import numpy as np

from relsmart_core.kernels.cells import Words, one_inclusion_graph
from relsmart_core.kernels.density import balance
from relsmart_core.kernels.jit import kernel
from relsmart_core.protocols import Floats


@kernel
def worst_out_degrees(bits: Words, seen: Words, repeated: Words) -> Floats:
    """Each hypothesis's degree, capped at the graph's density, with a row for each row of the masks."""
    worst = np.empty((len(seen), len(bits)))
    for trial in range(len(seen)):
        vertex, first, ends = one_inclusion_graph(bits, seen[trial], repeated[trial])
        units, scale, _ = balance(len(first), ends)
        density, degree = 0.0, np.full(len(first), 0.0)
        for v in ends:
            density = max(density, units[v] / scale[v])
            degree[v] += 1
        for h in range(len(bits)):
            worst[trial, h] = min(degree[vertex[h]], density)
    return worst
