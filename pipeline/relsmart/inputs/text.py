"""Tables from text: the separator, the header, and the rows that are plainly no data."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from io import StringIO
from itertools import takewhile, zip_longest
from sys import intern
from typing import NamedTuple

from relsmart.inputs.complaints import AmbiguityError, key
from relsmart.inputs.table import MISSING, Column, Table, holds, is_numbering, mostly, number, shortened
from relsmart.values.sources import Source
from relsmart_core.errors import InputError

MAX_TEXT_BYTES = 2**26
ONE_COLUMN = "none"

_SAMPLE_ROWS = 50
_COMMENT = re.compile(r"#+(\s+|$)|```\w*$")
_QUOTE_AS_WORD = re.compile(r'^"(?=[\t ]+\d+$)', re.MULTILINE)  # in a list of word counts
_SPACE_THEN_COMMA = re.compile(r'[^,"]*[^,"\s]\s+\d+,\d+')
_R_ROW_NAME = re.compile(r'"[1-9]\d*"[\t;,| ][^"]')  # a number in quotes, before a value without
_PANDAS_UNNAMED = re.compile(r"Unnamed: \d+")


class Row(NamedTuple):
    """A row's number, as an editor shows it, and its stripped cells."""

    number: int
    cells: list[str]
    is_comment: bool = False

    @property
    def width(self) -> int:
        """The number of cells up to the last that is not empty."""
        return len(self.cells) - sum(1 for _ in takewhile(lambda cell: not cell, reversed(self.cells)))


IsValue = Callable[[str], object]
IsHeader = Callable[[Row, list[Row]], bool]
"""Whether a first row of numbers names the columns, given the rows below. May raise `AmbiguityError`."""


class Sheet(NamedTuple):
    """The rows of a text file that are not blank. `has_row_names` says that they start with numbers in R's quotes."""

    source: Source
    rows: list[Row]
    separator: str
    has_row_names: bool

    @property
    def sample(self) -> list[Row]:
        """The last rows, which show what the data look like."""
        return [row for row in self.rows if not row.is_comment][-_SAMPLE_ROWS:]


def read_sheet(source: Source) -> Sheet:
    if (size := source.path.stat().st_size) > MAX_TEXT_BYTES:
        raise InputError(f"This file has {size:,} bytes; past {MAX_TEXT_BYTES:,}, use .npy or Parquet.")
    text = _QUOTE_AS_WORD.sub('""""', source.path.read_text(encoding="utf-8-sig"))
    separator = source.separator or _separator(text)
    rows = []
    reader = csv.reader(StringIO(text), delimiter="\0" if separator == ONE_COLUMN else separator, skipinitialspace=True)
    for place, raw in enumerate(reader, 1):
        cells = list(map(intern, map(str.strip, raw)))
        if raw and raw[-1].endswith("\n") and text.count('"') % 2:
            raise InputError(f"Row {place} opens a quotation mark that is never closed.")
        if any(cells):
            rows.append(Row(place, cells, _COMMENT.match(cells[0]) is not None))
    if not rows:
        raise InputError("This file is empty.")
    last_line = text.rstrip().rpartition("\n")[2]
    return Sheet(source, rows, separator, _R_ROW_NAME.match(last_line) is not None)


def _separator(text: str) -> str:
    """The first of tab, semicolon, comma, bar and space that splits at least half of the last lines."""
    lines = [line for line in text.rstrip().rsplit("\n", _SAMPLE_ROWS)[-_SAMPLE_ROWS:] if line.strip()]
    lines = [line for line in lines if not _COMMENT.match(line)]
    unquoted = ["text".join(line.split('"')[::2]).strip(" ") for line in lines]
    found = next((mark for mark in "\t;,| " if mostly(re.compile(re.escape(mark)).search, unquoted)), ",")
    with_commas = [line.strip() for line in lines if "," in line]
    if found == "," and with_commas and all(map(_SPACE_THEN_COMMA.fullmatch, with_commas)):
        raise AmbiguityError(
            f"The line {with_commas[0]!r}",
            ("split at its comma", key("separator", ",")),
            ("at its space", key("separator", " ")),
        )
    return found


