"""Measure and score a batch of classes, and hold the rows compactly."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from relsmart.hunting.request import SCORE, SHAPE, Hunt, column_of
from relsmart_core.hunting.labelings import vc_dimensions
from relsmart_core.hunting.quantities import rounded
from relsmart_core.marginals import Marginal
from relsmart_core.protocols import Bools

SCORE_DIGITS = 12
"""A score is rounded at this digit of the largest quantity in it, so that what cancels gives exactly 0."""

Rows = dict[str, NDArray[Any]]


def measure(hunt: Hunt, members: Bools, marginal: Marginal) -> Rows:
    """A row for each class and m that meets the condition. The column `class` has its place in `members`."""
    ms, weights, condition = hunt.quantities.ms, marginal.weights(hunt.points), hunt.condition
    place, at = np.divmod(np.arange(len(members) * len(ms)), len(ms))
    rows: Rows = {"class": place, "at": at, "m": np.array(ms)[at]}
    rows |= {"size": members.sum(axis=1)[place], "vc": vc_dimensions(members)[place]}

    def meeting(rows: Rows) -> Rows:
        assert condition is not None
        verdict = condition.values(rows, members[rows["class"]], weights)
        kept = np.nan_to_num(verdict) != 0
        for name in rows.keys() & set(hunt.columns):  # a row that could not be measured stays, with no score
            undecided = np.isnan(verdict) & np.isnan(rows[name])
            kept[undecided], rows[SCORE][undecided] = True, np.nan
        return {name: column[kept] for name, column in rows.items()}

    early = condition is not None and {SCORE, *hunt.columns}.isdisjoint(condition.reads)
    if early:  # it needs no quantity, so what fails it is never measured
        rows = meeting(rows)
    wanted, place = np.unique(rows["class"], return_inverse=True)
    for name, values in hunt.quantities.measure(members[wanted], marginal).items():
        rows[column_of(name)] = values[place, rows["at"]]

    score = hunt.score.values(rows, members[rows["class"]], weights)
    terms = [rows[name] for name in hunt.score.reads if name in hunt.columns] or [np.ones_like(score)]
    scale = np.fmax.reduce([np.abs(score), *terms])
    rows[SCORE] = np.where(np.isfinite(score), rounded(score, SCORE_DIGITS, scale), np.nan)
    return meeting(rows) if condition and not early else rows


def schema(hunt: Hunt) -> pl.Schema:
    """`members` has a bit for each labeling, and `marginal` counts through the hunt's. A search may add `weights`."""
    kinds: dict[str, Any] = {"block": pl.Int32, "members": pl.Array(pl.UInt8, max(2**hunt.points // 8, 1))}
    kinds |= {"marginal": pl.Int32} | ({"weights": pl.Array(pl.Int16, hunt.points)} if hunt.vary_marginal else {})
    kinds |= dict(zip(SHAPE, (pl.Int16, pl.Int8, pl.Int32), strict=True))
    return pl.Schema(kinds | dict.fromkeys((SCORE, *hunt.columns), pl.Float64))


def as_frame(hunt: Hunt, rows: Rows, members: Bools, block: int) -> pl.DataFrame:
    """`rows` must also have the columns `marginal` and, if they vary, `weights`."""
    if not len(rows["class"]):
        return pl.DataFrame(schema=schema(hunt))
    columns = rows | {"members": np.packbits(members, axis=1)[rows["class"]], "block": np.full_like(rows["m"], block)}
    return pl.DataFrame({name: columns[name] for name in schema(hunt)}).cast(schema(hunt)).fill_nan(None)


def unpack(hunt: Hunt, packed: Any) -> Bools:
    """The classes in some values of the column `members`."""
    return np.unpackbits(np.asarray(packed, np.uint8), axis=-1, count=2**hunt.points).astype(bool)


def best_first(frame: pl.DataFrame) -> NDArray[np.intp]:
    """The order of the rows: by score, with the undefined last; then by size, by m, and as they were measured."""
    keys = [frame[name].to_numpy() for name in ("block", "m", "size")]
    return np.lexsort([*keys, -frame[SCORE].to_numpy()])
