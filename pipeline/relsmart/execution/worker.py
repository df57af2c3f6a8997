"""What a worker does with a batch."""

import pickle
import traceback
from contextlib import suppress
from functools import lru_cache
from time import perf_counter
from typing import NamedTuple

import numpy as np

from relsmart.model.ledger import Paused, Provenance, SeededCell, Tallies
from relsmart.planning.blocks import layout, run_block
from relsmart_core.intervals import TRIALS
from relsmart_core.protocols import Curve, Exact, Experiment, Floats, Ints

PATIENCE_SECONDS = 2.0
"""A batch that runs longer hands back the rest, so that a slow plug-in cannot put much work at risk."""


class BlockRange(NamedTuple):
    """Blocks `first` up to `stop` of a cell."""

    key: SeededCell
    first: int
    stop: int


Races = dict[SeededCell, Ints | None]
"""The cells of a batch that race, each with its contenders. None stands for every target."""


class Fault(NamedTuple):
    """The range raised in its first block."""

    block_range: BlockRange
    traceback: str


class BatchResult(NamedTuple):
    """Every block of the batch is in one of the four lists."""

    tallies: list[Tallies]
    paused: list[Tallies]
    faults: list[Fault]
    undone: list[BlockRange]
    seconds: float


def load_curves(curves: dict[str, bytes]) -> None:
    """Import what the pickled curves need, which can take a new worker many seconds. `run_batch` reports any error."""
    for pickled in curves.values():
        with suppress(Exception, SystemExit):
            _curve(pickled)


def run_batch(curves: dict[str, bytes], ranges: list[BlockRange], begun: Paused, races: Races) -> BatchResult:
    """Run ranges of the pickled curves. An exception is reported, and stops only its own range."""
    start = perf_counter()
    deadline = start + PATIENCE_SECONDS
    tallies, paused, faults, undone = [], [], [], []
    for number, (key, first, stop) in enumerate(ranges):
        if number and perf_counter() > deadline:
            undone.append(BlockRange(key, first, stop))
            continue
        done, block = [], first
        try:
            route = _curve(curves[key[1]]).route(key[2])
            cell, blocks = _prepared(curves[key[1]], key[2]), layout(route, racing=key in races)
            bias = 0.0 if isinstance(cell, Exact) else float(cell.bias)
            provenance = Provenance(route.method, route.bound, bias, float(cell.ripple), _lower_end(cell))
            chosen = races.get(key)
            measured = np.arange(len(cell.targets)) if key in races and chosen is None else chosen
            names = cell.targets if chosen is None else [cell.targets[target] for target in chosen.tolist()]
            earlier = _resumable(begun.get(key, {}), measured)
            while block < stop and (block == first or perf_counter() <= deadline):
                sums = run_block(cell, blocks, key, block, chosen=chosen, begun=earlier.get(block), deadline=deadline)
                if 0 < sums[0, TRIALS] < blocks.size(block):
                    paused.append(Tallies(key, block, sums[None], provenance, names, measured))
                else:
                    done.append(sums)
                block += 1
            if block < stop:
                undone.append(BlockRange(key, block, stop))
        except (Exception, SystemExit):
            faults.append(Fault(BlockRange(key, block, stop), traceback.format_exc()))
        if done:
            tallies.append(Tallies(key, first, np.array(done), provenance, names, measured))
    return BatchResult(tallies, paused, faults, undone, perf_counter() - start)


def _resumable(parts: dict[int, Tallies], measured: Ints | None) -> dict[int, Floats]:
    """The tallies of the paused blocks that measured the same targets."""
    return {
        block: part.sums[0]
        for block, part in parts.items()
        if np.array_equal(np.asarray(part.contenders), np.asarray(measured))
    }


def _lower_end(cell: Experiment | Exact) -> float | None:
    if cell.at_least is not None and not 0 <= cell.at_least <= 1:
        raise ValueError(f"The cell has at_least = {cell.at_least}, which must lie between 0 and 1.")
    return None if cell.at_least is None else float(cell.at_least)


@lru_cache(maxsize=4096)
def _curve(pickled: bytes) -> Curve:
    curve: Curve = pickle.loads(pickled)
    return curve


@lru_cache(maxsize=8)
def _prepared(pickled: bytes, m: int) -> Experiment | Exact:
    curve = _curve(pickled)
    cell = curve.prepare(m)
    if isinstance(cell, Exact) != (curve.route(m).method == "exact"):
        raise TypeError(f"At m = {m} the route is {curve.route(m).method}, but the cell is {type(cell).__name__}.")
    return cell
