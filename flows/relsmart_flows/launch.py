"""One flow run for the command line, with everything that it needs started around it."""

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from relsmart.engine import Engine
from relsmart.ray_engine import ray_engine
from relsmart.results import Results
from relsmart.running import SweepFailedError
from relsmart.session import Progress, Session
from relsmart_flows.server import temporary_server
from relsmart_flows.settings import (
    check_server,
    command_line_prefect,
    configured_url,
    connected,
    new_login,
)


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
    with _lasting_interrupts(session), ExitStack() as stack:
        ray = stack.enter_context(ExitStack())
        engine = ray.enter_context(ray_engine(workers=workers, address=address, verbose=verbose, wait=False))

        @contextmanager
        def started_engine() -> Iterator[Engine]:
            with ray:  # Ray starts while Prefect does, and stops as soon as sampling is over
                yield engine

        stack.enter_context(command_line_prefect(verbose=verbose))
        server = None
        if configured_url():
            check_server()
        else:
            server = stack.enter_context(temporary_server(new_login(), verbose=verbose))
            stack.enter_context(connected(server))

        from prefect import flow

        from relsmart_flows.flow import FLOW_NAME, run_steps

        @flow(name=FLOW_NAME, persist_result=False)
        def sweep(out: str, workers: int | None, address: str | None) -> Results:
            return run_steps(session, started_engine(), progress)

        if server:
            server.wait()
        try:
            return sweep(session.folder, workers, address)
        except SweepFailedError as failure:
            return failure.results
