"""The forms of a batch of classes, and their VC dimensions."""

import numpy as np
from numpy.typing import NDArray

from relsmart_core.protocols import Bools, Ints

MASK_POINTS = 5
"""The most points on which a class fits in a mask."""

Masks = NDArray[np.uint32]


def points_of(members: Bools) -> int:
    return int(members.shape[-1]).bit_length() - 1


def labels(points: int) -> Ints:
    """Each labeling as a row of zeros and ones."""
    return np.arange(2**points)[:, None] >> np.arange(points) & 1


def matrix_of(members: Bools) -> Ints:
    """One class, with a hypothesis in each row and a point in each column."""
    return np.flatnonzero(members)[:, None] >> np.arange(points_of(members)) & 1


def members_of(masks: Masks, points: int) -> Bools:
    return np.asarray(masks[:, None] >> np.arange(2**points, dtype=np.uint32) & 1, bool)


def masks_of(members: Bools) -> Ints:
    return members @ (1 << np.arange(members.shape[1]))


def vc_dimensions(members: Bools) -> Ints:
    """The VC dimension of each class, in about 3^n steps.

    >>> vc_dimensions(np.array([[1, 0, 0, 0], [1, 0, 0, 1], [1, 1, 1, 1]], bool))
    array([0, 1, 2])
    """
    points, classes = points_of(members), len(members)
    # Each point is labelled 0, labelled 1 or left out. An entry says whether some member fits that partial labeling.
    table = np.ascontiguousarray(members.T)
    for done in range(points):
        split = table.reshape(3**done, 2, -1)
        table = np.concatenate([split, split[:, :1] | split[:, 1:]], axis=1)
    # Each point is left out or taken. An entry says whether the points taken are shattered.
    for done in range(points):
        split = table.reshape(2**done, 3, -1)
        table = np.stack([split[:, 2], split[:, 0] & split[:, 1]], axis=1)
    dimensions: Ints = (table.reshape(2**points, classes) * labels(points).sum(axis=1)[:, None]).max(axis=0)
    return dimensions
