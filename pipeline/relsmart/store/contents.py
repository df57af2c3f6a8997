"""Read all that a folder's tables are built from, and bring a folder of an earlier format up to date."""

from dataclasses import replace

from relsmart.model.manifest import FORMAT, Manifest
from relsmart.planning.planner import planned_basis
from relsmart.store import records
from relsmart.store.basis_file import read_basis, write_basis
from relsmart.store.manifest_file import read_manifest, write_manifest
from relsmart.store.recovery import recover_basis
from relsmart.store.shards import add_missing_columns, read_shards
from relsmart.store.storage import Storage
from relsmart.tables.analysis import Analysis


def read_folder(storage: Storage) -> tuple[Analysis, list[str]]:
    """A folder's analysis, and the names of its damaged shards. It writes nothing, and works during a run."""
    manifest = read_manifest(storage)
    basis, failures = read_basis(storage, manifest), records.read_failures(storage)
    ledger, damaged = read_shards(storage)  # after the basis, so that it has all that the basis names
    if basis is None:
        basis = recover_basis(storage, manifest, ledger, failures)
    elif (basis := basis.within(ledger)).unsettled:  # a later run may have added tallies and been killed
        planned = planned_basis(manifest.sweeps, ledger, failures)
        basis = planned.also_using(basis.used) if planned.unsettled else planned
    return Analysis(manifest, ledger, basis, failures), damaged


def upgrade(writer: Storage, analysis: Analysis) -> None:
    """Store what the folder lacks of today's format. The manifest goes last, so a kill only repeats some of it."""
    manifest = analysis.manifest
    if not analysis.basis.unsettled and read_basis(writer, manifest) is None:
        write_basis(writer, manifest, analysis.basis)
    upgrade_records(writer, manifest)
    if manifest.format < FORMAT:
        write_manifest(writer, replace(manifest, format=FORMAT))


def upgrade_records(writer: Storage, stored: Manifest | None) -> None:
    """Give the shards and the history today's columns. `stored` is the manifest that the folder has."""
    if stored is None or stored.format < FORMAT:
        add_missing_columns(writer)
        if records.HISTORY in writer.names():
            records.write_table(writer, "history", records.read_history(writer, strict=True))
