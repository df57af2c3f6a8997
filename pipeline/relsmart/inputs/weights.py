"""Read a marginal: a weight for each point, in one row or one column."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from math import isclose
from typing import Any, NamedTuple

import numpy as np

from relsmart.inputs import binary, text
from relsmart.inputs.amounts import FORMS, WEIGHT, amount, amounts
from relsmart.inputs.complaints import AmbiguityError, key, reading
from relsmart.inputs.hypotheses import read_class
from relsmart.inputs.matching import check_not_names, match_points
from relsmart.inputs.table import (
    MISSING,
    NAME_HEADINGS,
    NOTE_HEADINGS,
    Column,
    Table,
    counted,
    is_numbering,
    is_rising,
    is_total,
    mostly,
    summary,
)
from relsmart.values.sources import Source, SourceLike
from relsmart_core.errors import InputError

MAX_WEIGHTS = 10**6

_MOST_CELLS = 20 * MAX_WEIGHTS
_WEIGHT_HEADING = re.compile(
    r"(.*[\W_])?(weight|w|mass|prob|probability|p|count|n|freq|frequency|share|proportion|percent)s?([\W_].*)?", re.I
)
_DIGITS_AND_SIGNS = re.compile(r"[^\w#]*\d[\W\d]*")
_SPLIT_WEIGHT = re.compile(r"[-+−]?\d+(,\d+([eE][-+]?\d+)?)?\s*%?|\d+\s*/\s*\d+")


class Points(NamedTuple):
    """What is known of the class's points: how many there are, and their names in its header."""

    size: int | None = None
    names: Sequence[str] = ()


class SavedWeights(NamedTuple):
    values: tuple[float, ...]
    summary: str


class _Weights(NamedTuple):
    """The cells of the weights, how to locate one, and the columns that could name their points."""

    cells: Sequence[str]
    place: Callable[[int], str]
    origin: str
    beside: list[Column]
    skipped: list[str]


def read_weights(path: SourceLike, *, hypotheses: SourceLike | None = None) -> tuple[float, ...]:
    """The weights in a file, not yet normalised. They may be written as 0.25, 0,25, 1/4 or 25%.

    They come in the file's order. But if they have names, and the header of the class in the file
    `hypotheses` has the same names, they come in the order of that header.
    """
    saved = None if hypotheses is None else read_class(hypotheses)
    return read_marginal(path, Points(saved.matrix.shape[1], saved.points) if saved else Points()).values


def read_marginal(path: SourceLike, points: Points) -> SavedWeights:
    source, separator = Source.of(path), None
    with reading(source):
        if source.suffix == ".npy":
            table = _array_table(source)
        elif source.suffix == ".parquet":
            table = binary.parquet_table(source, _check_size)
        else:
            sheet = _rejoined(text.read_sheet(source))
            table = text.sheet_table(sheet, _is_value, partial(_numbers_points, points.size))
            separator = sheet.separator
        _check_size(len(table), len(table.columns))
        table = table.without_ignored(source)
        found = (
            _in_row(source, table) if len(table) == 1 and source.column is None else _in_column(source, table, points)
        )
        found = _without_total(source, found)
        values = amounts(found.cells, found.place, semicolons=separator == ";")
        if source.names:
            names, order = match_points([c for c in found.beside if c.is_index], points.names, chosen=True)
        else:
            notes = [column for column in found.beside if column.is_headed(NOTE_HEADINGS) or source.names is False]
            names, order = match_points([column for column in found.beside if column not in notes], points.names)
        if points.size not in (None, len(values)):
            raise InputError(
                f"The marginal has {len(values)} weights, but the class has {points.size} points. They were read "
                f"from {found.origin}; the keys header, column and total choose another reading."
            )
    placed = f"matched to the points by {names}" if names else "in the order of the file"
    skipped = [*found.skipped, *(str(column) for column in found.beside if column is not names)]
    told = summary(source, [f"{counted(len(values), 'weight', 'weights')} from {found.origin}", placed], skipped)
    return SavedWeights(tuple(values[row] for row in order) if order else tuple(values), told)


