"""Tallies on storage: Parquet files that are written once, and merged when there are many."""

import logging
import re
from collections.abc import Container, Iterator, Mapping, Sequence
from hashlib import sha256
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from relsmart.model.ledger import FullTallies, Ledger, Paused, SeededCell, Tallies
from relsmart.model.manifest import CurveTitle
from relsmart.store.shard_format import (
    DamagedShardError,
    as_rows,
    as_tallies,
    can_merge,
    decode,
    encode,
    has_every_column,
    merged,
)
from relsmart.store.storage import DamagedFileError, Storage

SHARDS = "shards"
DAMAGED = "damaged"
PAUSED = "paused.parquet"
MAX_SMALL_SHARDS = 8
FULL_SHARD_ROWS = 500_000
SHARD_NAME = re.compile(r"([0-9]+)-[0-9a-f]{20}\.parquet")
"""The number of rows, and a hash of the content."""

log = logging.getLogger("relsmart")


class Stored(NamedTuple):
    """The tallies in a folder's healthy shards, and the names of its damaged ones."""

    ledger: Ledger
    damaged: list[str]


def write_shard(storage: Storage, batch: Sequence[Tallies], titles: Mapping[str, CurveTitle]) -> None:
    _store(storage, as_rows(batch, titles))


def write_paused(storage: Storage, paused: Paused, titles: Mapping[str, CurveTitle]) -> None:
    """Replace the record of unfinished blocks. It is laid out as a shard, but kept apart from them."""
    if parts := [part for blocks in paused.values() for part in blocks.values()]:
        storage.write(PAUSED, encode(as_rows(parts, titles)))
    else:
        storage.delete(PAUSED)


def read_paused(storage: Storage, curve_ids: Container[str]) -> Paused:
    """The unfinished blocks of these curves. If the record is damaged, they start again."""
    paused: Paused = {}
    try:
        table = decode(storage.read(PAUSED), whole=False)
    except FileNotFoundError:
        return paused
    except DamagedShardError as error:
        log.warning("%s", storage.damaged(PAUSED, error, "Its unfinished blocks start again."))
        return paused
    for run in as_tallies(table):
        if run.key[1] in curve_ids:
            for block, sums in enumerate(run.sums, run.first):
                part = run._replace(first=block, sums=sums[None], targets=list(run.targets))
                paused.setdefault(run.key, {})[block] = part
    return paused


def shard_names(storage: Storage) -> list[str]:
    return [name for name in storage.names(SHARDS) if name.endswith(".parquet") and name[0] != "."]


def read_shards(storage: Storage) -> Stored:
    """Every stored tally. A damaged shard is named and skipped. It writes nothing."""
    stored = Stored(Ledger(), [])
    for name, runs in _each_shard(storage, stored.ledger):
        if isinstance(runs, DamagedFileError):
            log.warning("%s", runs)
            stored.damaged.append(name)
        else:
            for tallies in runs.tallies:
                stored.ledger.add(tallies)
    return stored


def read_ledger(storage: Storage) -> Ledger:
    return read_shards(storage).ledger


def set_aside(storage: Storage, name: str) -> None:
    """Move a damaged shard out of the way, never onto one that was set aside earlier."""
    taken, free = storage.names(DAMAGED), name
    while free in taken:
        free = f"again-{free}"
    storage.move(f"{SHARDS}/{name}", f"{DAMAGED}/{free}")


def copy_new_blocks(source: Storage, target: Storage, ledger: Ledger) -> None:
    """Copy the blocks that `ledger`, which holds the target's tallies, lacks. They are added to it too.

    Where only one of the folders races a cell, its blocks differ in size, and the target keeps its own.
    """
    for _, shard in _each_shard(source, Ledger(), whole=True):
        if isinstance(shard, DamagedFileError) or not shard.tallies:
            continue
        is_new = []
        for tallies in shard.tallies:
            cell_tallies, (blocks, targets, _) = ledger.get(tallies.key), tallies.sums.shape
            fits = _widths_agree([tallies], ledger)
            numbers = range(tallies.first, tallies.first + blocks)
            new = [cell_tallies is None or (fits and not cell_tallies.has(block)) for block in numbers]
            is_new.append(np.repeat(new, targets))
        rows = shard.rows.filter(np.concatenate(is_new)).combine_chunks()
        if len(rows):
            _store(target, rows)
            for tallies in as_tallies(rows):
                ledger.add(tallies)


