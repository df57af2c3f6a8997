"""A short inequality in the data's own terms for each labeling that a halfspace gives."""

from collections.abc import Iterator, Sequence
from math import floor, log10

import numpy as np

from relsmart_core.protocols import Bools, Floats

_BATCH_ENTRIES = 2**16
_NEWTON_STEPS = 100
_HALVINGS = 40
_DIGITS = 12


def inequalities(labels: Bools, points: Floats, columns: Sequence[str]) -> Iterator[tuple[int, str, str]]:
    """Each row's number, with an inequality for its ones and one for its zeros. Skips a row that floats cannot split.

    >>> list(inequalities(np.array([[False, False, False, True]]), np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]]), "ab"))
    [(0, 'a + b ≥ 1.5', 'a + b < 1.5')]
    """
    batch = max(1, _BATCH_ENTRIES // max(len(points), points.shape[1] ** 2))
    for start in range(0, len(labels), batch):
        with np.errstate(all="ignore"):  # what overflows fails the test of the gap
            found = list(_rounded(labels[start : start + batch], points))
        for row, weights, threshold in found:
            sign = 1 if next(filter(None, weights)) > 0 else -1
            side, level = _sum([sign * weight for weight in weights], columns), decimal(sign * threshold)
            ones, zeros = (f"{side} ≥ {level}", f"{side} < {level}")[::sign]
            yield start + row, ones, zeros


def _directions(labels: Bools, points: Floats) -> Floats:
    """Weights that separate each labeling with room to spare: Newton's method on the squared hinge loss."""
    spread = np.where(np.ptp(points, axis=0) > 0, np.ptp(points, axis=0), np.inf)
    scaled = np.column_stack([np.ones(len(points)), (points - points[0]) / spread])
    width = scaled.shape[1]
    squares = np.einsum("xi,xj->xij", scaled, scaled).reshape(len(points), -1)
    signs, weights = np.where(labels, 1.0, -1.0), np.zeros((len(labels), width))
    rows, shortfall = np.arange(len(labels)), np.ones(labels.shape)
    for _ in range(_NEWTON_STEPS):
        curvature = ((shortfall > 0) @ squares).reshape(-1, width, width)
        curvature += 1e-14 * width * curvature[:, :1, :1] * np.eye(width)  # keeps it regular
        step = np.linalg.solve(curvature, ((signs * np.maximum(shortfall, 0)) @ scaled)[..., None])[..., 0]
        gain = signs * (step @ scaled.T)
        length = _step_lengths(shortfall, gain)
        weights[rows] += length * step
        shortfall -= length * gain
        unfinished = shortfall.max(axis=1) > 0.5
        rows, shortfall, signs = rows[unfinished], shortfall[unfinished], signs[unfinished]
        if not len(rows):
            break
    return np.asarray(weights[:, 1:] / spread)


def _step_lengths(shortfall: Floats, gain: Floats) -> Floats:
    """Halve each step until it lowers the loss."""

    def loss(short: Floats) -> Floats:
        return np.asarray(np.square(np.maximum(short, 0)).sum(axis=1))

    before, lengths, rows = loss(shortfall), np.ones((len(gain), 1)), np.arange(len(gain))
    for _ in range(_HALVINGS):
        rows = rows[loss(shortfall[rows] - lengths[rows] * gain[rows]) > before[rows]]
        if not len(rows):
            break
        lengths[rows] /= 2
    return lengths


def _rounded(labels: Bools, points: Floats) -> Iterator[tuple[int, list[float], float]]:
    """Each row with its weights, at the fewest digits that leave a gap wider than any rounding error."""
    rows = np.flatnonzero(labels.any(axis=1) & ~labels.all(axis=1))
    spread = np.ptp(points, axis=0)
    exact = _directions(labels[rows], points)
    leading = np.abs(exact * spread).argmax(axis=1, keepdims=True)
    exact /= np.abs(np.take_along_axis(exact, leading, axis=1))
    units = np.round(np.log10(np.where(spread > 0, spread, 1)))
    places = units - units[leading]  # a column with a wider spread needs more decimals
    for digits in range(_DIGITS):
        weights = np.round(exact * 10 ** (places + digits)) / 10 ** (places + digits)
        scores, error = weights @ points.T, 1e-14 * np.abs(weights) @ np.abs(points).max(axis=0)
        below = np.where(labels[rows], -np.inf, scores).max(axis=1) + error
        above = np.where(labels[rows], scores, np.inf).min(axis=1) - error
        apart = above - below > error
        for row, found, low, high in zip(
            *(each[apart].tolist() for each in (rows, weights, below, above)), strict=True
        ):
            yield row, found, _between(low, high)
        rows, exact, places = rows[~apart], exact[~apart], places[~apart]


def _between(low: float, high: float) -> float:
    """A decimal with few digits, strictly between the two."""
    places = -floor(log10(high - low)) - 1
    while not low < (middle := round((low + high) / 2, places)) < high:
        places += 1
    return middle


def _sum(weights: list[float], columns: Sequence[str]) -> str:
    terms = [
        ("- " if weight < 0 else "+ ") + (name if abs(weight) == 1 else f"{abs(weight):.15g}·{name}")
        for weight, name in zip(weights, columns, strict=True)
        if weight
    ]
    return " ".join(terms).removeprefix("+ ")


def decimal(value: float) -> str:
    """The shortest text that reads back as this float.

    >>> decimal(2.0), decimal(-0.0), decimal(1.7)
    ('2', '0', '1.7')
    """
    return repr(value + 0.0).removesuffix(".0")
