"""The tallies seen so far, in memory. A block counts once, however often it arrives."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from relsmart_core.errors import InputError
from relsmart_core.intervals import TRIALS, interval
from relsmart_core.protocols import Floats, Ints

_CHUNK_TALLIES = 2**16


class Cell(NamedTuple):
    """One curve at one m."""

    curve_id: str
    m: int

    def __str__(self) -> str:
        return f"{self.curve_id}/{self.m}"

    @classmethod
    def parse(cls, text: str) -> "Cell":
        curve_id, _, m = text.partition("/")
        if not m.isdecimal():
            raise InputError(f"Got the cell {text!r}; write it as <subject>/<m>, as failures and shards do.")
        return cls(curve_id, int(m))


SeededCell = tuple[int, str, int]
"""A cell under one seed: the seed, the curve's id and m."""


class Provenance(NamedTuple):
    """What all blocks of a cell share. See `Route` and `Experiment`."""

    method: str
    bound: str
    bias: float
    ripple: float
    at_least: float | None = None


class Tallies(NamedTuple):
    """Consecutive blocks of one cell.

    `sums` has shape (blocks, targets, 4), as in `relsmart_core.intervals`. An exact cell is one block of no
    trials, whose totals are the values.

    In a cell that races, `contenders` has the positions of the targets that these blocks measured. `sums` and
    `targets` then hold those alone.
    """

    key: SeededCell
    first: int
    sums: Floats
    provenance: Provenance
    targets: Sequence[str]
    contenders: Ints | None = None


Paused = dict[SeededCell, dict[int, Tallies]]
"""The trials so far of blocks that were left unfinished, by cell and block. No table uses them."""


class FullTallies:
    """The blocks of one cell under one seed, each with every target. Only those before the first gap are usable."""

    __slots__ = ("_ahead", "_parts", "blocks", "provenance", "targets")

    def __init__(self, tallies: Tallies) -> None:
        self.provenance, self.targets = tallies.provenance, tallies.targets
        self.blocks = 0
        self._parts: list[Floats] = []
        self._ahead: dict[int, Floats] = {}

    @property
    def sums(self) -> Floats:
        if len(self._parts) > 1:
            self._parts = [np.concatenate(self._parts)]
        return self._parts[0]

    @property
    def has_gap(self) -> bool:
        return any(block >= self.blocks for block in self._ahead)

    def has(self, block: int) -> bool:
        return block < self.blocks or block in self._ahead

    @property
    def trials(self) -> Floats:
        """The trials in each block."""
        return self.sums[:, 0, TRIALS]

    def block(self, block: int) -> Floats:
        return np.asarray(self.sums[block])

    def terms(self, blocks: int) -> Floats:
        """An array of shape (terms, targets, 4), whose terms add up to the tally of the first so many blocks."""
        return self.sums[:blocks]

    def add(self, tallies: Tallies) -> None:
        first, sums = tallies.first, tallies.sums
        if first > self.blocks:
            self._ahead.update((first + i, sums[i : i + 1]) for i in range(len(sums)))
        elif first + len(sums) > self.blocks:
            self._parts.append(sums[self.blocks - first :] if first < self.blocks else sums)
            self.blocks = first + len(sums)
            while self.blocks in self._ahead:
                self._parts.append(self._ahead.pop(self.blocks))
                self.blocks += 1


class RaceTallies:
    """The blocks of a cell that races: each has only its contenders. The first has every target, and their names."""

    def __init__(self, tallies: Tallies) -> None:
        self.provenance = tallies.provenance
        self.targets: Sequence[str] = ()
        self.blocks = 0
        self._blocks: dict[int, tuple[Ints, Floats]] = {}
        self._intervals: dict[float, list[tuple[Floats, Floats]]] = defaultdict(list)

    @property
    def has_gap(self) -> bool:
        return len(self._blocks) > self.blocks

    def has(self, block: int) -> bool:
        return block in self._blocks

    @property
    def trials(self) -> Floats:
        """The trials in each block."""
        return np.array([self._blocks[block][1][0, TRIALS] for block in range(self.blocks)])

    def block(self, block: int) -> Floats:
        """One block's tally, with zeros for the targets that it did not measure."""
        return self._add_up(np.zeros((len(self.targets), 4)), range(block, block + 1))

    def terms(self, blocks: int) -> Floats:
        """The tally of the first so many blocks, of shape (1, targets, 4)."""
        return self._add_up(np.zeros((len(self.targets), 4)), range(blocks))[None]

    def intervals(self, delta: float) -> Floats:
        """The lower and the upper ends of the interval after each block, of shape (2, blocks)."""
        known = self._intervals[delta]
        if len(known) < self.blocks:
            sums = self.terms(len(known))[0]
            for block in range(len(known), self.blocks):
                known.append(interval(self._add_up(sums, range(block, block + 1)), delta=delta))
        return np.array(known).T

    def add(self, tallies: Tallies) -> None:
        assert tallies.contenders is not None
        if tallies.first == 0:
            self.targets = tallies.targets
        for block, sums in enumerate(tallies.sums, tallies.first):
            self._blocks.setdefault(block, (tallies.contenders, sums))
        while self.blocks in self._blocks:
            self.blocks += 1

    def _add_up(self, total: Floats, blocks: range) -> Floats:
        for block in blocks:
            contenders, sums = self._blocks[block]
            total[contenders if len(contenders) < len(total) else slice(None)] += sums
        return total


CellTallies = FullTallies | RaceTallies


class Ledger(dict[SeededCell, CellTallies]):
    def add(self, tallies: Tallies) -> None:
        cell_tallies = self.get(tallies.key)
        if cell_tallies is None:
            cell_tallies = self[tallies.key] = (FullTallies if tallies.contenders is None else RaceTallies)(tallies)
        cell_tallies.add(tallies)


def stacked(arrays: dict[int, Floats]) -> Iterator[tuple[list[int], Floats]]:
    """Arrays of one shape stacked, with their keys, in groups that fit a processor's cache."""
    by_shape = defaultdict(list)
    for key, array in arrays.items():
        by_shape[array.shape].append(key)
    for keys in by_shape.values():
        step = max(1, 4 * _CHUNK_TALLIES // arrays[keys[0]].size)
        for start in range(0, len(keys), step):
            members = keys[start : start + step]
            yield members, np.array([arrays[key] for key in members])
