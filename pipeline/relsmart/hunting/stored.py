"""A hunt's folder, and the finished blocks in it."""

import json
from functools import partial
from typing import NamedTuple
from uuid import uuid4

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from relsmart.hunting.blocks import Block
from relsmart.store.folder import Layout
from relsmart.store.lease import LEASES, holder
from relsmart.store.records import parse_table, read_record
from relsmart.store.storage import FolderLike, Storage

SUMMARY, CLASSES, BLOCKS, BEST = "hunt.txt", "classes.parquet", "blocks", "best"
LAYOUT = Layout(SUMMARY, frozenset({SUMMARY, CLASSES}), frozenset({BLOCKS, BEST, LEASES}))

_MEASURED = "relsmart.measured"
_SMALL_ROWS, _MOST_SMALL = 50_000, 32


def hunt_status(folder: FolderLike) -> str | None:
    """What the last run on a hunt's folder said, and who is at work on it. None for any other folder."""
    storage = Storage(folder)
    if SUMMARY not in storage.names():
        return None
    writer = holder(storage)
    return storage.read(SUMMARY).decode(errors="replace") + (f"\nRunning: {writer}." if writer else "\nNot running.")


class _Shard(NamedTuple):
    """The rows of some blocks, and how many classes each of those measured."""

    rows: pl.DataFrame
    measured: dict[int, int]


class StoredBlocks:
    """The blocks of one hunt. Their files start with its identity, so those of another hunt are left alone.

    Attributes
    ----------
    measured
        For each finished block, how many classes it tried.
    """

    def __init__(self, storage: Storage, identity: str, schema: pl.Schema) -> None:
        """Read what is stored. A damaged file is named, and its blocks count as missing."""
        self.measured: dict[int, int] = {}
        self._storage, self._prefix, self._schema = storage, f"{BLOCKS}/{identity}-", schema
        self._shards: dict[str, _Shard] = {}
        self._unstored: dict[int, Block] = {}
        self._damaged: list[str] = []
        names = [f"{BLOCKS}/{name}" for name in storage.names(BLOCKS) if name.endswith(".parquet")]
        own = [name for name in names if name.startswith(self._prefix)]
        self.follows_another = bool(names) and not own
        for name in own:
            shard = read_record(storage, name, partial(_parse, schema), "Its classes are measured again.")
            if shard is None:
                self._damaged.append(name)
                continue
            new = {block: count for block, count in shard.measured.items() if block not in self.measured}
            self._shards[name] = _Shard(shard.rows.filter(pl.col("block").is_in(list(new))), new)
            self.measured |= new

    def rows(self) -> pl.DataFrame:
        return pl.concat([pl.DataFrame(schema=self._schema), *(shard.rows for shard in self._shards.values())])

    def add(self, number: int, block: Block) -> None:
        self._unstored[number] = block
        self.measured[number] = block.measured

    def flush(self) -> None:
        if self._unstored:
            self._write([_Shard(rows, {number: count}) for number, (rows, count) in self._unstored.items()])
            self._unstored.clear()

    def tidy(self) -> None:
        """Delete the damaged files, and join the small ones once there are many."""
        small = [name for name, shard in self._shards.items() if len(shard.rows) < _SMALL_ROWS]
        if len(small) > _MOST_SMALL:
            self._write([self._shards.pop(name) for name in small])
        for name in (*self._damaged, *(name for name in small if name not in self._shards)):
            self._storage.delete(name)

    def take_rows(self) -> pl.DataFrame:
        """All rows in one piece of memory. They are forgotten here, since there may be many."""
        rows = self.rows()
        self._shards.clear()
        return pl.DataFrame([rows.drop_in_place(name).rechunk() for name in self._schema])

    def _write(self, parts: list[_Shard]) -> None:
        measured = {block: count for part in parts for block, count in part.measured.items()}
        shard = _Shard(pl.concat([part.rows for part in parts], rechunk=True), measured)
        table = shard.rows.to_arrow().replace_schema_metadata({_MEASURED: json.dumps(measured)})
        data, name = pa.BufferOutputStream(), f"{self._prefix}{uuid4().hex}.parquet"
        pq.write_table(table, data, compression="zstd", write_page_checksum=True)
        self._storage.write(name, data.getvalue().to_pybytes())
        self._shards[name] = shard


def _parse(schema: pl.Schema, data: bytes) -> _Shard:
    metadata = pq.read_schema(pa.BufferReader(data)).metadata or {}
    measured = json.loads(metadata.get(_MEASURED.encode(), ""))
    return _Shard(parse_table(data, schema, schema), {int(block): int(count) for block, count in measured.items()})
