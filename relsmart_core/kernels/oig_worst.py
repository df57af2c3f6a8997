"""The largest out-degree that a valid orientation can give each target, for a batch of samples."""

import numpy as np

from relsmart_core.kernels.cells import Words
from relsmart_core.kernels.oig import oriented
from relsmart_core.protocols import Floats


def worst_out_degrees(bits: Words, seen: Words, repeated: Words) -> Floats:
    """Each hypothesis's degree, capped at the graph's density, with a row for each row of the masks."""
    worst = np.empty((len(seen), len(bits)))
    for rows, vertex, ends, out_degree in oriented(bits, seen, repeated):
        density = np.maximum.reduceat(out_degree, vertex[:, 0])  # The first hypothesis has a graph's first vertex.
        worst[rows] = np.minimum(np.bincount(ends, minlength=len(out_degree)).take(vertex), density[:, None])
    return worst
