"""Read a class: a hypothesis in each row, a point in each column."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from relsmart.inputs import binary, text
from relsmart.inputs.complaints import AmbiguityError, key, reading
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
    number,
    shortened,
    summary,
)
from relsmart.values.sources import Source, SourceLike
from relsmart_core.classes.hypotheses import check_size, label_matrix
from relsmart_core.errors import InputError
from relsmart_core.protocols import Bools

Names = tuple[str, ...] | None
Coding = Literal["labels", "bit strings", "crosses"]

_WORDS = {"true": 1, "false": 0, "yes": 1, "no": 0}
_CROSSES = ("x", "×", "✓", "✔")
_LABEL_LIKE = {"", "y", "n", "t", "f", "+", "pos", "neg", "positive", "negative", *_CROSSES, *MISSING}
_BITS = re.compile(r"[01]{2,}")
_NOT_A_LABEL = 2
_FORMS = "use 0 and 1, -1 and +1, or TRUE and FALSE"


class SavedClass(NamedTuple):
    """A class as saved. `points` has the header's names for the columns, and is empty without a header."""

    matrix: Bools
    names: Names
    points: list[str]
    summary: str


def read_hypotheses(path: SourceLike) -> tuple[Bools, Names]:
    """The boolean matrix in a file, and the hypotheses' names if it has a column of them.

    Labels are 0 and 1, −1 and +1, TRUE and FALSE, yes and no, or a cross and a blank. A row may be one bit string.
    """
    return read_class(path)[:2]


def read_class(path: SourceLike) -> SavedClass:
    source = Source.of(path)
    with reading(source):
        if source.column is not None:
            raise InputError("column picks weights; in a class, use names or ignore.")
        if source.suffix == ".npy":
            matrix = np.array(label_matrix(binary.load_array(source)))
            return SavedClass(matrix, None, [], summary(source, [_shape(matrix)], []))
        if source.suffix == ".parquet":
            table = binary.parquet_table(source, lambda rows, width: check_size(rows, max(1, width - 1)))
            return _from_table(source, table, _typed_coding(table))
        sheet = text.read_sheet(source)
        coding = _coding([cell for row in sheet.sample[1:] or sheet.sample for cell in row.cells])
        if coding == "crosses" and sheet.separator == " ":
            raise InputError("Spaces cannot show which cells of a table of crosses are blank; use commas or tabs.")
        is_value = partial(_is_value, coding)
        table = text.sheet_table(sheet, is_value, partial(_numbers_points, is_value), footnotes=coding != "crosses")
        return _from_table(source, table, coding)


def frame_class(frame: Any) -> SavedClass:
    """The class in a polars or pandas frame."""
    table = binary.frame_table(frame)
    return _from_table(Source(""), table, _typed_coding(table))


def as_hypotheses(labels: Any) -> Bools:
    """The boolean matrix of an array, nested lists, a `HypothesisClass`, or a polars or pandas frame.

    >>> as_hypotheses([[-1, 1], [1, 1]])
    array([[False,  True],
           [ True,  True]])
    """
    return frame_class(labels).matrix if hasattr(labels, "columns") else label_matrix(labels)


@lru_cache(maxsize=1024)
def _label(cell: str) -> int:
    """−1, 0 or 1, or else `_NOT_A_LABEL`. The bit string 001 is not the number 1."""
    value = None if _BITS.fullmatch(cell) else _WORDS.get(cell.lower(), number(cell))
    return int(value) if value is not None and value in (-1, 0, 1) else _NOT_A_LABEL


def _is_value(coding: Coding, cell: str) -> bool:
    if coding == "crosses":
        return cell.lower() in _CROSSES
    return _label(cell) != _NOT_A_LABEL if coding == "labels" else _BITS.fullmatch(cell) is not None


def _coding(cells: Sequence[str]) -> Coding:
    """The way of writing labels that accounts for the most of them."""
    counts = Counter(cells).items()
    codings: tuple[Coding, ...] = ("labels", "bit strings", "crosses")

    def labels_written(coding: Coding) -> int:
        each = len if coding == "bit strings" else lambda _: 1
        return sum(count * each(cell) for cell, count in counts if _is_value(coding, cell))

    return max(codings, key=labels_written)


def _typed_coding(table: Table) -> Coding:
    data = [column for column in table.columns if not column.is_index]
    if any(np.asarray(column.values).dtype.kind in "biuf" for column in data):
        return "labels"
    return _coding([cell for column in data for cell in column.cells[:50]])


