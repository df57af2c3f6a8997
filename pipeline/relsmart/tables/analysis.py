"""From tallies, and the basis that says which of them count, to the four tables."""

from collections.abc import Iterable
from functools import cached_property

import polars as pl

from relsmart.model.basis import Basis
from relsmart.model.brackets import probe_deltas
from relsmart.model.failures import Failure, failed_cells
from relsmart.model.ledger import Ledger
from relsmart.model.manifest import Manifest
from relsmart.tables.cell_tables import certificates_table, errors_table, labelled_cells
from relsmart.tables.estimates import Estimates
from relsmart.tables.fit_tables import fit_tables
from relsmart.tables.results import Results
from relsmart.tables.soundness import Soundness, judge_soundness


class Analysis:
    """The tables of a manifest, each built when it is first asked for."""

    def __init__(self, manifest: Manifest, ledger: Ledger, basis: Basis, failures: Iterable[Failure] = ()) -> None:
        self.manifest, self.ledger, self.basis = manifest, ledger, basis
        self.failures = basis.standing(failures, ledger)

    @cached_property
    def estimates(self) -> Estimates:
        return Estimates(self.ledger, self.basis.used, probe_deltas(self.manifest.sweeps), self.basis.unsettled)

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
        incomplete = self.basis.incomplete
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
            cells_left=len(self.basis.unsettled),
            rounds=self.basis.rounds,
            spec=self.manifest.spec(),
        )
