"""Tallies on storage: Parquet files that are written once, and merged when there are many."""

import logging
from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import suppress
from hashlib import sha256
from typing import Any, overload

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from relsmart.ledger import Ledger, Paused, Tallies, Traits
from relsmart.manifest import Place
from relsmart.storage import Storage

SHARDS = "shards"
DAMAGED = "damaged"
PAUSED = "paused.parquet"
MAX_SMALL_SHARDS = 8
FULL_SHARD_ROWS = 500_000

_PLACE = {"problem": pl.String, "instance": pl.String, "n": pl.String, "beta": pl.Float64}
_PLACE |= {"role": pl.String, "name": pl.String}
_STREAM = {"seed": pl.Int64, "subject": pl.String, "m": pl.String}
_TRAITS = {"method": pl.String, "bound": pl.String, "bias": pl.Float64, "ripple": pl.Float64}
_ROW = {"block": pl.Int64, "target_index": pl.Int32, "target": pl.String}
_SUMS = {"trials": pl.Int64, "total": pl.Float64, "squares": pl.Float64, "half": pl.Float64}
SCHEMA = pl.Schema(_PLACE | _STREAM | _TRAITS | _ROW | _SUMS)
_KEY = [*_STREAM, "block", "target_index"]
_NEEDED = [name for name in SCHEMA if name not in _PLACE]

log = logging.getLogger("relsmart")


class DamagedShardError(Exception):
    pass


def write_shard(storage: Storage, batch: Sequence[Tallies], places: Mapping[str, Place]) -> None:
    """Store tallies, a row for each block and target."""
    _store(storage, _table(batch, places))


def write_paused(storage: Storage, paused: Paused, places: Mapping[str, Place]) -> None:
    """Replace the record of unfinished blocks. It is laid out as a shard, but kept apart from them."""
    if parts := [part for blocks in paused.values() for part in blocks.values()]:
        storage.write(PAUSED, _encoded(_table(parts, places)))
    else:
        storage.delete(PAUSED)


def read_paused(storage: Storage, subjects: Container[str]) -> Paused:
    """The unfinished blocks of these subjects. If the record is damaged, they start again."""
    paused: Paused = {}
    with suppress(FileNotFoundError, DamagedShardError):
        for run in _runs(_open(storage, PAUSED, _NEEDED)):
            if run.key[1] in subjects:
                for block, sums in enumerate(run.sums, run.first):
                    paused.setdefault(run.key, {})[block] = run._replace(
                        first=block, sums=sums[None], targets=list(run.targets)
                    )
    return paused


def _table(batch: Sequence[Tallies], places: Mapping[str, Place]) -> pa.Table:
    batch = sorted(batch, key=lambda tallies: (tallies.key, tallies.first))
    heads = []
    for (seed, subject, m), _, _, traits, _ in batch:
        problem, instance, n, *rest = places[subject]
        heads.append((problem, instance, str(n), *rest, seed, subject, str(m), *traits))
    blocks, widths = np.array([tallies.sums.shape[:2] for tallies in batch]).T
    owner = np.repeat(np.arange(len(batch)), blocks * widths)
    within = np.arange(len(owner)) - (np.cumsum(blocks * widths) - blocks * widths)[owner]
    block, index = np.divmod(within, widths[owner])
    names = pl.Series([name for tallies in batch for name in tallies.targets], dtype=pl.String)
    sums = np.concatenate([tallies.sums.reshape(-1, 4) for tallies in batch])
    rows = pl.DataFrame(heads, schema=_PLACE | _STREAM | _TRAITS, orient="row")[owner].with_columns(
        block=block + np.array([tallies.first for tallies in batch])[owner],
        target_index=index,
        target=names.gather((np.cumsum(widths) - widths)[owner] + index),
        **dict(zip(_SUMS, sums.T, strict=True)),
    )
    return rows.cast(SCHEMA).to_arrow(compat_level=pl.CompatLevel.oldest())


def shard_names(storage: Storage) -> list[str]:
    return [name for name in storage.names(SHARDS) if name.endswith(".parquet") and name[0] != "."]


def read_ledger(storage: Storage, *, repair: bool = False) -> Ledger:
    """Every stored tally. A damaged shard is named and skipped, and with `repair` set aside."""
    ledger, read = Ledger(), set[str]()
    while True:  # a running sweep may merge shards under a reader, who then looks again
        vanished = False
        for name in sorted(set(shard_names(storage)) - read):
            read.add(name)
            try:
                for tallies in _runs(_open(storage, f"{SHARDS}/{name}", _NEEDED)):
                    ledger.add(tallies)
            except FileNotFoundError:
                vanished = True
            except DamagedShardError as error:
                _set_aside(storage, name, error, repair=repair)
        if not vanished:
            return ledger


