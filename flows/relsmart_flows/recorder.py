"""The child process of `recording`: a Prefect flow run whose tasks follow the stages of its parent."""

import signal
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection
from queue import SimpleQueue
from threading import Thread
from typing import Any
from uuid import UUID

from relsmart_core.errors import InputError
from relsmart_flows.recording import Artifact, Ending, NewRun, StageStart
from relsmart_flows.settings import check_server, command_line_prefect, configured_url, connected


class StageError(Exception):
    """A stage raised in the parent. The message is its traceback."""


def _read_ahead(pipe: Connection) -> Callable[[], Any]:
    """A way to get the next message. A thread keeps the pipe empty, so that a stalled flow never blocks the parent."""
    messages: SimpleQueue[object] = SimpleQueue()

    def read() -> None:
        with suppress(EOFError, OSError):  # the parent is gone, and our supervisor ends us
            while True:
                messages.put(pipe.recv())

    Thread(target=read, daemon=True).start()
    return messages.get


def _follow(run: NewRun | UUID, receive: Callable[[], Any], send: Callable[[object], None]) -> None:
    from prefect import flow
    from prefect.client.orchestration import get_client
    from prefect.client.schemas.objects import State
    from prefect.flow_engine import run_flow

    from relsmart_flows.tasks import LocalFlowRun, final_state

    def await_stage() -> None:
        if traceback := receive().traceback:
            raise StageError(traceback)

    @flow(name=run.flow if isinstance(run, NewRun) else None, persist_result=False)
    def job() -> State[Any]:
        send("start")
        here = LocalFlowRun()
        while not isinstance(message := receive(), Ending):
            if isinstance(message, StageStart):
                with suppress(StageError):  # its task has failed, and the parent's ending follows
                    here.stage(message.name, await_stage)
            elif isinstance(message, Artifact):
                here.publish(message.markdown, key=message.key, description=message.description)
        return final_state(message)

    with get_client(sync_client=True) as client:
        if isinstance(run, NewRun):
            record = client.create_flow_run(job, parameters=run.parameters)
        else:
            record = client.read_flow_run(run)
    run_flow(job, flow_run=record.model_copy(update={"parameters": {}}), return_type="state")
    send("end")


def _main(pipe: Connection) -> None:
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM})  # if a whole job is told to stop, record how it ends
    receive = _read_ahead(pipe)
    run = receive()
    with ExitStack() as stack:
        stack.enter_context(command_line_prefect(verbose=True))  # the parent decides whether our output shows
        pipe.send(configured_url())
        if own_server := receive():
            stack.enter_context(connected(own_server))
        elif isinstance(run, NewRun):
            try:
                check_server()
            except InputError as error:
                pipe.send(error)
                return
        pipe.send(None)
        _follow(run, receive, pipe.send)


if __name__ == "__main__":
    _main(Connection(int(sys.argv[1])))
