"""A small table of words and numbers, written as text, Markdown, HTML or LaTeX. Text is escaped for each."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from html import escape
from itertools import groupby
from math import ceil, floor, isfinite, log10

MISSING = "-"
_LATEX = {char: f"\\{char}" for char in "&%$#_{}"} | {char: f"{{{char}}}" for char in "[]*"}
_LATEX |= {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "-": "{-}", "`": r"\`{}"}
_LATEX |= {"β": r"$\beta$", "α": r"$\alpha$", "η": r"$\eta$", "ξ": r"$\xi$", "±": r"$\pm$"}
_LATEX |= {"·": r"$\cdot$", "²": "$^2$"}
_SCIENTIFIC = re.compile(r"(\d(?:\.\d+)?)e(-?\d+)")


class Number(str):
    """Text that we formatted from numbers, which LaTeX may set as mathematics."""

    __slots__ = ()


def size(value: float | None, extra_digits: int = 0) -> str:
    """A count or a parameter.

    >>> size(1e40), size(1234.0), size(2.5e7), size(0.075), size(None)
    ('1e40', '1234', '2.5e7', '0.075', '-')
    """
    if value is None:
        return MISSING
    text = f"{value:.{(6 if abs(value) < 1e6 else 3) + extra_digits}g}"
    return Number(re.sub(r"e\+?(-?)0*", r"e\1", text))


def size_range(lo: float, hi: float) -> str:
    """A bracket, rounded outwards.

    >>> size_range(17, 17), size_range(120, 123), size_range(2.1699e7, 2.1801e7)
    ('17', '120 to 123', '2.16e7 to 2.19e7')
    """
    if hi < 1e6:
        return size(lo) if lo == hi else Number(f"{size(lo)} to {size(hi)}")
    return ratio_range(lo, hi)


def ratio_range(lo: float, hi: float) -> str:
    """A range of positive numbers, rounded outwards to three digits.

    >>> ratio_range(2 / 3, 1234.5), ratio_range(2, 2)
    ('0.666 to 1240', '2')
    """
    ends = (Context(3, way).create_decimal(repr(end)) for way, end in ((ROUND_FLOOR, lo), (ROUND_CEILING, hi)))
    return Number(" to ".join(dict.fromkeys(size(float(end)) for end in ends)))


def fixed(value: float | None, digits: int = 3) -> str:
    return MISSING if value is None else Number(f"{value:z.{digits}f}")


def places(lo: float | None, hi: float | None, least: int = 3) -> int:
    """The decimals that show an interval's width to a digit or two."""
    width = 0 if lo is None or hi is None else hi - lo
    return max(least, min(10, 1 - floor(log10(2 * width)))) if 1e-12 < width < 1 else least


def span(lo: float | None, hi: float | None, digits: int = 3) -> str:
    """An interval, rounded outwards.

    >>> span(1.9876, 2.0121)
    '[1.987, 2.013]'
    """
    if lo is None or hi is None:
        return MISSING
    if not isfinite(hi - lo):
        return "unbounded"
    scale = 10**digits
    ends = floor(round(lo * scale, 6)) / scale, ceil(round(hi * scale, 6)) / scale
    return Number(f"[{fixed(ends[0], digits)}, {fixed(ends[1], digits)}]")


@dataclass(frozen=True)
class Table:
    """`notes` explain the table's words. `footnotes` qualify its rows, and so are printed in LaTeX too."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = ()
    footnotes: Sequence[str] = ()

    @property
    def _beneath(self) -> list[str]:
        return [*self.footnotes, *self.notes]

    def text(self) -> str:
        lines = [[_printable(cell) for cell in row] for row in (self.header, *self.rows)]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        lines.insert(1, ["-" * width for width in widths])
        body = ("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
        notes = ["", *map(_printable, self._beneath)] if self._beneath else []
        return "\n".join([_printable(self.title), "", *body, *notes])

    def markdown(self) -> str:
        def plain(cell: str) -> str:
            return cell if isinstance(cell, Number) else re.sub(r"([\\`*_\[\]<>|#!~&$:@])", r"\\\1", _printable(cell))

        rows = [map(plain, self.header), ["---"] * len(self.header), *(map(plain, row) for row in self.rows)]
        body = "\n".join(f"| {' | '.join(row)} |" for row in rows)
        return "\n\n".join([plain(self.title), body, *map(plain, self._beneath)]) + "\n"

    def html(self) -> str:
        head = "".join(f"<th>{escape(cell)}</th>" for cell in self.header)
        body = "".join(f"<tr>{''.join(f'<td>{escape(cell)}</td>' for cell in row)}</tr>" for row in self.rows)
        notes = "".join(f'<p class="note">{escape(note)}</p>' for note in self._beneath)
        table = f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
        return f'<p>{escape(self.title)}</p><div style="overflow-x:auto">{table}</div>{notes}'

    def latex(self) -> str:
        """A small tabular that needs no package. The title and the notes are comments.

        Instances have long names, so they head their rows instead of filling a column.
        """
        comments = [f"% {_printable(line)}" for line in (self.title, *self.notes)]
        skip = int("instance" in self.header[:1])
        width = len(self.header) - skip

        def line(row: Sequence[str]) -> str:
            return " & ".join(map(_latex, row[skip:])) + r" \\"

        body = []
        for heading, rows in groupby(self.rows, lambda row: row[:skip]):
            body += [rf"\multicolumn{{{width}}}{{l}}{{\emph{{{_latex(name)}}}}} \\" for name in heading]
            body += map(line, rows)
        begin = rf"{{\footnotesize\setlength{{\tabcolsep}}{{3pt}}\begin{{tabular}}{{{'l' * width}}}"
        feet = [rf"\multicolumn{{{width}}}{{p{{0.9\linewidth}}}}{{{_latex(note)}}} \\" for note in self.footnotes]
        lines = [begin, r"\hline", line(self.header), r"\hline", *body, r"\hline", *feet, r"\end{tabular}}"]
        return "\n".join([*comments, *lines])


def _printable(text: str) -> str:
    return text if text.isprintable() else "".join(char if char.isprintable() else " " for char in text)


def _latex(cell: str) -> str:
    if isinstance(cell, Number):
        powers = _SCIENTIFIC.sub(lambda m: ("" if m[1] == "1" else rf"{m[1]}\cdot ") + f"10^{{{m[2]}}}", cell)
        return "$" + powers.replace(" to ", r"$ to $") + "$"
    return "".join(_LATEX.get(char) or _latin(char) for char in _printable(cell))


def _latin(char: str) -> str:
    """Plain LaTeX sets ASCII and most accented Latin letters. Anything else is shown by its code point."""
    settable = char.isascii() or ("À" <= char <= "ÿ" and char not in "ÐðÞþ")
    return char if settable else f"(U+{ord(char):04X})"
