"""From a planner that has gone as far as it can, to the four tables."""

from collections.abc import Sequence
from functools import cached_property

import polars as pl

from relsmart.execution.failures import failed_blocks, standing
from relsmart.model.ledger import Ledger
from relsmart.model.manifest import Manifest
from relsmart.planning.planner import Planner, probe_deltas
from relsmart.store.records import Failure, failed_cells
from relsmart.tables.cell_tables import certificates_table, errors_table, labelled_cells
from relsmart.tables.estimates import Estimates
from relsmart.tables.fit_tables import fit_tables
from relsmart.tables.results import Results
from relsmart.tables.soundness import Soundness, judge_soundness


class Analysis:
    """The tables of a manifest, each built when it is first asked for."""

    def __init__(self, manifest: Manifest, planner: Planner, failures: Sequence[Failure] = ()) -> None:
        self.manifest, self.planner = manifest, planner
        self.unsettled = {(job.curve.id, m) for job in planner.jobs for m in job.open}
        self.failures = standing(failures, planner)

    @classmethod
    def of(cls, manifest: Manifest, ledger: Ledger, failures: Sequence[Failure] = ()) -> "Analysis":
        planner = Planner(manifest.sweeps, ledger, failed=failed_blocks(failures))
        planner.advance()
        return cls(manifest, planner, failures)

    @cached_property
    def estimates(self) -> Estimates:
        deltas = probe_deltas(self.manifest.sweeps)
        return Estimates(self.planner.ledger, self.planner.used, deltas, self.unsettled)

    @cached_property
    def cells(self) -> pl.DataFrame:
        return labelled_cells(self.manifest, self.estimates, failed_cells(self.failures))

    @cached_property
    def soundness(self) -> dict[str, Soundness]:
        return judge_soundness(self.manifest, self.estimates)

    @cached_property
    def cell_tables(self) -> dict[str, pl.DataFrame]:
        return {"errors": errors_table(self.cells), "certificates": certificates_table(self.cells, self.soundness)}

    @cached_property
    def fit_tables(self) -> dict[str, pl.DataFrame]:
        failed = failed_cells(self.failures)
        incomplete = self.planner.incomplete()
        tables = fit_tables(self.manifest, self.estimates, self.soundness, incomplete=incomplete, failed=failed)
        return dict(zip(("crossings", "fits"), tables, strict=True))

    def results(self, folder: str, history: pl.DataFrame) -> Results:
        return Results(
            name=self.manifest.name,
            folder=folder,
            **self.cell_tables,
            **self.fit_tables,
            history=history,
            failures=self.failures,
            cells_left=len(self.unsettled),
            rounds=self.planner.rounds,
            spec=self.manifest.spec(),
        )
