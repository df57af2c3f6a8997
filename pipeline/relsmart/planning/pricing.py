"""What a curve will cost, from its pilot: if all goes well, most likely, and if all goes badly.

The real search is played through on a curve that is interpolated between the pilot's cells.
"""

from bisect import bisect_left
from collections.abc import Iterator
from math import inf, log, sqrt
from typing import NamedTuple

import numpy as np

from relsmart.model.brackets import ABOVE, BELOW, DELTA, PROBE_DELTA, UNDECIDED
from relsmart.model.manifest import CurveRecord, InstanceRecord, Sweep
from relsmart.planning.blocks import Layout, layout_of
from relsmart.planning.pilot import Pilot, Timed
from relsmart.planning.planner import MAX_DEPTH
from relsmart.planning.search import first_probes, next_probes
from relsmart.planning.stopping import trials_to_prove_below
from relsmart.planning.workload import Work, forecast, refinement_depth
from relsmart_core.intervals import DROP_DELTA, trials_for_radius
from relsmart_core.protocols import Curve

_CELL_SECONDS = 4e-4  # to plan, store and tabulate one
_BLOCK_SECONDS = 1e-4
_ROW_SECONDS = 1e-6

_TIMING_DOUBT = 2.5
_MODEL_DOUBT = 10
_GUESS_DOUBT = 1000
_GAP_DOUBT = 3  # on a probe's distance from the threshold


class Price(NamedTuple):
    """Each field has the low, the likely and the high figure. A row is one target's tally in one block."""

    cells: tuple[float, ...]
    seconds: tuple[float, ...]
    rows: tuple[float, ...]

    def scaled(self, factor: float) -> "Price":
        """The price of a curve that was not tried, whose modelled cost is so many times this one's."""
        low, likely, high = (factor * seconds for seconds in self.seconds)
        return self._replace(seconds=(low / 3, likely, high * 3))


class _Cost(NamedTuple):
    cells: float
    seconds: float
    rows: float


def price(sweep: Sweep, instance: InstanceRecord, record: CurveRecord, pilot: Pilot) -> Price:
    """From the pilot's trials, or from the modelled cost alone if no cell can be tried."""
    grid = sweep.m or first_probes(instance, record)
    if not [m for m in grid[:3] if pilot.near(m)]:
        return modelled_price(sweep, instance, record, pilot.curve)
    totals = {}
    for luck in (0, -1, 1):
        trials = _trials_by_cell(sweep, instance, record, pilot, luck)
        totals[luck] = np.sum([_cell_cost(pilot, m, count, luck) for m, count in trials.items()], axis=0)
    figures = np.array([np.minimum(totals[-1], totals[0]), totals[0], np.maximum(totals[1], totals[0])])
    return Price(*map(tuple, figures.T.tolist()))


def modelled_price(sweep: Sweep, instance: InstanceRecord, record: CurveRecord, curve: Curve) -> Price:
    def total(luck: int) -> _Cost:
        works = list(forecast(sweep, instance, record, curve, depth=_depth(sweep, luck)))
        doubt = _GUESS_DOUBT if luck > 0 and any(work.route.guessed for work in works) else 3 * _MODEL_DOUBT
        seconds = sum(work.seconds + work.cells * _CELL_SECONDS for work in works) * doubt**luck
        return _Cost(sum(work.cells for work in works), seconds, sum(map(Work.rows, works)))

    return Price(*zip(*map(total, (-1, 0, 1)), strict=True))


def _depth(sweep: Sweep, luck: int) -> int:
    """Rounds favour the fits that are least certain, so a curve may be refined far more or less than most."""
    typical, most = refinement_depth(sweep), min(sweep.rounds, MAX_DEPTH)
    if luck < 0:
        return typical if sweep.m else typical // 2
    return min(2 * typical, most) if luck else typical


def _trials_by_cell(
    sweep: Sweep, instance: InstanceRecord, record: CurveRecord, pilot: Pilot, luck: int
) -> dict[int, float]:
    """`luck` is −1 for the low figure, 0 for the likely one and 1 for the high one."""
    depth = _depth(sweep, luck)

    def reported(m: int, depth: int) -> float:
        if sweep.precision is None:
            return (sweep.trials or 1) * 2.0**depth
        return _trials(pilot, m, sweep.precision / 2**depth, DELTA, luck)

    if sweep.m is not None:
        return {m: reported(m, depth) for m in sweep.m}
    grid = first_probes(instance, record)
    trials = {m: reported(m, 0) if record.role == "learner" else 1.0 for m in grid}
    for threshold in sweep.thresholds(instance, record):
        precision = (sweep.precision or 0) / 2**depth
        gaps = dict(_probes(pilot, grid, threshold, precision, instance.horizon, sweep.tolerance / 2**depth))
        closest = sorted(gaps, key=gaps.__getitem__)[:2]  # these may all but tie
        for m, gap in gaps.items():
            if sweep.precision is None:
                refined = luck > 0 or m in closest
                count = max(reported(m, depth if refined else 0), trials_to_prove_below(threshold, PROBE_DELTA))
            else:
                radius = 0.0 if luck > 0 and m in closest else gap / _GAP_DOUBT**luck
                count = _trials(pilot, m, max(radius, precision), PROBE_DELTA, luck)
            trials[m] = max(trials.get(m, 0), count)
    return trials


