"""What each built-in learner loses on a sample, for every target at once.

A loss takes the class, the masses and a batch of counts as in `samples`, and returns an array of shape
(samples, hypotheses). Its mean over samples is the learner's expected error on each target.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import betainc

from relsmart_core.explicit.classes import HypothesisClass, pack
from relsmart_core.explicit.samples import Counts
from relsmart_core.protocols import Floats

_UNIT = 2.0**-60
_FAR = 256


@dataclass(frozen=True)
class Loss:
    """A loss, with what it needs of a sample.

    Attributes
    ----------
    seconds
        The modelled cost of a sample, from the numbers of hypotheses and points.
    cap
        The loss depends on the counts only up to here.
    extra
        Draws beyond the m of the training sample.
    """

    of: Callable[[HypothesisClass, Floats, Counts, int], Floats]
    seconds: Callable[[int, int], float]
    cap: int = 1
    extra: int = 0


def _label_masses(hypotheses: HypothesisClass, mass: Floats) -> tuple[Floats, Floats]:
    """The mass that each hypothesis labels 0, and 1. Each is summed by itself, as either may be tiny."""
    zeros = np.einsum("hx,x->h", ~hypotheses.matrix, mass[:-1]) + mass[-1]
    ones = np.einsum("hx,x->h", hypotheses.matrix, mass[:-1])
    return zeros / (zeros + ones), ones / (zeros + ones)


def majority_errors(hypotheses: HypothesisClass, mass: Floats, m: int) -> Floats:
    """Majority's exact error on each target, from the binomial law of the number of ones."""
    zeros, ones = _label_masses(hypotheses, mass)
    if m == 0:
        return zeros
    least = (m + 1) // 2
    return np.asarray(zeros * betainc(least, m - least + 1, ones) + ones * betainc(m - least + 1, least, zeros))


def _majority(hypotheses: HypothesisClass, mass: Floats, counts: Counts, m: int) -> Floats:
    zeros, ones = _label_masses(hypotheses, mass)
    return np.where(2.0 * counts[:, :-1] @ hypotheses.matrix.T >= m, zeros, ones)


class _Adversary:
    """Finds the worst consistent hypotheses of one class under one marginal.

    It lists a hypothesis's farthest rivals once scanning for them has cost as much as the list would.
    That changes its speed, and never its answers.
    """

    def __init__(self, hypotheses: HypothesisClass, weights: Floats) -> None:
        self.bits = hypotheses.bits
        if (weights == weights[0]).all():
            self.unit, self.metric = weights[0], np.empty((0, 256), np.int64)
        else:
            units = np.zeros(64 * self.bits.shape[1], np.int64)
            units[: len(weights)] = np.rint(weights / _UNIT)
            self.unit, self.metric = _UNIT, units.reshape(-1, 8) @ (np.arange(256) >> np.arange(8)[:, None] & 1)
        self.far = np.empty((len(self.bits), min(_FAR, len(self.bits))), np.int32)
        self.far[:, 0] = -1
        self.effort = np.zeros(len(self.bits), np.int64)

    def losses(self, counts: Counts) -> Floats:
        from relsmart_core.explicit.kernels.erm import farthest_consistent

        distances = np.empty((len(counts), len(self.bits)), np.int64)
        for seen, out in zip(pack(counts[:, :-1] > 0), distances, strict=True):
            farthest_consistent(self.bits, seen, self.metric, self.far, self.effort, out)
            if len(self.bits) > _FAR:
                self._list_rivals()
        return np.minimum(distances * self.unit, 1.0)

    def _list_rivals(self) -> None:
        from relsmart_core.explicit.kernels.erm import distances_from

        for h in np.flatnonzero(self.effort > len(self.bits)):
            nearness = -distances_from(self.bits, h, self.metric)
            rivals = np.argpartition(nearness, _FAR)[:_FAR]
            self.far[h], self.effort[h] = rivals[np.argsort(nearness[rivals])], -(2**62)


@lru_cache(maxsize=2)
def _adversary(hypotheses: HypothesisClass, weights: bytes) -> _Adversary:
    return _Adversary(hypotheses, np.frombuffer(weights))


def _worst_erm(hypotheses: HypothesisClass, mass: Floats, counts: Counts, m: int) -> Floats:
    return _adversary(hypotheses, mass[:-1].tobytes()).losses(counts)


def _random_erm(hypotheses: HypothesisClass, mass: Floats, counts: Counts, m: int) -> Floats:
    from relsmart_core.explicit.kernels.erm import mean_consistent

    return np.asarray(mean_consistent(hypotheses.bits, pack(counts[:, :-1] > 0), mass))


def _oig(hypotheses: HypothesisClass, mass: Floats, counts: Counts, m: int) -> Floats:
    """The leave-one-out error on m + 1 draws, whose mean is the error after m."""
    from relsmart_core.explicit.kernels.oig import out_degrees

    inside = counts[:, :-1]
    return np.asarray(out_degrees(hypotheses.bits, pack(inside > 0), pack(inside > 1))) / (m + 1)


LOSSES = {
    "majority": Loss(_majority, lambda size, points: size * (1e-8 + 1e-10 * points)),
    "erm": Loss(_worst_erm, lambda size, points: 3e-6 + size * (6e-8 + 3e-10 * points)),
    "erm-random": Loss(_random_erm, lambda size, points: 1e-6 + size * (4e-8 + 4e-10 * points)),
    "oig": Loss(_oig, lambda size, points: 2e-6 + size * (1e-7 + 2e-10 * points), cap=2, extra=1),
}