def series_weights(series: Any, points: Points) -> list[Any]:
    """The values of a pandas Series, matched to the points by its index."""
    values = series.tolist()
    index = Column(0, "index", [str(name) for name in series.index], range(1, len(values) + 1))
    try:
        order = match_points([index], points.names)[1]
    except InputError as error:
        raise InputError(
            "the Series' index does not name the class's points; reindex it, or give its values"
        ) from error
    return [values[row] for row in order] if order else list(values)


def _check_size(rows: int, columns: int) -> None:
    if not 0 < max(rows, columns) <= MAX_WEIGHTS or not 0 < rows * columns <= _MOST_CELLS:
        raise InputError(f"Got {rows:,} by {columns:,} values; use a row or column of 1 to {MAX_WEIGHTS:,} weights.")


def _array_table(source: Source) -> Table:
    array = binary.load_array(source)
    if array.ndim not in (1, 2) or (array.ndim == 2 and 1 not in array.shape):
        raise InputError(f"Got weights of shape {array.shape}; use one row or one column.")
    _check_size(array.size, 1)
    return Table([Column(1, None, np.array(array).ravel(), range(1, array.size + 1))])


def _is_value(cell: str) -> bool:
    """Whether a cell is a weight, or an attempt at one."""
    return bool(WEIGHT.fullmatch(cell) or _DIGITS_AND_SIGNS.fullmatch(cell))


def _rejoined(sheet: text.Sheet) -> text.Sheet:
    """Undo the splitting of a single column of weights such as 0,5 or 1 / 2."""
    if sheet.source.separator or sheet.source.header or sheet.separator not in ", ":
        return sheet
    data = [row for row in sheet.rows if not row.is_comment and any(map(_is_value, row.cells))]
    lines = {row.number: sheet.separator.join(row.cells[: row.width]) for row in data}
    if len(data) < 2 or not all(map(_SPLIT_WEIGHT.fullmatch, lines.values())):
        return sheet
    if sheet.separator == ",":
        if any(row.number + 1 == data[0].number and row.width == 2 for row in sheet.rows):
            return sheet  # a header of two columns
        has_names = len({row.cells[0] for row in data}) == len(data)
        has_header = len(data) == 2 and data[0].cells == ["0", "1"]  # as pandas heads two unnamed columns
        if all(row.width == 2 for row in data) and (has_names or has_header):
            raise AmbiguityError(
                f"Row {data[0].number}, {lines[data[0].number]!r},",
                ("one weight with a decimal comma", key("separator", text.ONE_COLUMN)),
                ("two columns", key("separator", ",")),
            )
    return text.read_sheet(replace(sheet.source, separator=text.ONE_COLUMN))


def _numbers_points(size: int | None, row: text.Row, below: list[text.Row]) -> bool:
    """Whether a first row of numbers is a header: above one row of weights, or as pandas heads unnamed columns."""
    corner, numbers = text.numbered_cells(row)
    headed = bool(corner) and corner[0].lower() in NAME_HEADINGS
    if numbers == ["0"]:
        entries = sum(any(map(_is_value, other.cells)) and not any(map(is_total, other.cells)) for other in below)
        return entries == size or (headed and below[0].cells[0] != "" and (size is None or corner[0] == ""))
    if len(numbers) < 2 or not (is_numbering(numbers) or headed):
        return False
    if not corner and len(numbers) == 2 and is_numbering([each.cells[0] for each in (row, *below)]):
        if len(below) == 1:
            raise text.header_or_data(row)
        return False
    return len(below) == 1 or (corner[:1] == [""] and below[0].cells[0] != "")


def _in_row(source: Source, table: Table) -> _Weights:
    first, *rest = table.columns
    is_word = first.cells[0][:1].isalpha() and first.cells[0].lower() not in MISSING
    columns = rest if rest and (first.is_index or first.is_headed(NAME_HEADINGS) or is_word) else table.columns
    names = [column.heading for column in columns if column.heading is not None]
    beside = [Column(0, "header", names, [], is_index=True)] if names and len(columns) > 1 else []
    skipped = [*table.skipped, *([str(first)] if columns is rest else [])]
    cells = [column.cells[0] for column in columns]
    return _Weights(cells, lambda index: columns[index].place(0), f"row {first.rows[0]}", beside, skipped)


