"""One flow run for the command line, with everything that it needs started around it."""

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar, cast

from relsmart.api.jobs import Job, Progress
from relsmart.api.running import SweepFailedError
from relsmart.execution.engine import Engine
from relsmart.execution.ray_engine import ray_engine
from relsmart_flows.recording import NewRun, recording
from relsmart_flows.stages import FLOWS, run_stages

Result = TypeVar("Result")


@contextmanager
def _lasting_interrupts(job: Job[Any]) -> Iterator[None]:
    """Make Ctrl-C and SIGTERM end the block, even if they land in library code that swallows or wraps them."""
    interrupted = False

    def interrupt(*_: object) -> None:
        nonlocal interrupted
        interrupted = True
        job.stop()
        raise KeyboardInterrupt

    report = sys.unraisablehook

    def report_others(error: "sys.UnraisableHookArgs") -> None:
        if error.exc_type is not KeyboardInterrupt:  # it landed in a finalizer, and is raised again below
            report(error)

    with ExitStack() as stack:
        stack.callback(setattr, sys, "unraisablehook", report)
        sys.unraisablehook = report_others
        for number in (signal.SIGINT, signal.SIGTERM):
            if signal.getsignal(number) is signal.default_int_handler:
                stack.callback(signal.signal, number, signal.signal(number, interrupt))
        try:
            yield
        finally:
            if interrupted:
                raise KeyboardInterrupt


def run_flow(
    job: Job[Result],
    *,
    workers: int | None = None,
    address: str | None = None,
    progress: Callable[[Progress], None] | None = None,
    verbose: bool = False,
) -> Result:
    """Run an entered job as a flow, on the user's Prefect server or else on a temporary one.

    Call it from the main thread. If cells failed, the flow run is marked as failed and the results are
    returned all the same.
    """
    with _lasting_interrupts(job), ExitStack() as ray:
        engine = ray.enter_context(ray_engine(workers=workers, address=address, verbose=verbose, wait=False))

        @contextmanager
        def started_engine() -> Iterator[Engine]:
            with ray:  # Ray starts while Prefect does, and stops as soon as sampling is over
                yield engine

        parameters = {"out": job.folder, "workers": workers, "address": address}
        try:
            with recording(NewRun(FLOWS[job.kind].name, parameters), verbose=verbose) as flow_run:
                return run_stages(flow_run, job, started_engine(), progress)
        except SweepFailedError as failure:
            return cast(Result, failure.results)