def sheet_table(sheet: Sheet, is_value: IsValue, is_header: IsHeader, *, footnotes: bool = True) -> Table:
    """The table in a sheet. `is_value` tells a cell of data from a word. With `footnotes`, text may follow the data."""
    layout = _Layout(sheet, is_value)
    rows = [row._replace(is_comment=False) if layout.counts_hash_sign(row) else row for row in sheet.rows]
    header = _find_header(sheet._replace(rows=rows), layout, is_header)
    if header is not None:
        body = [row for row in rows if row.number > header.number and not row.is_comment]
    else:
        body = [row for row in rows[layout.count_titles(rows) :] if not row.is_comment]
    while footnotes and len(body) > 1 and layout.is_footnote(body[-1], body[-2]):
        body.pop()
    if not body:
        raise InputError("No row holds data.")

    width = max(header.width, layout.width) if header else layout.width
    for row in body:
        if len(row.cells) > width and row.width > width:
            extra = holds(row.number, row.width, row.cells[row.width - 1])
            raise InputError(f"{extra}; the table has {width} columns, so make this row match.")
    numbers = [row.number for row in body]
    headings: Sequence[str | None] = [None] * width if header is None else _padded(header.cells, width)
    cells = zip_longest(_padded(body[0].cells, width), *(row.cells for row in body[1:]), fillvalue="")
    index = 1 if sheet.has_row_names and sheet.source.names is None else None
    columns = [
        Column(place, "" if _PANDAS_UNNAMED.fullmatch(heading or "") else heading, values, numbers, place == index)
        for place, (heading, values) in enumerate(zip(headings, cells, strict=False), 1)
        if heading or any(values)
    ]
    used = {*numbers, header.number if header else None}
    return Table(columns, [f"row {row.number} (text)" for row in rows if row.number not in used])


class _Layout:
    """What a row of data looks like: how wide it is, and in which columns it has words."""

    def __init__(self, sheet: Sheet, is_value: IsValue) -> None:
        self.sheet, self.is_value = sheet, is_value
        self.data = [row for row in sheet.sample if any(map(is_value, row.cells))]
        if not self.data:
            last = sheet.rows[-1]
            found = holds(last.number, last.width, last.cells[last.width - 1])
            raise InputError(f"No row has labels or numbers. {found}.")
        self.width = _usual(row.width for row in self.data)
        self.length = _usual(len(row.cells) for row in self.data)
        self._words = [
            2 * sum(map(self._is_word, cells)) > len(cells)
            for cells in zip_longest(*(row.cells for row in self.data), fillvalue="")
        ]

    def _is_word(self, cell: str) -> bool:
        return bool(cell) and not self.is_value(cell) and cell.lower() not in MISSING and number(cell) is None

    def is_text(self, row: Row) -> bool:
        """Whether the row has words where the others have values. A row of data with a slip in it does not."""
        cells = [cell for cell, named in zip_longest(row.cells, self._words) if cell and not named]
        words = sum(map(self._is_word, cells))
        values = row.cells[row.width - self.width + 1 : row.width]
        split_name = self._words[0] and row.width > self.width > 2 and all(map(self.is_value, values))
        return row.is_comment or (2 * words + (row.width != self.width) > len(cells) and not split_name)

    def is_footnote(self, row: Row, above: Row) -> bool:
        """Whether a last row is text that stands apart, or is a sentence, and so is no name that lacks its values."""
        words = " ".join(row.cells).split()
        unlike_data = row.width != self.width or (self.width == 1 and len(words) > 1)
        return self.is_text(row) and unlike_data and (row.number > above.number + 1 or len(words) > 3)

    def counts_hash_sign(self, row: Row) -> bool:
        """Whether what looks like a comment is the word # and its count."""
        return (
            row.cells[0] == "#" and self._words[0] and row.width == self.width == 2 and not self._is_word(row.cells[1])
        )

    def count_titles(self, rows: list[Row]) -> int:
        """How many rows of text come first. One as wide as the data is a header or is data, unless it is a comment."""
        return sum(
            1 for _ in takewhile(lambda row: row.is_comment or (self.is_text(row) and not self.spans(row)), rows)
        )

    def spans(self, row: Row) -> bool:
        return self.width <= row.width <= max(self.length, self.width)

    def aligned(self, row: Row, *, is_header: bool = False) -> Row:
        """A possible header, without its comment sign and with the corner that R leaves out above row names."""
        cells = row.cells
        if row.is_comment:
            first = _COMMENT.sub("", cells[0], count=1)
            cells = [first, *cells[1:]] if first else cells[1:]
        if len(cells) == self.length - 1 and (is_header or (not row.is_comment and self._names_rows(row))):
            cells = ["", *cells]
        return Row(row.number, cells, row.is_comment)

    def _names_rows(self, above: Row) -> bool:
        """Whether the first column names the rows, given a row above it that is one cell short and may be a title."""
        below = [row for row in self.sheet.rows if row.number > above.number and any(map(self.is_value, row.cells))]
        names = [row.cells[0] for row in below if not row.is_comment]
        if not names or len(set(names)) < len(names):
            return False
        if self.sheet.has_row_names or not all(map(self.is_value, names)) or names == ["1", "2"]:
            return True
        if len(names) > 2 and is_numbering(names):
            return True
        short = (["1"], ["0"], ["0", "1"]) if self.sheet.separator == " " else (["1"],)
        may_be_numbered = all(map(str.isdecimal, names)) if len(names) > 2 else names in short
        if may_be_numbered and below[0].number == above.number + 1:
            readings = ("a header above numbered rows", key("header", above.number)), ("a title", key("header", False))
            raise AmbiguityError(f"Row {above.number}", *readings)
        return False


