"""Read examples: one in each row, with a feature in each column."""

import re
from collections.abc import Sequence
from contextlib import nullcontext
from math import isfinite
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from relsmart.inputs import binary, text
from relsmart.inputs.complaints import AmbiguityError, key, reading
from relsmart.inputs.table import (
    MISSING,
    NOTE_HEADINGS,
    Column,
    Table,
    counted,
    is_numbering,
    is_total,
    mostly,
    number,
    shortened,
    summary,
)
from relsmart.values.sources import TEXT, Source
from relsmart_core.errors import InputError
from relsmart_core.protocols import Floats

MAX_VALUES = 10**7

Columns = Sequence[int | str] | None

_INDEX_HEADINGS = ("", "#", "id", "index")
_LABEL_HEADING = re.compile(r"(.*[\W_])?(label|class|target|outcome|response|species|diagnosis)(e?s)?", re.I)
_BOOLEANS = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}
_THOUSANDS = {mark: re.compile(rf"[-+−]?[1-9]\d{{0,2}}\{mark}\d{{3}}") for mark in ",."}
_WHOLE = re.compile(r"[-+−]?\d+")


class SavedPoints(NamedTuple):
    """The rows as saved, equal ones included, with a name for each column."""

    rows: Floats
    columns: tuple[str, ...]
    summary: str


def read_points(given: Any, columns: Columns = None) -> SavedPoints:
    """The examples in a `Source`, a pandas or polars frame, or an array. `columns` go by heading, or by number from 1.

    >>> read_points([[0.1, 5], [0.2, 7]], [2]).summary
    'Read points: 2 rows of 1 feature (x2); skipped column 1.'
    """
    is_file, is_frame = isinstance(given, Source), hasattr(given, "columns")
    source = given if is_file else Source("points")
    with reading(source) if is_file else nullcontext():
        separator = None
        if is_file:
            table, separator = _file_table(source)
        else:
            table = binary.frame_table(given) if is_frame else _array_table(given)
        _check_size(len(table), len(table.columns))
        kept = _without_total(source, table.without_ignored(source))
        features = [_chosen(kept, wanted) for wanted in columns] if columns else _default_features(source, kept)
        values = {column: _numbers(column, separator) for column in features}
        numeric = _checked_features(values, look_for_label=not columns and (is_file or is_frame))
        names = tuple(map(_name, values))
        if len(set(names)) < len(names):
            raise InputError(f"Several columns are headed {max(names, key=names.count)!r}; give each its own heading.")
    rows = np.column_stack(numeric) + 0.0  # −0 is 0
    found = f"{counted(len(rows), 'row', 'rows')} of {counted(len(names), 'feature', 'features')} ({shortened(names)})"
    skipped = [*kept.skipped, *(str(column) for column in kept.columns if column not in values)]
    return SavedPoints(rows, names, summary(source, [found], skipped))


def _check_size(rows: int, columns: int) -> None:
    if not 0 < rows * columns <= MAX_VALUES:
        raise InputError(f"Got {rows:,} rows of {columns:,} columns; use from 1 to {MAX_VALUES:,} values in all.")


def _file_table(source: Source) -> tuple[Table, str | None]:
    if source.column is not None:
        raise InputError("column picks weights; pick features with the spec's key columns.")
    if source.suffix == ".npy":
        return _array_table(binary.load_array(source)), None
    if source.suffix == ".parquet":
        return binary.parquet_table(source, _check_size), None
    sheet = text.read_sheet(source)
    return text.sheet_table(sheet, lambda cell: _value(cell) is not None, _numbers_columns), sheet.separator


def _array_table(given: Any) -> Table:
    try:
        array = np.asarray(given)
    except ValueError as error:
        raise InputError("The rows of points differ in length; give each a value for every column.") from error
    if array.ndim not in (1, 2):
        raise InputError(
            f"Got points of shape {array.shape}; use a row for each example and a column for each feature."
        )
    _check_size(len(array), array[:1].size)
    rows = range(1, len(array) + 1)
    if array.dtype.names:
        return Table([Column(place, name, array[name], rows) for place, name in enumerate(array.dtype.names, 1)])
    return Table([Column(place, None, values, rows) for place, values in enumerate(array.reshape(len(rows), -1).T, 1)])


def _value(cell: str) -> float | None:
    value = _BOOLEANS.get(cell.lower(), None if "_" in cell else number(cell))
    return value if value is not None and isfinite(value) else None


def _numbers_columns(row: text.Row, below: list[text.Row]) -> bool:
    """Whether a first row 0, 1, 2, … is how pandas heads unnamed columns."""
    corner, numbers = text.numbered_cells(row)
    if corner not in ([], [""]) or not numbers or numbers != list(map(str, range(len(numbers)))):
        return False
    if corner or not any(_WHOLE.fullmatch(cell) for other in below for cell in other.cells):
        return True
    raise text.header_or_data(row)


def _without_total(source: Source, table: Table) -> Table:
    """Drop a last row that is named Total."""
    named = any(is_total(str(column.values[-1])) for column in table.columns)
    is_dropped = named if source.total is None else source.total
    return table.without_last_row("totals") if is_dropped and len(table) > 1 else table


def _name(column: Column) -> str:
    return column.heading or f"x{column.number}"


