"""One class of each symmetry type, on up to 5 points.

A symmetry permutes points of equal mass, and may flip the labels of some points. The class that stands for a type is
the one with the least mask.
"""

from collections.abc import Iterator
from enum import IntEnum
from itertools import permutations

import numpy as np

from relsmart_core.hunting.labelings import Masks, labels
from relsmart_core.protocols import Floats, Ints


class Symmetries(IntEnum):
    """What leaves a quantity unchanged. Each includes those before it, so several quantities share the least."""

    NONE = 0
    PERMUTATIONS = 1
    ALL = 2


def group(weights: Floats, symmetries: Symmetries) -> Ints:
    """A row for each symmetry, with the image of each labeling."""
    points = len(weights)
    orders = permutations(range(points)) if symmetries >= Symmetries.PERMUTATIONS else [tuple(range(points))]
    kept = np.array([order for order in orders if (weights[list(order)] == weights).all()])
    flips = np.arange(2**points if symmetries == Symmetries.ALL else 1)
    images: Ints = ((1 << kept) @ labels(points).T)[:, None, :] ^ flips[:, None]
    return images.reshape(-1, 2**points)


def count_types(weights: Floats, symmetries: Symmetries) -> int:
    """How many classes `types` gives, by Burnside's lemma: a symmetry with c cycles fixes 2^c sets of labelings.

    >>> [count_types(np.ones(points), Symmetries.ALL) for points in range(1, 6)]
    [2, 5, 21, 401, 1228157]
    """
    images = group(weights, symmetries)
    start = np.arange(images.shape[1])
    least = reached = np.broadcast_to(start, images.shape)
    for _ in start:
        reached = np.take_along_axis(images, reached, axis=1)
        least = np.minimum(least, reached)
    return int((1 << (least == start).sum(axis=1)).sum()) // len(images) - 1


def types(weights: Floats, symmetries: Symmetries) -> Masks:
    """The least mask of each type of non-empty class, in rising order."""
    return np.concatenate(list(_least_masks(group(weights, symmetries))))[1:]


def _least_masks(images: Ints) -> Iterator[Masks]:
    """Split a mask by the last point's label, into an upper and a lower half.

    Some symmetries keep the halves in place, and act on both alike. Every other is one of those, after one of a few
    `turns` that bring another half of the cube on top. So a mask is least if no turn gives an upper half that can be
    made smaller, nor an equal one with a lower half that can.
    """
    half = images.shape[1] // 2
    on_top = images >= half
    keeping = _on_masks(images[on_top[:, half:].all(axis=1), :half], np.uint16)
    least, to_least = keeping.min(axis=0), keeping.argmin(axis=0)
    turns = images[np.unique(on_top, axis=0, return_index=True)[1]]
    of_lower, of_upper = _on_masks(turns[:, :half], np.uint32), _on_masks(turns[:, half:], np.uint32)
    halves = np.arange(2**half, dtype=np.uint32)
    for upper in halves[least == halves]:
        least_lower = keeping[keeping[:, upper] == upper].min(axis=0)
        lower = halves[least_lower == halves]
        for turn in range(len(turns)):
            turned = of_lower[turn, lower] | of_upper[turn, upper]
            top, bottom = turned >> half, turned & (2**half - 1)
            beaten, tied = least[top] < upper, least[top] == upper
            beaten[tied] = least_lower[keeping[to_least[top[tied]], bottom[tied]]] < lower[tied]
            lower = lower[~beaten]
        yield upper << half | lower


def _on_masks(images: Ints, kind: type[np.unsignedinteger]) -> Masks:
    """For each row of images of labelings, the image of every mask of those labelings."""
    table = np.zeros((len(images), 1), kind)
    for image in images.T:
        table = np.hstack([table, table | (1 << image[:, None]).astype(kind)])
    return table
