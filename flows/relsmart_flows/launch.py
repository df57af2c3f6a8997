"""One flow run for the command line, with everything that it needs started around it."""

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from relsmart.api.running import SweepFailedError
from relsmart.api.session import Progress, Session
from relsmart.execution.engine import Engine
from relsmart.execution.ray_engine import ray_engine
from relsmart.tables.results import Results
from relsmart_flows.recording import NewRun, recording
from relsmart_flows.stages import FLOW_NAME, run_stages


@contextmanager
def _lasting_interrupts(session: Session) -> Iterator[None]:
    """Make Ctrl-C and SIGTERM end the block, even if they land in library code that swallows or wraps them."""
    interrupted = False

    def interrupt(*_: object) -> None:
        nonlocal interrupted
        interrupted = True
        session.stop()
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
    session: Session,
    *,
    workers: int | None = None,
    address: str | None = None,
    progress: Callable[[Progress], None] | None = None,
    verbose: bool = False,
) -> Results:
    """Run an entered session as a flow, on the user's Prefect server or else on a temporary one.

    Call it from the main thread. If cells failed, the flow run is marked as failed and the results are
    returned all the same.
    """
    with _lasting_interrupts(session), ExitStack() as ray:
        engine = ray.enter_context(ray_engine(workers=workers, address=address, verbose=verbose, wait=False))

        @contextmanager
        def started_engine() -> Iterator[Engine]:
            with ray:  # Ray starts while Prefect does, and stops as soon as sampling is over
                yield engine

        parameters = {"out": session.folder, "workers": workers, "address": address}
        try:
            with recording(NewRun(FLOW_NAME, parameters), verbose=verbose) as flow_run:
                return run_stages(flow_run, session, started_engine(), progress)
        except SweepFailedError as failure:
            return failure.results
