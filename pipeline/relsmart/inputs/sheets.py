"""Files as tables, before their cells are given a meaning."""

import csv
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from io import StringIO
from itertools import pairwise
from pathlib import Path
from sys import intern
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from relsmart_core.errors import InputError

if TYPE_CHECKING:
    import polars as pl

MAX_TEXT_BYTES = 2**26
NAME_HEADINGS = ("", "#", "id", "index", "name", "hypothesis", "point", "unnamed: 0")
"""Headings that make a leading column one of names, whatever it holds."""

TOTALS = ("total", "sum")
"""Names of a last row that adds up the others."""

_TEXT = (".csv", ".tsv", ".txt")
_PANDAS_INDEX = "__index_level_0__"


@dataclass(frozen=True)
class Row:
    """A row's stripped cells, with its number and that of its first column as an editor shows them."""

    number: int
    cells: list[str]
    first_column: int = 1

    def error(self, index: int, problem: str) -> InputError:
        cell = self.cells[index] if index < len(self.cells) else ""
        shown = repr(cell if len(cell) <= 40 else cell[:40] + "…") if cell else "nothing"
        return InputError(f"Row {self.number}, column {self.first_column + index} holds {shown}; {problem}.")


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Check the file's type, and put its name in every complaint."""
    try:
        if path.suffix.lower() not in (*_TEXT, ".parquet", ".npy"):
            raise InputError(f"Save this file as {', '.join(_TEXT)}, .parquet or .npy.")
        if not path.is_file():
            raise InputError("There is no such file.")
        yield
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: This is not UTF-8 text; save it as 'CSV UTF-8'.") from error
    except (InputError, OSError, csv.Error) as error:
        raise InputError(f"{path}: {error}") from error


def load_array(path: Path) -> NDArray[Any]:
    """A .npy file, mapped and not read, so that its shape can be refused first. Nothing is unpickled."""
    try:
        return np.lib.format.open_memmap(path, mode="r")
    except ValueError as error:
        raise InputError(f"This is not a .npy file of numbers ({error}).") from error


def load_frame(path: Path, check_size: Callable[[int, int], None]) -> "pl.DataFrame":
    """A Parquet file whose shape passes `check_size`. A pandas index becomes the first column."""
    import polars as pl

    try:
        scan = pl.scan_parquet(path, glob=False, hive_partitioning=False)
        columns = scan.collect_schema().names()
        check_size(scan.select(pl.len()).collect().item(), len(columns))
        frame = scan.collect()
    except pl.exceptions.PolarsError as error:
        raise InputError(f"This is not a Parquet file ({error}).") from error
    if _PANDAS_INDEX in columns:
        return frame.select(pl.col(_PANDAS_INDEX).alias(""), pl.exclude(_PANDAS_INDEX))
    return frame


def load_rows(path: Path) -> tuple[list[Row], str]:
    """The non-blank rows of a text file, without empty cells around the table, and the separator."""
    if (size := path.stat().st_size) > MAX_TEXT_BYTES:
        raise InputError(f"This file has {size:,} bytes; past {MAX_TEXT_BYTES:,}, use .npy or Parquet.")
    text = path.read_text(encoding="utf-8-sig")
    separator = _separator(text)
    rows = []
    for number, raw in enumerate(_split(text, separator), 1):
        cells = list(map(intern, map(str.strip, raw)))
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            rows.append(Row(number, cells))
    if not rows:
        raise InputError("This file is empty.")
    if margin := min(next(i for i, cell in enumerate(row.cells) if cell) for row in rows):
        rows = [Row(row.number, row.cells[margin:], margin + 1) for row in rows]
    return rows, separator


def _split(text: str, separator: str) -> Iterator[list[str]]:
    return csv.reader(StringIO(text), delimiter=separator, skipinitialspace=True)


def _separator(text: str) -> str:
    """The first of tab, semicolon, comma and space that splits at least half of the last lines."""
    lines = [line for line in text.rstrip().rsplit("\n", 50)[-50:] if line.strip()]
    unquoted = ["".join(line.split('"')[::2]).strip(" ") for line in lines]
    for separator in "\t;, ":
        if 2 * sum(separator in line for line in unquoted) >= len(lines):
            return separator
    return ","


def usual_width(rows: Sequence[Row]) -> int:
    """The most common number of cells; on a tie, that of the later rows."""
    return Counter(len(row.cells) for row in reversed(rows)).most_common(1)[0][0]


def find_header(rows: list[Row], start: int) -> tuple[Row | None, list[Row]]:
    """The first row before `start` that is as wide as the data, and all the rows below it.

    So a first row of data that is unreadable gets an error, and is not taken for a second header.
    """
    width = usual_width(rows[start:])
    for index, row in enumerate(rows[:start]):
        if len(row.cells) == width > 1:
            return row, rows[index + 1 :]
    return None, rows[start:]


def check_width(rows: Sequence[Row], width: int) -> None:
    for row in rows:
        if len(row.cells) != width:
            raise row.error(min(len(row.cells), width), f"the table has {width} columns, so make this row match")


def number(cell: str) -> float | None:
    """The value of a plain number, with a decimal point or comma."""
    try:
        return float(cell.replace("−", "-").replace(",", "."))
    except ValueError:
        return None


def rising(cells: Sequence[str]) -> bool:
    """Whether the cells are numbers in strictly rising order, as a numbering is."""
    values = [value for cell in cells if (value := number(cell)) is not None]
    return len(values) == len(cells) > 1 and all(a < b for a, b in pairwise(values))