def add_missing_columns(storage: Storage) -> None:
    """Rewrite the shards that lack a column, so that one scan reads them all. A kill loses nothing, as in `compact`."""
    for name in shard_names(storage):
        try:
            table = _open(storage, name, whole=True)
        except DamagedFileError:  # the next reader names it
            continue
        if not has_every_column(storage.read(f"{SHARDS}/{name}")):
            _store(storage, table)
            storage.delete(f"{SHARDS}/{name}")


def compact(storage: Storage) -> None:
    """Merge small shards while there are many. The replacement is written first, so a kill loses nothing."""
    unmergeable = set[str]()
    while True:
        sizes = ((_rows(name), name) for name in shard_names(storage) if name not in unmergeable)
        small = sorted((rows, name) for rows, name in sizes if rows is not None and rows < FULL_SHARD_ROWS)
        if len(small) <= MAX_SMALL_SHARDS:
            return
        total, tables = 0, dict[str, pa.Table]()
        for rows, name in small:  # a large shard waits until the smaller ones add up to half of it, so few rows move
            if total >= FULL_SHARD_ROWS or (len(tables) >= max(MAX_SMALL_SHARDS // 2, 2) and rows > 2 * total):
                break
            try:
                table = _open(storage, name, whole=True)
            except (DamagedFileError, FileNotFoundError):  # the next reader names it
                table = None
            if table is not None and len(table) and can_merge([*tables.values(), table]):
                tables[name] = table
                total += rows
            else:
                unmergeable.add(name)
        if len(tables) > 1:
            replacement = _store(storage, merged(list(tables.values())))
            for name in tables.keys() - {replacement}:
                storage.delete(f"{SHARDS}/{name}")
        else:
            unmergeable.update(tables)


class _Shard(NamedTuple):
    rows: pa.Table
    tallies: list[Tallies]


def _each_shard(
    storage: Storage, known: Ledger, *, whole: bool = False
) -> Iterator[tuple[str, _Shard | DamagedFileError]]:
    """Each shard once, or what is wrong with it. A running sweep may merge shards meanwhile, so it looks again."""
    seen = set[str]()
    look_again = True
    while look_again:
        look_again = False
        for name in sorted(set(shard_names(storage)) - seen):
            seen.add(name)
            try:
                rows = _open(storage, name, whole=whole)
                tallies = list(as_tallies(rows))
                if not _widths_agree(tallies, known):
                    raise _damaged(storage, name, "a cell's blocks differ in their targets")
            except FileNotFoundError:
                look_again = True
            except DamagedFileError as error:
                yield name, error
            else:
                yield name, _Shard(rows, tallies)


def _widths_agree(runs: list[Tallies], known: Ledger) -> bool:
    """A cell races in all its blocks or in none. Without a race, all its blocks have the same targets."""
    widths: dict[SeededCell, int | None] = {}
    for key, _, sums, _, _, contenders in runs:
        width = sums.shape[1] if contenders is None else None
        if (earlier := known.get(key)) is not None:
            widths[key] = len(earlier.targets) if isinstance(earlier, FullTallies) else None
        if widths.setdefault(key, width) != width:
            return False
    return True


def _open(storage: Storage, name: str, *, whole: bool) -> pa.Table:
    try:
        table = decode(storage.read(f"{SHARDS}/{name}"), whole=whole)
    except DamagedShardError as error:
        raise _damaged(storage, name, error) from error
    if _rows(name) not in (None, len(table)):
        raise _damaged(storage, name, f"it has {len(table)} rows, and its name says {_rows(name)}")
    return table


def _damaged(storage: Storage, name: str, fault: object) -> DamagedFileError:
    advice = f"It is skipped; a run moves it to {DAMAGED}/ and computes its blocks again."
    return storage.damaged(f"{SHARDS}/{name}", fault, advice)


def _rows(name: str) -> int | None:
    """None for a shard that a user renamed, which compaction leaves as it is."""
    match = SHARD_NAME.fullmatch(name)
    return int(match[1]) if match else None


def _store(storage: Storage, rows: pa.Table) -> str:
    data = encode(rows)
    name = f"{len(rows)}-{sha256(data).hexdigest()[:20]}.parquet"
    storage.write(f"{SHARDS}/{name}", data)
    return name
