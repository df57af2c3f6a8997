"""What a spec would run, and roughly at what cost."""

from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl

from relsmart.model.bulk import bulk
from relsmart.planning.catalog import Catalog, build_catalog
from relsmart.planning.workload import forecast, refinement_depth
from relsmart.specs.loading import DEFAULT_PRESET, SpecLike, load_spec

_KEY = ("problem", "instance", "role", "name")


@bulk()
def plan(spec: SpecLike = DEFAULT_PRESET, *, overrides: Mapping[str, Any] | None = None) -> pl.DataFrame:
    """Validate a spec and show its work, a row for each learner and certifier. Nothing is run or written.

    `cells` is a guess for a search. `cpu_seconds` is a rough estimate, from the modelled cost of a trial
    and a loss that varies little; a loss that varies much takes more trials to reach a precision. It
    includes the spec's refinement rounds.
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
        depth = refinement_depth(sweep)
        for instance, curve in sweep.curves():
            labels = (instance.problem, instance.label, curve.role, curve.name, curve.id)
            for work in forecast(sweep, instance, curve, catalog.curves[curve.id], depth=depth):
                yield *labels, work.route.method, work.cells, work.seconds
