"""Read a folder without running anything: its tables, a refit, its progress."""

import logging
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace

import polars as pl

from relsmart import records, summary
from relsmart.analysis import Analysis
from relsmart.bulk import bulk
from relsmart.display import Table, fixed
from relsmart.lease import holder, lease
from relsmart.loading import validate_blowup
from relsmart.manifest import Manifest, Sweep, read_manifest
from relsmart.results import TABLES, Results
from relsmart.shards import read_ledger
from relsmart.storage import FolderLike, Storage, StorageError
from relsmart_core.errors import InputError

Values = float | Sequence[float] | None

log = logging.getLogger("relsmart")


@bulk()
def load(folder: FolderLike) -> Results:
    """A folder's tables, built from its shards. It writes nothing, and works during a run."""
    storage = Storage(folder)
    return _analyse(storage).results(str(storage), records.read_history(storage))


@bulk()
def fit(folder: FolderLike, *, level: Values = None, alpha: Values = None, eta: Values = None) -> Results:
    """Rebuild a folder's tables from its shards, or refit them for another level, alpha or eta.

    A refit leaves the stored tables as they are. Where the stored cells cannot answer it in full, rows have
    the status ``partial`` and the widest bracket that the cells prove, and a warning says what to run.
    """
    storage = Storage(folder)
    changes = {key: v for key, v in {"level": level, "alpha": alpha, "eta": eta}.items() if v is not None}
    analysis = stored = _analyse(storage)
    if changes:
        sweeps = tuple(_retarget(sweep, changes) for sweep in stored.manifest.sweeps)
        analysis = Analysis.of(replace(stored.manifest, sweeps=sweeps), stored.planner.ledger, stored.failures)
        if analysis.unsettled:
            used = analysis.planner.used
            used.update({key: n for key, n in stored.planner.used.items() if n > used.get(key, 0)})
    results = analysis.results(str(storage), records.read_history(storage))
    if not changes:
        _store_tables(storage, stored.manifest, results)
    if results.cells_left:
        asked = analysis.manifest.sweeps[0].source["blowup"]
        settings = [f"--set=blowup.{key}={','.join(map(str, asked[key]))}" for key in changes]
        command = ["relsmart", "run", *(() if storage.local else ("SPEC", "--out")), str(storage), *settings]
        log.warning(
            "The stored cells cannot answer in full: %d cell(s) on %d curve(s) need trials first. Run:\n  %s",
            *(results.cells_left, len({id_ for id_, _ in analysis.unsettled}), shlex.join(command)),
        )
    return results


@dataclass(frozen=True, repr=False)
class Status:
    """Where a folder stands.

    Attributes
    ----------
    running
        The process that is writing to it, if any.
    curves
        For each learner and certifier: its cells by status, its trials, and its widest half-width.
    """

    results: Results
    running: str | None
    curves: pl.DataFrame

    def __repr__(self) -> str:
        results = self.results
        state = "stopped early; run it again to go on" if results.cells_left else "finished"
        rows = [[*map(str, row[:-1]), fixed(row[-1], 5)] for row in self.curves.iter_rows()]
        table = Table(
            f"{results.folder}: {f'running, as {self.running}' if self.running else state}",
            [name.replace("_", " ") for name in self.curves.columns],
            rows,
            [
                f"{results.cells_left:,} cell(s) need trials now; {results.rounds} refinement round(s) are complete.",
                *(f"Failed: {failure.summary}" for failure in results.failures[:10]),
            ],
        )
        fits = [summary.fits_table(results.fits).text()] if len(results.fits) else []
        return "\n\n".join([table.text(), *fits])


@bulk()
def status(folder: FolderLike) -> Status:
    """A folder's progress, precision and failures. It works during a run."""
    storage = Storage(folder)
    analysis = _analyse(storage)
    curves = analysis.cells.group_by("role", "name").agg(
        *((pl.col("status") == word).sum().alias(f"cells_{word}") for word in ("ok", "partial", "failed")),
        pl.col("trials").sum(),
        widest_half_width=((pl.col("hi") - pl.col("lo")) / 2).max(),
    )
    results = analysis.results(str(storage), records.read_history(storage))
    return Status(results, holder(storage), curves.sort("role", "name", descending=[True, False]))


def _analyse(storage: Storage) -> Analysis:
    return Analysis.of(read_manifest(storage), read_ledger(storage), records.read_failures(storage))


def _retarget(sweep: Sweep, changes: dict[str, float | Sequence[float]]) -> Sweep:
    blowup = validate_blowup(sweep.source["blowup"] | changes)
    return replace(sweep, goals=blowup.goals, source=sweep.source | {"blowup": blowup.model_dump(mode="json")})


def _store_tables(storage: Storage, manifest: Manifest, results: Results) -> None:
    """Write the tables, unless a run is about to or the folder is read-only."""
    if holder(storage) is not None:
        return
    try:
        with lease(storage):
            if read_manifest(storage) == manifest:
                for name in TABLES:
                    records.write_table(storage, name, getattr(results, name))
    except (StorageError, InputError) as error:
        log.warning("The stored tables are left as they were. %s", error)
