"""Pickled calls as tasks of the Ray session that this process has joined."""

import socket
import time
from collections.abc import Callable
from concurrent.futures import Future
from queue import Empty, SimpleQueue
from typing import Any

import ray
from ray.exceptions import LocalRayletDiedError, RaySystemError, RuntimeEnvSetupError

from relsmart.engine import EngineError
from relsmart.ray_engine import ONE_THREAD, Outcome

RETRIES = 3
_CANCEL_SECONDS = 10
_NOT_THE_CALLS_FAULT = (LocalRayletDiedError, RaySystemError, RuntimeEnvSetupError)


def _remote_function() -> Callable[[bytes, str | None], bytes | str]:
    # Nested, so that it travels by value and can answer from a node that has no relsmart.
    def relsmart_call(call: bytes, wanted: str | None) -> bytes | str:
        try:
            import cloudpickle

            from relsmart.ray_engine import software

            found = wanted and software()
        except ImportError as error:
            found = f"no usable relsmart ({error})"
        if found != wanted:
            return (
                f"The Ray node {socket.gethostname()} has {found}, but this process has "
                f"{wanted or 'one'}. Install the same versions on every node."
            )
        return bytes(cloudpickle.dumps(cloudpickle.loads(call)()))

    return relsmart_call


class RayTasks:
    """Submits tasks and gathers their outcomes, at a cost per task that is independent of how many wait.

    `software` is given on a Ray that is not ours alone. Nodes may join it at any time, so each task checks that its
    node has that software. The tasks also get a runtime environment, and with it workers, of their own: killing one
    then loses no object that somebody else's task made there.
    """

    def __init__(self, software: str | None) -> None:
        self._software = software
        options: dict[str, Any] = {"num_cpus": 1, "max_retries": RETRIES, "enable_task_events": False}
        if software:
            options["runtime_env"] = {"env_vars": {**ONE_THREAD, "RELSMART_WORKER": "1"}}
        self._function = ray.remote(**options)(_remote_function())
        self._pending: dict[int, Any] = {}
        self._done: SimpleQueue[tuple[int, Future[Any]]] = SimpleQueue()
        self._cpus, self._counted = 0, -float("inf")

    @property
    def cpus(self) -> int:
        if time.monotonic() - self._counted > 1:
            self._cpus = int(ray.cluster_resources().get("CPU", 0))
            self._counted = time.monotonic()
        return self._cpus

    def submit(self, ticket: int, call: bytes) -> None:
        self._pending[ticket] = reference = self._function.remote(call, self._software)
        reference.future().add_done_callback(lambda future: self._done.put((ticket, future)))

    def collect(self, timeout: float) -> list[tuple[int, Outcome]]:
        try:
            done = [self._done.get(timeout=max(timeout, 0))]
        except Empty:
            return []
        done += [self._done.get() for _ in range(self._done.qsize())]
        outcomes: list[tuple[int, Outcome]] = []
        for ticket, future in done:
            del self._pending[ticket]
            error = future.exception()
            if isinstance(error, _NOT_THE_CALLS_FAULT):
                raise EngineError(f"Ray can run nothing more. Run again to resume. It says: {error}")
            if error:  # as a plain exception, which unpickles without Ray
                outcomes.append((ticket, RuntimeError(f"{type(error).__name__}: {error}")))
            else:
                outcomes.append((ticket, future.result()))
        return outcomes

    def cancel(self) -> None:
        """Stop the pending tasks by killing their workers: a mere interrupt waits for compiled code to return.

        Ray drops a request that reaches a worker just before its task starts, so those still running are asked again.
        """
        pending = list(self._pending.values())
        deadline = time.monotonic() + _CANCEL_SECONDS
        while pending and time.monotonic() < deadline:
            for reference in pending:
                ray.cancel(reference, force=True)
            _, pending = ray.wait(pending, num_returns=len(pending), timeout=0.5, fetch_local=False)
