"""From any list of ranges of allowed weights to the class that they define."""

from collections.abc import Iterable
from itertools import pairwise

from relsmart_core.classes.weights import FEW, FewWeights, Periodic, WeightClass, WeightRuns, length, trimmed
from relsmart_core.errors import InputError

_MAX_INTERLEAVED = 10**4


def weight_class_of(n: int, ranges: Iterable[range]) -> WeightClass:
    """The class that allows the weights in these rising, non-empty ranges, which may overlap.

    >>> weight_class_of(9, [range(0, 3), range(2, 10)]), weight_class_of(9, [range(7, 8), range(0, 3, 2)])
    (Periodic(n=9, step=1), FewWeights(n=9, weights=(0, 2, 7)))
    """
    runs = _apart(set(ranges))
    for periodic in (Periodic(n, 1), Periodic(n, 2)):
        if tuple(runs) == periodic.runs:
            return periodic
    if sum(map(length, runs)) <= FEW:
        return FewWeights(n, tuple(weight for run in runs for weight in run))
    return WeightRuns(n, tuple(runs))


def _apart(ranges: set[range]) -> list[range]:
    """The same weights as runs that follow one another, and are as long as they can be."""
    stepped = {run for run in ranges if run.step > 1 and length(run) > 1}
    solid = _joined(sorted((range(run[0], run[-1] + 1) for run in ranges - stepped), key=_start))
    pieces = list(stepped)
    for block in solid:
        sides = ((trimmed(run, 0, block.start), trimmed(run, block.stop, run.stop)) for run in pieces)
        pieces = [side for pair in sides for side in pair if side]
    runs = sorted([*solid, *pieces], key=_start)
    for low, high in pairwise(runs):
        if high.start <= low[-1]:
            if sum(map(length, pieces)) > _MAX_INTERLEAVED:
                raise InputError(f"The allowed weights {low} and {high} interleave; give ranges that do not.")
            return _apart({*solid, *(range(weight, weight + 1) for run in pieces for weight in run)})
    return _joined(runs)


def _joined(runs: list[range]) -> list[range]:
    """Join the runs of step 1 that overlap or touch."""
    joined: list[range] = []
    for run in runs:
        last = joined[-1] if joined else run
        step = max(run.start - last[-1], 1)
        if joined and step == 1 and all(length(side) == 1 or side.step == 1 for side in (last, run)):
            joined[-1] = range(last.start, max(last[-1], run[-1]) + 1)
        else:
            joined.append(range(run.start, run[-1] + 1, run.step if length(run) > 1 else 1))
    return joined


def _start(run: range) -> int:
    return run.start
