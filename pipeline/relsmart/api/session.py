"""One run of a sweep, in the four stages that a flow makes into tasks."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from time import monotonic

from relsmart.api.changes import announce_changes, announce_numpy
from relsmart.api.jobs import TICK_SECONDS, Job, Progress
from relsmart.execution import failures
from relsmart.execution.dispatch import Dispatcher
from relsmart.execution.engine import Engine
from relsmart.execution.stalls import describe_stalls
from relsmart.model.basis import Basis
from relsmart.model.bulk import bulk
from relsmart.model.failures import Failure
from relsmart.model.ledger import Tallies
from relsmart.planning.catalog import build_catalog
from relsmart.planning.planner import Demand, Planner, planned_basis
from relsmart.specs.loading import DEFAULT_PRESET, SpecLike, load_spec
from relsmart.store import records
from relsmart.store.basis_file import write_basis
from relsmart.store.contents import upgrade_records
from relsmart.store.folder import check_layout, check_writable, clear_leftovers
from relsmart.store.manifest_file import write_manifest, write_spec
from relsmart.store.shards import (
    FULL_SHARD_ROWS,
    compact,
    read_paused,
    read_shards,
    set_aside,
    write_paused,
    write_shard,
)
from relsmart.store.storage import FolderLike
from relsmart.store.stored_tables import losses, read_tables, write_figure, write_tables
from relsmart.tables.analysis import Analysis
from relsmart.tables.results import Results
from relsmart.values.budget import Budget
from relsmart_core.intervals import TRIALS

_FLUSH_SECONDS = 2.0


log = logging.getLogger("relsmart")


class Session(Job[Results]):
    """One run of a sweep. Making it validates the spec and the folder.

    Parameters
    ----------
    out
        The results folder, by default ``results/<the spec's name>``, or the folder that the spec is from.
    budget
        How long `sample` may go on.
    refine
        Go on with refinement rounds until the budget is spent. The tables show the last complete round.
    """

    kind, unit = "sweep", "cells"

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
        super().__init__(out or self.spec.folder or Path("results", self.spec.name), budget, refine)
        self._catalog = build_catalog(self.spec)
        self.manifest = self._catalog.manifest.rebased(None, self.storage.base)
        check_layout(self.storage)
        self._titles = {id_: title for title, id_ in self.manifest.titles()}
        self._failures: list[Failure] = []
        self._stalls: list[str] = []
        self._damaged_shards: list[str] = []
        self._run: int | None = None

    @bulk()
    def _check_folder(self) -> None:
        self._stored = check_writable(self.storage)
        if self._stored is not None and self._stored != self.manifest:
            announce_changes(self._stored, self.manifest, refining=self.refine)

    @bulk()
    def plan(self) -> int:
        """Read the shards, and count the cells that need work now."""
        ledger, self._damaged_shards = read_shards(self.storage)
        self._planner = Planner(self.manifest.sweeps, ledger, refine=self.refine)
        self._demands = self._planner.advance()
        earlier = records.read_failures(self.storage)
        self._failures = list(self._basis(earlier, refine=self.refine).standing(earlier, ledger)) if earlier else []
        if ledger and self._demands:
            announce_numpy(records.read_runs(self.storage))
        return len({demand.key for demand in self._demands})

    def sample(self, engine: Engine, progress: Callable[[Progress], None] | None = None) -> None:
        """Run what the planner asks for until it asks no more, storing tallies every few seconds."""
        self._begin()
        paused = read_paused(self.storage, self._titles)
        dispatcher = Dispatcher(self._planner, self._catalog.curves, self._demands, paused, self.budget)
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
                for tallies in dispatcher.step(engine, TICK_SECONDS):
                    unstored.append(tallies)
                    rows += tallies.sums.size // 4
                    trials += int(sum(tallies.sums[:, 0, TRIALS].tolist()))
                if rows >= FULL_SHARD_ROWS or monotonic() - flushed > _FLUSH_SECONDS:
                    self._flush(unstored, dispatcher)
                    compact(self._writer)
                    rows, flushed = 0, monotonic()
                if monotonic() - ticked > TICK_SECONDS + len(self._planner.jobs) * 1e-5:
                    report()
                    ticked = monotonic()
        finally:
            self._flush(unstored, dispatcher)
        for stall in self._stalls[:10]:
            log.warning("Stalled: %s", stall)
        self._planner.advance()
        report()

    @bulk()
    def aggregate(self) -> None:
        """Write the tables of errors and certificates."""
        self._begin()
        self._record_manifest()
        compact(self._writer)
        basis = self._basis(self._failures)
        write_basis(self._writer, self.manifest, basis)
        self.analysis = Analysis(self.manifest, self._planner.ledger, basis, self._failures)
        self._earlier_tables = read_tables(self.storage)
        write_tables(self._writer, self.analysis.cell_tables)

    def fit(self) -> Results:
        """Write the crossings, the fits, their history and the figure."""
        tables = self.analysis.fit_tables
        if lost := losses(self._earlier_tables, self.analysis.cell_tables | tables):
            log.warning(
                "This run does not keep every row of the earlier tables (%s). Their tallies stay stored, and %s has "
                "the specs that gave them.",
                *(lost, records.RUNS),
            )
        write_tables(self._writer, tables)
        history = records.extend_history(self._writer, tables["fits"], run=self._begin(), rounds=self._planner.rounds)
        results = self.analysis.results(self.folder, history)
        write_figure(self._writer, results)
        self._results = replace(results, failures=tuple(self._failures))  # also those of a round that is not shown
        return self._results

    def markdown(self) -> str:
        return self._results.markdown()

    def _begin(self) -> int:
        """Make the run's first changes to the folder, once, and give the run's number."""
        if self._run is None:
            upgrade_records(self._writer, self._stored)
            self._record_manifest(rewrite_spec=True)  # a kill may have come between the manifest and its spec
            self._run = records.record_run(self._writer, self.manifest, "run")
            records.write_failures(self._writer, self._failures)
            records.write_stalls(self._writer, [])
            clear_leftovers(self._writer)
            for name in self._damaged_shards:
                set_aside(self._writer, name)
        return self._run

    def _record_manifest(self, *, rewrite_spec: bool = False) -> None:
        if self.refine:
            self.manifest = self.manifest.with_rounds(self._basis(self._failures, refine=True).rounds)
        if self.manifest != self._stored:
            write_manifest(self._writer, self.manifest)
        if self.manifest != self._stored or rewrite_spec:
            write_spec(self._writer, self.manifest)
        self._stored = self.manifest

    def _flush(self, unstored: list[Tallies], dispatcher: Dispatcher) -> None:
        if unstored:
            write_shard(self._writer, unstored, self._titles)
            unstored.clear()
        write_paused(self._writer, dispatcher.paused if dispatcher.busy else {}, self._titles)
        failed = failures.updated(self._failures, dispatcher.faults, self._planner.ledger, self._titles)
        if failed != self._failures:
            records.write_failures(self._writer, failed)
        stalls = describe_stalls(dispatcher.stalled, self._titles)
        if stalls != self._stalls:
            records.write_stalls(self._writer, stalls)
        self._failures, self._stalls = failed, stalls

    def _basis(self, failed: Sequence[Failure], *, refine: bool = False) -> Basis:
        """What the tables rest on. The run's own planner differs if it refines further, or tries failed cells again."""
        if failed or refine != self.refine:
            return planned_basis(self.manifest.sweeps, self._planner.ledger, failed, refine=refine)
        return self._planner.basis()
