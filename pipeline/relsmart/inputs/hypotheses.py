"""Read a class: a hypothesis in each row, a point in each column."""

from collections.abc import Sequence
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from relsmart.inputs import sheets
from relsmart.inputs.sheets import Row
from relsmart_core.classes.hypotheses import check_size, label_matrix
from relsmart_core.errors import InputError
from relsmart_core.protocols import Bools

Names = tuple[str, ...] | None

_WORDS = {"true": 1, "false": 0, "yes": 1, "no": 0}
_NOT_A_LABEL = 2


class Table(NamedTuple):
    """A class as saved. `points` has the header's names for the columns, and is empty without a header."""

    matrix: Bools
    names: Names
    points: list[str]


def read_hypotheses(path: str | PathLike[str]) -> tuple[Bools, Names]:
    """The boolean matrix in a file, and the hypotheses' names if it has a column of them.

    Labels are 0 and 1, −1 and +1, TRUE and FALSE, or yes and no. Title rows and a header are skipped.
    """
    table = read_table(Path(path))
    return table.matrix, table.names


def read_table(path: Path) -> Table:
    with sheets.reading(path):
        if path.suffix.lower() == ".npy":
            return Table(np.array(label_matrix(sheets.load_array(path))), None, [])
        if path.suffix.lower() == ".parquet":
            return _from_frame(sheets.load_frame(path, lambda rows, width: check_size(rows, max(1, width - 1))))
        return _from_rows(sheets.load_rows(path)[0])


def as_hypotheses(labels: Any) -> Bools:
    """The boolean matrix of an array, nested lists, a `HypothesisClass`, or a polars or pandas frame.

    >>> as_hypotheses([[-1, 1], [1, 1]])
    array([[False,  True],
           [ True,  True]])
    """
    return _from_frame(labels).matrix if hasattr(labels, "columns") else label_matrix(labels)


@lru_cache(maxsize=1024)
def _label(cell: str) -> int:
    """−1, 0 or 1, or else `_NOT_A_LABEL`."""
    value = _WORDS.get(cell.lower(), sheets.number(cell))
    return int(value) if value is not None and value in (-1, 0, 1) else _NOT_A_LABEL


def _are_names(cells: Sequence[str]) -> bool:
    """Whether a row or column names things, and is not just labels with a slip among them."""
    others = sum(_label(cell) == _NOT_A_LABEL for cell in cells)
    return others == len(cells) or (others > 0 and sheets.rising(cells))


def _is_name_column(heading: str | None, cells: Sequence[str]) -> bool:
    if heading is not None and heading.lower() in sheets.NAME_HEADINGS and len(set(cells)) == len(cells):
        return True
    return all(cells) and _are_names(cells)


def _from_frame(frame: Any) -> Table:
    headings, names = list(frame.columns), None
    while len(headings) > 1:
        cells = tuple("" if value is None else str(value) for value in frame[headings[0]].to_list())
        if not _is_name_column(str(headings[0]), cells):
            break
        headings, names = headings[1:], cells
    check_size(len(frame), len(headings))
    columns = [np.asarray(frame[heading]) for heading in headings]
    try:
        return Table(label_matrix(np.column_stack(columns)), names, list(map(str, headings)))
    except InputError as error:
        raise InputError(f"{error} Columns count from {headings[0]!r}.") from error


def _split_header(rows: list[Row]) -> tuple[Row | None, list[Row]]:
    """The header, if there is one, and the rows of hypotheses. Any rows above those are titles."""
    start = 0
    while start < len(rows) and _is_heading(rows[start].cells):
        start += 1
    if start == len(rows):
        raise rows[-1].error(len(rows[-1].cells) - 1, "no row has labels, so use 0 and 1, or TRUE and FALSE")
    header, body = sheets.find_header(rows, start)
    if header:
        return header, body
    if start and len(rows[start - 1].cells) > 2:
        header, width = rows[start - 1], sheets.usual_width(body)
        if len(header.cells) != width - 1 or not _are_names([row.cells[0] for row in body]):
            sheets.check_width([header], width)
        return Row(header.number, ["", *header.cells]), body  # R leaves out the corner.
    return _header_of_labels(body)


def _is_heading(cells: list[str]) -> bool:
    if len(cells) > 2 and sheets.number(cells[0]) is None and _are_names(cells[1:]):
        return _label(cells[0]) == _NOT_A_LABEL
    return _are_names(cells)


def _header_of_labels(rows: list[Row]) -> tuple[Row | None, list[Row]]:
    """Deal with two points numbered 0 and 1, whose header looks just like a hypothesis."""
    first, rest = rows[0], rows[1:]
    named = _label(first.cells[0]) == _NOT_A_LABEL
    if not rest or first.cells[named:] != ["0", "1"]:
        return None, rows
    spellings = {cell.lower() for row in rest for cell in row.cells[named:]}
    if first.cells[0].lower() in sheets.NAME_HEADINGS or spellings & {*_WORDS, "-1"}:
        return first, rest
    raise first.error(named, "this row may be a hypothesis or the points' numbers, so start with a header like a,b")


def _without_total(body: list[Row]) -> list[Row]:
    """Drop a last row that is named as a total, and adds up the labels above it or counts their ones."""
    *above, last = body
    if not above or not {cell.lower() for cell in last.cells} & {*sheets.TOTALS}:
        return body
    totals, ones, sums = [], [], []
    for *cells, total in zip(*(row.cells for row in body), strict=False):
        labels = list(map(_label, cells))
        if _NOT_A_LABEL not in labels and sheets.number(total) is not None:
            totals.append(total)
            ones.append(labels.count(1))
            sums.append(sum(labels))
    if not totals or list(map(sheets.number, totals)) not in (ones, sums):
        return body
    if _NOT_A_LABEL not in map(_label, totals):
        name = next(i for i, cell in enumerate(last.cells) if cell.lower() in sheets.TOTALS)
        raise last.error(name, "this row may be a hypothesis or the total of the others, so rename it or delete it")
    return above


def _from_rows(rows: list[Row]) -> Table:
    header, body = _split_header(rows)
    body = _without_total(body)
    width = len(header.cells) if header else sheets.usual_width(body)
    sheets.check_width(body, width)
    skip, names = 0, None
    while skip < width - 1:
        cells = tuple(row.cells[skip] for row in body)
        if not _is_name_column(header.cells[skip] if header else None, cells):
            break
        skip, names = skip + 1, cells
    if names is None and header and width > 1 and header.cells[-1].lower() in sheets.NAME_HEADINGS:
        width, names = width - 1, tuple(row.cells[-1] for row in body)
    check_size(len(body), width - skip)
    labels = np.array([np.fromiter(map(_label, row.cells[skip:width]), np.int8) for row in body])

    wrong, problem = labels == _NOT_A_LABEL, "use 0 and 1, -1 and +1, or TRUE and FALSE"
    if not wrong.any() and (labels == -1).any() and (labels == 0).any():
        wrong = min(labels == -1, labels == 0, key=np.count_nonzero)
        problem = "this file has both 0 and -1, so use 0 and 1 throughout, or -1 and +1 throughout"
    if wrong.any():
        row, column = np.unravel_index(wrong.argmax(), wrong.shape)
        raise body[row].error(skip + int(column), problem)
    return Table(labels == 1, names, header.cells[skip:width] if header else [])
