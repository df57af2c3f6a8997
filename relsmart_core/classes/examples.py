"""Labelled examples, and the hypotheses that agree with them. Points are column numbers of the class, from 0."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from relsmart_core.classes.hypotheses import check_points, label_matrix
from relsmart_core.errors import InputError
from relsmart_core.marginals import OUTSIDE
from relsmart_core.protocols import Bools, Ints


def check_labels(points: ArrayLike, labels: ArrayLike) -> Bools:
    if np.ndim(labels) != 1 or np.shape(labels) != np.shape(points):
        raise InputError(
            f"Got points of shape {np.shape(points)} and labels of shape {np.shape(labels)}; give one label a point."
        )
    return label_matrix(np.asarray(labels)[None])[0] if np.size(labels) else np.zeros(0, bool)


def count_mistakes(matrix: Bools, points: ArrayLike, labels: ArrayLike) -> Ints:
    """How many of the examples each hypothesis gets wrong."""
    sample, ones = check_points(points, matrix), check_labels(points, labels)
    if OUTSIDE in np.asarray(points) and matrix[:, -1].any():
        raise InputError(
            "Got a point outside the class, which has no last column of zeros for it; "
            "pass the learner as a class, so that it is given `hypotheses`."
        )
    seen, where = np.unique(sample, return_inverse=True)
    votes = np.bincount(where, 1 - 2.0 * ones).astype(np.int64)
    return np.asarray(matrix[:, seen] @ votes + ones.sum())


def consistent(matrix: Bools, points: ArrayLike, labels: ArrayLike) -> NDArray[np.intp]:
    """The rows that agree with the sample. There must be one."""
    rows = np.flatnonzero(count_mistakes(matrix, points, labels) == 0)
    if not len(rows):
        raise InputError("No hypothesis agrees with these labels; this learner needs a realizable sample.")
    return rows
