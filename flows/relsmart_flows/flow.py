"""The sweep as a Prefect flow: a few coarse tasks, with the fan-out left to Ray inside one of them."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, cast

from prefect import flow, task
from prefect.artifacts import create_markdown_artifact
from prefect.cache_policies import NO_CACHE
from prefect.utilities.annotations import quote

from relsmart.engine import Engine
from relsmart.loading import DEFAULT_PRESET
from relsmart.ray_engine import check_options, ray_engine
from relsmart.results import Results
from relsmart.running import SweepFailedError
from relsmart.session import Progress, Session

FLOW_NAME = "relsmart-sweep"
ARTIFACT_KEY = "relsmart-fits"

Reporter = Callable[[Progress], None]


# The result folder is the only cache: Prefect must neither store a session nor skip a step.
_step = task(cache_policy=NO_CACHE, persist_result=False)


@_step
def plan(session: Session) -> int:
    return session.plan()


@_step
def sample(session: Session, engine: AbstractContextManager[Engine], progress: Reporter | None) -> None:
    with engine as started:
        session.sample(started, progress=progress)


@_step
def aggregate(session: Session) -> None:
    session.aggregate()


@_step
def fit(session: Session) -> Results:
    results = session.fit()
    create_markdown_artifact(results.markdown(), key=ARTIFACT_KEY, description="Fitted blowup exponents")
    return results


def run_steps(session: Session, engine: AbstractContextManager[Engine], progress: Reporter | None = None) -> Results:
    """The body of a sweep's flow run. `engine` is entered only if there is something to sample."""
    held = cast(Session, quote(session))  # or Prefect would search all of it for futures
    if plan(held):
        sample(held, engine, progress)
    aggregate(held)
    results = fit(held)
    if results.failures:
        raise SweepFailedError(results)
    return results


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
    check_options(workers=workers, address=address)
    with Session(spec, out=out, budget=budget, refine=refine) as session:
        return run_steps(session, ray_engine(workers=workers, address=address))
