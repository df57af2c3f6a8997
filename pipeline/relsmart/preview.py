"""What a spec would run, and roughly at what cost."""

from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl

from relsmart.blocks import layout
from relsmart.bulk import bulk
from relsmart.catalog import Catalog, build_catalog
from relsmart.loading import DEFAULT_PRESET, SpecLike, load_spec
from relsmart.planner import PROBE_DELTA
from relsmart.search import TYPICAL_PROBES
from relsmart.stopping import DELTA
from relsmart_core.intervals import fewest_trials

_KEY = ("problem", "instance", "role", "name")
_CLOSE_PROBES = 3
_VARYING = 2


@bulk()
def plan(spec: SpecLike = DEFAULT_PRESET, *, overrides: Mapping[str, Any] | None = None) -> pl.DataFrame:
    """Validate a spec and show its work, a row for each learner and certifier. Nothing is run or written.

    `cells` is a guess for a search. `cpu_seconds` is a rough estimate, from the modelled cost of a trial
    and a loss that varies little; a loss that varies much takes more trials to reach a precision.
    """
    catalog = build_catalog(load_spec(spec, overrides))
    cells = pl.DataFrame(_cells(catalog), schema=[*_KEY, "subject", "method", "cells", "seconds"], orient="row")
    return cells.group_by(_KEY, maintain_order=True).agg(
        instances=pl.col("subject").n_unique(),
        cells=pl.col("cells").sum(),
        routes=pl.col("method").unique(maintain_order=True).str.join(", "),
        cpu_seconds=pl.col("seconds").sum(),
    )


def _cells(catalog: Catalog) -> Iterator[tuple[Any, ...]]:
    for sweep in catalog.manifest.sweeps:
        precision = sweep.precision or 1
        reported = sweep.trials or _VARYING * fewest_trials(precision=precision, delta=DELTA)
        close = _CLOSE_PROBES * fewest_trials(precision=precision, delta=PROBE_DELTA)
        for site, subject in sweep.subjects():
            grid = sweep.m or site.grid(subject)
            trials = reported if sweep.m or sweep.trials or subject.role == "learner" else 1
            work = [(m, 1, trials) for m in grid]
            if sweep.m is None:  # the search is priced at a point near the horizon
                probes = TYPICAL_PROBES * len(sweep.thresholds(site, subject)) - len(grid)
                work.append((grid[max(len(grid) - 3, 0)], probes, sweep.trials or close / probes))
            for m, count, trials in work:
                route = catalog.curves[subject.id].route(m)
                blocks = layout(route)
                each = 1 if route.method == "exact" else blocks.end(blocks.blocks_for(max(int(trials), 1)))
                labels = (site.problem, site.instance, subject.role, subject.name, subject.id)
                yield *labels, route.method, count, count * each * route.seconds
