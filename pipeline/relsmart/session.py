"""One run on one folder, in the four stages that a flow makes into tasks."""

import logging
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from time import monotonic
from typing import NamedTuple, Self

from relsmart import records
from relsmart.analysis import Analysis
from relsmart.budget import Budget, budget_seconds
from relsmart.bulk import bulk
from relsmart.catalog import build_catalog
from relsmart.dispatch import Dispatcher
from relsmart.engine import Engine
from relsmart.lease import lease
from relsmart.ledger import Cell, Tallies
from relsmart.loading import DEFAULT_PRESET, SpecLike, load_spec
from relsmart.manifest import Manifest, write_manifest, write_spec
from relsmart.planner import Demand, Planner
from relsmart.results import Results
from relsmart.shards import FULL_SHARD_ROWS, compact, read_ledger, read_paused, write_paused, write_shard
from relsmart.storage import FolderLike, Storage
from relsmart_core.intervals import TRIALS

FIGURE = "blowup.png"
_FLUSH_SECONDS = 2.0
_TICK_SECONDS = 0.25

log = logging.getLogger("relsmart")


class Progress(NamedTuple):
    """How far this run is. `total` is a guess while a search goes on."""

    done: int
    total: int
    trials: int
    rounds: int


class Session:
    """Validates a spec and its folder. Entering takes the folder; then `plan`, `sample`, `aggregate`, `fit`.

    Parameters
    ----------
    out
        The results folder, by default ``results/<the spec's name>``, or the folder that the spec is from.
    budget
        How long `sample` may go on.
    refine
        Go on with refinement rounds until the budget is spent. The tables show the last complete round.
    """

    _planner: Planner
    _demands: list[Demand]
    analysis: Analysis

    @bulk()
    def __init__(
        self,
        spec: SpecLike = DEFAULT_PRESET,
        out: FolderLike | None = None,
        budget: Budget = None,
        refine: bool = False,
    ) -> None:
        self.spec = load_spec(spec)
        self.budget = budget_seconds(budget)
        self.refine = refine
        self.storage = Storage(out or self.spec.folder or Path("results", self.spec.name))
        self._catalog = build_catalog(self.spec)
        self.manifest = self._catalog.manifest.rebased(None, self.storage)
        records.check_folder(self.storage)
        self._places = {id_: place for place, id_ in self.manifest.places()}
        self._failures: list[records.Failure] = []
        self._stopped = False

    @property
    def folder(self) -> str:
        return str(self.storage)

    @bulk()
    def __enter__(self) -> Self:
        with ExitStack() as stack:
            stack.enter_context(lease(self.storage))
            self._stored = records.existing_manifest(self.storage)
            if self._stored is not None and self._stored != self.manifest:
                _announce_changes(self._stored, self.manifest, refining=self.refine)
            if self._stored is None or not self.refine:  # a refining run first recounts the stored rounds
                self._record_manifest()
            records.read_history(self.storage)  # a damaged one is better refused now than after the work
            records.clear_leftovers(self.storage)
            self._run = records.record_run(self.storage, self.manifest, "run")
            self._held = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._held.close()

    def stop(self) -> None:
        """Make `sample` return promptly. Any thread or signal handler may call it."""
        self._stopped = True

    @bulk()
    def plan(self) -> int:
        """Read the shards, and count the cells that need work now."""
        ledger = read_ledger(self.storage, repair=True)
        self._planner = Planner(self.manifest.sweeps, ledger, refine=self.refine)
        self._demands = self._planner.advance()
        self._record_manifest(self._planner.rounds)
        records.write_failures(self.storage, [])
        return len({demand.key for demand in self._demands})

    def sample(self, engine: Engine, progress: Callable[[Progress], None] | None = None) -> None:
        """Run what the planner asks for until it asks no more, storing tallies every few seconds."""
        paused = read_paused(self.storage, self._places)
        dispatcher = Dispatcher(self._planner, self._catalog.curves, self._demands, paused)
        self._demands = []
        unstored: list[Tallies] = []
        start = flushed = ticked = monotonic()
        already, rows, trials = self._planner.progress()[0], 0, 0

        def report() -> None:
            if progress is not None:
                done, total = self._planner.progress()
                progress(Progress(max(done - already, 0), max(total - already, 1), trials, self._planner.rounds))

        try:
            report()
            while dispatcher.busy and not self._stopped and monotonic() - start < self.budget:
                for tallies in dispatcher.step(engine, _TICK_SECONDS):
                    unstored.append(tallies)
                    rows += tallies.sums.size // 4
                    trials += int(sum(tallies.sums[:, 0, TRIALS].tolist()))
                if rows >= FULL_SHARD_ROWS or monotonic() - flushed > _FLUSH_SECONDS:
                    self._flush(unstored, dispatcher)
                    compact(self.storage)
                    rows, flushed = 0, monotonic()
                if monotonic() - ticked > _TICK_SECONDS + len(self._planner.tracks) * 1e-5:
                    report()
                    ticked = monotonic()
        finally:
            self._flush(unstored, dispatcher)
        self._planner.advance()
        report()

    @bulk()
    def aggregate(self) -> None:
        """Write the tables of errors and certificates."""
        self._record_manifest(self._planner.rounds)
        write_spec(self.storage, self.manifest)  # a kill may have come between the manifest and its spec
        compact(self.storage)
        if self.refine:
            self.analysis = Analysis.of(self.manifest, self._planner.ledger, self._failures)
        else:
            self.analysis = Analysis(self.manifest, self._planner, self._failures)
        for name, table in self.analysis.cell_tables.items():
            records.write_table(self.storage, name, table)

    def fit(self) -> Results:
        """Write the crossings, the fits, their history and the figure."""
        tables = self.analysis.fit_tables
        for name, table in tables.items():
            records.write_table(self.storage, name, table)
        history = records.extend_history(self.storage, tables["fits"], run=self._run, rounds=self._planner.rounds)
        results = self.analysis.results(self.folder, history)
        write_figure(self.storage, results)
        return replace(results, failures=tuple(self._failures))  # also those of a round that is not shown

    def _record_manifest(self, rounds: int = 0) -> None:
        if self.refine:
            self.manifest = self.manifest.with_rounds(rounds)
        if self.manifest != self._stored:
            write_manifest(self.storage, self.manifest)
            write_spec(self.storage, self.manifest)
        self._stored = self.manifest

    def _flush(self, unstored: list[Tallies], dispatcher: Dispatcher) -> None:
        if unstored:
            write_shard(self.storage, unstored, self._places)
            unstored.clear()
        write_paused(self.storage, dispatcher.paused if dispatcher.busy else {}, self._places)
        if len(dispatcher.faults) > len(self._failures):
            self._failures = [
                records.Failure(str(Cell(id_, m)), seed, piece.first, f"{self._places[id_]} at m = {m}", trace)
                for (seed, id_, m), (piece, trace) in sorted(dispatcher.faults.items())
            ]
            records.write_failures(self.storage, self._failures)


