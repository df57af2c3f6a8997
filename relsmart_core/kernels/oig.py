"""Out-degrees in the one-inclusion graph, for a batch of samples and every target at once."""

import numpy as np

from relsmart_core.kernels.cells import Words, one_inclusion_graph
from relsmart_core.kernels.density import balance
from relsmart_core.kernels.jit import kernel
from relsmart_core.protocols import Floats


@kernel
def out_degrees(bits: Words, seen: Words, repeated: Words) -> Floats:
    """Each hypothesis's out-degree, with a row for each row of the masks `seen` and `repeated`."""
    degrees = np.empty((len(seen), len(bits)))
    for trial in range(len(seen)):
        vertex, first, ends = one_inclusion_graph(bits, seen[trial], repeated[trial])
        units, scale, _ = balance(len(first), ends)
        for h in range(len(bits)):
            degrees[trial, h] = units[vertex[h]] / scale[vertex[h]]
    return degrees