def _numbers_points(is_value: text.IsValue, row: text.Row, below: list[text.Row]) -> bool:
    """Whether a first row of numbers is a header. On one or two points, 0 and 1 could as well be labels."""
    corner, numbers = text.numbered_cells(row)
    headed = bool(corner) and corner[0].lower() in NAME_HEADINGS
    beneath = zip(numbers, below[0].cells[len(corner) :], strict=False)
    others = sum(not is_value(cell) and (not under or bool(is_value(under))) for cell, under in beneath)
    if len(numbers) < 2 and not headed and row.cells != ["0"]:
        return False
    if others:
        plainly_names = others > 1 or headed or is_rising(numbers)
        return plainly_names and len(set(numbers)) == len(numbers)
    if numbers not in (["0"], ["1"], ["0", "1"]):
        return False
    first_column = [other.cells[0] for other in below]
    spellings = {cell.lower() for other in below for cell in other.cells[len(corner) :]}
    if (headed and all(first_column) and len(set(first_column)) == len(below)) or spellings & {*_WORDS, "-1"}:
        return True
    raise text.header_or_data(row)


def _labels(column: Column, coding: Coding) -> NDArray[np.int8]:
    """Each cell's label, or `_NOT_A_LABEL`. A bit string counts as a 1."""
    values = column.values
    if isinstance(values, np.ndarray) and values.dtype.kind in "biuf":
        return np.where((values == 0) | (values == 1) | (values == -1), values, _NOT_A_LABEL).astype(np.int8)
    labels = {cell: _label(cell) for cell in set(column.cells)}
    if coding != "labels":
        labels = {cell: 1 if _is_value(coding, cell) else _NOT_A_LABEL for cell in labels}
    if coding == "crosses":
        labels[""] = 0
    return np.fromiter(map(labels.__getitem__, column.cells), np.int8, len(column.cells))


def _from_table(source: Source, table: Table, coding: Coding) -> SavedClass:
    table = _without_totals(source, table.without_ignored(source), coding)
    labels = {column: _labels(column, coding) for column in table.columns}
    named = table.find(source.names) if source.names else None
    points = [column for column in table.columns if column is not named]
    leading: list[Column] = []
    trailing: list[Column] = []
    while len(points) > 1 and _names_rows(source, points[0], labels[points[0]], first=not leading and not named):
        leading.append(points.pop(0))
    while len(points) > 1 and _is_words(points[-1], labels[points[-1]]):
        trailing.append(points.pop())
    if not points:
        raise InputError("No column is left for the labels.")
    if coding == "crosses" and not (named or leading or trailing):
        raise InputError("In a table of crosses a row with none would look blank, so add a column of names.")
    if coding == "crosses" and points[0].heading is None and table.skipped:
        raise InputError("In a table of crosses a title looks like a row with none, so add a header.")

    check_size(len(table), len(points))
    _check_labels(points, [labels[column] for column in points], coding)
    matrix = _bit_strings(points) if coding == "bit strings" else np.array([labels[c] == 1 for c in points]).T.copy()
    naming = [named] if named else [] if source.names is False else _naming_columns(leading, trailing, matrix)
    if leading and not naming and source.names is None and not source.ignore:
        _check_not_part_of_names(leading, points[0])
    headings = [column.heading for column in points if column.heading is not None and coding != "bit strings"]
    found = [_shape(matrix) + (f" ({shortened(headings)})" if headings else "")]
    found += [f"written as {coding}"] * (coding != "labels")
    found += [f"names from {' and '.join(map(str, naming))}"] * bool(naming)
    skipped = [*table.skipped, *(str(column) for column in leading + trailing if column not in naming)]
    return SavedClass(matrix, _joined(naming) or None, headings, summary(source, found, skipped))


def _is_words(column: Column, labels: NDArray[np.int8]) -> bool:
    """Whether a column holds names or notes, and not labels that are missing or written another way."""
    if column.is_headed(("name", "hypothesis", *NOTE_HEADINGS)) and (labels == _NOT_A_LABEL).any():
        return True
    if not (labels == _NOT_A_LABEL).all():
        return False
    cells = {cell.lower() for cell in column.cells} - _LABEL_LIKE
    return bool(cells) and all(number(cell) is None for cell in cells)


def _names_rows(source: Source, column: Column, labels: NDArray[np.int8], *, first: bool) -> bool:
    """Whether a column on the left is no point. Only the first may hold numbers under any heading."""
    others = int((labels == _NOT_A_LABEL).sum())
    if column.is_index or _is_words(column, labels):
        return True
    if source.names is False:
        return False
    if column.is_headed(NAME_HEADINGS):
        if others or column.is_distinct or (column.heading == "" and not first):
            return True
        if column.heading == "":
            readings = ("an index", key("ignore", [column.key])), ("a point", key("names", False))
            raise AmbiguityError(f"Column {column.number}, which has no heading,", *readings)
    if not (first and others and column.is_distinct):
        return False
    return others > 1 or others == len(labels) or is_numbering(column.cells)


