"""The sweep and the hunt as Prefect flows, for users' own Prefect code."""

from pathlib import Path
from typing import Any

import polars as pl
from prefect import flow

from relsmart.specs.loading import DEFAULT_PRESET
from relsmart.tables.results import Results
from relsmart_flows.stages import HUNT, SWEEP, run_whole
from relsmart_flows.tasks import LocalFlowRun


@flow(name=SWEEP.name, persist_result=False, validate_parameters=False)  # the session's messages are better
def sweep(
    spec: str | Path | dict[str, Any] = DEFAULT_PRESET,
    out: str | Path | None = None,
    workers: int | None = None,
    address: str | None = None,
    budget: float | str | None = None,
    refine: bool = False,
) -> Results:
    """Run or resume a sweep on Ray, and publish its fit table as the artifact `relsmart-fits`.

    Parameters
    ----------
    spec
        A preset's name, the path of a TOML file, or a dict with the same keys.
    out
        The result folder, on disk or as `s3://bucket/prefix`.
    workers, address
        How many worker processes to use, and the HOST:PORT of an existing Ray cluster.
    budget
        When to stop sampling: seconds, or text such as "30m".
    refine
        Once the spec is met, go on with refinement rounds until the budget is spent.

    Raises
    ------
    relsmart.SweepFailedError
        If any cell failed, which also marks the flow run as failed.
    """
    results: Results = run_whole(
        LocalFlowRun(), SWEEP, spec=spec, out=out, workers=workers, address=address, budget=budget, refine=refine
    )
    return results


@flow(name=HUNT.name, persist_result=False, validate_parameters=False)
def hunt(
    request: dict[str, Any],
    out: str | Path | None = None,
    workers: int | None = None,
    address: str | None = None,
    budget: float | str | None = None,
    refine: bool = False,
) -> pl.DataFrame:
    """Run or resume a hunt on Ray, and publish its best classes as the artifact `relsmart-classes`.

    `request` has the arguments of `relsmart.hunt` that say what to look for, such as `points`, `m` and `maximise`.
    The others are as for `sweep`. It gives the rows of `classes.parquet`, best first.
    """
    findings = run_whole(
        LocalFlowRun(), HUNT, request=request, out=out, workers=workers, address=address, budget=budget, refine=refine
    )
    classes: pl.DataFrame = findings.classes()
    return classes
