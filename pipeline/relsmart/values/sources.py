"""Input files as a spec names them."""

from dataclasses import dataclass, field, fields
from os import PathLike
from pathlib import Path

from relsmart_core.errors import InputError
from relsmart_core.marginals import Marginal

TEXT = (".csv", ".tsv", ".txt")
SUFFIXES = (*TEXT, ".parquet", ".npy")


class FileError(InputError):
    """An input file is refused. The message starts with its name."""


@dataclass(frozen=True)
class Source:
    """A file, with the keys that choose among its readings.

    A key left at None is worked out from the file. A column goes by its heading, or by its number from 1.

    Attributes
    ----------
    header
        The number of the row that names the columns, with True for the first, or False if there is none.
    separator
        The character between cells, or ``"none"`` for one cell on each line.
    names
        The column that names the rows, or False if none does.
    column
        The column of weights.
    ignore
        Columns to leave out.
    total
        Whether a last row or column with a name such as Total adds up the others, and so is no data.
    """

    file: str
    header: bool | int | None = None
    separator: str | None = None
    names: bool | int | str | None = None
    column: int | str | None = None
    ignore: tuple[int | str, ...] | None = None
    total: bool | None = None

    @classmethod
    def of(cls, given: "SourceLike") -> "Source":
        return given if isinstance(given, Source) else cls(str(given))

    @property
    def path(self) -> Path:
        return Path(self.file)

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()


SourceLike = Source | str | PathLike[str]


@dataclass(frozen=True, kw_only=True)
class FileMarginal(Marginal):
    """Weights with the file that they came from, so that a stored spec names the file and holds no copy.

    `summary` says in one line what was read.
    """

    source: Source
    summary: str = field(compare=False)


def without_source(marginal: Marginal) -> Marginal:
    """The distribution alone. Where it was read from is no part of a cell's identity."""
    return Marginal(**{each.name: getattr(marginal, each.name) for each in fields(Marginal)})
