"""Blocks of trials: where they begin and end, which targets they measure, their random streams, and running one.

A cell with many targets *races*: at each checkpoint it keeps the contenders, which may still be the worst, and measures
only those until the next.
"""

import struct
from bisect import bisect_left, bisect_right
from functools import cache
from hashlib import sha256
from math import floor, inf, log2
from sys import maxsize
from time import perf_counter
from typing import NamedTuple

import numpy as np
from numpy.random import PCG64, Generator, SeedSequence

from relsmart.model.ledger import Cell, CellTallies, FullTallies, SeededCell
from relsmart_core.errors import InputError
from relsmart_core.intervals import TOTAL, TRIALS, contenders, tally
from relsmart_core.protocols import Exact, Experiment, Floats, Ints, Route

_FIRST_SECONDS = 0.002
_LONGEST_SECONDS = 0.5
_MOST_TRIALS_LOG2 = 17
_STEPS = 256  # in a full-grown block whose cost is guessed
_ROUNDING = 1e-9

_RACE_FROM = 512  # targets
_GUESSED_RACE_FROM = 8  # where each target may cost a fit
_FIRST_CHECKPOINT = 128  # trials; on fewer, hardly any interval is narrow enough
_SHORTEST_STAGE = _FIRST_CHECKPOINT // 4
_ROWS_PER_DOUBLING = 2**17
_TARGETS_PER_TRIAL = 2**11  # in a first block, whose rows should cost less than its trials


class Layout(NamedTuple):
    """The trials done after each of the growing blocks, the size of all later ones, and the most drawn at once.

    `checkpoints` are the blocks at which a cell that races chooses its contenders. Other cells have none.
    """

    ends: tuple[int, ...]
    steady: int
    step: int
    checkpoints: tuple[int, ...] = ()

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

    def stage(self, block: int) -> range:
        """The blocks between the checkpoints around this one. They can run side by side."""
        passed = bisect_right(self.checkpoints, block)
        first = self.checkpoints[passed - 1] if passed else 0
        return range(first, self.checkpoints[passed] if passed < len(self.checkpoints) else maxsize)


def races(route: Route, stored: CellTallies | None = None) -> bool:
    """Whether a cell drops targets. One that has `stored` blocks goes on as it began: format 1 has no races."""
    if stored is not None:
        return not isinstance(stored, FullTallies)
    return route.method != "exact" and route.targets >= (_GUESSED_RACE_FROM if route.guessed else _RACE_FROM)


def layout(route: Route, *, racing: bool = False) -> Layout:
    """A cell's blocks, from its route alone. Each adds at most half again, once they are under way.

    In a race they never stop growing, so that the rows stored follow the logarithm of the trials.

    >>> layout(Route("profile", 1e-6)).ends[:7]
    (0, 1024, 2048, 3072, 4096, 6144, 8192)
    >>> layout(Route("literal", 1e-6, guessed=True)).ends[:7]
    (0, 2, 4, 6, 8, 12, 16)
    """
    seconds = max(route.seconds, 1e-9)
    longest = min(max(floor(log2(_LONGEST_SECONDS / seconds)), 1), _MOST_TRIALS_LOG2)
    if route.guessed:
        first, step = 2, max(2**longest // _STEPS, 2)
    else:
        first, step = 2 ** min(max(floor(log2(_FIRST_SECONDS / seconds)), 7), 10, longest), 2**longest
    if not racing:
        return _layout(first, 2**longest, step)
    first = min(max(first, _power_of_two(route.targets // _TARGETS_PER_TRIAL)), _FIRST_CHECKPOINT)
    return _race_layout(first, min(max(_power_of_two(_ROWS_PER_DOUBLING // route.targets), 2), 64), step)


def layout_of(route: Route, stored: CellTallies | None = None) -> Layout:
    """The `layout` of a cell that races if `races` says so."""
    return layout(route, racing=races(route, stored))


@cache
def _layout(first: int, steady: int, step: int) -> Layout:
    ends = [0]
    while (size := max(first, 2 ** ends[-1].bit_length() // 4)) < steady:
        ends.append(ends[-1] + size)
    return Layout(tuple(ends), steady, step)


@cache
def _race_layout(first: int, blocks_per_doubling: int, step: int) -> Layout:
    """Each doubling of the trials has up to four checkpoints: as many as leave four blocks side by side, or one.

    Stages that are too short to be worth sharing out are one block each.
    """
    ends = [0]
    while ends[-1] < 2**50:
        done = _power_of_two(ends[-1])
        ends.append(ends[-1] + max(first, done // blocks_per_doubling, min(done // 4, max(step, _SHORTEST_STAGE))))
    stages = min(max(blocks_per_doubling // 4, 1), 4)
    checkpoints = [
        block
        for block, end in enumerate(ends)
        if end >= _FIRST_CHECKPOINT and end % (_power_of_two(end) // stages) == 0
    ]
    return Layout(tuple(ends), ends[-1], step, tuple(checkpoints))


def _power_of_two(number: int) -> int:
    """The largest that is at most `number`, or 0."""
    return 1 << number.bit_length() >> 1


def contenders_of(blocks: Layout, block: int, stored: CellTallies | None) -> Ints | None:
    """The targets that a block measures, from the blocks before its checkpoint. None stands for all."""
    checkpoint = blocks.stage(block).start
    if not checkpoint:
        return None
    if stored is None or stored.blocks < checkpoint:
        raise InputError(
            f"The targets of block {block} follow from the first {checkpoint} blocks, which are not stored."
        )
    return contenders(stored.terms(checkpoint)[0])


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
    chosen: Ints | None = None,
    begun: Floats | None = None,
    deadline: float = inf,
) -> Floats:
    """The tally of one block, of shape (targets, 4), for the `chosen` targets or for all.

    It refuses losses that no interval could hold for.

    Once `perf_counter` passes `deadline`, it ends after the current step. Going on from that shorter tally, as
    `begun`, gives the same bits as never stopping.
    """
    targets = len(cell.targets if chosen is None else chosen)
    sums = np.zeros((targets, 4)) if begun is None else begun.copy()
    if isinstance(cell, Exact):
        sums[:, TOTAL] = _checked(cell.values, (targets,))
        return sums
    size = blocks.size(block)
    trials = min(size, blocks.step)
    for done in range(int(sums[0, TRIALS]), size, trials):
        sums += draw_tally(block_rng(key, block, done), cell, trials, chosen)
        if perf_counter() > deadline:
            break
    return sums


def draw_tally(rng: Generator, cell: Experiment, trials: int, chosen: Ints | None = None) -> Floats:
    """The tally of so many trials, on the `chosen` targets or on all."""
    targets = len(cell.targets)
    if chosen is not None and len(chosen) < targets and cell.draw_targets is not None:
        return tally(_checked(cell.draw_targets(rng, trials, chosen), (trials, len(chosen))))
    sums = tally(_checked(cell.draw(rng, trials), (trials, targets)))
    return sums if chosen is None else sums[chosen]


def _checked(given: object, shape: tuple[int, ...]) -> Floats:
    losses = np.asarray(given, np.float64)
    if losses.shape != shape:
        raise ValueError(f"The losses have shape {losses.shape}, and should have {shape}.")
    least, most = losses.min(), losses.max()
    if not (least >= -_ROUNDING and most <= 1 + _ROUNDING):
        raise ValueError(f"The losses run from {least} to {most}, and must lie between 0 and 1.")
    return losses if least >= 0 and most <= 1 else losses.clip(0, 1)
