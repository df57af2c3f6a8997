"""What each built-in learner loses on a sample, for every target at once.

A loss takes the class, the masses and a batch of counts as in `samples`, and returns an array of shape
(samples, hypotheses). Its mean over samples is the learner's expected error on each target.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import betainc

from relsmart_core.explicit.classes import MAX_HYPOTHESES, HypothesisClass, pack
from relsmart_core.explicit.samples import Counts
from relsmart_core.protocols import Floats


@dataclass(frozen=True)
class Loss:
    """A loss, with what it needs of a sample.

    Attributes
    ----------
    seconds
        The modelled cost of a sample, from the numbers of hypotheses, points and draws.
    cap
        The loss depends on the counts only up to here.
    extra
        Draws beyond the m of the training sample.
    predictable
        The most hypotheses for which `seconds` is about right, whatever the class.
    """

    of: Callable[[HypothesisClass, Floats, Counts, int], Floats]
    seconds: Callable[[int, int, int], float]
    cap: int = 1
    extra: int = 0
    predictable: int = MAX_HYPOTHESES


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


def _worst_erm(hypotheses: HypothesisClass, mass: Floats, counts: Counts, m: int) -> Floats:
    from relsmart_core.explicit.kernels.adversary import adversary

    return adversary(hypotheses, mass[:-1].tobytes()).losses(pack(counts[:, :-1] > 0))


def _random_erm(hypotheses: HypothesisClass, mass: Floats, counts: Counts, m: int) -> Floats:
    from relsmart_core.explicit.kernels.adversary import as_metric
    from relsmart_core.explicit.kernels.erm import mean_consistent

    return mean_consistent(hypotheses.bits, pack(counts[:, :-1] > 0), mass, *as_metric(mass[:-1].tobytes()))


def _oig(hypotheses: HypothesisClass, mass: Floats, counts: Counts, m: int) -> Floats:
    """The leave-one-out error on m + 1 draws, whose mean is the error after m."""
    from relsmart_core.explicit.kernels.oig import out_degrees

    inside = counts[:, :-1]
    return out_degrees(hypotheses.bits, pack(inside > 0), pack(inside > 1)) / (m + 1)


def _scan_seconds(size: int, points: int) -> float:
    """The cost of grouping a class by its labels on a sample."""
    return 1e-6 + size * (1e-8 + 1e-11 * points)


def _erm_seconds(size: int, points: int, m: int) -> float:
    """The groups, which must be searched, thin out as the sample grows."""
    return _scan_seconds(size, points) + size * (5e-8 + 1e-10 * points) / (1 + 8 * m / points)


def _oig_seconds(size: int, points: int, m: int) -> float:
    return _scan_seconds(size, points) + 5e-8 * min(size, 2 ** min(m + 1, 20))


LOSSES = {
    "majority": Loss(_majority, lambda size, points, m: 1e-7 + size * (5e-9 + 8e-11 * points)),
    "erm": Loss(_worst_erm, _erm_seconds, predictable=2**14),
    "erm-random": Loss(_random_erm, _erm_seconds),
    "oig": Loss(_oig, _oig_seconds, cap=2, extra=1),
}
