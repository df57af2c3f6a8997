"""Read a marginal: a weight for each point, in one row or one column."""

import logging
import re
from collections.abc import Sequence
from math import inf
from os import PathLike
from pathlib import Path

from relsmart.inputs import sheets
from relsmart.inputs.hypotheses import read_table
from relsmart.inputs.sheets import Row
from relsmart_core.errors import InputError

MAX_WEIGHTS = 10**6

Cell = tuple[Row, int]

_DECIMAL = r"[-+−]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?"
_WEIGHT = re.compile(rf"(?P<top>{_DECIMAL})\s*(?:(?P<percent>%)|/\s*(?P<bottom>\d+))?")
_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}\s*%?")
_DOTTED_THOUSANDS = re.compile(r"[1-9]\d{0,2}\.\d{3}")
_SPLIT_DECIMAL = re.compile(r"[-+−]?\d+(,\d+([eE][-+]?\d+)?)?\s*%?")
_MISSING = ("", "-", "?", "na", "n/a", "#n/a", "#div/0!", "nan", "inf", "null", "none")
_FORMS = "write a weight like 0.25, 1/4 or 25%, with no thousands separator"

log = logging.getLogger("relsmart")


def read_weights(path: str | PathLike[str], *, hypotheses: str | PathLike[str] | None = None) -> tuple[float, ...]:
    """The weights in a file, not yet normalised. They may be written as 0.25, 0,25, 1/4 or 25%.

    They come in the file's order. But if they have names, and the header of the class in the file
    `hypotheses` has the same names, they come in the order of that header.
    """
    with sheets.reading(Path(path)):
        cells, names = _read_cells(Path(path))
        values = _values(cells)
    if hypotheses is None or not names:
        return values
    points = read_table(Path(hypotheses)).points
    with sheets.reading(Path(path)):
        return in_order(values, names, points)


def in_order(values: Sequence[float], names: list[str], points: list[str]) -> tuple[float, ...]:
    """Named weights in the order of the points. Names that match none of the points leave the order as it is."""
    ours, theirs = ([re.sub(r"[\s_]", "", name.casefold()) for name in listed] for listed in (names, points))
    if len(set(names)) == len(values) and sorted(names) == sorted(points):
        ours, theirs = names, points
    if len(set(ours)) == len(values) and sorted(ours) == sorted(theirs):
        return tuple(map(dict(zip(ours, values, strict=True)).__getitem__, theirs))
    if set(ours) & set(theirs) and ours != theirs and not (_is_numbering(ours) and _is_numbering(theirs)):
        faults = [
            f"the point {name!r} has no weight" for name, key in zip(points, theirs, strict=True) if key not in ours
        ]
        faults += [f"there is no point {name!r}" for name, key in zip(names, ours, strict=True) if key not in theirs]
        raise InputError(f"The weights' names and the class's header differ: {[*faults, 'a name is repeated'][0]}.")
    if theirs and ours != theirs and not _is_numbering(ours):
        log.warning(
            "The weights' names (%s, …) are not the points' (%s, …), so they go by position.", names[0], points[0]
        )
    return tuple(values)


def _read_cells(path: Path) -> tuple[list[Cell], list[str]]:
    if path.suffix.lower() == ".npy":
        array = sheets.load_array(path)
        if array.ndim not in (1, 2) or (array.ndim == 2 and 1 not in array.shape):
            raise InputError(f"Got weights of shape {array.shape}; use one row or one column.")
        _check_size(array.size, 1)
        return [(Row(i, [str(value)]), 0) for i, value in enumerate(array.ravel().tolist(), 1)], []
    if path.suffix.lower() == ".parquet":
        frame = sheets.load_frame(path, _check_size)
        rows = [Row(i, [str(value) for value in row]) for i, row in enumerate(frame.iter_rows(), 1)]
        return _weight_cells(Row(0, frame.columns), rows)
    rows, separator = sheets.load_rows(path)
    cells, names = _weight_cells(*_split_header(rows, separator))
    if separator == ";":
        _check_dots(cells)
    return cells, names


def _check_dots(cells: list[Cell]) -> None:
    """Where files have semicolons, 1.200 beside 250 is often twelve hundred."""
    others = [(row, column) for row, column in cells if not row.cells[column].isdecimal()]
    whole = any(row.cells[column].isdecimal() and int(row.cells[column]) for row, column in cells)
    if whole and others and all(_DOTTED_THOUSANDS.fullmatch(row.cells[column]) for row, column in others):
        row, column = others[0]
        raise row.error(column, "the point may mark thousands or decimals, so write 1234 or 1.2340")


def _check_size(rows: int, columns: int) -> None:
    if not 0 < max(rows, columns) <= MAX_WEIGHTS or not 0 < min(rows, columns) <= 3:
        raise InputError(f"Got {rows:,} by {columns:,} values; use a row or column of 1 to {MAX_WEIGHTS:,} weights.")


def _is_text(cell: str) -> bool:
    """Whether a cell is a name, and not a weight or an attempt at one."""
    return cell.lower() not in _MISSING and not re.match(r"[-+−.,($]?\d", cell)


