"""One flow run for the command line, with everything that it needs started around it."""

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager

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
def _lasting_interrupts(session: Session) -> Iterator[Callable[[], AbstractContextManager[None]]]:
    """Make Ctrl-C and SIGTERM end the block, even if they land in library code that swallows or wraps them.

    Gives a context for code that must not be cut short: a first signal waits for its end, a second does not.
    """
    interrupted = patient = False

    def interrupt(*_: object) -> None:
        nonlocal interrupted
        again, interrupted = interrupted, True
        session.stop()
        if again or not patient:
            raise KeyboardInterrupt

    @contextmanager
    def unbroken() -> Iterator[None]:
        nonlocal patient
        patient = True
        try:
            yield
        finally:
            patient = False
        if interrupted:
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
            yield unbroken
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
    with _lasting_interrupts(session) as unbroken, ExitStack() as stack:
        ray = stack.enter_context(ExitStack())
        engine = ray.enter_context(ray_engine(workers=workers, address=address, verbose=verbose, wait=False))

        @contextmanager
        def started_engine() -> Iterator[Engine]:
            with ray:  # Ray starts while Prefect does, and stops as soon as sampling is over
                yield engine

        with unbroken():  # an interrupted import of Prefect may print a traceback and carry on
            stack.enter_context(command_line_prefect(verbose=verbose))
            server = None
            if not configured_url():
                server = stack.enter_context(temporary_server(new_login(), verbose=verbose))
                stack.enter_context(connected(server))

            from prefect import flow

            from relsmart_flows.flow import FLOW_NAME, run_steps

        @flow(name=FLOW_NAME, persist_result=False)
        def sweep(out: str, workers: int | None, address: str | None) -> Results:
            return run_steps(session, started_engine(), progress)

        if server:
            server.wait()
        else:
            check_server()
        try:
            return sweep(session.folder, workers, address)
        except SweepFailedError as failure:
            return failure.results