def _find_header(sheet: Sheet, layout: _Layout, is_header: IsHeader) -> Row | None:
    """The row that names the columns. Above it stand only titles, and below it only data and comments."""
    rows, given = sheet.rows, sheet.source.header
    if given is False:
        return None
    if given is not None:
        place = min(layout.count_titles(rows), len(rows) - 1)
        chosen = rows[place] if given is True else next((row for row in rows if row.number == given), None)
        if chosen is None:
            raise InputError(f"Got header = {given}, but that row is blank or past the end.")
        return layout.aligned(chosen, is_header=True)

    text = list(takewhile(layout.is_text, rows))
    below = [row for row in rows[len(text) :] if not row.is_comment]
    plain = [row for row in text if not row.is_comment]
    spanning = (
        [row for row in plain if layout.spans(row)]
        or [row for row in map(layout.aligned, plain[-1:] or text[-1:]) if layout.spans(row)]
        or [row for row in plain[-1:] if sheet.separator != " " and _is_list_of_words(row)]
    )
    if not any(map(layout.spans, plain)) and len(below) > 1 and is_header(layout.aligned(below[0]), below[1:]):
        return layout.aligned(below[0])
    if not spanning:
        return None
    *others, header = spanning
    if others and others[-1].number + 1 == header.number and sheet.separator != " " and layout.width > 1:
        raise AmbiguityError(
            f"Row {header.number}, {shortened(header.cells)!r},",
            ("the header, below a title", key("header", header.number)),
            ("data that cannot be read", key("header", others[-1].number)),
        )
    headings = [cell for cell in header.cells if cell]
    if len(set(headings)) == len(headings):
        return header
    if header.is_comment:
        return None
    raise header_or_data(header)


def header_or_data(row: Row) -> AmbiguityError:
    return AmbiguityError(f"Row {row.number}", ("a header", key("header", row.number)), ("data", key("header", False)))


def numbered_cells(row: Row) -> tuple[list[str], list[str]]:
    """A row's leading cells that are not numbers, and the rest."""
    corner = list(takewhile(lambda cell: number(cell) is None, row.cells[: row.width]))
    return corner, row.cells[len(corner) : row.width]


def _is_list_of_words(row: Row) -> bool:
    """Whether a row is plainly meant as a header, so that a table of another width is a mistake."""
    return row.width > 2 and not any(" " in cell for cell in row.cells)


def _usual(widths: Iterable[int]) -> int:
    """The most common; on a tie, the latest."""
    return Counter(reversed(list(widths))).most_common(1)[0][0]


def _padded(cells: list[str], width: int) -> list[str]:
    return (cells + [""] * width)[:width]
