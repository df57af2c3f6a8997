"""Pick the rows of a table by the values in its columns."""

from collections.abc import Collection, Iterable, Mapping
from math import e
from typing import Any

import polars as pl

from relsmart.specs.loading import read_overrides
from relsmart.values.parameters import from_text
from relsmart.values.sizes import as_list
from relsmart_core.errors import InputError, unknown

_TRUTHS = {"true": True, "false": False}
_MOST_LISTED = 12


def pick(frame: pl.DataFrame, where: Mapping[str, Any]) -> pl.DataFrame:
    """The rows that have, in each named column or parameter, the value given or one of a list.

    None picks the empty cells. Text is read as on the command line: as its column's type, and with commas
    between several values.
    """
    known = pickable(frame)
    for key, given in where.items():
        if key not in known:
            raise unknown("column", key, {name for name in known if "." not in name})
        if key not in frame.columns:
            frame = _pick_by_parameter(frame, key.removeprefix("parameters."), given)
            continue
        column = frame[key]
        values = [_typed(column, part) for value in as_list(given) or [None] for part in _parts(column, value)]
        frame = frame.filter(pl.any_horizontal(pl.col(key).eq_missing(value) for value in values))
    return frame


def pickable(frame: pl.DataFrame) -> set[str]:
    """The columns and the parameters. A parameter with a column's name is picked as ``parameters.name``."""
    names = {name for text in frame["parameters"].unique() for name in from_text(text)}
    return {*frame.columns, *names, *(f"parameters.{name}" for name in names)}


def _pick_by_parameter(frame: pl.DataFrame, name: str, given: Any) -> pl.DataFrame:
    wanted = list(as_list(given) or [None])
    for text in [value for value in wanted if isinstance(value, str)]:
        wanted += as_list(read_overrides([f"value={text}"])["value"])
    texts = [text for text in frame["parameters"].unique() if from_text(text).get(name) in wanted]
    return frame.filter(pl.col("parameters").is_in(texts))


def select(frame: pl.DataFrame, where: Mapping[str, Any], what: str) -> pl.DataFrame:
    """As `pick`, but raises `InputError` if no row is left. `what` names a row."""
    picked = pick(frame, where)
    if picked.is_empty():
        raise nothing_picked([frame], where, what)
    return picked


def nothing_picked(frames: Collection[pl.DataFrame], where: Mapping[str, Any], what: str) -> InputError:
    """The error for a choice that leaves no row. For each key that alone leaves none, it lists the values there are."""
    asked = " and ".join(f"{key} = {', '.join(map(str, as_list(given) or [None]))}" for key, given in where.items())
    sentences = [f"These results have no {what} with {asked}." if where else f"These results have no {what}."]
    for key, given in where.items():
        having = [frame for frame in frames if len(frame) and key in pickable(frame)]
        if having and all(pick(frame, {key: given}).is_empty() for frame in having):
            found = [value for frame in having for value in _values(frame, key) if value is not None]
            values = list(dict.fromkeys(map(str, found))) or ["(none here)"]
            more = ", …" if len(values) > _MOST_LISTED else "."
            sentences.append(f"Choose {key} from: {', '.join(values[:_MOST_LISTED])}{more}")
    return InputError(" ".join(sentences))


def _values(frame: pl.DataFrame, key: str) -> list[Any]:
    if key in frame.columns:
        return frame[key].unique(maintain_order=True).to_list()
    name = key.removeprefix("parameters.")
    return [from_text(text).get(name) for text in frame["parameters"].unique(maintain_order=True)]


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
