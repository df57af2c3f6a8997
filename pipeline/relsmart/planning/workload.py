"""A rough forecast of the cells and trials that a curve takes, by a fixed formula."""

from collections.abc import Iterator
from math import ceil, log
from typing import NamedTuple

from relsmart.model.blowup import MIN_SIZES
from relsmart.model.brackets import DELTA, PROBE_DELTA
from relsmart.model.manifest import CurveRecord, InstanceRecord, Sweep
from relsmart.planning.blocks import layout_of
from relsmart.planning.planner import MAX_DEPTH
from relsmart.planning.search import TYPICAL_PROBES, first_probes
from relsmart_core.intervals import fewest_trials
from relsmart_core.protocols import Curve, Route

_CLOSE_PROBES = 3
"""How many probes of a search come so near the threshold that they need the full precision."""

_VARYING = 2
"""How many times more trials a typical loss takes than a constant one."""

_TYPICAL_VARIANCE = 0.01
_PROBES_PER_REFINEMENT = 2


class Work(NamedTuple):
    """So many cells, each of which takes `blocks` blocks on this route."""

    route: Route
    cells: int
    blocks: int

    @property
    def seconds(self) -> float:
        trials = 1 if self.route.method == "exact" else layout_of(self.route).end(self.blocks)
        return self.cells * (trials * self.route.seconds + self.route.setup_seconds)

    def rows(self) -> int:
        """The tallies, if no target is dropped."""
        return self.cells * self.blocks * self.route.targets


def forecast(
    sweep: Sweep, instance: InstanceRecord, record: CurveRecord, curve: Curve, *, depth: int = 0
) -> Iterator[Work]:
    """The work on a curve that is refined `depth` times."""

    def work(m: int, cells: int, trials: float) -> Work:
        route = curve.route(m)
        return Work(route, cells, 1 if route.method == "exact" else layout_of(route).blocks_for(max(int(trials), 1)))

    if sweep.m is not None:
        trials = _reported_trials(sweep, depth)
        yield from (work(m, 1, trials) for m in sweep.m)
        return
    grid = first_probes(instance, record)
    trials = _reported_trials(sweep, 0) if sweep.trials or record.role == "learner" else 1
    yield from (work(m, 1, trials) for m in grid)

    # The search is priced at a point near the horizon.
    near, searches = grid[max(len(grid) - 3, 0)], len(sweep.thresholds(instance, record))
    probes = (TYPICAL_PROBES + _PROBES_PER_REFINEMENT * depth) * searches - len(grid)
    if sweep.precision is None:
        yield work(near, max(probes, 0), _reported_trials(sweep, depth))
    else:  # halving the tolerance brings a probe twice as near, and that takes four times the trials
        close = _CLOSE_PROBES * searches
        yield work(near, max(probes - close, 0), 1)
        yield work(near, close, fewest_trials(precision=sweep.precision, delta=PROBE_DELTA) * 4**depth)


def refinement_depth(sweep: Sweep) -> int:
    """How often a typical curve is refined in the sweep's rounds.

    A round takes a quarter of the fits, or all curves if there is no fit.
    """
    first = sweep.instances[0]
    series = len({instance.series for instance in sweep.instances})
    roles = [record.role for record in first.curves]
    fits = series * len(sweep.goals) * roles.count("learner") * roles.count("certifier")
    share = ceil(fits / 4) / fits if fits and len(sweep.instances) >= MIN_SIZES * series else 1
    return min(ceil(sweep.rounds * share), MAX_DEPTH)


def _reported_trials(sweep: Sweep, depth: int) -> float:
    """Each refinement doubles a fixed count, or the trials of a constant loss. A variance's share grows fourfold."""
    if sweep.precision is None:
        return (sweep.trials or 1) * 2.0**depth
    for_range = _VARYING * fewest_trials(precision=sweep.precision, delta=DELTA)
    for_variance = 2 * _TYPICAL_VARIANCE * log(2 / DELTA) / sweep.precision**2
    return float(for_range * 2**depth + for_variance * (4**depth - 2**depth))
