"""A sweep's tables, as Python sees them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import polars as pl

from relsmart.model.failures import Failure
from relsmart.model.schemas import ResultTables
from relsmart.tables import summary
from relsmart.tables.picking import nothing_picked, pick, pickable
from relsmart.tables.true_blowup import true_blowups
from relsmart_core.errors import InputError, unknown

TABLES = ("errors", "certificates", "crossings", "fits")


@dataclass(frozen=True, repr=False, eq=False)
class Results(ResultTables):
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
    """

    name: str
    folder: str
    history: pl.DataFrame
    failures: tuple[Failure, ...]
    cells_left: int
    rounds: int

    @cached_property
    def true_blowups(self) -> pl.DataFrame:
        """Each learner against the best possible certifier, as ranges. It takes `floor` and a sound certifier."""
        return true_blowups(self)

    def where(self, /, **values: Any) -> "Results":
        """The rows with these values, or with one of a list: ``results.where(learner="oig", beta=[0.1, 0.2])``.

        A key is a column or one of the problem's parameters. Each table is picked from by those that it has.
        Nothing is fitted again.
        """
        if not values:
            return self
        frames: dict[str, pl.DataFrame] = {name: getattr(self, name) for name in (*TABLES, "history")}
        keys = {name: pickable(frame) for name, frame in frames.items()}
        columns = set[str]().union(*keys.values())
        if strange := [key for key in values if key not in columns]:
            raise unknown("column", strange[0], columns)
        picked: dict[str, Any] = {}
        for name, frame in frames.items():
            if own := {key: value for key, value in values.items() if key in keys[name]}:
                picked[name] = pick(frame, own)
        for key in values:
            if not any(len(frame) for name, frame in picked.items() if key in keys[name]):
                raise nothing_picked(frames.values(), values, "rows")
        return replace(self, **picked)

    def main_table(self, columns: Iterable[str] = ()) -> str:
        """The name of the first of fits, errors, certificates and crossings that has rows, and these columns."""
        names = ("fits", "errors", "certificates", "crossings")
        wanted = set(columns)
        return max(names, key=lambda name: (len(wanted & pickable(getattr(self, name))), len(getattr(self, name)) > 0))

    def markdown(self) -> str:
        return "\n".join(table.markdown() for table in summary.tables(self))

    def __fspath__(self) -> str:
        """Results stand for their folder, as in ``relsmart.report(results)``."""
        if not self.folder:
            raise InputError("These results came from evaluate and have no folder; use run.")
        return self.folder

    def __repr__(self) -> str:
        return "\n\n".join(table.text() for table in summary.tables(self))

    def _repr_html_(self) -> str:
        return "".join(table.html() for table in summary.tables(self))
