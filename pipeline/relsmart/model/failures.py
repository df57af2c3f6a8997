"""Blocks that raised on every attempt."""

from collections.abc import Iterable
from typing import NamedTuple

from relsmart.model.ledger import Cell, Ledger, SeededCell


class Failure(NamedTuple):
    """A block that raised on every attempt. `cell` and `block` are what `replay` takes."""

    cell: str
    seed: int
    block: int
    what: str
    traceback: str

    @property
    def summary(self) -> str:
        last_line = self.traceback.strip().rpartition("\n")[2]
        return f"{self.what}, cell {self.cell}, block {self.block}: {last_line}"

    @property
    def key(self) -> SeededCell:
        return self.seed, *Cell.parse(self.cell)

    def is_mended(self, ledger: Ledger) -> bool:
        """Whether a later run has drawn the block."""
        return self.key in ledger and ledger[self.key].has(self.block)


def failed_cells(failures: Iterable[Failure]) -> list[Cell]:
    return [Cell.parse(failure.cell) for failure in failures]
