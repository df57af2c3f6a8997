"""The slope of one bracketed quantity against another, on log-log axes."""

from collections.abc import Sequence
from math import inf, log
from typing import NamedTuple

import numpy as np


class Slope(NamedTuple):
    value: float
    lo: float
    hi: float


def bracketed_slope(xs: Sequence[tuple[int, int]], ys: Sequence[tuple[int, int]]) -> Slope:
    """The least-squares slope of ln y on ln x through the brackets' middles, with bounds.

    The bounds hold for the slope through any choice of points within the brackets. Moving the points by
    (e, f) changes the slope s by ⟨x + e, r + f − s·e⟩ / ‖x + e‖², where x and e are centred and the
    residual r is orthogonal to x. Each term is bounded through the brackets' half-widths.

    >>> slope = bracketed_slope([(10, 10), (100, 100)], [(100, 100), (9_000, 11_000)])
    >>> print(f"{slope.lo:.3f} {slope.value:.3f} {slope.hi:.3f}")
    1.954 1.998 2.041
    """
    x_ends, y_ends = (np.array([[log(lo), log(hi)] for lo, hi in ends]) for ends in (xs, ys))
    x, y = x_ends.mean(axis=1), y_ends.mean(axis=1)
    x, y = x - x.mean(), y - y[0]
    x_slack, y_slack = np.ptp(x_ends, axis=1) / 2, np.ptp(y_ends, axis=1) / 2
    slope = float(x @ y / (x @ x))
    residual = y - y.mean() - slope * x
    slack = y_slack + abs(slope) * x_slack
    moved = np.abs(x) @ slack + x_slack @ np.abs(residual) + np.linalg.norm(x_slack) * np.linalg.norm(slack)
    spread = np.linalg.norm(x) - np.linalg.norm(x_slack)
    radius = float(moved / spread**2) if spread > 0 else inf
    return Slope(slope, slope - radius, slope + radius)
