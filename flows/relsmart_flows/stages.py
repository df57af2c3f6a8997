"""A sweep as a few coarse stages, each of which is one Prefect task. The fan-out is left to Ray inside one of them."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Protocol, TypeVar

from relsmart.api.running import SweepFailedError
from relsmart.api.session import Progress, Session
from relsmart.execution.engine import Engine
from relsmart.execution.ray_engine import check_options, ray_engine
from relsmart.tables.results import Results

FLOW_NAME = "relsmart-sweep"

T = TypeVar("T")


class FlowRun(Protocol):
    """What a job asks of its Prefect flow run, which may be in this process or in another."""

    def stage(self, name: str, work: Callable[[], T]) -> T:
        """Do the work as a task of this name."""

    def publish(self, markdown: str, *, key: str, description: str) -> None:
        """Add an artifact."""


def run_stages(
    flow_run: FlowRun,
    session: Session,
    engine: AbstractContextManager[Engine],
    progress: Callable[[Progress], None] | None = None,
) -> Results:
    """Take an entered session through its stages. `engine` is entered only if there is something to sample."""

    def sample() -> None:
        with engine as started:
            session.sample(started, progress=progress)

    if flow_run.stage("plan", session.plan):
        flow_run.stage("sample", sample)
    flow_run.stage("aggregate", session.aggregate)
    results = flow_run.stage("fit", session.fit)
    flow_run.publish(results.markdown(), key="relsmart-fits", description="Fitted blowup exponents")
    if results.failures:
        raise SweepFailedError(results)
    return results


def run_sweep(
    flow_run: FlowRun,
    spec: str | Path | dict[str, Any],
    out: str | Path | None,
    workers: int | None,
    address: str | None,
    budget: float | str | None,
    refine: bool,
) -> Results:
    """A whole sweep, from the parameters of the flow `sweep`."""
    check_options(workers=workers, address=address)
    with Session(spec, out=out, budget=budget, refine=refine) as session:
        return run_stages(flow_run, session, ray_engine(workers=workers, address=address))
