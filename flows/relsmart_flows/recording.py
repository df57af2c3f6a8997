"""A flow run that the work does not depend on.

Prefect's client retries a lost server for minutes, in threads that Python waits for at exit. So a command keeps
Prefect in a child process, the `recorder`, and tells it of each stage. The command waits for the recorder only at
the start and at the end, for a few seconds at most.
"""

import logging
import os
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, Pipe
from typing import Any, Literal, TypeVar
from uuid import UUID

from relsmart.execution.supervisor import Child, supervised
from relsmart_core.errors import InputError
from relsmart_flows.server import Access, new_login, temporary_server
from relsmart_flows.settings import ANSWER_SECONDS

_INTERRUPTED_SECONDS = 3  # to record an interrupted run: whoever stops a command wants it gone

log = logging.getLogger("relsmart")

T = TypeVar("T")


@dataclass(frozen=True)
class NewRun:
    flow: str
    parameters: dict[str, Any]


@dataclass(frozen=True)
class StageStart:
    name: str


@dataclass(frozen=True)
class StageEnd:
    traceback: str | None


@dataclass(frozen=True)
class Artifact:
    markdown: str
    key: str
    description: str


@dataclass(frozen=True)
class Ending:
    """How a run ended, by Prefect's name for the state."""

    state: Literal["Completed", "Failed", "Crashed", "Cancelled"]
    message: str | None = None

    @classmethod
    def of(cls, error: BaseException) -> "Ending":
        if isinstance(error, Exception):
            return cls("Failed", f"{type(error).__name__}: {error}")
        return cls("Crashed", "It was interrupted.")


class RecordedFlowRun:
    """The flow run in the recorder, seen through a pipe."""

    def __init__(self, pipe: Connection, recorder: Child) -> None:
        self._pipe = pipe
        self._recorder = recorder

    def stage(self, name: str, work: Callable[[], T]) -> T:
        self.tell(StageStart(name))
        try:
            result = work()
        except BaseException:
            self.tell(StageEnd(traceback.format_exc()))
            raise
        self.tell(StageEnd(None))
        return result

    def publish(self, markdown: str, *, key: str, description: str) -> None:
        self.tell(Artifact(markdown, key, description))

    def tell(self, message: object) -> None:
        with suppress(OSError):  # the recorder has given up
            self._pipe.send(message)

    def ask(self, message: object) -> Any:
        """The answer of a recorder that is starting. It may take long, since it imports Prefect."""
        self.tell(message)
        try:
            answer = self._pipe.recv()
        except (EOFError, OSError):
            self._recorder.ended(timeout=ANSWER_SECONDS)
            raise InputError(f"Prefect did not start. Check its settings.{self._recorder.last_words()}") from None
        if isinstance(answer, InputError):
            raise answer
        return answer

    def reaches(self, point: Literal["start", "end"], seconds: float) -> bool:
        """Whether the server records that point of the flow run in time."""
        with suppress(EOFError, OSError):
            while self._pipe.poll(seconds):
                if self._pipe.recv() == point:
                    return True
        return False


@contextmanager
def recording(run: NewRun | UUID, *, verbose: bool) -> Iterator[RecordedFlowRun]:
    """Record the block as a flow run, on the user's Prefect server or else on a temporary one.

    `run` is a run to create, or the id of a scheduled one.

    Raises
    ------
    InputError
        Before the block, if a new run cannot use the user's server. Losing the server later causes only a warning.
    """
    with ExitStack() as stack:
        own_server = stack.enter_context(ExitStack())  # outlasts the recorder
        ours, theirs = map(stack.enter_context, Pipe())
        command = [sys.executable, "-P", "-m", "relsmart_flows.recorder", str(theirs.fileno())]
        recorder = stack.enter_context(supervised(command, env=os.environ, quiet=not verbose, share=[theirs.fileno()]))
        theirs.close()
        flow_run = RecordedFlowRun(ours, recorder)

        access = None
        if not (url := flow_run.ask(run)):
            server = own_server.enter_context(temporary_server(new_login(), verbose=verbose))
            server.wait()
            access = Access(server.port, server.login, server.home)
        flow_run.ask(access)

        ending = Ending("Completed")
        try:
            flow_run.reaches("start", ANSWER_SECONDS)
            yield flow_run
        except BaseException as error:
            ending = Ending.of(error)
            raise
        finally:
            flow_run.tell(ending)
            seconds = _INTERRUPTED_SECONDS if ending.state == "Crashed" else ANSWER_SECONDS
            recorded = flow_run.reaches("end", seconds)
            if url and recorded:
                recorder.ended(timeout=seconds)  # it sends its last logs and task runs as it exits
            elif url:
                log.warning(
                    "The Prefect server at %s did not record the end of this run, and may show it as running. "
                    "The results do not depend on it.",
                    url,
                )