def _is_broken_weight(cell: str) -> bool:
    return cell.lower() in _MISSING or not (_is_text(cell) or cell.isdigit() or any(map(str.isalpha, cell)))


def _is_heading(cells: list[str]) -> bool:
    if cells[0].lower() in sheets.NAME_HEADINGS and len(cells) > 1 and _is_numbering(cells[1:]):
        return True
    return not any(map(_WEIGHT.fullmatch, cells))


def _split_header(rows: list[Row], separator: str) -> tuple[Row | None, list[Row]]:
    """The header, if there is one, and the rows below it. Any rows above those are titles."""
    start = next((i for i, row in enumerate(rows) if not _is_heading(row.cells)), None)
    if start is None:
        raise rows[-1].error(len(rows[-1].cells) - 1, f"no row has weights, so {_FORMS}")
    header, body = sheets.find_header(rows, start)
    if start and _is_broken_weight((above := header or rows[start - 1]).cells[-1]):
        raise above.error(len(above.cells) - 1, _FORMS)
    if separator == "," and len(body) > 1 and header is None:
        body = _join_decimals(body)
    return header, body


def _join_decimals(body: list[Row]) -> list[Row]:
    """Undo the splitting of a single column that has decimal commas."""
    joined = [Row(row.number, [",".join(row.cells)], row.first_column) for row in body]
    if not all(_SPLIT_DECIMAL.fullmatch(row.cells[0]) for row in joined):
        return body
    if all(len(row.cells) == 2 for row in body) and len({row.cells[0] for row in body}) == len(body):
        raise joined[0].error(
            0, "this may be one weight with a decimal comma or two columns, so write 0.5 or add a header point,weight"
        )
    return joined


def _weight_cells(header: Row | None, body: list[Row]) -> tuple[list[Cell], list[str]]:
    """The one row or column of weights, and their names if they have any."""
    width = len(header.cells) if header else sheets.usual_width(body)
    sheets.check_width(body, width)
    _check_size(len(body), width)
    first = body[0]
    skip = int(width > 1 and _is_text(first.cells[0]))
    if header is None and len(body) == 2 and width - skip > 1 and _is_numbering(first.cells[skip:]):
        if width == 2 and _is_numbering([row.cells[0] for row in body]):
            raise first.error(0, "the points may be numbered along the row or down the column, so name them")
        header, body = first, body[1:]
    if len(body) == 1:
        named = header is not None and width > 1 and header.cells[0].lower() in sheets.NAME_HEADINGS
        skip = max(skip, named)
        return [(body[0], column) for column in range(skip, width)], header.cells[skip:] if header else []

    if width > 1 and body[-1].cells[0].lower() in sheets.TOTALS:
        body = body[:-1]
    if width == 2 and header and header.cells[0].lower() in sheets.NAME_HEADINGS:
        by_number = sorted(body, key=lambda row: (len(row.cells[0]), row.cells[0]))
        body = by_number if _is_numbering([row.cells[0] for row in by_number]) else body
    columns = [[row.cells[column] for row in body] for column in range(width)]
    *numbers, weights = [column for column in range(width) if not all(map(_is_text, columns[column]))] or [0]
    for column in numbers:
        if not (_is_numbering(columns[column]) or (header and sheets.rising(columns[column]))):
            raise first.error(column, "use one row or column of weights, beside names or point numbers in order")
    if width > 1 and weights == 0 and _is_numbering(columns[0]):
        raise first.error(1, _FORMS)
    others = columns[:weights] + columns[weights + 1 :]
    return [(row, weights) for row in body], others[-1] if others else []


def _is_numbering(cells: list[str]) -> bool:
    return any(cells == [str(first + i) for i in range(len(cells))] for first in (0, 1))


def _values(cells: list[Cell]) -> tuple[float, ...]:
    texts = [row.cells[column] for row, column in cells]
    decimal_commas = any("," in text and _WEIGHT.fullmatch(text) and not _THOUSANDS.fullmatch(text) for text in texts)
    percentages = any(text.endswith("%") for text in texts)
    values = []
    for (row, column), text in zip(cells, texts, strict=True):
        match = _WEIGHT.fullmatch(text)
        if match is None or (bottom := 100 if match["percent"] else float(match["bottom"] or 1)) == 0:
            raise row.error(column, _FORMS)
        value = (sheets.number(match["top"]) or 0.0) / bottom
        if not 0 <= value < inf:
            raise row.error(column, "use finite weights from 0 up")
        if "," in text and not decimal_commas:
            raise row.error(column, "the comma may mark thousands or decimals, so write 1234 or 1.234")
        if "." in text and decimal_commas:
            raise row.error(column, "other weights have decimal commas, so use one decimal mark throughout")
        if percentages and not match["percent"] and value >= 1:
            raise row.error(column, "other weights are percentages, so give this one a % too")
        values.append(value)
    if not any(values):
        raise InputError("Every weight is 0; give at least one that is positive.")
    if percentages and abs(sum(values) - 1) > 0.05:
        log.warning("The weights add up to %.4g%%, and are scaled to 100%%.", 100 * sum(values))
    return tuple(values)
