"""The tallies seen so far, in memory. A block counts once, however often it arrives."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from relsmart_core.errors import InputError
from relsmart_core.protocols import Floats


class Cell(NamedTuple):
    """One subject at one m."""

    subject: str
    m: int

    def __str__(self) -> str:
        return f"{self.subject}/{self.m}"

    @classmethod
    def parse(cls, text: str) -> "Cell":
        subject, _, m = text.partition("/")
        if not m.isdecimal():
            raise InputError(f"Got the cell {text!r}; write it as <subject>/<m>, as failures and shards do.")
        return cls(subject, int(m))


StreamKey = tuple[int, str, int]
"""The seed, the subject's id and m."""


class Traits(NamedTuple):
    """What all blocks of a cell share. See `Route` and `Experiment`."""

    method: str
    bound: str
    bias: float
    ripple: float


class Tallies(NamedTuple):
    """Consecutive blocks of one stream.

    `sums` has shape (blocks, targets, 4), as in `relsmart_core.intervals`. An exact cell is one block of no
    trials, whose totals are the values.
    """

    key: StreamKey
    first: int
    sums: Floats
    traits: Traits
    targets: Sequence[str]


Paused = dict[StreamKey, dict[int, Tallies]]
"""The trials so far of blocks that were left unfinished, by stream and block. No table uses them."""


class Stream:
    """The blocks of one cell under one seed. Only those before the first gap are usable."""

    __slots__ = ("_ahead", "_parts", "blocks", "targets", "traits")

    def __init__(self, tallies: Tallies) -> None:
        self.traits, self.targets = tallies.traits, tallies.targets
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

    def add(self, first: int, sums: Floats) -> None:
        if first > self.blocks:
            self._ahead.update((first + i, sums[i : i + 1]) for i in range(len(sums)))
        elif first + len(sums) > self.blocks:
            self._parts.append(sums[self.blocks - first :] if first < self.blocks else sums)
            self.blocks = first + len(sums)
            while self.blocks in self._ahead:
                self._parts.append(self._ahead.pop(self.blocks))
                self.blocks += 1


class Ledger(dict[StreamKey, Stream]):
    def add(self, tallies: Tallies) -> None:
        stream = self.get(tallies.key)
        if stream is None:
            stream = self[tallies.key] = Stream(tallies)
        stream.add(tallies.first, tallies.sums)
