"""What a cell of `floor` costs, in CPU seconds."""

from collections.abc import Iterator
from time import process_time

import numpy as np

from harness import Row
from relsmart_core import Marginal
from relsmart_core.certifiers.floor import floor
from relsmart_core.constructions import by_weight, listed, product
from relsmart_core.explicit import intervals

_N, _RARE, _CELLS = 10**100, 10**80, 100


def rows() -> Iterator[Row]:
    minority = by_weight(_N, [0, _RARE, _N - _RARE])
    cases = {
        "minority at n = 1e100": (minority, 1e-3),
        "a product of two parts": (product(minority, by_weight(_RARE, range(_RARE + 1))), 2e-3),
        "minority under Zipf": (minority.under(Marginal("zipf", exponent=1)), 2e-2),
        "11,326 intervals": (listed(intervals(150).matrix), 1e-2),
    }
    for name, (construction, allowance) in cases.items():
        start = process_time()
        floor(construction, 1)
        yield Row(f"floor on {name}: first cell", "allowance", process_time() - start, 2, 1)
        start = process_time()
        for m in np.geomspace(2, 1e90, _CELLS):
            floor(construction, int(m))
        yield Row(f"floor on {name}: each further cell", "allowance", (process_time() - start) / _CELLS, allowance, 1)
