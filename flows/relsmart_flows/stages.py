"""A job as a few coarse stages, each of which is one Prefect task. The fan-out is left to Ray inside one of them."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from relsmart.api.hunting import HuntSession
from relsmart.api.jobs import Job, Progress
from relsmart.api.running import SweepFailedError
from relsmart.api.session import Session
from relsmart.execution.engine import Engine
from relsmart.execution.ray_engine import check_options, ray_engine
from relsmart.tables.results import Results

T = TypeVar("T")


class FlowRun(Protocol):
    """What a job asks of its Prefect flow run, which may be in this process or in another."""

    def stage(self, name: str, work: Callable[[], T]) -> T:
        """Do the work as a task of this name."""

    def publish(self, markdown: str, *, key: str, description: str) -> None:
        """Add an artifact."""


@dataclass(frozen=True)
class JobFlow:
    """How a kind of job appears in Prefect.

    Attributes
    ----------
    job
        Builds the job from the flow's parameters, less those of the cluster.
    stages
        The names of the four tasks.
    artifact, description
        The key and the caption under which its main table is published.
    """

    name: str
    job: Callable[..., Job[Any]]
    stages: tuple[str, str, str, str]
    artifact: str
    description: str


SWEEP = JobFlow(
    "relsmart-sweep", Session, ("plan", "sample", "aggregate", "fit"), "relsmart-fits", "Fitted blowup exponents"
)
HUNT = JobFlow(
    "relsmart-hunt", HuntSession, ("plan", "measure", "rank", "save"), "relsmart-classes", "The best classes found"
)
FLOWS = {Session.kind: SWEEP, HuntSession.kind: HUNT}


def run_stages(
    flow_run: FlowRun,
    job: Job[T],
    engine: AbstractContextManager[Engine],
    progress: Callable[[Progress], None] | None = None,
) -> T:
    """Take an entered job through its stages. `engine` is entered only if there is work for it."""

    def work() -> None:
        with engine as started:
            job.sample(started, progress=progress)

    flow = FLOWS[job.kind]
    plan, sample, aggregate, fit = flow.stages
    if flow_run.stage(plan, job.plan):
        flow_run.stage(sample, work)
    flow_run.stage(aggregate, job.aggregate)
    result = flow_run.stage(fit, job.fit)
    flow_run.publish(job.markdown(), key=flow.artifact, description=flow.description)
    if isinstance(result, Results) and result.failures:
        raise SweepFailedError(result)
    return result


def run_whole(flow_run: FlowRun, flow: JobFlow, *, workers: int | None, address: str | None, **parameters: Any) -> Any:
    """A whole job, from the parameters of its flow."""
    check_options(workers=workers, address=address)
    with flow.job(**parameters) as job:
        return run_stages(flow_run, job, ray_engine(workers=workers, address=address))
