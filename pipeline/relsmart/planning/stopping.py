"""When a cell has had enough trials. The first block that meets the rule is the last one used."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from relsmart.model.brackets import DELTA, UNDECIDED, sides
from relsmart.model.ledger import CellTallies, FullTallies, RaceTallies, stacked
from relsmart_core.intervals import DROP_DELTA, TOTAL, TRIALS, fewest_trials, interval
from relsmart_core.protocols import Floats


class StoppingRule(NamedTuple):
    """Stop at `trials` if given. Otherwise meet `precision`, as the two flags ask.

    Attributes
    ----------
    delta
        A probe's share of the fit's error probability.
    reported
        The 95% interval must reach the precision.
    probed
        The probe's interval must exclude the threshold, or reach the precision.
    """

    trials: int | None
    precision: float
    threshold: float | None
    delta: float
    reported: bool
    probed: bool


class Decision(NamedTuple):
    """How many blocks the rule uses, where they put the cell, and the trials wanted in all (0 if none)."""

    blocks: int
    side: int
    wanted: int


def judge(rule: StoppingRule, cells: Sequence[CellTallies | None]) -> list[Decision]:
    """A decision for each cell."""
    opening = rule.trials or int(fewest_trials(precision=rule.precision, delta=DELTA) if rule.reported else 1)
    decisions = [Decision(0, UNDECIDED, opening)] * len(cells)
    full = {i: cell for i, cell in enumerate(cells) if isinstance(cell, FullTallies) and cell.blocks}

    def note(members: list[int], columns: tuple[NDArray[Any], ...]) -> None:
        for i, *decision in zip(members, *(column.tolist() for column in columns), strict=True):
            decisions[i] = Decision(*decision)

    for members, sums in stacked({i: cell.sums for i, cell in full.items()}):
        margins = np.array([full[i].provenance[2:] for i in members], float)
        exact = sums[:, 0, 0, TRIALS] == 0
        for kind, decide in ((exact, _judge_exact), (~exact, _judge_full)):
            if kind.any():
                note(
                    np.array(members)[kind].tolist(), decide(rule, sums if kind.all() else sums[kind], *margins[kind].T)
                )
    for i, cell in enumerate(cells):
        if isinstance(cell, RaceTallies) and cell.blocks:
            note([i], _judge_race(rule, cell))
    return decisions


@cache
def trials_to_prove_below(threshold: float, delta: float) -> int:
    """The least power of two of trials with which a probe that never loses is proved to be below the threshold."""
    trials = 2 ** np.arange(63)
    sums = np.zeros((len(trials), 1, 4))
    sums[:, 0, TRIALS] = trials
    _, hi = interval(sums, delta=delta)
    return int(trials[min(int(np.count_nonzero(hi > threshold)), len(trials) - 1)])


def _judge_exact(
    rule: StoppingRule, sums: Floats, bias: Floats, ripple: Floats, at_least: Floats
) -> tuple[NDArray[Any], ...]:
    value = sums[:, 0, :, TOTAL].max(axis=-1)
    return (
        np.ones(len(sums), int),
        sides(np.fmin(value, at_least), value, ripple, rule.threshold),
        np.zeros(len(sums), int),
    )


def _judge_full(rule: StoppingRule, sums: Floats, *margins: Floats) -> tuple[NDArray[Any], ...]:
    """Judge cells of shape (cells, blocks, targets, 4)."""
    trials = sums[:, :, 0, TRIALS].cumsum(axis=1)
    if rule.threshold is not None or not rule.trials:
        sums = sums.cumsum(axis=1)
    return _judge_sampled(rule, trials, lambda delta: interval(sums, delta=delta), *margins)


def _judge_race(rule: StoppingRule, cell: RaceTallies) -> tuple[NDArray[Any], ...]:
    margins = np.array([cell.provenance[2:]], float).T
    trials = cell.trials.cumsum()[None]
    return _judge_sampled(rule, trials, lambda delta: cell.intervals(delta)[:, None], *margins, strictest=DROP_DELTA)


def _judge_sampled(
    rule: StoppingRule,
    trials: Floats,
    intervals: Callable[[float], Iterable[Floats]],
    bias: Floats,
    ripple: Floats,
    at_least: Floats,
    *,
    strictest: float = 0.0,
) -> tuple[NDArray[Any], ...]:
    """Judge cells after each of their blocks. `trials`, and both ends from `intervals`, have shape (cells, blocks).

    A dropped target can keep an interval wide that is stricter than `strictest`, so its width is taken at that level.
    """
    side = np.full(trials.shape, UNDECIDED)
    if rule.threshold is not None:
        lo, hi = intervals(rule.delta)
        side = sides(
            np.fmin(lo - bias[:, None], at_least[:, None]), hi + bias[:, None], ripple[:, None], rule.threshold
        )

    # How many times too wide each interval is. A width falls no faster than 1/trials.
    excess = np.zeros(trials.shape) if rule.trials is None else rule.trials / trials
    if rule.trials is None and rule.probed and rule.threshold is not None:
        if rule.delta < strictest:
            lo, hi = intervals(strictest)
        radius = (hi - lo) / 2
        enough = np.maximum(rule.precision, np.abs((hi + lo) / 2 - rule.threshold) + radius / 4)
        unsettled = (side == UNDECIDED) & (radius > rule.precision)
        excess = np.where(unsettled, np.maximum(radius / enough, 1.01), 0)
    if rule.trials is None and rule.reported:
        lo, hi = intervals(DELTA)
        excess = np.maximum(excess, (hi - lo) / 2 / rule.precision)

    met = excess <= 1
    settled = met.any(axis=1)
    last = np.where(settled, met.argmax(axis=1), trials.shape[1] - 1)
    wanted = rule.trials or trials[:, -1] * np.clip(excess[:, -1], 1.1, 64)
    return last + 1, side[np.arange(len(last)), last], np.where(settled, 0, np.ceil(wanted)).astype(np.int64)
