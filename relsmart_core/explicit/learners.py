"""Learners with `fit` and `predict`. Points are the column numbers of the class, from 0."""

from typing import Self

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from relsmart_core.errors import InputError
from relsmart_core.explicit.classes import Bools, Hypotheses, HypothesisClass, check_points, label_matrix
from relsmart_core.explicit.orientation import orient
from relsmart_core.protocols import Floats


def _check_labels(points: ArrayLike, labels: ArrayLike) -> Bools:
    if np.ndim(labels) != 1 or np.shape(labels) != np.shape(points):
        raise InputError(
            f"Got points of shape {np.shape(points)} and labels of shape {np.shape(labels)}; give one label a point."
        )
    return label_matrix(np.asarray(labels)[None])[0] if np.size(labels) else np.zeros(0, bool)


def _mistakes(matrix: Bools, points: ArrayLike, labels: ArrayLike) -> NDArray[np.int64]:
    """How many of the examples each hypothesis gets wrong."""
    sample, ones = check_points(points, matrix.shape[1]), _check_labels(points, labels)
    seen, where = np.unique(sample, return_inverse=True)
    votes = np.bincount(where, 1 - 2.0 * ones).astype(np.int64)
    return np.asarray(matrix[:, seen] @ votes + ones.sum())


def consistent(matrix: Bools, points: ArrayLike, labels: ArrayLike) -> NDArray[np.intp]:
    """The rows that agree with the sample. There must be one."""
    rows = np.flatnonzero(_mistakes(matrix, points, labels) == 0)
    if not len(rows):
        raise InputError("No hypothesis agrees with these labels; this learner needs a realizable sample.")
    return rows


class Majority:
    """Predicts the sample's more frequent label everywhere, and 1 on a tie or an empty sample.

    >>> Majority().fit([0, 1, 2], [0, 0, 1]).predict([5])
    array([0])
    """

    deterministic = True

    def fit(self, points: ArrayLike, labels: ArrayLike) -> Self:
        ones = _check_labels(points, labels)
        self.label = int(2 * ones.sum() >= len(ones))
        return self

    def predict(self, points: ArrayLike) -> NDArray[np.int64]:
        return np.full(np.shape(points), self.label)


class ERM:
    """Picks the first hypothesis with the fewest mistakes on the sample, and keeps its row as `chosen`.

    The `erm` of a sweep is the *worst* such hypothesis. Choosing that takes the target, which no learner
    sees, so it bounds this learner's error from above under any order of the rows.
    """

    deterministic = True

    def __init__(self, hypotheses: Hypotheses) -> None:
        self.hypotheses = HypothesisClass.of(hypotheses)

    def _choose(self, rows: NDArray[np.intp]) -> int:
        return int(rows[0])

    def fit(self, points: ArrayLike, labels: ArrayLike) -> Self:
        mistakes = _mistakes(self.hypotheses.matrix, points, labels)
        self.chosen = self._choose(np.flatnonzero(mistakes == mistakes.min()))
        return self

    def predict(self, points: ArrayLike) -> NDArray[np.int64]:
        labels = self.hypotheses.matrix[self.chosen]
        return np.asarray(labels[check_points(points, len(labels))], np.int64)


class RandomERM(ERM):
    """Picks uniformly among the distinct hypotheses with the fewest mistakes: the `erm-random` of a sweep."""

    deterministic = False

    def __init__(self, hypotheses: Hypotheses, rng: Generator) -> None:
        super().__init__(hypotheses)
        self.rng = rng

    def _choose(self, rows: NDArray[np.intp]) -> int:
        return int(self.rng.choice(rows))


class OIG:
    """The one-inclusion-graph learner. It predicts the chance of answering 1.

    Each test point is answered from `orient` of the training points and that point. So all leave-one-out
    splits of a sample use one and the same orientation, whatever the order of the points.

    >>> singletons = [[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1]]
    >>> OIG(singletons).fit([0, 1], [0, 0]).predict([0, 2])
    array([0.  , 0.25])
    """

    deterministic = True

    def __init__(self, hypotheses: Hypotheses) -> None:
        self.hypotheses = HypothesisClass.of(hypotheses)

    def fit(self, points: ArrayLike, labels: ArrayLike) -> Self:
        self._rows = consistent(self.hypotheses.matrix, points, labels)
        self._points = np.array(points, np.int64)
        return self

    def predict(self, points: ArrayLike) -> Floats:
        tests, where = np.unique(check_points(points, self.hypotheses.points), return_inverse=True)
        return np.array([self._chance(point) for point in tests], np.float64)[where]

    def _chance(self, point: int) -> float:
        labels = self.hypotheses.matrix[self._rows, point]
        if labels.all() or not labels.any():
            return float(labels[0])
        graph = orient(self.hypotheses, np.append(self._points, point))
        edge = graph.vertex[self._rows[[labels.argmin(), labels.argmax()]]]
        share, scale = graph.toward_one[(graph.edges == edge).all(axis=1).argmax()]
        return float(share / scale)
