"""Read a folder without running anything: its tables, a refit, its progress."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from relsmart.model.bulk import bulk
from relsmart.model.manifest import Manifest, Sweep
from relsmart.planning.planner import planned_basis
from relsmart.specs.loading import validate_blowup
from relsmart.store import records
from relsmart.store.contents import read_folder, upgrade
from relsmart.store.file_store import StorageError
from relsmart.store.folder import check_layout
from relsmart.store.lease import holder, lease
from relsmart.store.manifest_file import read_manifest, run_command, write_spec
from relsmart.store.storage import FolderLike, Storage
from relsmart.store.stored_tables import losses, read_tables, shortfall, tables_of, write_tables
from relsmart.tables import summary
from relsmart.tables.analysis import Analysis
from relsmart.tables.results import Results
from relsmart.values.display import Table, fixed
from relsmart.values.paths import SPEC
from relsmart_core.errors import InputError

Values = float | Sequence[float] | None

_POORER = (
    "The tables stored in %s hold more than its shards give for its spec, and are left as they are. Rebuilt: %s. "
    "Shards are missing or damaged, or a run was cut short."
)

log = logging.getLogger("relsmart")


@bulk()
def load(folder: FolderLike) -> Results:
    """A folder's tables, built from its shards. It writes nothing, and works during a run."""
    storage = Storage(folder)
    return _analyse(storage).results(str(storage), records.read_history(storage))


@bulk()
def fit(folder: FolderLike, *, level: Values = None, alpha: Values = None, eta: Values = None, **where: Any) -> Results:
    """Rebuild a folder's tables from its shards, or refit them for another level, alpha or eta.

    A refit leaves the stored tables as they are. Where the stored cells cannot answer it in full, rows have
    the status ``partial`` and the widest bracket that the cells prove, and a warning says what to run.
    The stored tables also stay if they hold more than the shards give, as when shards are missing.

    Other keywords pick the rows that are returned, as in `Results.where`.
    """
    storage = Storage(folder)
    changes = {key: v for key, v in {"level": level, "alpha": alpha, "eta": eta}.items() if v is not None}
    analysis = stored = _analyse(storage)
    sweeps = tuple(_retarget(sweep, changes) for sweep in stored.manifest.sweeps) if changes else ()
    if changes and sweeps != stored.manifest.sweeps:
        basis = planned_basis(sweeps, stored.ledger, stored.failures)
        basis = basis.also_using(stored.basis.used) if basis.unsettled else basis
        analysis = Analysis(replace(stored.manifest, sweeps=sweeps), stored.ledger, basis, stored.failures)
    results = analysis.results(str(storage), records.read_history(storage))
    picked = results.where(**where)  # a bad pick is refused before anything is written
    if not changes:
        _store_tables(storage, stored, results)
    if results.cells_left:
        log.warning(
            "The stored cells cannot answer in full: %d cell(s) on %d curve(s) need trials first. %s",
            results.cells_left,
            len({id_ for id_, _ in analysis.basis.unsettled}),
            _how_to_complete(storage, stored.manifest, analysis.manifest, list(changes)),
        )
    return picked


@dataclass(frozen=True, repr=False)
class Status:
    """Where a folder stands.

    Attributes
    ----------
    running
        The process that is writing to it, if any.
    curves
        For each learner and certifier: its cells by status, its trials, and its widest half-width.
    stalled
        The cells that had long given no answer when a run last stored its work.
    """

    results: Results
    running: str | None
    curves: pl.DataFrame
    stalled: tuple[str, ...] = ()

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
                *(f"Stalled: {line}" for line in self.stalled[:10]),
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
    running = holder(storage)
    if running is None and (lost := shortfall(storage, results)):
        log.warning(_POORER, storage, lost)
    return Status(results, running, curves.sort("role", "name", descending=[True, False]), records.read_stalls(storage))


def _analyse(storage: Storage) -> Analysis:
    return read_folder(storage)[0]


def _retarget(sweep: Sweep, changes: dict[str, float | Sequence[float]]) -> Sweep:
    blowup = validate_blowup(sweep.source["blowup"] | changes)
    return replace(sweep, goals=blowup.goals, source=sweep.source | {"blowup": blowup.model_dump(mode="json")})


def _how_to_complete(storage: Storage, stored: Manifest, asked: Manifest, keys: list[str]) -> str:
    """Advice that adds the values asked for to the folder's own, so that following it drops no row."""
    new = asked.sweeps[0].source["blowup"]
    values = {key: new[key] for key in keys}
    blowups = [validate_blowup(sweep.source["blowup"]) for sweep in stored.sweeps]
    both = {key: sorted({*new[key], *(v for blowup in blowups for v in getattr(blowup, key))}) for key in keys}

    def command(settings: dict[str, list[float]]) -> str:
        options = (f"--set=blowup.{key}={','.join(map(str, given))}" for key, given in settings.items())
        return run_command(storage, *options)

    try:
        for sweep in stored.sweeps:
            _retarget(sweep, dict(both))
    except InputError:
        return (
            "One spec cannot hold the old goal and the new. To replace the old one's rows, whose tallies stay "
            f"stored, run:\n  {command(values)}"
        )
    return f"Run:\n  {command(both)}"


def _store_tables(storage: Storage, analysis: Analysis, results: Results) -> None:
    """Write the tables that differ, unless a run is about to, the folder is read-only, or something would be lost."""
    if holder(storage) is not None:
        return
    try:
        check_layout(storage)
        with lease(storage) as writer:
            if read_manifest(storage) != analysis.manifest:
                return
            old, new = read_tables(storage), tables_of(results)
            if results.cells_left and (lost := losses(old, new)):
                log.warning(_POORER, storage, lost)
                return
            upgrade(writer, analysis)
            write_tables(writer, {name: new[name] for name in new if not (name in old and old[name].equals(new[name]))})
            if SPEC not in storage.names():
                write_spec(writer, analysis.manifest)
    except (StorageError, InputError) as error:
        log.warning("The stored tables are left as they were. %s", error)
