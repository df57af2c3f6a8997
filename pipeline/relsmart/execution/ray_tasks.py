"""Pickled calls as tasks of the Ray session that this process has joined."""

import socket
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from importlib import import_module
from queue import Empty, SimpleQueue
from typing import Any

import ray
from ray.exceptions import LocalRayletDiedError, RayError, RaySystemError, RuntimeEnvSetupError

from relsmart.execution.engine import EngineError, Started
from relsmart.execution.ray_protocol import ONE_THREAD, Cancel, Reply, Submit, software

RETRIES = 3
POLL_SECONDS = 0.5
_CANCEL_SECONDS = 10
_NOT_THE_CALLS_FAULT = (LocalRayletDiedError, RaySystemError, RuntimeEnvSetupError)


def _remote_functions(wanted: str | None) -> tuple[Callable[..., object], Callable[..., object]]:
    """The task of a plain call, and of a watched one, which yields once more when it is warmed up."""
    home = software.__module__

    # These are nested, so that they travel by value and can answer from a node that has no relsmart.
    def relsmart_call(call: bytes) -> bytes | str:
        try:
            import cloudpickle

            find_software = import_module(home).software
            found = wanted and find_software()
        except ImportError as error:
            found = f"no usable relsmart ({error})"
        if found != wanted:
            return (
                f"The Ray node {socket.gethostname()} has {found}, but this process has "
                f"{wanted or 'one'}. Install the same versions on every node."
            )
        return bytes(cloudpickle.dumps(cloudpickle.loads(call)()))

    def relsmart_watched_call(warm_up: bytes, call: bytes) -> Iterator[bytes | str]:
        yield relsmart_call(warm_up)
        yield relsmart_call(call)

    return relsmart_call, relsmart_watched_call


class RayTasks:
    """Submits tasks and gathers their replies. One thread may `send` while another is in `collect`.

    `software` is given on a Ray that is not ours alone. Nodes may join it at any time, so each task checks that its
    node has that software. The tasks also get a runtime environment, and with it workers, of their own: killing one
    then loses no object that somebody else's task made there.
    """

    def __init__(self, software: str | None) -> None:
        options: dict[str, Any] = {"num_cpus": 1, "max_retries": RETRIES, "enable_task_events": False}
        if software:
            options["runtime_env"] = {"env_vars": {**ONE_THREAD, "RELSMART_WORKER": "1"}}
        self._plain, self._watched = (ray.remote(**options)(function) for function in _remote_functions(software))
        self._pending: dict[int, Any] = {}
        self._unstarted: set[int] = set()
        self._cancelled: set[int] = set()
        self._done: SimpleQueue[tuple[int, Future[Any]]] = SimpleQueue()
        self._cpus = 0
        self._counted = self._polled = -float("inf")

    @property
    def cpus(self) -> int:
        if time.monotonic() - self._counted > 1:
            self._cpus = int(ray.cluster_resources().get("CPU", 0))
            self._counted = time.monotonic()
        return self._cpus

    def send(self, order: Submit | Cancel) -> None:
        ticket = order.ticket
        if isinstance(order, Cancel):
            self._cancelled.add(ticket)
            self._kill(ticket)
            return
        if order.warm_up is None:
            self._pending[ticket] = end = self._plain.remote(order.call)
        else:
            self._pending[ticket] = generator = self._watched.remote(order.warm_up, order.call)
            self._unstarted.add(ticket)
            end = generator.completed()
        end.future().add_done_callback(lambda future: self._done.put((ticket, future)))

    def collect(self, timeout: float) -> list[tuple[int, Reply]]:
        replies = self._poll()
        try:
            done = [self._done.get(timeout=0 if replies else max(timeout, 0))]
        except Empty:
            return replies
        done += [self._done.get() for _ in range(self._done.qsize())]
        for ticket, future in done:
            task = self._pending.pop(ticket)
            self._unstarted.discard(ticket)
            if ticket not in self._cancelled:
                replies.append((ticket, _reply(task, future)))
        return replies

    def cancel_all(self) -> None:
        """Stop the pending tasks, and wait until they are gone."""
        for ticket in list(self._pending):
            self.send(Cancel(ticket))
        deadline = time.monotonic() + _CANCEL_SECONDS
        while self._pending and time.monotonic() < deadline:
            self.collect(POLL_SECONDS)

    def _kill(self, ticket: int) -> None:
        """Stop a task by killing its worker: a mere interrupt waits for compiled code to return."""
        if (task := self._pending.get(ticket)) is None:
            self._cancelled.discard(ticket)
        else:
            ray.cancel(task, force=True)

    def _poll(self) -> list[tuple[int, Reply]]:
        """News of the watched tasks that have started since the last poll."""
        if time.monotonic() - self._polled < POLL_SECONDS:
            return []
        self._polled = time.monotonic()
        for ticket in self._cancelled.copy():  # Ray drops a request that reaches a worker just before its task starts
            self._kill(ticket)
        tickets = {self._pending[ticket]: ticket for ticket in self._unstarted.copy()}
        if not tickets:
            return []
        started, _ = ray.wait(list(tickets), num_returns=len(tickets), timeout=0, fetch_local=False)
        self._unstarted.difference_update(tickets[task] for task in started)
        return [(tickets[task], Started()) for task in started]


def _reply(task: Any, end: Future[Any]) -> Reply:
    """What a task that has ended gave."""
    try:
        result: bytes | str = end.result()
        if isinstance(task, ray.ObjectRefGenerator):
            result = ray.get(list(task)[-1])
    except _NOT_THE_CALLS_FAULT as error:
        raise EngineError(f"Ray can run nothing more. Run again to resume. It says: {error}") from None
    except RayError as error:
        return RuntimeError(f"{type(error).__name__}: {error}")  # a plain exception unpickles without Ray
    return result
