"""What a folder's tables rest on. It is stored, so that reading them does not depend on the search that ran."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from relsmart.model.failures import Failure
from relsmart.model.ledger import Cell, Ledger, SeededCell


@dataclass(frozen=True)
class Basis:
    """Which of the stored tallies the tables use, and what is still missing.

    Attributes
    ----------
    used
        The tables use this many of each cell's first blocks.
    unsettled
        The cells that need more trials.
    skipped
        The cells that failed, and that the work went on without.
    incomplete
        The ids of the curves that are short of what their sweep asks.
    rounds
        How many refinement rounds are complete.
    """

    used: Mapping[SeededCell, int]
    unsettled: frozenset[Cell] = frozenset()
    skipped: frozenset[Cell] = frozenset()
    incomplete: frozenset[str] = frozenset()
    rounds: int = 0

    def within(self, ledger: Ledger) -> "Basis":
        """The part that the ledger has. A cell whose shard is lost or damaged is unsettled again."""
        held = {key: ledger[key].blocks if key in ledger else 0 for key in self.used}
        short = {Cell(*key[1:]) for key, blocks in self.used.items() if held[key] < blocks}
        if not short:
            return self
        return replace(
            self,
            used={key: min(blocks, held[key]) for key, blocks in self.used.items() if held[key]},
            unsettled=self.unsettled | short,
            incomplete=self.incomplete | {cell.curve_id for cell in short},
        )

    def also_using(self, used: Mapping[SeededCell, int]) -> "Basis":
        return replace(self, used={**self.used, **{k: n for k, n in used.items() if n > self.used.get(k, 0)}})

    def standing(self, failures: Iterable[Failure], ledger: Ledger) -> tuple[Failure, ...]:
        """The failures that keep a cell out of the tables."""
        lacking = self.unsettled | self.skipped
        return tuple(f for f in failures if Cell.parse(f.cell) in lacking and not f.is_mended(ledger))
