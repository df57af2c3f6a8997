"""What a folder keeps beside its tallies: the runs, the failures, the tables and their history."""

import io
import json
import platform
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any, NamedTuple

import polars as pl

from relsmart import schemas
from relsmart.lease import LEASES
from relsmart.ledger import Cell
from relsmart.manifest import Manifest, read_manifest
from relsmart.paths import MANIFEST
from relsmart.shards import SHARDS
from relsmart.storage import TEMPORARY, Storage, StorageError
from relsmart_core.errors import InputError

RUNS = "runs.json"
FAILURES = "failures.json"
_PACKAGES = ("relsmart", "numpy", "scipy", "numba", "polars", "pyarrow", "ray", "prefect")


class Failure(NamedTuple):
    """A block that raised on every attempt. `cell` and `block` are what `replay` takes."""

    cell: str
    seed: int
    block: int
    what: str
    traceback: str

    @property
    def summary(self) -> str:
        return f"{self.what}, cell {self.cell}, block {self.block}: {self.traceback.strip().splitlines()[-1]}"


def failed_cells(failures: Iterable[Failure]) -> list[Cell]:
    return [Cell.parse(failure.cell) for failure in failures]


def existing_manifest(storage: Storage) -> Manifest | None:
    """The manifest of a folder that is about to be written to, or None if it is new."""
    return read_manifest(storage) if check_folder(storage) else None


def check_folder(storage: Storage) -> bool:
    """Whether the folder has a manifest. One that holds something else is refused."""
    try:
        names = storage.names()
    except StorageError as error:
        raise InputError(f"Cannot use {storage} for results: {error.__cause__}") from error
    if MANIFEST in names:
        return True
    foreign = [name for name in names if name not in (LEASES, ".DS_Store") and not name.endswith(TEMPORARY)]
    if foreign and not {SHARDS, RUNS} <= set(names):
        raise InputError(f"{storage} holds something else ({foreign[0]}); use a new or empty folder for --out.")
    return False


def clear_leftovers(storage: Storage) -> None:
    """Delete the half-written files of a killed run. The caller holds the lease."""
    for folder in ("", f"{SHARDS}/"):
        for name in storage.names(folder):
            if name.endswith(TEMPORARY) and len(name) == 32 + len(TEMPORARY):
                storage.delete(folder + name)


def read_runs(storage: Storage) -> list[dict[str, Any]]:
    return _read_list(storage, RUNS)


def record_run(storage: Storage, manifest: Manifest, command: str, earlier: Sequence[Any] = ()) -> int:
    """Note the spec and the package versions of a run that is starting, and give its number."""
    runs = read_runs(storage)
    specs = (run["spec"] for run in reversed(runs) if "spec" in run)
    run = {
        "run": len(runs) + 1,
        "command": command,
        "started": datetime.now(UTC).isoformat(timespec="seconds"),
        "versions": {"python": platform.python_version()} | {name: version(name) for name in _PACKAGES},
        **({} if next(specs, None) == (spec := manifest.spec()) else {"spec": spec}),
        **({"sources": list(earlier)} if earlier else {}),
    }
    storage.write(RUNS, json.dumps([*runs, run], indent=1).encode())
    return len(runs) + 1


def read_failures(storage: Storage) -> tuple[Failure, ...]:
    return tuple(Failure(**entry) for entry in _read_list(storage, FAILURES))


def write_failures(storage: Storage, failures: Sequence[Failure]) -> None:
    if failures:
        storage.write(FAILURES, json.dumps([failure._asdict() for failure in failures], indent=1).encode())
    else:
        storage.delete(FAILURES)


def write_table(storage: Storage, name: str, table: pl.DataFrame) -> None:
    data = io.BytesIO()
    table.write_parquet(data)
    storage.write(f"{name}.parquet", data.getvalue())


def read_history(storage: Storage) -> pl.DataFrame:
    try:
        return pl.read_parquet(storage.read("history.parquet"))
    except FileNotFoundError:
        return pl.DataFrame(schema=schemas.HISTORY)
    except pl.exceptions.PolarsError as error:
        raise InputError(f"{storage}/history.parquet is damaged ({error}); restore it or delete it.") from error


def extend_history(storage: Storage, fits: pl.DataFrame, *, run: int, rounds: int) -> pl.DataFrame:
    rows = fits.with_columns(run=run, finished=datetime.now(UTC), rounds=rounds)
    history = pl.concat([read_history(storage), rows.select(schemas.HISTORY.names()).cast(schemas.HISTORY)])
    write_table(storage, "history", history)
    return history


def _read_list(storage: Storage, name: str) -> list[dict[str, Any]]:
    try:
        return list(json.loads(storage.read(name)))
    except FileNotFoundError:
        return []
    except ValueError as error:
        raise InputError(f"{storage}/{name} is damaged ({error}); restore it or delete it.") from error
