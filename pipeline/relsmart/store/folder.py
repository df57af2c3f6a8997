"""The checks that a folder must pass before anything is written to it."""

import re
from typing import NamedTuple

from relsmart.model.manifest import Manifest
from relsmart.store import records
from relsmart.store.basis_file import BASIS
from relsmart.store.file_store import TEMPORARY, OutageError, StorageError
from relsmart.store.lease import LEASES
from relsmart.store.manifest_file import SPEC_HEADER, read_manifest
from relsmart.store.shards import DAMAGED, PAUSED, SHARD_NAME, SHARDS, shard_names
from relsmart.store.storage import Storage
from relsmart.store.stored_tables import FIGURE
from relsmart.tables.results import TABLES
from relsmart.values.paths import MANIFEST, SPEC
from relsmart_core.errors import InputError

_FILES = {MANIFEST, SPEC, BASIS, PAUSED, FIGURE, records.RUNS, records.FAILURES, records.STALLS, records.HISTORY}
_FILES |= {f"{name}.parquet" for name in TABLES}
_HALF_WRITTEN = re.compile(rf"[0-9a-f]{{32}}{re.escape(TEMPORARY)}")


class Layout(NamedTuple):
    """The names in one kind of results folder. `marker` is the file that a run writes first."""

    marker: str
    files: frozenset[str]
    folders: frozenset[str]


SWEEP = Layout(MANIFEST, frozenset(_FILES), frozenset({SHARDS, DAMAGED, LEASES}))


def check_writable(storage: Storage) -> Manifest | None:
    """Raise `InputError` for all that would stop a run or a merge half-way. Gives the manifest, if there is one."""
    manifest = read_manifest(storage) if check_layout(storage) else None
    records.read_runs(storage, strict=True)
    records.read_history(storage, strict=True)
    return manifest


def check_layout(storage: Storage, layout: Layout = SWEEP) -> bool:
    """Whether the folder has its marker. Refuses one that is not ours, or has a folder in the place of a file."""
    try:
        entries = storage.entries()
    except OutageError:
        raise
    except StorageError as error:
        raise InputError(f"Cannot use {storage} for results: {getattr(error.__cause__, 'strerror', error)}") from error
    names = [entry.name for entry in entries]
    content = [name for name in names if name not in (LEASES, ".DS_Store") and not name.endswith(TEMPORARY)]
    if content and layout.marker not in names and not (layout is SWEEP and _has_lost_its_manifest(storage, content)):
        raise InputError(f"{storage} holds something else ({content[0]}); use a new or empty folder for --out.")
    for entry in entries:
        if entry.name in layout.files and not entry.is_file:
            raise storage.misplaced(entry.name, "plain file")
        if entry.name in layout.folders and not entry.is_folder:
            raise storage.misplaced(entry.name, "folder")
    return layout.marker in names


def clear_leftovers(storage: Storage, layout: Layout = SWEEP) -> None:
    """Delete the half-written files of a killed run. The caller holds the lease."""
    for folder in ("", *layout.folders - {LEASES}):
        for entry in storage.entries(folder):
            if entry.is_file and _HALF_WRITTEN.fullmatch(entry.name):
                storage.delete(f"{folder}/{entry.name}".lstrip("/"))


def _has_lost_its_manifest(storage: Storage, names: list[str]) -> bool:
    """A copy of a stored spec in a user's project does not make that a results folder."""
    if SHARDS in names and any(map(SHARD_NAME.fullmatch, shard_names(storage))):
        return True
    beside_records = records.RUNS in names or set(names) <= SWEEP.files | SWEEP.folders
    return SPEC in names and beside_records and storage.read(SPEC).startswith(SPEC_HEADER)
