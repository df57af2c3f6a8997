"""Tallies as Parquet: a row for each block and target that it measured. Reading checks all that the tables rely on."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, get_args, overload

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from relsmart.model.ledger import Provenance, Tallies
from relsmart.model.manifest import CurveTitle
from relsmart.values.parameters import NO_PARAMETERS
from relsmart_core.protocols import Bound, Method

_TITLE = {"problem": pl.String, "instance": pl.String, "n": pl.String, "beta": pl.Float64}
_TITLE |= {"role": pl.String, "name": pl.String, "parameters": pl.String}
_CELL = {"seed": pl.Int64, "subject": pl.String, "m": pl.String}
_PROVENANCE = {"method": pl.String, "bound": pl.String, "bias": pl.Float64, "ripple": pl.Float64}
_PROVENANCE |= {"at_least": pl.Float64}
_ROW = {"block": pl.Int64, "target_index": pl.Int32, "target": pl.String, "contenders": pl.Int32}
_SUMS = {"trials": pl.Int64, "total": pl.Float64, "squares": pl.Float64, "half": pl.Float64}
SCHEMA = pl.Schema(_TITLE | _CELL | _PROVENANCE | _ROW | _SUMS)
DEFAULTS: dict[str, Any] = dict.fromkeys(_TITLE) | {"parameters": NO_PARAMETERS, "at_least": None, "contenders": 0}
"""The columns that a shard may lack, and their values then. Every column that is added to `SCHEMA` needs one."""

_KEY = [*_CELL, "block", "contenders", "target_index"]
_NEEDED = [name for name in SCHEMA if name not in _TITLE]
_CODED_TEXT = pa.dictionary(pa.int32(), pa.string())
_ARROW_TYPES = {pl.String: _CODED_TEXT, pl.Float64: pa.float64(), pl.Int64: pa.int64(), pl.Int32: pa.int32()}
_ROUNDING = 1e-9


class DamagedShardError(Exception):
    pass


def as_rows(batch: Sequence[Tallies], titles: Mapping[str, CurveTitle]) -> pa.Table:
    batch = sorted(batch, key=lambda tallies: (tallies.key, tallies.first))
    heads = []
    for (seed, curve_id, m), _, _, provenance, _, _ in batch:
        problem, instance, n, *rest = titles[curve_id]
        heads.append((problem, instance, str(n), *rest, seed, curve_id, str(m), *provenance))
    blocks, widths = np.array([tallies.sums.shape[:2] for tallies in batch]).T
    owner = np.repeat(np.arange(len(batch)), blocks * widths)
    within = np.arange(len(owner)) - (np.cumsum(blocks * widths) - blocks * widths)[owner]
    block, index = np.divmod(within, widths[owner])
    names = pl.Series([name for tallies in batch for name in tallies.targets], dtype=pl.String)
    racing = np.array([tallies.contenders is not None for tallies in batch])
    positions = index.copy()
    if racing.any():
        measured = [np.tile(t.contenders, len(t.sums)) for t in batch if t.contenders is not None]
        positions[racing[owner]] = np.concatenate(measured)
    sums = np.concatenate([tallies.sums.reshape(-1, 4) for tallies in batch])
    rows = pl.DataFrame(heads, schema=_TITLE | _CELL | _PROVENANCE, orient="row")[owner].with_columns(
        block=block + np.array([tallies.first for tallies in batch])[owner],
        target_index=positions,
        contenders=(widths * racing)[owner],
        target=names.gather((np.cumsum(widths) - widths)[owner] + index),
        **dict(zip(_SUMS, sums.T, strict=True)),
    )
    return rows.select(SCHEMA.names()).cast(SCHEMA).to_arrow(compat_level=pl.CompatLevel.oldest())


def encode(rows: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    repeating = [name for name in rows.column_names if name not in ("target_index", "total", "squares", "half")]
    coding = {"use_dictionary": repeating, "column_encoding": {"target_index": "DELTA_BINARY_PACKED"}}
    pq.write_table(rows, sink, **coding, compression="zstd", write_page_checksum=True, store_schema=False)
    return bytes(sink.getvalue())


def decode(data: bytes, *, whole: bool) -> pa.Table:
    """The columns that tallies need, or with `whole` every column, also those that `SCHEMA` does not know.

    Text stays coded, in a fraction of the memory. Raises `DamagedShardError`.
    """
    try:
        stored = pq.read_schema(pa.BufferReader(data))
        wanted = list(dict.fromkeys([*SCHEMA, *stored.names])) if whole else _NEEDED
        present = [name for name in wanted if name in stored.names]
        text = [name for name in present if _is_text(stored.field(name).type)]
        file = pq.ParquetFile(pa.BufferReader(data), read_dictionary=text, page_checksum_verification=True)
        table = file.read(present)
        table = pa.table({name: _column(table, name) for name in wanted})
        table.validate(full=True)
        table = table.unify_dictionaries().combine_chunks()
        _check_values(table)
    except (pa.ArrowException, OSError, LookupError, ValueError) as error:
        raise DamagedShardError(error) from error
    return table


def has_every_column(data: bytes) -> bool:
    return set(SCHEMA) <= set(pq.read_schema(pa.BufferReader(data)).names)


def merged(tables: list[pa.Table]) -> pa.Table:
    """Each row once, with a cell's rows together and in order. It has every column that any table has."""
    widest_first = sorted(tables, key=lambda table: -table.num_columns)
    table = pa.concat_tables(widest_first, promote_options="default").unify_dictionaries().combine_chunks()
    codes = pl.DataFrame({name: _numbers(table, name) for name in _KEY})
    return table.take(codes.with_row_index().unique(_KEY, keep="first").sort(_KEY)["index"].to_arrow())