def _in_column(source: Source, table: Table, points: Points) -> _Weights:
    named = table.find(source.names) if source.names else None
    column = table.find(source.column) if source.column is not None else _weights_column(table, named)
    beside = [other for other in table.columns if other is not column]
    rivals = []
    if named is column:
        raise InputError(f"names and column are both {column}; leave out one.")
    if named:
        beside = [replace(other, is_index=other is named) for other in beside]
    elif source.column is not None and source.names is None:
        rivals = [c for c in beside if _is_numeric(c) and not c.is_index and not c.is_headed(NAME_HEADINGS)]
        for rival in rivals:
            check_not_names(rival, points.names)
    beside = [other for other in beside if other not in rivals]
    return _Weights(column.cells, column.place, str(column), beside, [*table.skipped, *map(str, rivals)])


def _is_numeric(column: Column) -> bool:
    return mostly(WEIGHT.fullmatch, [cell for cell in column.cells if cell])


def _weights_column(table: Table, named: Column | None) -> Column:
    """The one column of numbers that does not name the rows."""
    columns = [column for column in table.columns if column is not named and not column.is_index]
    unnamed = [column for column in columns if not column.is_headed(NAME_HEADINGS)] or columns[-1:]
    headed = [column for column in unnamed if _WEIGHT_HEADING.fullmatch(column.heading or "")]
    numeric = [
        column for column in unnamed if _is_numeric(column) or (column in headed and any(map(_is_value, column.cells)))
    ]
    if not numeric:
        column = (headed or unnamed or table.columns)[-1]
        raise InputError(f"{column.place(0)}; {FORMS}.")
    first = next((column for column in columns if column.heading != ""), columns[0])
    if numeric == [first] and first.heading is None and len(columns) > 1 and is_numbering(first.cells):
        numeric.append(columns[-1])  # numbered points whose weights cannot be read look just the same
    else:
        whole = [all(map(str.isdecimal, column.cells[:-1])) for column in (first, numeric[-1])]
        look_like_weights = bool(headed) or whole == [True, False]
        numeric = [c for c in numeric if c in headed or not _names_rows(c, first, look_like_weights)] or numeric[-1:]
    if len(numeric) > 1:
        raise AmbiguityError("The weights", *((f"in {column}", key("column", column.key)) for column in numeric[:4]))
    return numeric[0]


def _names_rows(column: Column, first: Column, others_look_like_weights: bool) -> bool:
    """Whether a column of numbers counts the rows, or stands first under a header as an index does."""
    cells = column.cells[: -1 if is_total(column.cells[-1]) else None]
    if column.heading is None or column is not first:
        return is_numbering(cells) and (column is first or column.heading is not None)
    shuffled_count = set(cells) == set(map(str, range(len(cells))))  # from 0, as few lists of weights are
    identifiers = len(set(cells)) == len(cells) and (all(map(str.isdecimal, cells)) or is_rising(cells))
    return is_numbering(cells) or shuffled_count or (identifiers and others_look_like_weights)


def _without_total(source: Source, found: _Weights) -> _Weights:
    """Drop a last entry that has a total's name. In a list of word counts, "total" may be one more word."""
    name = next((column.cells[-1] for column in found.beside if is_total(column.cells[-1])), None)
    if source.total is False or len(found.cells) < 2 or not (name or source.total):
        return found
    *parts, total = map(amount, found.cells)
    values = [part or 0 for part in parts]
    if not source.total and total is not None and not isclose(total, sum(values), rel_tol=0.05):
        if total <= max(values) or str(name).lower() == "all":
            return found
        readings = ("a total that is off", key("total", True)), ("the weight of a point", key("total", False))
        raise AmbiguityError(f"{found.place(len(parts))}, which", *readings)
    beside = [replace(column, values=column.values[:-1]) for column in found.beside]
    return found._replace(cells=found.cells[:-1], beside=beside, skipped=[*found.skipped, "the total"])
