"""Repeat one block in this process, to debug it or to check it."""

import logging
from typing import Any

import numpy as np
import polars as pl

from relsmart.model.ledger import Cell
from relsmart.model.manifest import CurveTitle
from relsmart.planning.blocks import contenders_of, layout_of, run_block
from relsmart.planning.catalog import build_catalog
from relsmart.plugins.loading import is_plugin
from relsmart.specs.files import FROM_PYTHON
from relsmart.specs.loading import SpecLike, load_spec
from relsmart.specs.spec import Spec
from relsmart.store import records
from relsmart.store.manifest_file import read_manifest
from relsmart.store.shards import read_ledger
from relsmart.store.storage import FolderLike, Storage
from relsmart.values.paths import rebased
from relsmart_core.errors import InputError
from relsmart_core.intervals import TOTAL, TRIALS

log = logging.getLogger("relsmart")


def replay(
    folder: FolderLike,
    cell: str | None = None,
    *,
    block: int | None = None,
    seed: int | None = None,
    spec: SpecLike | None = None,
) -> pl.DataFrame:
    """Run a block again on its own random stream, and give each measured target's mean beside the stored one.

    By default the block is the folder's first failure, and its exception reaches the caller. A plug-in that
    was edited since still gets the same cell, so a fix can be tried on it. For a built-in's cell,
    no plug-in is loaded.

    Parameters
    ----------
    cell
        ``<subject>/<m>``, from a failure or from a shard's columns.
    spec
        Where the plug-ins and inputs are, if the folder's own spec no longer finds them.
    """
    storage = Storage(folder)
    manifest = read_manifest(storage)
    failure = next((f for f in records.read_failures(storage) if cell in (None, f.cell)), None)
    if failure is not None:
        cell, block = failure.cell, failure.block if block is None else block
        seed = failure.seed if seed is None else seed
    if cell is None:
        raise InputError(f"{storage} has no failure to replay; name a cell as <subject>/<m>, from its shards.")
    id_, m = Cell.parse(cell)
    found = ((w, CurveTitle.of(instance, s)) for w in manifest.sweeps for instance, s in w.curves() if s.id == id_)
    sweep, title = next(found, (None, None))
    if sweep is None or title is None:
        raise InputError(f"{storage} has no subject {id_!r} in its current spec; see its shards' subject column.")
    catalog = build_catalog(_spec_for(title, rebased(sweep.source, storage.base, None), spec))
    current = dict(catalog.manifest.titles()).get(title)
    if current is None:
        raise InputError(f"The spec does not measure {title}.")
    if current != id_:
        log.warning("The %s has changed since the run; it gets the same random stream.", title)
    curve, key, block = catalog.curves[current], (sweep.seed if seed is None else seed, id_, m), block or 0
    if block < 0 or key[0] < 0:
        raise InputError(f"Got block = {block} and seed = {key[0]}; both count from 0.")
    route = curve.route(m)
    cell_tallies = read_ledger(storage).get(key)
    blocks = layout_of(route, cell_tallies)
    chosen = contenders_of(blocks, block, cell_tallies)
    prepared = curve.prepare(m)
    sums = run_block(prepared, blocks, key, block, chosen=chosen)
    measured = np.arange(len(sums)) if chosen is None else chosen
    stored = np.full(sums.shape, np.nan)
    if cell_tallies and block < cell_tallies.blocks and len(cell_tallies.targets) == len(prepared.targets):
        stored = cell_tallies.block(block)[measured]
    mean, stored_mean = (table[:, TOTAL] / np.maximum(table[:, TRIALS], 1) for table in (sums, stored))
    columns = {"target": [prepared.targets[target] for target in measured], "trials": sums[:, TRIALS].astype(int)}
    return pl.DataFrame(columns | {"mean": mean, "stored_mean": stored_mean}, nan_to_null=True)


def _spec_for(title: CurveTitle, stored: dict[str, Any], given: SpecLike | None) -> Spec:
    """The stored sweep or the given spec. For a built-in learner or certifier, it names no other."""
    key = f"{title.role}s"
    if title.name not in stored.get(key, [title.name]) or is_plugin(title.name):
        return load_spec(stored if given is None else given)
    alone = {"learners": (), "certifiers": (), key: (title.name,)}
    if given is None:
        return load_spec(stored | alone)
    spec = load_spec(given)
    plugged_problem = is_plugin(stored["problem"]) or stored["problem"] == FROM_PYTHON
    sweeps = [
        sweep.model_copy(update=alone)
        for sweep in spec.sweeps
        if (is_plugin(sweep.problem) if plugged_problem else sweep.problem == stored["problem"])
        and (getattr(sweep, key) is None or title.name in getattr(sweep, key))
    ]
    return spec._replace(sweeps=tuple(sweeps))