def _chosen(table: Table, wanted: int | str) -> Column:
    """The column with that name, or that number from 1."""
    named = [column for column in table.columns if _name(column) == str(wanted)]
    if len(named) != 1:
        return table.find(wanted)
    if isinstance(wanted, int) and named[0].number != wanted and wanted <= table.columns[-1].number:
        placed = _name(table.find(wanted))
        raise InputError(f'In columns, {wanted} may be a heading (write "{wanted}") or a place (write "{placed}").')
    return named[0]


def _default_features(source: Source, table: Table) -> list[Column]:
    """Every column but notes, and those that name the rows."""
    named = table.find(source.names) if source.names else None
    first = table.columns[0]
    is_bare = source.names is None and first.heading is None and not first.is_index and source.suffix in TEXT
    if (
        is_bare
        and len(table.columns) > 1
        and len(table) > 2
        and first.cells[1].isdecimal()
        and is_numbering(first.cells)
    ):
        raise AmbiguityError("Column 1", ("the rows' numbers", key("names", 1)), ("a feature", key("names", False)))
    features = [
        column
        for column in table.columns
        if not (column.is_index or column is named or column.is_headed(NOTE_HEADINGS))
        and not (source.names is not False and column.is_headed(_INDEX_HEADINGS) and column.is_distinct)
    ]
    if not features:
        raise InputError("Every column names the rows; pick the features with the key columns.")
    return features


def _numbers(column: Column, separator: str | None) -> Floats | None:
    """The column's values, with NaN for a cell that holds none. None if it is a column of text."""
    values = column.values
    if isinstance(values, np.ndarray) and values.dtype.kind in "biuf":
        is_short = values.dtype.kind == "f" and values.itemsize < 8  # its 0.1 is the decimal 0.1 too
        numbers: NDArray[Any] = (values.astype(str) if is_short else values).astype(np.float64)
    elif isinstance(values, np.ndarray) and values.dtype.kind in "mM":
        return None
    else:
        read = {cell: _value(cell) for cell in set(column.cells)}
        written = [cell for cell in column.cells if cell and cell.lower() not in MISSING]
        if written and not mostly(lambda cell: read[cell] is not None, written):
            return None
        _check_marks(column, [cell for cell, value in read.items() if value is not None], separator)
        numbers = np.array([read[cell] for cell in column.cells], np.float64)
    for row in np.flatnonzero(np.abs(numbers) >= 2**53).tolist():
        if _WHOLE.fullmatch(cell := column.cells[row]) and int(cell.replace("−", "-")) != float(numbers[row]):
            raise InputError(f"{column.place(row)}, which a float cannot hold; subtract a constant from {column}.")
    return numbers


def _check_marks(column: Column, cells: list[str], separator: str | None) -> None:
    """Refuse a mark that may stand for thousands. With semicolons between cells, a point often does."""
    commas, points = ([cell for cell in cells if mark in cell] for mark in ",.")
    if commas and points:
        suspects, advice = min(commas, points, key=len), "use one decimal mark throughout, and no thousands separator"
    elif commas and all(map(_THOUSANDS[","].fullmatch, commas)):
        suspects, advice = commas, "the comma may mark thousands or decimals, so write 1234 or 1.234"
    elif separator == ";" and 0 < len(points) < len(cells) and all(map(_THOUSANDS["."].fullmatch, points)):
        suspects, advice = points, "the point may mark thousands or decimals, so write 1234 or 1.2340"
    else:
        return
    found = set(suspects)
    raise InputError(f"{column.place(next(i for i, cell in enumerate(column.cells) if cell in found))}; {advice}.")


def _checked_features(values: dict[Column, Floats | None], *, look_for_label: bool) -> list[Floats]:
    numeric = {column: numbers for column, numbers in values.items() if numbers is not None}
    faults = {column: f"{column} holds text, such as {max(column.cells)[:40]!r}" for column in values - numeric.keys()}
    if look_for_label:
        faults |= {column: f"{column} looks like the label" for column in _labels(numeric)}
    if faults:
        found = shortened([faults[column] for column in values if column in faults])
        others = [column.key for column in values if column not in faults]
        example = f", as in {key('columns', others[:12])}" if others else ""
        raise InputError(f"Features must be numbers, without the label, but {found}. Name the features{example}.")
    gaps = {column: np.flatnonzero(~np.isfinite(numbers)) for column, numbers in numeric.items()}
    missing = [
        f"{column} has no number in {counted(len(rows), 'row', 'rows')}. {column.place(rows[0])}"
        for column, rows in gaps.items()
        if len(rows)
    ]
    if missing:
        raise InputError(
            f"Values are missing: {'; '.join(missing[:5])}. Fill them in, drop those rows, or pick other columns."
        )
    return list(numeric.values())


def _labels(numeric: dict[Column, Floats]) -> list[Column]:
    """The columns headed like a label; or else a first or last one of class numbers, if all others vary widely."""
    has_x = any(column.is_headed(("x",)) for column in numeric)  # beside x, y is a coordinate
    headed = [
        column
        for column in numeric
        if _LABEL_HEADING.fullmatch(column.heading or "") or (column.is_headed(("y",)) and not has_x)
    ]
    distinct = {column: np.unique(numbers) for column, numbers in numeric.items()}
    few = [column for column, values in distinct.items() if len(values) < 10]
    if headed or len(few) != 1 or len(numeric) < 2 or few[0] in list(numeric)[1:-1]:
        return headed
    return few if len(distinct[few[0]]) > 1 and np.isin(distinct[few[0]], (-1, 0, 1, 2, 3)).all() else []
