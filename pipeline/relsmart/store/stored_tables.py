"""The tables and the figure in a folder, and what would be lost by replacing them."""

from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

import polars as pl

from relsmart.model import schemas
from relsmart.store import records
from relsmart.store.storage import Storage
from relsmart.tables.results import TABLES, Results

FIGURE = "blowup.png"
_OWN_COLUMNS = {
    "errors": ("n", "beta", "m", "learner", "error", "lo", "hi", "trials"),
    "certificates": ("n", "beta", "m", "certifier", "rate", "lo", "hi", "trials"),
    "crossings": ("n", "m_learned"),
    "fits": ("exponent",),
}
"""What every release gives each table, and tells it from the others."""

Tables = Mapping[str, pl.DataFrame]


class Loss(NamedTuple):
    """How many rows of a stored table its replacement lacks, and how many it has unfinished or on fewer trials."""

    table: str
    dropped: int
    weakened: int

    def __str__(self) -> str:
        counts = {"dropped": self.dropped, "left unfinished or on fewer trials": self.weakened}
        parts = " and ".join(f"{count:,} row(s) {fate}" for fate, count in counts.items() if count)
        return f"{self.table}.parquet: {parts}"


def tables_of(results: Results) -> Tables:
    return {name: getattr(results, name) for name in TABLES}


def read_tables(storage: Storage) -> Tables:
    """The stored tables that can be read. A damaged one is named."""
    tables = {}
    for name in TABLES:
        needed = (*_OWN_COLUMNS[name], "problem", "instance", "status")
        parse = partial(records.parse_table, schema=getattr(schemas, name.upper()), needed=needed)
        table = records.read_record(storage, f"{name}.parquet", parse, "A run or `relsmart fit` rebuilds it.")
        if table is not None:
            tables[name] = table
    return tables


def write_tables(storage: Storage, tables: Tables) -> None:
    for name, table in tables.items():
        records.write_table(storage, name, table)


def losses(stored: Tables, new: Tables) -> str:
    """In words, what the stored tables have and the new ones lack. Empty if nothing would be lost."""
    found = (_loss(name, stored[name], new[name]) for name in new if name in stored)
    return "; ".join(str(loss) for loss in found if loss.dropped or loss.weakened)


def shortfall(storage: Storage, results: Results) -> str:
    """What a folder's stored tables have and its shards do not give. Empty for a healthy folder."""
    return losses(read_tables(storage), tables_of(results)) if results.cells_left else ""


def write_figure(storage: Storage, results: Results) -> None:
    """Draw the blowup if some fit has sizes to show, and otherwise remove an older drawing."""
    if results.crossings["fitted"].any():
        from relsmart.figures.gallery import blowup_png  # matplotlib is slow to import

        storage.write(FIGURE, blowup_png(results))
    else:
        storage.delete(FIGURE)


def _loss(name: str, stored: pl.DataFrame, new: pl.DataFrame) -> Loss:
    key = [column for column in (*schemas.FIT_KEY, "n", "m") if column in stored.columns and column in new.columns]
    trials = pl.sum("trials") if "m" in key else pl.lit(0)  # a fit's trials also follow the choice of its sizes
    before, after = (
        table.filter(pl.col("status") != "failed")
        .group_by(key)  # sizes beyond 2^53 can share a key
        .agg(rows=pl.len().cast(pl.Int64), finished=(pl.col("status") != "partial").sum(), trials=trials)
        for table in (stored, new)
    )
    both = before.join(after, on=key, how="left", nulls_equal=True, suffix="_after")
    dropped = (pl.col("rows") - pl.col("rows_after").fill_null(0)).clip(lower_bound=0)
    weaker = (pl.col("finished_after") < pl.col("finished")) | (pl.col("trials_after") < pl.col("trials"))
    return Loss(name, *both.select(dropped=dropped.sum(), weakened=weaker.sum()).row(0))
