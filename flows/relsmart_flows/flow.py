"""The sweep as a Prefect flow, for users' own Prefect code."""

from pathlib import Path
from typing import Any

from prefect import flow

from relsmart.specs.loading import DEFAULT_PRESET
from relsmart.tables.results import Results
from relsmart_flows.stages import FLOW_NAME, run_sweep
from relsmart_flows.tasks import LocalFlowRun


@flow(name=FLOW_NAME, persist_result=False, validate_parameters=False)  # the session's messages are better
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
    return run_sweep(LocalFlowRun(), spec, out, workers, address, budget, refine)
