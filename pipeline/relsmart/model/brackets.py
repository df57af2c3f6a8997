"""What probes prove about a crossing, whichever search chose them. A probe is a cell compared with a threshold."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from math import isqrt
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from relsmart.model.manifest import Sweep
from relsmart_core.protocols import Floats

ABOVE, UNDECIDED, BELOW = 1, 0, -1
"""Where a probe's interval lies relative to the threshold."""

DELTA = 0.05
"""The chance that a reported interval misses."""

TIE = 1e-12
"""A value this close to a threshold, relatively, is taken to equal it."""

PROBE_DELTA = 1e-6
"""The chance that a probe's interval misses, at most."""

MAX_PROBES = 512
"""The most probes that one search may make. The error probability is shared among so many."""


def sides(lo: Floats, hi: Floats, ripple: Floats, threshold: float | None) -> NDArray[Any]:
    """Which side of the threshold each interval proves, allowing for the curve's `ripple`."""
    if threshold is None:
        return np.full(lo.shape, UNDECIDED)
    limit = threshold * (1 + TIE)
    return np.where(lo > limit, ABOVE, np.where(hi + ripple <= limit, BELOW, UNDECIDED))


class CrossingRange(NamedTuple):
    """The crossing is from `lo` to `hi`. There is no `hi` if the largest probe is not below."""

    lo: int
    hi: int | None

    @property
    def middle(self) -> int | None:
        return None if self.hi is None else (isqrt(4 * self.lo * self.hi) + 1) // 2


def bracket(sides: Mapping[int, int]) -> CrossingRange:
    """The least m ≥ 1 from which the curve stays below, as far as the probes can tell.

    >>> bracket({1: ABOVE, 2: BELOW, 4: ABOVE, 6: UNDECIDED, 8: BELOW, 16: BELOW})
    CrossingRange(lo=5, hi=8)
    """
    last_above = max((m for m, side in sides.items() if side == ABOVE), default=0)
    last_unclear = max((m for m, side in sides.items() if side != BELOW), default=0)
    return CrossingRange(last_above + 1, min((m for m in sides if m > last_unclear), default=None))


def with_failures(sides: Mapping[int, int], failed: Collection[int]) -> dict[int, int] | None:
    """The sides with the failed cells counted as above, or None if a failure leaves the crossing unknown.

    Two kinds of failure do no harm. One at a smaller m than a probe that is above cannot move the crossing. And a
    learner that fails only below every m at which it works cannot fit so few points, so it has not learned from them.
    Working at m = 1 does not count, since a sample with one label is answered without a fit.

    >>> with_failures({8: BELOW}, [1, 4]), with_failures({2: ABOVE, 8: BELOW}, [4])
    ({8: -1, 1: 1, 4: 1}, None)
    """
    measured = {m: side for m, side in sides.items() if m not in failed}
    works_from = min((m for m in measured if m > 1), default=0)
    harmless_below = max([works_from, *(m for m, side in measured.items() if side == ABOVE)])
    return measured | dict.fromkeys(failed, ABOVE) if all(m < harmless_below for m in failed) else None


def probe_deltas(sweeps: Iterable[Sweep]) -> dict[str, float]:
    """For each curve, the error probability of one probe.

    A fit rests on a learner's and a certifier's probes at every size. Each side gets half of `DELTA`, shared
    among as many probes as it could ever have. The share is at most `PROBE_DELTA`, which all but the largest
    sweeps get, so that adding a size or a seed changes no earlier probe.
    """
    probes = Counter[object]()
    series = {}
    for sweep in sweeps:
        for instance, curve in sweep.curves():
            series[curve.id] = key = (instance.series, curve.role, curve.name)
            probes[key] += len(sweep.m) if sweep.m else MAX_PROBES * len(sweep.thresholds(instance, curve))
    return {id_: min(PROBE_DELTA, DELTA / 2 / probes[key]) for id_, key in series.items()}
