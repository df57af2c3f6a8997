"""The worst consistent hypothesis, with the indexes that make finding it quick."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from relsmart_core.explicit.classes import HypothesisClass
from relsmart_core.explicit.kernels.cells import Ints, Words
from relsmart_core.explicit.kernels.erm import distances_from, farthest_consistent
from relsmart_core.protocols import Floats

_UNIT = 2.0**-60
_RIVALS = 256
_LISTING_PER_TRIAL = 2**22  # distances; the lists fall due together, and no one block should pay for all


class Adversary:
    """Worst-case ERM for one class under one marginal. Unequal masses are rounded to multiples of 2^−60.

    It lists a hypothesis's farthest rivals once searching for them has cost as much as the list would.
    That changes its speed, and never its answers.
    """

    def __init__(self, hypotheses: HypothesisClass, weights: Floats) -> None:
        self.unit, self.metric = float(weights[0]), None
        if (weights != weights[0]).any():
            units = np.zeros(64 * hypotheses.bits.shape[1], np.int64)
            units[: len(weights)] = np.rint(weights / _UNIT)
            bits_of_byte = np.arange(256) >> np.arange(8)[:, None] & 1
            self.unit, self.metric = _UNIT, units.reshape(-1, 8) @ bits_of_byte
        order = _similar_together(hypotheses.bits, self.metric)
        self.bits, self.place = hypotheses.bits[order], np.argsort(order)
        self.far = np.empty((len(order), _RIVALS), np.int32)
        self.far[:, 0] = -1
        self.effort = np.zeros(len(order), np.int64)

    def losses(self, masks: Words) -> Floats:
        """The loss on each target, with a row for each set of seen points."""
        distances = np.empty((len(masks), len(self.bits)), np.int64)
        for seen, out in zip(masks, distances, strict=True):
            farthest_consistent(self.bits, seen, self.metric, self.far, self.effort, out)
            if len(self.bits) > _RIVALS:
                self._list_rivals()
        return np.asarray(np.minimum(distances.take(self.place, axis=1) * self.unit, 1.0))

    def _list_rivals(self) -> None:
        for h in np.flatnonzero(self.effort > len(self.bits))[: _LISTING_PER_TRIAL // len(self.bits)].tolist():
            nearness = -distances_from(self.bits, h, self.metric)
            rivals = np.argpartition(nearness, _RIVALS)[:_RIVALS]
            self.far[h], self.effort[h] = rivals[np.argsort(nearness[rivals])], -(2**62)


def _similar_together(bits: Words, metric: Ints | None) -> NDArray[np.intp]:
    """An order of the rows, from halving them again and again between two rows that are far apart."""
    if len(bits) <= 8:
        return np.arange(len(bits))
    from_pole = distances_from(bits, int(distances_from(bits, 0, metric).argmax()), metric)
    order = np.argsort(from_pole - distances_from(bits, int(from_pole.argmax()), metric))
    return np.concatenate([half[_similar_together(bits[half], metric)] for half in np.split(order, [len(order) // 2])])


@lru_cache(maxsize=2)
def adversary(hypotheses: HypothesisClass, weights: bytes) -> Adversary:
    """One adversary serves every m of a learning curve."""
    return Adversary(hypotheses, np.frombuffer(weights))
