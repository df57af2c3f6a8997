"""What a spec would run, and at what cost."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping
from statistics import fmean
from time import process_time
from typing import Any, NamedTuple

import polars as pl

from relsmart.model.manifest import CurveRecord, InstanceRecord, Sweep
from relsmart.planning.catalog import build_catalog
from relsmart.planning.footprint import disk_bytes, memory_bytes
from relsmart.planning.pilot import Pilot
from relsmart.planning.pricing import Price, modelled_price, price
from relsmart.planning.workload import forecast, refinement_depth
from relsmart.specs.loading import DEFAULT_PRESET, SpecLike, load_spec
from relsmart_core.protocols import Curve

_KEY = ("problem", "instance", "role", "name")
_FIGURES = ("cpu_lo", "cpu_seconds", "cpu_hi", "memory_mb", "disk_mb")
_PILOT_SECONDS = 0.7
_LONGER_IF_DEAR = 3
_MOST_PILOT_SECONDS = 30.0  # after which the remaining curves get their modelled price
_GOLDEN = (5**0.5 - 1) / 2


class _Entry(NamedTuple):
    sweep: Sweep
    instance: InstanceRecord
    record: CurveRecord
    curve: Curve


def plan(spec: SpecLike = DEFAULT_PRESET, *, overrides: Mapping[str, Any] | None = None) -> pl.DataFrame:
    """Validate a spec and price it, with a row for each learner and certifier. Nothing is written.

    It times a few trials of the real cells, so it runs plug-ins, and its figures vary a little from call to call.
    `cpu_seconds` is the likely cost, rounds included, and `cpu_lo` to `cpu_hi` is the range to expect. `memory_mb`
    and `disk_mb` are what the tallies should take at most. Starting the program is not counted.
    """
    catalog = build_catalog(load_spec(spec, overrides))
    groups: dict[tuple[Any, ...], list[_Entry]] = defaultdict(list)
    for sweep in catalog.manifest.sweeps:
        asked = hash((sweep.m, sweep.precision, sweep.trials, sweep.goals, sweep.tolerance, sweep.rounds))
        for instance, record in sweep.curves():
            key = (instance.problem, instance.label, record.role, record.name, asked)
            groups[key].append(_Entry(sweep, instance, record, catalog.curves[record.id]))
    deadline, rows = process_time() + _MOST_PILOT_SECONDS, []
    for key, entries in groups.items():
        seconds = _PILOT_SECONDS / len(groups) if process_time() < deadline else 0
        rows += [(*key[:-1], *row) for row in _priced(entries, seconds)]
    curves = pl.DataFrame(rows, schema=[*_KEY, "subject", "methods", "cells", *_FIGURES], orient="row")
    return curves.group_by(_KEY, maintain_order=True).agg(
        pl.col("subject").n_unique().alias("instances"),
        pl.col("cells").sum().cast(pl.Int64),
        pl.col("methods").list.explode().unique(maintain_order=True).str.join(", ").alias("routes"),
        pl.col(_FIGURES).sum(),
    )


def _figures(found: Price) -> tuple[float, ...]:
    cells, rows = found.cells[-1], found.rows[-1]
    return found.cells[1], *found.seconds, memory_bytes(cells, rows) / 1e6, disk_bytes(cells, rows) / 1e6


def _priced(entries: list[_Entry], seconds: float) -> Iterator[tuple[Any, ...]]:
    """Each curve's id, methods and figures, from trials that take about so long, or a tenth of a dear price.

    The curves that are tried spread evenly over the order of modelled cost, and each other one follows the nearest.
    """
    works = [list(forecast(*entry, depth=refinement_depth(entry.sweep))) for entry in entries]
    modelled = [sum(work.seconds for work in each) + 1e-9 for each in works]
    order = sorted(range(len(entries)), key=modelled.__getitem__)
    tried: dict[int, Price] = {}
    start = process_time()
    for rank in sorted(range(len(order)), key=lambda rank: (rank - len(order) // 2) * _GOLDEN % 1):
        sweep, instance, record, curve = entries[order[rank]]
        if seconds <= 0:
            tried[rank] = modelled_price(sweep, instance, record, curve)
            continue
        tried[rank] = price(sweep, instance, record, Pilot(curve, users_code=not record.built_in))
        likely = len(order) * fmean(found.seconds[1] for found in tried.values())
        if process_time() - start > min(max(seconds, likely / 10), _LONGER_IF_DEAR * seconds):
            break
    ranks = sorted(tried)
    for rank, number in enumerate(order):
        after = bisect_left(ranks, rank)
        nearest = min(ranks[max(after - 1, 0) : after + 1], key=lambda other: abs(other - rank))
        found = tried[rank] if rank == nearest else tried[nearest].scaled(modelled[number] / modelled[order[nearest]])
        yield (
            entries[number].record.id,
            list(dict.fromkeys(work.route.method for work in works[number])),
            *_figures(found),
        )