def can_merge(tables: list[pa.Table]) -> bool:
    """Not if they give one unknown column different types."""
    try:
        pa.unify_schemas([table.schema for table in tables])
    except pa.ArrowException:
        return False
    return True


def as_tallies(table: pa.Table) -> Iterator[Tallies]:
    """Cut decoded rows into runs of consecutive blocks. In turn, these cover every row."""
    if not len(table):
        return
    starts, stops, widths = _runs(table, *_blocks(table))
    sums = np.stack([_numbers(table, name) for name in _SUMS], dtype=np.float64).T
    firsts = pl.DataFrame(table.select([*_CELL, *_PROVENANCE, "block"]).take(pl.Series(starts).to_arrow())).iter_rows()
    words, codes = _words(table, "target"), _numbers(table, "target")
    index, racing = _numbers(table, "target_index"), (_numbers(table, "contenders")[starts] > 0).tolist()
    shared: dict[Any, Provenance] = {}
    runs = zip(firsts, starts.tolist(), stops.tolist(), widths.tolist(), racing, strict=True)
    for row, start, stop, width, races in runs:
        provenance = shared.get(row[3:-1]) or shared.setdefault(row[3:-1], Provenance(*row[3:-1]))
        key = (row[0], row[1], int(row[2]))
        names, contenders = _Names(words, codes, start, width), index[start:stop].astype(np.int64) if races else None
        yield Tallies(key, row[-1], sums[start:stop].reshape(-1, width, 4), provenance, names, contenders)


def _runs(table: pa.Table, heads: Any, widths: Any) -> tuple[Any, Any, Any]:
    """For each run of consecutive blocks of one cell: its first row, its end, and its number of targets.

    `heads` and `widths` are what `_blocks` gives. Each block of a race is a run of its own.
    """
    fresh = _numbers(table, "contenders")[heads] > 0
    fresh[0] = True
    fresh[1:] |= (np.diff(_numbers(table, "block")[heads]) != 1) | fresh[:-1].copy()
    for name in _CELL:
        fresh[1:] |= np.diff(_numbers(table, name)[heads]) != 0
    starts = heads[fresh]
    stops = np.append(starts[1:], len(table))
    return starts, stops, widths[fresh]


def _blocks(table: pa.Table) -> tuple[Any, Any]:
    """The first row of each block, and its number of rows."""
    index = _numbers(table, "target_index")
    begins = index[1:] <= index[:-1]
    for name in (*_CELL, "block", "contenders"):
        column = _numbers(table, name)
        begins |= column[1:] != column[:-1]
    heads = np.flatnonzero(np.append(True, begins))
    return heads, np.diff(heads, append=len(table))


def _is_text(kind: pa.DataType) -> bool:
    values = kind.value_type if pa.types.is_dictionary(kind) else kind
    return values in (pa.string(), pa.large_string(), pa.string_view())


def _column(table: pa.Table, name: str) -> pa.ChunkedArray | pa.Array:
    """One column with its type in `SCHEMA`, or its default."""
    if name not in SCHEMA:
        return table[name]
    kind = _ARROW_TYPES[SCHEMA[name].base_type()]
    if name in table.column_names:
        column = table[name]
        if column.null_count and name not in DEFAULTS:
            raise ValueError(f"its column {name} has gaps")
        if name in _SUMS and column.type in (pa.float16(), pa.float32()):
            raise ValueError(f"its column {name} was rounded")
        return column if column.type == kind else column.cast(kind)
    if name not in DEFAULTS:
        raise ValueError(f"it has no column {name}")
    if kind == _CODED_TEXT:
        return pa.repeat(pa.scalar(DEFAULTS[name], pa.string()), len(table)).dictionary_encode()
    return pa.repeat(pa.scalar(DEFAULTS[name], kind), len(table))


def _check_values(table: pa.Table) -> None:
    if not len(table):
        return
    index = _numbers(table, "target_index")
    heads, rows = _blocks(table)
    contenders = _numbers(table, "contenders")[heads]
    has_all = (contenders == 0) | (_numbers(table, "block")[heads] == 0)
    if (index[heads] < 0).any() or (index[heads + rows - 1] != rows - 1)[has_all].any():
        raise ValueError("its rows are out of order")
    _, stops, widths = _runs(table, heads, rows)
    if (rows != np.where(contenders, contenders, widths[np.searchsorted(stops, heads, side="right")])).any():
        raise ValueError("a block lacks some of its rows")
    trials = _numbers(table, "trials")
    methods = np.array(_words(table, "method"))
    exact = (methods == "exact")[_numbers(table, "method")]
    most = np.maximum(trials, 1) * (1 + _ROUNDING)
    sums = (_numbers(table, name) for name in ("total", "squares", "half"))
    possible = (
        all(((column >= 0) & (column <= most)).all() for column in sums)
        and np.where(exact, trials == 0, trials > 0).all()
        and all((_numbers(table, name) >= 0).all() for name in ("seed", "block", "bias", "ripple"))
        and all(end is None or 0 <= end <= 1 for end in table["at_least"].unique().to_pylist())
        and all(m.isdecimal() for m in _words(table, "m"))
        and set(methods) <= set(get_args(Method))
        and set(_words(table, "bound")) <= set(get_args(Bound))
    )
    if not possible:
        raise ValueError("it holds values that no run gives")


def _numbers(table: pa.Table, name: str) -> Any:
    """A column without a copy; for text, its codes."""
    column = table[name].chunk(0)
    return np.from_dlpack(getattr(column, "indices", column))


def _words(table: pa.Table, name: str) -> list[str]:
    """What a text column's codes stand for."""
    return list(table[name].chunk(0).dictionary.to_pylist())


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