def _check_labels(points: list[Column], labels: list[NDArray[np.int8]], coding: Coding) -> None:
    grid = np.array(labels)
    wrong, advice = grid == _NOT_A_LABEL, _FORMS if coding == "labels" else f"the other cells hold {coding}"
    if not wrong.any() and (grid == -1).any() and (grid == 0).any():
        wrong = min(grid == -1, grid == 0, key=np.count_nonzero)
        advice = "this file has both 0 and -1, so use 0 and 1 throughout, or -1 and +1 throughout"
    if wrong.any():
        row, place = map(int, np.unravel_index(wrong.T.argmax(), wrong.T.shape))
        column = points[place]
        complaint = f"{column.place(row)}; {advice}."
        if wrong[place].mean() >= 0.5:
            complaint += f" If this column is no point, give the file the key {key('ignore', [column.key])}."
        elif row == 0 and column.heading is None:
            complaint += f" If this row is a header, give the file the key {key('header', column.rows[0])}."
        raise InputError(complaint)


def _bit_strings(columns: list[Column]) -> Bools:
    column, *others = columns
    if others:
        readings = [(f"in {each}", key("ignore", [c.key for c in columns if c is not each])) for each in columns[:2]]
        raise AmbiguityError("The hypotheses", *readings)
    points = max(map(len, column.cells))
    check_size(len(column.cells), points)
    for row, cell in enumerate(column.cells):
        if len(cell) != points:
            raise InputError(f"{column.place(row)}; the longest bit string has {points} labels, so make this match.")
    bits: Bools = np.frombuffer("".join(column.cells).encode(), np.uint8).reshape(-1, points) == ord("1")
    return bits


def _naming_columns(leading: list[Column], trailing: list[Column], matrix: Bools) -> list[Column]:
    """The column, or else all those on the left together, that gives different hypotheses different names."""
    headed = [column for column in trailing if column.is_headed(NAME_HEADINGS)]
    others = [column for column in (*reversed(leading), *trailing) if not column.is_headed(NOTE_HEADINGS)]
    for columns in (*([column] for column in headed + others), leading):
        names = _joined(columns)
        if names and all(names) and len(set(names)) == len(set(zip(names, map(bytes, matrix), strict=True))):
            return columns
    return []


def _check_not_part_of_names(repeating: list[Column], first_point: Column) -> None:
    """The last level of a pandas index may hold just 0 and 1, and a text file does not say where the index ends."""
    last = repeating[-1]
    whole_index = last.is_index or last.is_headed(("name", "hypothesis"))
    whole_index |= last.heading == "" and number(last.cells[0]) is not None
    if not whole_index and len(set(_joined([*repeating, first_point]))) == len(last.cells):
        readings = ("part of the names", key("ignore", [first_point.key])), ("a point", key("names", False))
        raise AmbiguityError(f"The names on the left repeat, so {first_point}", *readings)


def _joined(columns: list[Column]) -> tuple[str, ...]:
    return tuple(map(" ".join, zip(*(column.cells for column in columns), strict=True)))


def _without_totals(source: Source, table: Table, coding: Coding) -> Table:
    """Drop a last row, and a last column, that has a total's name and adds up the labels or counts their ones."""
    if source.total is False:
        return table
    *left, last = table.columns
    texts = [column for column in table.columns if np.asarray(column.values[-1:]).dtype.kind not in "biuf"]
    name = next((column.cells[-1] for column in texts if is_total(column.cells[-1])), None)
    if name and len(table) > 1:
        sums = [(_labels(column, coding)[:-1], str(column.values[-1])) for column in table.columns]
        if _are_totals(source, sums, name, f"Row {last.rows[len(table) - 1]}"):
            table = table.without_last_row("totals")
    *left, last = table.columns
    if is_total(last.heading):
        naming = [column for column in left if column.is_index or column.is_headed(NAME_HEADINGS)]
        labels = [_labels(column, coding) for column in left if column not in naming]
        rows = np.array([column for column in labels if _NOT_A_LABEL not in column]).T
        if _are_totals(source, list(zip(rows, last.cells, strict=False)), str(last.heading), f"The {last}"):
            table = Table(left, [*table.skipped, f"{last} (totals)"])
    return table


def _are_totals(source: Source, sums: list[tuple[NDArray[np.int8], str]], name: str, subject: str) -> bool:
    """`sums` pairs each run of labels with the cell that may be its total."""
    if source.total:
        return True
    sums = [(labels, cell) for labels, cell in sums if _NOT_A_LABEL not in labels and number(cell) is not None]
    totals = [number(cell) for _, cell in sums]
    if not sums or totals not in ([run.sum() for run, _ in sums], [(run == 1).sum() for run, _ in sums]):
        return False
    if not set(totals) <= {-1, 0, 1}:
        return True
    if name.lower() == "all":  # the usual name of the hypothesis that labels every point 1
        return False
    raise AmbiguityError(subject, ("the total of the others", key("total", True)), ("labels", key("total", False)))


def _shape(matrix: Bools) -> str:
    return f"{counted(len(matrix), 'hypothesis', 'hypotheses')} on {counted(matrix.shape[1], 'point', 'points')}"
