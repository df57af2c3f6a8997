"""The worst consistent hypothesis, with the indexes that make finding it quick."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from relsmart_core.classes.hypotheses import HypothesisClass
from relsmart_core.kernels.cells import Words
from relsmart_core.kernels.erm import distances_from, farthest_consistent
from relsmart_core.protocols import Floats, Ints

_UNIT = 2.0**-60
_RIVALS = 256
_STRIDE = 16


@lru_cache(maxsize=2)
def as_metric(masses: bytes) -> tuple[Ints, float]:
    """The kernels' metric for these masses, and its unit. Unequal masses are rounded to multiples of 2^−60."""
    weights = np.frombuffer(masses)
    if (weights == weights[0]).all():
        return np.empty((0, 256), np.int64), float(weights[0])
    units = np.rint(np.pad(weights, (0, -len(weights) % 64)) / _UNIT).astype(np.int64)
    bits_of_byte = np.arange(256) >> np.arange(8)[:, None] & 1
    return units.reshape(-1, 8) @ bits_of_byte, _UNIT


class Adversary:
    """Worst-case ERM for one class under one marginal.

    It lists a hypothesis's farthest rivals once searching for them has cost as much as the list would.
    That changes its speed, and never its answers.
    """

    def __init__(self, hypotheses: HypothesisClass, masses: bytes) -> None:
        self.metric, self.unit = as_metric(masses)
        order = _similar_together(hypotheses.bits, self.metric)
        self.bits, self.place = hypotheses.bits[order], np.argsort(order)
        self.columns = self.bits.T.copy()
        self.far = np.empty((len(order), _RIVALS), np.int32)
        self.far[:, 0] = -1
        self.effort = np.zeros(len(order), np.int64)

    def losses(self, masks: Words) -> Floats:
        """The loss on each target, with a row for each set of seen points."""
        distances = np.empty((len(masks), len(self.bits)), np.int64)
        for seen, out in zip(masks, distances, strict=True):
            before = self.effort.sum()
            farthest_consistent(self.bits, seen, self.metric, self.far, self.effort, out)
            if len(self.bits) > 2 * _RIVALS:
                self._list_rivals(2 * int(self.effort.sum() - before) // len(self.bits))
        return np.asarray(np.minimum(distances.take(self.place, axis=1) * self.unit, 1.0))

    def _list_rivals(self, most: int) -> None:
        """The lists fall due together, so a trial makes only so many, in proportion to its own cost."""
        for h in np.flatnonzero((self.effort > 2 * len(self.bits)) & (self.far[:, 0] < 0))[:most].tolist():
            distances = distances_from(self.columns, h, self.metric)
            place = -3 * _RIVALS // (2 * _STRIDE)  # a cut-off that about one and a half lists of rivals reach
            rivals = np.flatnonzero(distances >= np.partition(distances[::_STRIDE], place)[place])
            self.far[h] = np.resize(rivals[np.argsort(-distances[rivals])], _RIVALS)


def _similar_together(bits: Words, metric: Ints) -> NDArray[np.intp]:
    """An order of the rows, from halving them again and again between two rows that are far apart."""
    if len(bits) <= 8:
        return np.arange(len(bits))
    columns = bits.T.copy()
    from_pole = distances_from(columns, int(distances_from(columns, 0, metric).argmax()), metric)
    order = np.argsort(from_pole - distances_from(columns, int(from_pole.argmax()), metric))
    return np.concatenate([half[_similar_together(bits[half], metric)] for half in np.split(order, [len(order) // 2])])


@lru_cache(maxsize=2)
def adversary(hypotheses: HypothesisClass, masses: bytes) -> Adversary:
    """One adversary serves every m of a learning curve."""
    return Adversary(hypotheses, masses)
