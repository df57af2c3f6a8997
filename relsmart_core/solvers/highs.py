"""Solve a linear program over a box with HiGHS, and check the answer without trusting the solver."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array, csr_array

from relsmart_core.protocols import Floats

TOLERANCE = 1e-7

Colours = NDArray[np.intp]

_ATTEMPTS = [
    (method, presolve, tolerance)
    for tolerance in (1e-10, 1e-9, 1e-8)
    for presolve in (False, True)
    for method in ("highs-ds", "highs-ipm")
]
"""Nearly equal weights make nearly parallel rows, on which any one setting of HiGHS can stall.

Every answer faces the same check, so the first that passes will do.
"""


def minimise(cost: Floats, matrix: coo_array, limit: Floats, upper: Floats, *, unit: float) -> Floats:
    """An x with 0 ≤ x ≤ `upper` and ``matrix @ x ≤ limit`` that minimises ``cost @ x``.

    `unit` is the size of the quantities that the rows compare. Both the constraints and, by weak duality,
    the cost are checked to `TOLERANCE`.
    """
    from scipy.optimize import linprog  # slow to import

    rows, columns = _symmetries(cost, matrix, limit, upper)
    sizes = np.bincount(rows)
    row_mean = csr_array((1 / sizes[rows], (rows, np.arange(len(rows)))))
    column_sum = csr_array((np.ones(len(columns)), (np.arange(len(columns)), columns)))
    folded = row_mean @ matrix.tocsr() @ column_sum
    folded_cost, folded_upper = cost @ column_sum, upper @ column_sum / np.bincount(columns)

    # HiGHS drops entries below 1e-9, and rare samples have chances far smaller: give each column a 1.
    scale = np.maximum(abs(folded).max(axis=0).toarray(), abs(folded_cost)).clip(1e-290)
    unit = max(unit, 1e-290)
    scaled = {
        "c": folded_cost / scale,
        "A_ub": folded * (1 / scale),
        "b_ub": row_mean @ limit / unit,
        "bounds": np.column_stack([np.zeros(len(scale)), folded_upper * scale / unit]),
    }
    least_miss = np.inf
    for method, presolve, tolerance in _ATTEMPTS:
        tolerances = {"primal_feasibility_tolerance": tolerance, "dual_feasibility_tolerance": tolerance}
        result = linprog(**scaled, method=method, options={"presolve": presolve, **tolerances})
        if not result.success:
            continue
        x: Floats = ((result.x * unit).clip(0, folded_upper * scale) / scale)[columns]
        prices = (-result.ineqlin.marginals).clip(0) @ row_mean
        floor = (cost + prices @ matrix).clip(max=0) @ upper - prices @ limit
        miss = np.maximum((matrix @ x - limit).max(), cost @ x - floor)
        if miss <= TOLERANCE:
            return x
        least_miss = min(least_miss, miss)
    raise ArithmeticError(f"HiGHS solved the linear program only to {least_miss:.1e}, and not to {TOLERANCE}.")


def _fingerprint(values: Floats) -> NDArray[np.uint64]:
    """Equal for numbers that agree to about 12 digits."""
    return _scramble(((values + 0.0).view(np.uint64) + np.uint64(2**11)) >> np.uint64(12))


def _scramble(keys: NDArray[np.uint64]) -> NDArray[np.uint64]:
    for multiplier in (0x9E3779B97F4A7C15, 0xD6E8FEB86659FD93):
        keys = (keys + np.uint64(1)) * np.uint64(multiplier)
        keys ^= keys >> np.uint64(32)
    return keys


def _symmetries(cost: Floats, matrix: coo_array, limit: Floats, upper: Floats) -> tuple[Colours, Colours]:
    """Colour the rows and columns that the program cannot tell apart, by colour refinement.

    Averaging within colours keeps a solution feasible and its cost the same, so one variable and one
    constraint for each colour suffice. Symmetric classes shrink a thousandfold.
    """
    prints = csr_array((_fingerprint(matrix.data), matrix.coords), matrix.shape)
    rows, columns = _fingerprint(limit), _scramble(_fingerprint(cost)) + _fingerprint(upper)
    colours = 0
    while True:
        columns = _scramble(columns + rows @ prints)
        rows = _scramble(rows + prints @ columns)
        distinct, row_colours = np.unique(rows, return_inverse=True)
        if len(distinct) == colours:
            return row_colours, np.unique(columns, return_inverse=True)[1]
        colours = len(distinct)
