"""The learners and the construction of the preset `learners`. They are ordinary plug-ins, to copy and change."""

import numpy as np
from numpy.typing import NDArray

from relsmart_core.constructions import Construction, by_weight, power, product
from relsmart_core.sampling.parts import LabelledProfile

Ints = NDArray[np.int64]


class NearestNeighbour:
    """Gives each point the label of the nearest draw, or of the lower of two."""

    deterministic = True

    def fit(self, points: Ints, labels: Ints) -> None:
        order = points.argsort()
        self.cuts = (points[order[:-1]] + points[order[1:]]) // 2
        self.labels = labels[order] if len(order) else np.array([0.5])

    def predict(self, points: Ints) -> NDArray[np.number]:
        return self.labels[self.cuts.searchsorted(points)]


class DecisionTree:
    """Cuts the line greedily by Gini impurity, and lets each leaf vote. A tie is a coin.

    With no limit on its depth it would be `NearestNeighbour`.
    """

    deterministic = True

    def __init__(self, depth: int = 2) -> None:
        self.depth = depth

    def fit(self, points: Ints, labels: Ints) -> None:
        order = points.argsort()
        self.cuts: list[int] = []
        self.votes: list[float] = []
        self._grow(points[order], labels[order], self.depth)

    def predict(self, points: Ints) -> NDArray[np.float64]:
        return np.array(self.votes)[np.array(self.cuts, np.int64).searchsorted(points)]

    def _grow(self, points: Ints, labels: Ints, depth: int) -> None:
        """Add the leaves of this stretch, from left to right."""
        size, ones = len(labels), int(labels.sum())
        if depth == 0 or ones in (0, size):
            self.votes.append((1 + np.sign(2 * ones - size)) / 2)
            return
        left, left_ones = np.arange(1, size), labels.cumsum()[:-1]
        purity = left_ones**2 / left + (ones - left_ones) ** 2 / (size - left)
        cut = 1 + np.where(points[:-1] < points[1:], purity, -1).argmax()
        self._grow(points[:cut], labels[:cut], depth - 1)
        self.cuts.append((points[cut - 1] + points[cut]) // 2)
        self._grow(points[cut:], labels[cut:], depth - 1)


class RememberingMajority:
    """A seen point gets its label, and an unseen one the vote of the draws on its part. A tie goes to 1."""

    def predict_unseen(self, profile: LabelledProfile) -> NDArray[np.bool_]:
        return 2 * profile.ones >= profile.draws


def row_and_cube(n: int) -> Construction:
    """Half of the mass on a minority row with √n rare labels, and half on n^0.3 points that may have any labels."""
    rare, free = power(n, 0.5), power(n, 0.3)
    return product(by_weight(n, [0, rare, n - rare]), by_weight(free, range(free + 1)))
