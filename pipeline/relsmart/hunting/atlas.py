"""`classes.parquet`: a hunt's rows as users read them, best first."""

from collections.abc import Iterator

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from relsmart.hunting.request import SCORE, SHAPE, Hunt
from relsmart.hunting.rows import best_first, unpack
from relsmart_core.hunting.labelings import labels

_LABELINGS_AT_ONCE = 2**22
_MOST_STRINGS = 2 * 10**7
"""A frame takes 16 bytes for each string, so past this many the hypotheses are held as an Enum."""


def bit_strings(points: int) -> list[str]:
    """Each labeling, with the label of point 0 first."""
    return ["".join(map(str, row)) for row in labels(points)]


class Atlas:
    """The rows of all blocks, and their order. Hypotheses are spelled out a slice at a time, to save memory."""

    def __init__(self, hunt: Hunt, rows: pl.DataFrame) -> None:
        if hunt.search:  # two blocks can meet the same class
            same = [name for name in ("members", "marginal", "weights", "m") if name in rows.columns]
            rows = rows.sort("block", maintain_order=True).unique(same, keep="first", maintain_order=True)
        self.hunt, self.rows, self._order = hunt, rows, best_first(rows)

    def ranked(self) -> Iterator[pl.DataFrame]:
        """The compact rows, best first, in slices. An empty atlas has one empty slice."""
        step = _LABELINGS_AT_ONCE >> self.hunt.points
        for start in range(0, max(len(self._order), 1), step):
            yield self.rows[self._order[start : start + step]]

    def parquet(self) -> bytes:
        data, tables = pa.BufferOutputStream(), map(self._table, self.ranked())
        first = next(tables)
        # Without Arrow's schema, readers see plain strings where we hold dictionaries.
        with pq.ParquetWriter(data, first.schema, compression="zstd", store_schema=False) as writer:
            writer.write_table(first)
            for table in tables:
                writer.write_table(table)
        return bytes(data.getvalue())

    def frame(self) -> pl.DataFrame:
        many = self.rows["size"].cast(pl.Int64).sum() > _MOST_STRINGS
        kinds = pl.Schema({"hypotheses": pl.List(pl.Enum(bit_strings(self.hunt.points)) if many else pl.String)})
        kinds["marginal"] = pl.String
        return pl.concat([pl.DataFrame(self._table(part)).cast(kinds) for part in self.ranked()], rechunk=False)

    def _table(self, part: pl.DataFrame) -> pa.Table:
        hunt = self.hunt
        labelings = np.flatnonzero(unpack(hunt, part["members"].to_numpy())) % 2**hunt.points
        ends = np.append(0, part["size"].to_numpy().cumsum()).astype(np.int32)
        columns = {"hypotheses": pa.ListArray.from_arrays(ends, _picked(bit_strings(hunt.points), labelings))}
        if hunt.vary_marginal:
            weights = part["weights"].cast(pl.List(pl.Int64))
            names = [hunt.marginal(0, tuple(row)).label for row in weights.to_list()]
            columns |= {"marginal": pa.array(names, pa.string()), "weights": weights.to_arrow()}
        else:
            columns["marginal"] = _picked([marginal.label for marginal in hunt.marginals], part["marginal"].to_numpy())
        columns |= {name: part[name].cast(pl.Int64).to_arrow() for name in SHAPE}
        return pa.table(columns | {name: part[name].to_arrow() for name in (SCORE, *hunt.columns)})


def _picked(words: list[str], places: NDArray[np.integer]) -> pa.DictionaryArray:
    return pa.DictionaryArray.from_arrays(places.astype(np.int32), words)