def compact(storage: Storage) -> None:
    """Merge small shards while there are many. The replacement is written first, so a kill loses nothing."""
    while True:
        small = sorted((rows, name) for name in shard_names(storage) if (rows := _rows(name)) < FULL_SHARD_ROWS)
        if len(small) <= MAX_SMALL_SHARDS:
            return
        total, tables = 0, dict[str, pa.Table]()
        for rows, name in small:  # leave a shard alone until its juniors outweigh it, so that few rows move
            if total >= FULL_SHARD_ROWS or (len(tables) >= MAX_SMALL_SHARDS // 2 and rows > 2 * total):
                break
            total += rows
            try:
                tables[name] = _open(storage, f"{SHARDS}/{name}", list(SCHEMA))
            except DamagedShardError as error:
                _set_aside(storage, name, error, repair=True)
        if tables:
            merged = _store(storage, _merged(list(tables.values())))
            for name in tables.keys() - {merged}:
                storage.delete(f"{SHARDS}/{name}")


def _merged(tables: list[pa.Table]) -> pa.Table:
    """Each row once, with a stream's rows together and in order. Text stays coded, in a fraction of the memory."""
    table = pa.concat_tables(tables).unify_dictionaries().combine_chunks()
    keys = {name: table[name].chunk(0) for name in _KEY}
    codes = pl.DataFrame({name: np.from_dlpack(getattr(key, "indices", key)) for name, key in keys.items()})
    return table.take(codes.with_row_index().unique(_KEY, keep="first").sort(_KEY)["index"].to_arrow())


def copy_shards(source: Storage, target: Storage) -> None:
    for name in shard_names(source):
        data = source.read(f"{SHARDS}/{name}")
        target.write(f"{SHARDS}/{_name(_rows(name), data)}", data)


def _name(rows: int, data: bytes) -> str:
    return f"{rows}-{sha256(data).hexdigest()[:20]}.parquet"


def _rows(name: str) -> int:
    """A shard's name starts with its number of rows. One that a user renamed is left as it is."""
    count = name.partition("-")[0]
    return int(count) if count.isdecimal() else FULL_SHARD_ROWS


def _encoded(rows: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    repeating = [name for name in SCHEMA if name not in ("total", "squares", "half")]
    pq.write_table(rows, sink, use_dictionary=repeating, write_page_checksum=True, store_schema=False)
    return bytes(sink.getvalue())


def _store(storage: Storage, rows: pa.Table) -> str:
    data = _encoded(rows)
    name = _name(len(rows), data)
    storage.write(f"{SHARDS}/{name}", data)
    return name


def _open(storage: Storage, path: str, columns: list[str]) -> pa.Table:
    data = pa.BufferReader(storage.read(path))
    text = [column for column in columns if SCHEMA[column] == pl.String]
    try:
        file = pq.ParquetFile(data, read_dictionary=text, page_checksum_verification=True)
        table = file.read(columns).select(columns)
    except (pa.ArrowException, OSError, KeyError, UnicodeDecodeError) as error:
        raise DamagedShardError(str(error).splitlines()[0]) from error
    return table.unify_dictionaries().combine_chunks()


def _set_aside(storage: Storage, name: str, error: Exception, *, repair: bool) -> None:
    if repair:
        storage.move(f"{SHARDS}/{name}", f"{DAMAGED}/{name}")
    fate = f"Moved it to {DAMAGED}/; its blocks are computed again." if repair else "A run would replace it."
    log.warning("The shard %s/%s/%s is damaged (%s). %s", storage, SHARDS, name, error, fate)


def _runs(table: pa.Table) -> Iterator[Tallies]:
    """Cut a shard's rows into runs of consecutive blocks."""
    if not len(table):
        return
    column = {name: table[name].chunk(0) for name in _NEEDED}
    block, index, seed = (np.from_dlpack(column[name]) for name in ("block", "target_index", "seed"))
    heads = np.flatnonzero(index == 0)
    fresh = np.ones(len(heads), bool)
    fresh[1:] = np.diff(block[heads]) != 1
    for codes in (seed, np.from_dlpack(column["subject"].indices), np.from_dlpack(column["m"].indices)):
        fresh[1:] |= np.diff(codes[heads]) != 0
    starts = heads[fresh]
    stops = np.append(starts[1:], len(table))
    sums = np.stack([np.from_dlpack(column[name]) for name in _SUMS], dtype=np.float64).T
    firsts = pl.DataFrame(table.select([*_STREAM, *_TRAITS, "block"]).take(pl.Series(starts).to_arrow())).iter_rows()
    words, codes = column["target"].dictionary.to_pylist(), np.from_dlpack(column["target"].indices)
    shared: dict[Any, Traits] = {}
    for row, start, stop, width in zip(
        firsts, starts.tolist(), stops.tolist(), (index[stops - 1] + 1).tolist(), strict=True
    ):
        traits = shared.get(row[3:7]) or shared.setdefault(row[3:7], Traits(*row[3:7]))
        key = (row[0], row[1], int(row[2]))
        yield Tallies(key, row[7], sums[start:stop].reshape(-1, width, 4), traits, _Names(words, codes, start, width))


class _Names(Sequence[str]):
    """A cell's target names, decoded only when one is asked for."""

    __slots__ = ("_codes", "_count", "_start", "_words")

    def __init__(self, words: list[str], codes: Any, start: int, count: int) -> None:
        self._words, self._codes, self._start, self._count = words, codes, start, count

    def __len__(self) -> int:
        return self._count

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[str]: ...
    def __getitem__(self, index: int | slice) -> str | Sequence[str]:
        if isinstance(index, slice):
            return list(self)[index]
        return str(self._words[self._codes[self._start + range(self._count)[index]]])
