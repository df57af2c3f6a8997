"""The basis of a folder that stores none, such as one of format 1.

Its tables list each cell that they use, with its trials and its interval. That fixes the blocks, whatever search
chose them. Only what the tables leave open is asked of today's planner.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from relsmart.model.basis import Basis
from relsmart.model.brackets import DELTA
from relsmart.model.failures import Failure
from relsmart.model.ledger import Cell, CellTallies, Ledger, SeededCell
from relsmart.model.manifest import Manifest
from relsmart.planning.planner import planned_basis
from relsmart.store import records
from relsmart.store.storage import Storage
from relsmart.store.stored_tables import Tables, read_tables
from relsmart.values.parameters import NO_PARAMETERS
from relsmart_core.intervals import interval

_MOST_SPLITS = 20_000


class _Row(NamedTuple):
    trials: int
    lo: float
    hi: float


def recover_basis(storage: Storage, manifest: Manifest, ledger: Ledger, failures: Sequence[Failure]) -> Basis:
    """It writes nothing."""
    planned = planned_basis(manifest.sweeps, ledger, failures)
    tables = read_tables(storage)
    rows = _rows_by_title(tables)
    listed = _listed_blocks(manifest, ledger, rows, planned.used)
    cells = {Cell(*key[1:]) for key in listed}
    history, runs = records.read_history(storage), records.read_runs(storage)
    if len(history) and runs:  # a run adds to the history after it has written its tables
        up_to_date = history["run"][-1] == runs[-1].get("run")
    else:
        up_to_date = cells.isdisjoint(planned.unsettled)
    if not up_to_date:
        return planned
    finished = not any(table["status"].is_in(["partial", "failed"]).any() for table in tables.values())
    if finished and len(cells) >= sum(map(len, rows.values())) and _covers(manifest, cells):
        return Basis(listed, rounds=(history["rounds"][-1] or 0) if len(history) else planned.rounds)
    return planned.also_using(listed) if planned.unsettled else planned


def _covers(manifest: Manifest, cells: set[Cell]) -> bool:
    """Whether every curve has cells, and one at each m that its sweep gives."""
    ids = {cell.curve_id for cell in cells}
    return all(
        curve.id in ids and all((curve.id, m) in cells for m in sweep.m or ())
        for sweep in manifest.sweeps
        for _, curve in sweep.curves()
    )


def _rows_by_title(tables: Tables) -> dict[tuple[object, ...], list[_Row]]:
    """The rows of errors and certificates. The tables hold n and m as floats, so huge ones can share a key."""
    rows: dict[tuple[object, ...], list[_Row]] = defaultdict(list)
    for name, role in (("errors", "learner"), ("certificates", "certifier")):
        for row in tables[name].drop_nulls(_Row._fields).iter_rows(named=True) if name in tables else ():
            title = (row["problem"], row["instance"], row["n"], row["beta"], role, row[role])
            key = (*title, row.get("parameters", NO_PARAMETERS), row["m"])
            rows[key].append(_Row(row["trials"], row["lo"], row["hi"]))
    return rows


def _listed_blocks(
    manifest: Manifest,
    ledger: Ledger,
    rows: Mapping[tuple[object, ...], list[_Row]],
    planned: Mapping[SeededCell, int],
) -> dict[SeededCell, int]:
    """The blocks behind each row that the ledger can account for."""
    titles = {id_: (*title[:2], float(title.n), *title[3:]) for title, id_ in manifest.titles()}
    measured = {(sweep.seed, curve.id) for sweep in manifest.sweeps for _, curve in sweep.curves()}
    by_cell: dict[tuple[str, int], list[SeededCell]] = defaultdict(list)
    for key in sorted(ledger):
        if key[:2] in measured and ledger[key].blocks:
            by_cell[key[1:]].append(key)
    used: dict[SeededCell, int] = {}
    for (curve_id, m), keys in by_cell.items():
        seeds, guess = [ledger[key] for key in keys], [planned.get(key, 0) for key in keys]
        for row in rows.get((*titles[curve_id], float(m)), ()):
            if split := _blocks_by_seed(row, seeds, guess):
                used |= {key: blocks for key, blocks in zip(keys, split, strict=True) if blocks}
                break
    return used


def _blocks_by_seed(row: _Row, seeds: list[CellTallies], guess: list[int]) -> list[int] | None:
    """How many blocks of each seed the row pools. Of the ways to make up its trials, its interval picks one."""
    if seeds[0].provenance.method == "exact":
        return [1] * len(seeds)
    ends = [[0, *seed.trials.cumsum().astype(int).tolist()] for seed in seeds]
    guesses = [guess] if sum(end[blocks] for end, blocks in zip(ends, guess, strict=True)) == row.trials else []
    splits = islice(chain(guesses, _splits(ends, row.trials)), _MOST_SPLITS)
    first = next(splits, None)
    if first is None or not any(first):
        return None
    return next((split for split in chain([first], splits) if len(seeds) == 1 or _gives(row, seeds, split)), first)


def _splits(ends: list[list[int]], trials: int) -> Iterator[list[int]]:
    """The numbers of blocks that add up to so many trials, the most even first."""
    if not ends:
        yield []
        return
    room = sum(end[-1] for end in ends[1:])
    choices = [blocks for blocks, end in enumerate(ends[0]) if 0 <= trials - end <= room]
    for blocks in sorted(choices, key=lambda blocks: abs(ends[0][blocks] - trials / len(ends))):
        yield from ([blocks, *rest] for rest in _splits(ends[1:], trials - ends[0][blocks]))


def _gives(row: _Row, seeds: list[CellTallies], split: list[int]) -> bool:
    sums = np.concatenate([seed.terms(blocks) for seed, blocks in zip(seeds, split, strict=True)]).sum(axis=0)
    lo, hi = interval(sums, delta=DELTA)
    bias = seeds[0].provenance.bias
    return bool(np.allclose(np.clip([lo - bias, hi + bias], 0, 1), [row.lo, row.hi], rtol=1e-11, atol=1e-15))