def write_figure(storage: Storage, results: Results) -> None:
    """Draw the blowup if some fit has sizes to show, and otherwise remove an older drawing."""
    if results.crossings["fitted"].any():
        from relsmart.figures.gallery import blowup_png

        storage.write(FIGURE, blowup_png(results))
    else:
        storage.delete(FIGURE)


def _announce_changes(old: Manifest, new: Manifest, *, refining: bool) -> None:
    """Say which stored tallies the new spec leaves out of the tables."""
    current = dict(new.places())
    stale = Counter(f"{p.role} {p.name}" for p, id_ in dict(old.places()).items() if current.get(p, id_) != id_)
    for subject, count in stale.items():
        log.warning(
            "The %s has changed on %d instance(s): its code, input, sampler or algorithm differs. It is "
            "measured afresh; the superseded tallies stay stored, unused.",
            *(subject, count),
        )
    if dropped := {place for place, _ in old.places()} - current.keys():
        log.warning("%d curve(s) of the last run are not in this spec. Their tallies stay stored.", len(dropped))
    before, now = (max(sweep.rounds for sweep in manifest.sweeps) for manifest in (old, new))
    if before > now and not refining:
        log.warning(
            "The tables had %d refinement round(s), and now have %d. The tallies stay stored; rounds = %d uses them.",
            *(before, now, before),
        )
    seeds = [sorted({sweep.seed for sweep in manifest.sweeps}) for manifest in (old, new)]
    if set(seeds[0]) - set(seeds[1]):
        log.warning(
            "The tables now use seed %s alone, not %s. The other tallies stay stored; seed = %s pools them.",
            *(seeds[1], seeds[0], sorted({*seeds[0], *seeds[1]})),
        )