def _probes(
    pilot: Pilot, grid: list[int], threshold: float, precision: float, horizon: int, tolerance: float
) -> Iterator[tuple[int, float]]:
    """Each m that the search would probe, with the curve's distance from the threshold there."""
    sides: dict[int, int] = {}
    probes = grid
    while probes:
        for m in probes:
            gap = _value(pilot, m) - threshold
            tied = abs(gap) < precision / 2 and pilot.curve.route(m).method != "exact"
            sides[m] = UNDECIDED if tied else ABOVE if gap > 0 else BELOW
            yield m, abs(gap)
        probes = next_probes(sides, horizon=horizon, reach=pilot.curve.reach, tolerance=tolerance)


def _value(pilot: Pilot, m: int) -> float:
    """Linear in log m between the tried cells. Past the last of them it falls as 1/m."""
    pilot.near(m)
    tried = sorted(pilot.cells)
    after = bisect_left(tried, m)
    right = pilot.cells[tried[min(after, len(tried) - 1)]]
    if after in (0, len(tried)):
        return right.value * min(1, (right.m + 1) / (m + 1))
    left = pilot.cells[tried[after - 1]]
    share = (log(m + 1) - log(left.m + 1)) / (log(right.m + 1) - log(left.m + 1))
    return left.value + share * (right.value - left.value)


def _variance(cell: Timed, luck: int) -> float:
    """A few trials can miss a rare loss, and an exact cell says nothing of a sampled one."""
    if not cell.trials:
        return (0.0, 0.01, 0.25)[luck + 1]
    doubt = 1 + 4 / sqrt(cell.trials)
    return min(cell.variance * doubt**luck + (luck > 0) / cell.trials, 0.25)


def _trials(pilot: Pilot, m: int, radius: float, delta: float, luck: int) -> float:
    cell = pilot.near(m)
    assert cell is not None
    variance = _variance(cell, luck)
    ends = (trials_for_radius(radius, variance, delta / shared) for shared in (1, len(cell.means)))
    return sum(ends) / 2 / (2 if luck < 0 else 1)  # an interval that is cut off at 0 is narrower


def _cell_cost(pilot: Pilot, m: int, trials: float, luck: int) -> _Cost:
    route, cell = pilot.curve.route(m), pilot.near(m)
    assert cell is not None
    alike = cell.route.method == route.method
    factor = route.seconds / cell.route.seconds if alike and cell.route.seconds else inf
    seconds = cell.seconds * factor if factor < inf else route.seconds
    seconds *= (_TIMING_DOUBT if 1 / 4 < factor < 4 else _MODEL_DOUBT) ** luck
    targets = max(len(cell.means), route.targets)
    if route.method == "exact":
        return _Cost(1, seconds + _CELL_SECONDS * _TIMING_DOUBT**luck + targets * _ROW_SECONDS, targets)
    blocks = layout_of(route)
    count = blocks.blocks_for(max(int(trials), 1))
    rows, full_trials = _race(blocks, count, cell, luck) if blocks.checkpoints else (count, blocks.end(count))
    setup = route.setup_seconds * _TIMING_DOUBT**luck or cell.setup_seconds
    overhead = _CELL_SECONDS + count * _BLOCK_SECONDS + rows * targets * _ROW_SECONDS
    return _Cost(1, setup + full_trials * seconds + overhead * _TIMING_DOUBT**luck, rows * targets)


def _race(blocks: Layout, count: int, cell: Timed, luck: int) -> tuple[float, float]:
    """Its rows, counted in blocks on every target; and its cost, counted in trials on every target."""
    variance = _variance(cell, luck)
    noise = sqrt(variance / max(cell.trials, 1))
    gaps = cell.value - np.sort(cell.means)[:: -max(len(cell.means) // 1000, 1)] - (0, 1, 3)[luck + 1] * noise
    rows = trials = 0.0
    block = 0
    while block < count:
        stop, done = min(blocks.stage(block).stop, count), blocks.end(block)
        share = float(np.mean(trials_for_radius(np.maximum(gaps, 1e-12), variance, DROP_DELTA) >= done))
        share = max(share / 2 if luck < 0 and block else share, 1 / len(cell.means))
        rows += share * (stop - block)
        trials += (blocks.end(stop) - done) * (
            min(share * 2 ** (luck + 1), 1) if cell.spares_targets or not cell.trials else 1
        )
        block = stop
    return rows, trials
