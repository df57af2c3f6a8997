"""Out-degrees in the one-inclusion graph, for a batch of samples and every target at once.

The two kernels are joined in Python, since Numba compiles a kernel over again inside each one that calls it.
"""

from collections.abc import Iterator

import numpy as np

from relsmart_core.kernels.cells import Indices, Words, one_inclusion_graphs
from relsmart_core.kernels.density import balance
from relsmart_core.protocols import Floats

_MOST_VERTICES = 2**13
"""Samples are oriented together up to this size, which stays in the processor's cache."""


def out_degrees(bits: Words, seen: Words, repeated: Words) -> Floats:
    """Each hypothesis's out-degree, with a row for each row of the masks `seen` and `repeated`."""
    degrees = np.empty((len(seen), len(bits)))
    for rows, vertex, _, out_degree in oriented(bits, seen, repeated):
        degrees[rows] = out_degree.take(vertex)
    return degrees


def oriented(bits: Words, seen: Words, repeated: Words) -> Iterator[tuple[slice, Indices, Indices, Floats]]:
    """For some rows at a time: those rows, each hypothesis's vertex in each, the edges' ends, and the out-degrees."""
    step = max(1, _MOST_VERTICES // len(bits))
    for start in range(0, len(seen), step):
        rows = slice(start, start + step)
        vertex, first, ends = one_inclusion_graphs(bits, seen[rows], repeated[rows])
        units, scale, _ = balance(len(first), ends)
        yield rows, vertex.reshape(-1, len(bits)), ends, units / scale
