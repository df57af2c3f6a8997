"""The planner: a pure function from (sweeps, tallies so far) to the trials to run next.

Adaptive precision, the search over m, resuming, topping up and refinement are all this one function. A
`Planner` only remembers how far it got, so that it need not start over each time that tallies arrive.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from math import ceil
from typing import NamedTuple

from relsmart.model.basis import Basis
from relsmart.model.blowup import Point, fit_exponent
from relsmart.model.brackets import ABOVE, UNDECIDED, CrossingRange, bracket, probe_deltas
from relsmart.model.bulk import bulk
from relsmart.model.failures import Failure
from relsmart.model.ledger import Cell, Ledger, SeededCell
from relsmart.model.manifest import CurveRecord, InstanceRecord, Sweep, group_into_fits
from relsmart.planning.search import TYPICAL_PROBES, first_probes, next_probes
from relsmart.planning.stopping import StoppingRule, judge, trials_to_prove_below

MAX_DEPTH = 12
"""How often one curve can be refined. Each time halves its precision and tolerance."""

_SMALL_SAMPLE = 2**10
"""A failure below this m may only mean that the sample is too small, so a search tries a larger one."""


@dataclass(eq=False, slots=True)
class CurveJob:
    """The work on one curve, under one seed, towards one threshold.

    Attributes
    ----------
    open
        The values of m that are not settled yet. Each says whether it is reported at full precision.
    sides
        Where each settled m lies.
    failed
        The values of m that failed, and that the work has gone on without.
    """

    sweep: Sweep
    instance: InstanceRecord
    curve: CurveRecord
    threshold: float | None
    delta: float
    open: dict[int, bool]
    sides: dict[int, int] = field(default_factory=dict)
    failed: frozenset[int] = frozenset()
    depth: int = 0

    @property
    def bracket(self) -> CrossingRange:
        return bracket(self._probes())

    def key(self, m: int) -> SeededCell:
        return self.sweep.seed, self.curve.id, m

    def rule(self, reported: bool) -> StoppingRule:
        sweep = self.sweep
        trials = sweep.trials and sweep.trials * 2**self.depth
        if trials and sweep.m is None and self.threshold is not None:  # or the search would climb for ever
            trials = max(trials, trials_to_prove_below(self.threshold, self.delta))
        precision = (sweep.precision or 0) / 2**self.depth
        return StoppingRule(trials, precision, self.threshold, self.delta, reported, sweep.m is None)

    def search_on(self) -> None:
        if self.sweep.m is None:
            tolerance = self.sweep.tolerance / 2**self.depth
            probes = next_probes(
                self._probes(), horizon=self.instance.horizon, reach=self.curve.reach, tolerance=tolerance
            )
            self.open = dict.fromkeys(probes, False)

    def deepen(self) -> None:
        """Tighten the rule, and reopen the cells that it can change."""
        self.depth += 1
        given = self.sweep.m is not None
        self.open = {m: given for m, side in self.sides.items() if given or side == UNDECIDED}
        if not self.open:
            self.search_on()

    def pass_failures(self) -> None:
        """Every open cell has failed. Go on as if they were above, unless the search would only climb to more failures.

        `brackets.with_failures` tells afterwards whether the crossing that was found stands.
        """
        failed = self.failed.union(self.open)
        if self.sweep.m is not None or max(failed) < max([_SMALL_SAMPLE, *self.sides]):
            self.failed, self.open = failed, {}
            self.sides = {m: side for m, side in self.sides.items() if m not in failed}

    def _probes(self) -> dict[int, int]:
        return self.sides | dict.fromkeys(self.failed, ABOVE)


class Demand(NamedTuple):
    """A job cannot go on until this cell holds that many trials."""

    job: CurveJob
    key: SeededCell
    trials: int


class Planner:
    """Follows the sweeps as far as the ledger allows. With `refine`, rounds go on past each sweep's own.

    Attributes
    ----------
    used
        How many blocks of each cell were asked for and are there. The tables use exactly these.
    rounds
        How many refinement rounds are complete.
    failed
        For each cell that failed, the block at which it did. A cell that ends just before it gets no demand.
    """

    def __init__(
        self,
        sweeps: Sequence[Sweep],
        ledger: Ledger,
        *,
        refine: bool = False,
        failures: Iterable[Failure] = (),
    ) -> None:
        self.ledger = ledger
        self.failed = {failure.key: failure.block for failure in failures}
        self.used: dict[SeededCell, int] = {}
        self.rounds = 0
        self._refine = refine
        self._in_round = False
        self._groups = [(sweep, list(_jobs(sweep))) for sweep in sweeps]
        self.jobs = [job for _, jobs in self._groups for job in jobs]
        self._unfinished = set(self.jobs)

    @property
    def finished(self) -> bool:
        return not self._unfinished

    @bulk()
    def advance(self, jobs: Iterable[CurveJob] | None = None) -> list[Demand]:
        """Take these jobs, or all, as far as they go, and say what they wait for."""
        moving = [job for job in (self.jobs if jobs is None else jobs) if job.open]
        demands: list[Demand] = []
        while moving:
            demands += self._settle(moving)
            moving = [job for job in moving if not job.open]
            for job in moving:
                job.search_on()
            self._unfinished.difference_update(job for job in moving if not job.open)
            moving = [job for job in moving if job.open] or self._next_round()
        return demands

    def progress(self) -> tuple[int, int]:
        """How many cells are settled, and a guess at how many there will be."""
        settled = sum(len(job.sides) for job in self.jobs)
        left = sum(
            len(job.open) if job.sweep.m else max(len(job.open), TYPICAL_PROBES - len(job.sides))
            for job in self._unfinished
        )
        return settled, settled + left

    def basis(self) -> Basis:
        """What tables built now would rest on."""
        going_on = bool(self._unfinished)
        return Basis(
            dict(self.used),
            frozenset(Cell(job.curve.id, m) for job in self._unfinished for m in job.open),
            frozenset(Cell(job.curve.id, m) for job in self.jobs for m in job.failed),
            frozenset(job.curve.id for job in self.jobs if job.open or (going_on and job.sweep.rounds > self.rounds)),
            self.rounds,
        )

    def _settle(self, jobs: list[CurveJob]) -> Iterator[Demand]:
        asked: dict[StoppingRule, list[tuple[CurveJob, SeededCell]]] = defaultdict(list)
        for job in jobs:
            for reported in set(job.open.values()):
                cells = asked[job.rule(reported)]
                cells += [(job, job.key(m)) for m, kind in job.open.items() if kind == reported]
        failures = Counter[CurveJob]()
        for rule, cells in asked.items():
            decisions = judge(rule, [self.ledger.get(key) for _, key in cells])
            for (job, key), (blocks, side, wanted) in zip(cells, decisions, strict=True):
                if blocks > self.used.get(key, 0):
                    self.used[key] = blocks
                if wanted and self.failed.get(key) == blocks:
                    failures[job] += 1
                elif wanted:
                    yield Demand(job, key, wanted)
                else:
                    del job.open[key[2]]
                    job.sides[key[2]] = side
        for job, count in failures.items():
            if count == len(job.open):
                job.pass_failures()

    def _next_round(self) -> list[CurveJob]:
        """Once every job is finished, reopen those that the next round tightens."""
        while not self._unfinished:
            self.rounds += self._in_round
            due = [jobs for sweep, jobs in self._groups if self._refine or sweep.rounds > self.rounds]
            chosen = [job for jobs in due for job in self._least_certain(jobs)]
            self._in_round = bool(chosen)
            if not chosen:
                break
            for job in chosen:
                job.deepen()
            reopened = [job for job in chosen if job.open]
            self._unfinished.update(reopened)
            if reopened:
                return reopened
        return []

    def _least_certain(self, jobs: list[CurveJob]) -> list[CurveJob]:
        """The jobs behind the widest quarter of a sweep's fits, or all if it has no exponent.

        A fit's width counts half for each time that it was refined, so one that cannot narrow gives way.
        """
        ranked, has_exponent = [], False
        job_of = {(job.curve.id, job.threshold): job for job in jobs}
        for comparisons in group_into_fits([jobs[0].sweep]).values():
            pairs = [
                (job_of[certifier.id, goal.level], job_of[learner.id, goal.threshold])
                for _, learner, certifier, goal in comparisons
                if certifier is not None
            ]
            fit = fit_exponent(
                [Point(learner.instance.n, certifier.bracket, learner.bracket) for certifier, learner in pairs]
            )
            if fit.slope is not None:
                has_exponent = True
                loose = [job for i in fit.used for job in pairs[i] if self._can_tighten(job)]
                if loose and fit.slope.hi > fit.slope.lo:
                    ranked.append(((fit.slope.hi - fit.slope.lo) / 2 ** max(job.depth for job in loose), loose))
        if not has_exponent:
            return [job for job in jobs if self._can_tighten(job)]
        ranked.sort(key=lambda entry: -entry[0])
        return list(dict.fromkeys(job for _, loose in ranked[: ceil(len(ranked) / 4)] for job in loose))

    def _can_tighten(self, job: CurveJob) -> bool:
        if job.depth >= MAX_DEPTH:
            return False
        if job.sweep.m is not None:
            return any(self.ledger[job.key(m)].provenance.method != "exact" for m in job.sides)
        lo, hi = job.bracket
        return hi is not None and lo < hi


def planned_basis(
    sweeps: Sequence[Sweep], ledger: Ledger, failures: Iterable[Failure] = (), *, refine: bool = False
) -> Basis:
    """How far these tallies take the sweeps, if the failed blocks are not tried again."""
    planner = Planner(sweeps, ledger, refine=refine, failures=failures)
    planner.advance()
    return planner.basis()


def _jobs(sweep: Sweep) -> Iterator[CurveJob]:
    deltas = probe_deltas([sweep])
    for instance, curve in sweep.curves():
        reported = sweep.m is not None or curve.role == "learner"
        cells = sweep.m or first_probes(instance, curve)
        for threshold in sweep.thresholds(instance, curve) or [None]:
            yield CurveJob(sweep, instance, curve, threshold, deltas[curve.id], dict.fromkeys(cells, reported))
