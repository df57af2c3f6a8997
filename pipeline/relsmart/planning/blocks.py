"""Blocks of trials: where they begin and end, their random streams, and running one."""

import struct
from bisect import bisect_left
from functools import cache
from hashlib import sha256
from math import floor, inf, log2
from time import perf_counter
from typing import NamedTuple

import numpy as np
from numpy.random import PCG64, Generator, SeedSequence

from relsmart.model.ledger import Cell, SeededCell
from relsmart_core.intervals import TOTAL, TRIALS, tally
from relsmart_core.protocols import Exact, Experiment, Floats, Route

_FIRST_SECONDS = 0.002
_LONGEST_SECONDS = 0.5
_MOST_TRIALS_LOG2 = 17
_STEPS = 256  # in a full-grown block whose cost is guessed
_ROUNDING = 1e-9


class Layout(NamedTuple):
    """The trials done after each of the growing blocks, the size of all later ones, and the most drawn at once."""

    ends: tuple[int, ...]
    steady: int
    step: int

    def end(self, blocks: int) -> int:
        """The trials in the first so many blocks."""
        last = len(self.ends) - 1
        return self.ends[blocks] if blocks <= last else self.ends[last] + (blocks - last) * self.steady

    def size(self, block: int) -> int:
        return self.end(block + 1) - self.end(block)

    def blocks_for(self, trials: int) -> int:
        """The fewest blocks that hold so many trials."""
        if trials <= self.ends[-1]:
            return bisect_left(self.ends, trials)
        return len(self.ends) - 1 + -(-(trials - self.ends[-1]) // self.steady)


def layout(route: Route) -> Layout:
    """A cell's blocks, from its modelled cost alone. Each adds at most half again, once they are under way.

    >>> layout(Route("profile", 1e-6)).ends[:7]
    (0, 1024, 2048, 3072, 4096, 6144, 8192)
    >>> layout(Route("literal", 1e-6, guessed=True)).ends[:7]
    (0, 2, 4, 6, 8, 12, 16)
    """
    seconds = max(route.seconds, 1e-9)
    longest = min(max(floor(log2(_LONGEST_SECONDS / seconds)), 1), _MOST_TRIALS_LOG2)
    if route.guessed:
        return _layout(2, 2**longest, max(2**longest // _STEPS, 2))
    first = min(max(floor(log2(_FIRST_SECONDS / seconds)), 7), 10, longest)
    return _layout(2**first, 2**longest, 2**longest)


@cache
def _layout(first: int, steady: int, step: int) -> Layout:
    ends = [0]
    while (size := max(first, 2 ** ends[-1].bit_length() // 4)) < steady:
        ends.append(ends[-1] + size)
    return Layout(tuple(ends), steady, step)


def block_rng(key: SeededCell, block: int, done: int) -> Generator:
    """The stream of a block's step that follows `done` of its trials. It follows the work, never the worker."""
    seed, curve_id, m = key
    name = f"{Cell(curve_id, m)}/{block}" + (f"/{done}" if done else "")
    words = struct.unpack("<8I", sha256(name.encode()).digest())
    return Generator(PCG64(SeedSequence(seed, spawn_key=words)))


def run_block(
    cell: Experiment | Exact,
    blocks: Layout,
    key: SeededCell,
    block: int,
    *,
    begun: Floats | None = None,
    deadline: float = inf,
) -> Floats:
    """The tally of one block, of shape (targets, 4). Refuses losses that no interval could hold for.

    Once `perf_counter` passes `deadline`, it ends after the current step. Going on from that shorter tally, as
    `begun`, gives the same bits as never stopping.
    """
    targets = len(cell.targets)
    sums = np.zeros((targets, 4)) if begun is None else begun.copy()
    if isinstance(cell, Exact):
        sums[:, TOTAL] = _checked(cell.values, (targets,))
        return sums
    size = blocks.size(block)
    trials = min(size, blocks.step)
    for done in range(int(sums[0, TRIALS]), size, trials):
        sums += tally(_checked(cell.draw(block_rng(key, block, done), trials), (trials, targets)))
        if perf_counter() > deadline:
            break
    return sums


def _checked(given: object, shape: tuple[int, ...]) -> Floats:
    losses = np.asarray(given, np.float64)
    if losses.shape != shape:
        raise ValueError(f"The losses have shape {losses.shape}, and should have {shape}.")
    least, most = losses.min(), losses.max()
    if not (least >= -_ROUNDING and most <= 1 + _ROUNDING):
        raise ValueError(f"The losses run from {least} to {most}, and must lie between 0 and 1.")
    return losses if least >= 0 and most <= 1 else losses.clip(0, 1)
