"""What a folder keeps beside its tallies: the runs, the failures, the tables and their history.

A command that only reads names a damaged record and goes on without it. One that would write over it is refused.
"""

import io
import json
import logging
import platform
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any, TypeVar

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel, TypeAdapter

from relsmart.model import schemas
from relsmart.model.failures import Failure, failed_cells
from relsmart.model.manifest import Manifest
from relsmart.store.manifest_file import first_fault
from relsmart.store.storage import DamagedFileError, Storage
from relsmart.values.parameters import NO_PARAMETERS

RUNS = "runs.json"
FAILURES = "failures.json"
STALLS = "stalled.json"
HISTORY = "history.parquet"
_PACKAGES = ("relsmart", "numpy", "scipy", "numba", "polars", "pyarrow", "ray", "prefect")
_RESTORE_OR_MOVE = (
    "Restore it from a copy, or move it out of the folder: that record then starts afresh, and no result changes."
)
_WITH_PARAMETERS = pl.col("parameters").fill_null(NO_PARAMETERS)

Record = TypeVar("Record")
log = logging.getLogger("relsmart")


class _Run(BaseModel):
    """The keys of a run's record that are read back. `sources` has the runs of the folders that it merged."""

    started: str
    versions: dict[str, str]
    sources: list[list["_Run"]] = []


_RUNS = TypeAdapter(list[_Run])
_FAILURES = TypeAdapter(tuple[Failure, ...])
_STALLS = TypeAdapter(tuple[str, ...])


def read_runs(storage: Storage, *, strict: bool = False) -> list[dict[str, Any]]:
    def parse(data: bytes) -> list[dict[str, Any]]:
        _RUNS.validate_json(data)
        return list(json.loads(data))

    return read_record(storage, RUNS, parse, _RESTORE_OR_MOVE, strict=strict) or []


def record_run(storage: Storage, manifest: Manifest, command: str, earlier: Sequence[Any] = ()) -> int:
    """Note the spec and the package versions of a run that is starting, and give its number."""
    runs = read_runs(storage, strict=True)
    number = max([len(runs), *read_history(storage, strict=True)["run"].drop_nulls()]) + 1
    specs = (run["spec"] for run in reversed(runs) if "spec" in run)
    run = {
        "run": number,
        "command": command,
        "started": datetime.now(UTC).isoformat(timespec="seconds"),
        "versions": {"python": platform.python_version()} | {name: version(name) for name in _PACKAGES},
        **({} if next(specs, None) == (spec := manifest.spec()) else {"spec": spec}),
        **({"sources": list(earlier)} if earlier else {}),
    }
    _write_list(storage, RUNS, [*runs, run])
    return int(number)


def numpy_versions(runs: Iterable[dict[str, Any]]) -> Iterator[str]:
    """The versions of NumPy that may have drawn a folder's tallies. A merge draws none itself."""
    for run in runs:
        if run.get("command") != "merge" and "numpy" in run["versions"]:
            yield run["versions"]["numpy"]
        for source in run.get("sources", ()):
            yield from numpy_versions(source)


def read_failures(storage: Storage) -> tuple[Failure, ...]:
    def parse(data: bytes) -> tuple[Failure, ...]:
        failures = _FAILURES.validate_json(data)
        failed_cells(failures)
        return failures

    return read_record(storage, FAILURES, parse, "It is ignored; the next run tries those cells and replaces it.") or ()


def write_failures(storage: Storage, failures: Sequence[Failure]) -> None:
    _write_list(storage, FAILURES, [failure._asdict() for failure in failures])


def read_stalls(storage: Storage) -> tuple[str, ...]:
    """A line for each cell that had long given no answer when a run last stored its work."""
    return read_record(storage, STALLS, _STALLS.validate_json, "It is ignored, and the next run replaces it.") or ()


def write_stalls(storage: Storage, lines: Sequence[str]) -> None:
    _write_list(storage, STALLS, lines)


def write_table(storage: Storage, name: str, table: pl.DataFrame) -> None:
    data = io.BytesIO()
    table.write_parquet(data)
    storage.write(f"{name}.parquet", data.getvalue())


def parse_table(data: bytes, schema: pl.Schema, needed: Iterable[str]) -> pl.DataFrame:
    """A stored table that has the `needed` columns. Another release may have given it more or fewer of the rest."""
    # polars can panic on a corrupt file, and Arrow raises.
    stored = pq.ParquetFile(pa.BufferReader(data), page_checksum_verification=True).read()
    stored.validate(full=True)
    table = pl.DataFrame(stored)
    if missing := [name for name in needed if name not in table.columns]:
        raise ValueError(f"it has no column {missing[0]}")
    return table.cast({name: kind for name, kind in schema.items() if name in table.columns})


def read_history(storage: Storage, *, strict: bool = False) -> pl.DataFrame:
    """Columns that the stored file lacks are null, and those that this release does not know are kept."""
    needed = ("run", "finished", "rounds", "exponent")
    stored = read_record(
        storage, HISTORY, lambda data: parse_table(data, schemas.HISTORY, needed), _RESTORE_OR_MOVE, strict=strict
    )
    empty = pl.DataFrame(schema=schemas.HISTORY)
    return empty if stored is None else pl.concat([empty, stored], how="diagonal").with_columns(_WITH_PARAMETERS)


def history_rows(fits: pl.DataFrame, *, run: int, rounds: int) -> pl.DataFrame:
    """What a run that ends now adds to the history."""
    if fits.is_empty():
        return schemas.NO_HISTORY.clone()
    rows = fits.with_columns(run=run, finished=datetime.now(UTC), rounds=rounds)
    return rows.select(schemas.HISTORY.names()).cast(schemas.HISTORY)


def extend_history(storage: Storage, fits: pl.DataFrame, *, run: int, rounds: int) -> pl.DataFrame:
    added = history_rows(fits, run=run, rounds=rounds)
    history = pl.concat([read_history(storage, strict=True), added], how="diagonal")
    write_table(storage, "history", history)
    return history


def read_record(
    storage: Storage, name: str, parse: Callable[[bytes], Record], advice: str, *, strict: bool = False
) -> Record | None:
    """A file's parsed content, or None if it is missing. A damaged one raises if `strict`, and else is named."""
    try:
        data = storage.read(name)
        try:
            return parse(data)
        except (ValueError, OSError, pa.ArrowException, pl.exceptions.PolarsError) as error:
            raise storage.damaged(name, first_fault(error), advice) from error
    except FileNotFoundError:
        return None
    except DamagedFileError as error:
        if strict:
            raise
        log.warning("%s", error)
        return None


def _write_list(storage: Storage, name: str, entries: Sequence[object]) -> None:
    """An empty list is stored as no file."""
    if entries:
        storage.write(name, json.dumps(list(entries), indent=1).encode())
    else:
        storage.delete(name)
