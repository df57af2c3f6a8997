"""A file as columns under headings, before its cells are given a meaning."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from relsmart.values.sources import Source
from relsmart_core.errors import InputError, unknown

NAME_HEADINGS = ("", "#", "id", "index", "name", "hypothesis", "point")
NOTE_HEADINGS = ("note", "notes", "comment", "comments", "remark", "remarks", "description")
MISSING = ("-", "?", "na", "n/a", "#n/a", "#div/0!", "nan", "<na>", "inf", "null", "none")
"""What people and programs write in place of a value."""

_TOTAL = re.compile(r"(grand )?(totals?|sum|all):?", re.IGNORECASE)
_MOST_SHOWN = 4


@dataclass(frozen=True, eq=False)
class Column:
    """The cells under one heading.

    Attributes
    ----------
    number
        Its place in the file, from 1.
    heading
        None if the file has no header. An unnamed index has an empty one.
    values
        Stripped text, or an array from a binary file.
    rows
        The number that an editor shows for each cell's row.
    is_index
        The file itself says that the column names the rows.
    """

    number: int
    heading: str | None
    values: Sequence[str] | NDArray[Any]
    rows: Sequence[int]
    is_index: bool = False

    @cached_property
    def cells(self) -> Sequence[str]:
        """The values as text."""
        if not isinstance(self.values, np.ndarray):
            return self.values
        return ["" if value is None else str(value).strip() for value in self.values.tolist()]

    @property
    def key(self) -> int | str:
        """What a spec calls this column."""
        return self.heading or self.number

    @property
    def is_distinct(self) -> bool:
        return all(self.cells) and len(set(self.cells)) == len(self.cells)

    def is_headed(self, headings: Sequence[str]) -> bool:
        return self.heading is not None and self.heading.lower() in headings

    def place(self, index: int) -> str:
        return holds(self.rows[index], self.number, self.cells[index])

    def __str__(self) -> str:
        return f"column {self.key!r}"


@dataclass
class Table:
    """A file's columns, with a note on each part of the file that they leave out."""

    columns: list[Column]
    skipped: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.columns[0].values)

    def find(self, wanted: int | str) -> Column:
        """The column with that heading, or that number from 1."""
        found = [column for column in self.columns if wanted in (column.heading, column.number)]
        if not found:
            raise unknown("column", str(wanted), [str(column.key) for column in self.columns[:30]])
        if len(found) > 1:
            raise InputError(f"Several columns are headed {wanted!r}; give a number, such as {found[0].number}.")
        return found[0]

    def without_ignored(self, source: Source) -> "Table":
        ignored = list(map(self.find, source.ignore or ()))
        if not (kept := [column for column in self.columns if column not in ignored]):
            raise InputError("ignore leaves no column.")
        return Table(kept, [*self.skipped, *map(str, ignored)])

    def without_last_row(self, what: str) -> "Table":
        columns = [Column(c.number, c.heading, c.values[:-1], c.rows, c.is_index) for c in self.columns]
        return Table(columns, [*self.skipped, f"row {self.columns[0].rows[len(self) - 1]} ({what})"])


def holds(row: int, column: int, cell: str) -> str:
    """The start of a complaint about one cell."""
    shown = repr(cell if len(cell) <= 40 else cell[:40] + "…") if cell else "nothing"
    return f"Row {row}, column {column} holds {shown}"


def summary(source: Source, found: Sequence[str], skipped: Sequence[str]) -> str:
    """The line in which a run says what it read."""
    return f"Read {source.path.name}: {'; '.join(found)}; skipped {shortened(skipped) or 'nothing'}."


def shortened(items: Sequence[str]) -> str:
    more = len(items) - _MOST_SHOWN
    return ", ".join(items) if more < 2 else f"{', '.join(items[:_MOST_SHOWN])} and {more:,} more"


def counted(count: int, one: str, many: str) -> str:
    return f"{count:,} {one if count == 1 else many}"


def number(cell: str) -> float | None:
    """The value of a plain number, with a decimal point or comma."""
    try:
        return float(cell.replace("−", "-").replace(",", "."))
    except ValueError:
        return None


def is_rising(cells: Sequence[str]) -> bool:
    values = [value for cell in cells if (value := number(cell)) is not None]
    return len(values) == len(cells) and all(a < b for a, b in pairwise(values))


def is_numbering(cells: Sequence[str]) -> bool:
    """Whether the cells count up from 0 or from 1."""
    return any(all(number(cell) == count for count, cell in enumerate(cells, first)) for first in (0, 1))


def is_total(name: str | None) -> bool:
    """Whether spreadsheets, pandas or R give this name to a row or column of sums."""
    return _TOTAL.fullmatch(name or "") is not None


def mostly(test: Callable[[str], object], cells: Sequence[str]) -> bool:
    """Whether at least half of the cells pass, and at least one."""
    return 2 * sum(bool(test(cell)) for cell in cells) >= max(len(cells), 1)
