"""A sweep's tables, as Python sees them."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from relsmart import summary
from relsmart.records import Failure

TABLES = ("errors", "certificates", "crossings", "fits")


@dataclass(frozen=True, repr=False, eq=False)
class Results:
    """The tables of one folder, as polars frames. Printing it shows the main one.

    Attributes
    ----------
    history
        The fits at the end of each run.
    failures
        The blocks that raised on every attempt.
    cells_left
        How many cells still need trials. A search may add more as it goes on.
    rounds
        How many refinement rounds are complete.
    spec
        A spec that gives these tables.
    """

    name: str
    folder: str
    errors: pl.DataFrame
    certificates: pl.DataFrame
    crossings: pl.DataFrame
    fits: pl.DataFrame
    history: pl.DataFrame
    failures: tuple[Failure, ...]
    cells_left: int
    rounds: int
    spec: dict[str, Any]

    def markdown(self) -> str:
        return "\n".join(table.markdown() for table in summary.tables(self))

    def __fspath__(self) -> str:
        """Results stand for their folder, as in ``relsmart.report(results)``."""
        return self.folder

    def __repr__(self) -> str:
        return "\n\n".join(table.text() for table in summary.tables(self))

    def _repr_html_(self) -> str:
        return "".join(table.html() for table in summary.tables(self))
