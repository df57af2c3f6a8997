"""Pick the rows of a table by the values in its columns."""

from collections.abc import Iterable, Mapping
from math import e
from typing import Any

import polars as pl

from relsmart.values.sizes import as_list
from relsmart_core.errors import InputError, unknown

_TRUTHS = {"true": True, "false": False}


def pick(frame: pl.DataFrame, where: Mapping[str, Any]) -> pl.DataFrame:
    """The rows that have, in each named column, the value given or one of a list. None picks the empty cells.

    Text is read as on the command line: as its column's type, and with commas between several values.
    """
    for key, given in where.items():
        if key not in frame.columns:
            raise unknown("column", key, frame.columns)
        column = frame[key]
        values = [_typed(column, part) for value in as_list(given) or [None] for part in _parts(column, value)]
        frame = frame.filter(pl.any_horizontal(pl.col(key).eq_missing(value) for value in values))
    return frame


def select(frame: pl.DataFrame, where: Mapping[str, Any], what: str) -> pl.DataFrame:
    """As `pick`, but raises `InputError` if no row is left. `what` names a row."""
    frame = pick(frame, where)
    if frame.is_empty():
        raise InputError(f"These results have no {what}" + (f" with {dict(where)}." if where else "."))
    return frame


def read_conditions(words: Iterable[str]) -> dict[str, list[str]]:
    """Read ``column=values`` words. A column that is named twice gets both values.

    >>> read_conditions(["learner=erm", "beta=0.1,0.2", "learner=oig"])
    {'learner': ['erm', 'oig'], 'beta': ['0.1,0.2']}
    """
    where: dict[str, list[str]] = {}
    for word in words:
        column, equals, values = (part.strip() for part in word.partition("="))
        if not equals:
            raise InputError(f"Got --where {word}; write it as column=values, such as --where learner=erm,oig.")
        where.setdefault(column, []).append(values)
    return where


def _parts(column: pl.Series, value: Any) -> list[Any]:
    """An instance's name holds commas of its own, so text that stands in the column is not split."""
    if not isinstance(value, str) or (column.dtype == pl.String and value in column):
        return [value]
    return [part.strip() for part in value.split(",")]


def _typed(column: pl.Series, value: Any) -> Any:
    if value is None:
        return None
    try:
        if column.dtype.is_numeric():
            return e if value == "e" else float(value)
        if column.dtype == pl.Boolean:
            return _TRUTHS[str(value).lower()]
        return str(value) if column.dtype == pl.String else pl.Series([value], dtype=column.dtype).item()
    except (KeyError, TypeError, ValueError, OverflowError, pl.exceptions.PolarsError):
        raise InputError(f"Got {column.name} = {value!r}, but that column holds {column.dtype} values.") from None
