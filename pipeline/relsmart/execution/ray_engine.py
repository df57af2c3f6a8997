"""The engine that runs calls on Ray.

Ray's driver lives in a supervised child process. Ray therefore never touches this process's environment,
signal handlers or terminal, it starts while we do other things, and when it loses its cluster it aborts
the child, not the process that holds unsaved results.
"""

import logging
import os
import pickle
import secrets
import socket
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Protocol

import cloudpickle

from relsmart.execution.engine import Engine, EngineError
from relsmart.execution.ray_protocol import ONE_THREAD, Cancel, Reply, Request, Submit, software
from relsmart.execution.supervisor import Child, scratch_path, supervised
from relsmart_core.errors import InputError

_ALWAYS = {
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # under `uv run`, Ray would upload the working folder
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # listen on loopback, and ask no public address for ours
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_py_gcs_connect_timeout_s": "5",
    "RAY_task_oom_retries": "3",  # by default, a call that exhausts the memory is retried for ever
}
_LONGEST_TMPDIR = 70  # a Unix socket's path has about 100 bytes
_DRIVER = f"{__package__}.ray_driver"
_LOGGER = logging.getLogger(__name__)


class _Tasks(Protocol):
    @property
    def cpus(self) -> int: ...
    def send(self, order: Submit | Cancel) -> None: ...
    def collect(self, timeout: float) -> list[tuple[int, Reply]]: ...


class RayEngine:
    """An `Engine` on Ray. It keeps each CPU a call ahead, or has at most `limit` calls pending."""

    def __init__(self, tasks: _Tasks, limit: int | None) -> None:
        self._tasks = tasks
        self._limit = limit

    @property
    def slots(self) -> int:
        slots = 2 * max(self._tasks.cpus, 1)  # waiting calls are what makes an autoscaler add nodes
        return min(slots, self._limit or slots)

    @property
    def workers(self) -> int:
        return min(max(self._tasks.cpus, 1), self.slots)

    def submit(self, ticket: int, call: Callable[[], object]) -> None:
        self._tasks.send(Submit(ticket, cloudpickle.dumps(call)))

    def watch(self, ticket: int, warm_up: Callable[[], object], call: Callable[[], object]) -> None:
        self._tasks.send(Submit(ticket, cloudpickle.dumps(call), cloudpickle.dumps(warm_up)))

    def cancel(self, ticket: int) -> None:
        self._tasks.send(Cancel(ticket))

    def collect(self, timeout: float) -> list[tuple[int, object]]:
        results = []
        for ticket, reply in self._tasks.collect(timeout):
            if isinstance(reply, str):
                raise InputError(reply)
            results.append((ticket, pickle.loads(reply) if isinstance(reply, bytes) else reply))
        return results


class _Relay:
    """The child process's `RayTasks`, seen through a pipe."""

    def __init__(self, pipe: Connection, child: Child) -> None:
        self._pipe = pipe
        self._child = child
        self.cpus = 1

    def send(self, order: Submit | Cancel) -> None:
        try:
            self._pipe.send(order)
        except OSError:
            raise self._stopped() from None

    def collect(self, timeout: float) -> list[tuple[int, Reply]]:
        replies: list[tuple[int, Reply]] = []
        while self._pipe.poll(0 if replies else timeout):
            replies += self.receive()
            if not replies:
                break  # only news of the cluster's size
        return replies

    def receive(self) -> list[tuple[int, Reply]]:
        try:
            message: Exception | tuple[int, list[tuple[int, Reply]]] = self._pipe.recv()
        except (EOFError, OSError):
            raise self._stopped() from None
        if isinstance(message, Exception):
            raise message
        cpus, replies = message
        if self.cpus and not cpus:
            _LOGGER.warning("The Ray cluster has no CPUs at present. Waiting for a node to join.")
        self.cpus = cpus
        return replies

    def _stopped(self) -> EngineError:
        return EngineError(f"Ray has stopped, or lost its cluster. Run again to resume.{self._child.last_words()}")


def check_options(*, workers: int | None, address: str | None) -> None:
    """Refuse a worker count or an address that cannot be right, without touching the network."""
    if workers is not None and (not isinstance(workers, int) or workers < 1):
        raise InputError(f"Got workers = {workers!r}; use a whole number from 1 up, or leave it out.")
    if address is not None:
        host, _, port = address.rpartition(":")
        if not host or "/" in host or not port.isdecimal() or int(port) > 65535:
            raise InputError(
                f"Got address = {address!r}; use the HOST:PORT of the cluster's head, such as 10.0.0.5:6379."
            )


def _check_reachable(address: str) -> None:
    host, _, port = address.rpartition(":")
    try:
        socket.create_connection((host.strip("[]"), int(port)), timeout=5).close()
    except (OSError, UnicodeError) as error:
        raise InputError(
            f"Nothing answers at address = {address!r} ({error}). Use the address that `ray start --head` "
            "printed, or leave it out to run on this machine."
        ) from None


def _environment(address: str | None) -> dict[str, str]:
    """The child imports what we would import. A Ray of our own gets a token that is stored nowhere."""
    path = os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path)
    environment = {**os.environ, **ONE_THREAD, **_ALWAYS, "PYTHONPATH": path}
    if address is not None:
        return environment
    for name in ("RAY_ADDRESS", "RAY_AUTH_TOKEN_PATH", "RAY_JOB_CONFIG_JSON_ENV_VAR", "RAY_REDIS_ADDRESS"):
        environment.pop(name, None)  # these describe some other cluster
    private = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
    return {**environment, **private, "RAY_enable_metrics_collection": "0"}


@contextmanager
def _child_driver(workers: int | None, address: str | None, verbose: bool) -> Iterator[_Relay]:
    wanted = software() if address else None
    short = len(os.fsencode(tempfile.gettempdir())) <= _LONGEST_TMPDIR
    scratch = scratch_path(None if short else "/tmp")
    ours, theirs = Pipe()
    command = [sys.executable, "-P", "-m", _DRIVER, str(theirs.fileno())]
    with (
        ours,
        theirs,
        supervised(
            command,
            env=_environment(address),
            quiet=not verbose,
            share=[theirs.fileno()],
            scratch=scratch,
            grace=3 if address else 0,  # time to sign off from a cluster that lives on
        ) as child,
    ):
        ours.send(Request(workers, address, verbose, str(scratch), wanted))
        theirs.close()
        yield _Relay(ours, child)


@contextmanager
def ray_engine(
    *, workers: int | None = None, address: str | None = None, verbose: bool = False, wait: bool = True
) -> Iterator[Engine]:
    """An engine on the cluster at `address`, else on the caller's Ray session, else on a Ray of its own.

    A Ray of its own has `workers` processes, by default one per usable core. Without `wait`, it goes on
    starting while the block runs. Elsewhere `workers` caps the calls that run at once. Leaving the block cancels
    the pending calls and stops whatever was started for them.

    Raises
    ------
    InputError
        If the cluster cannot be joined, or, from `collect`, if a node has other software.
    EngineError
        From `submit` or `collect`, if Ray itself has died.
    """
    check_options(workers=workers, address=address)
    if address is not None:
        _check_reachable(address)
        with _child_driver(workers, address, verbose) as relay:
            relay.receive()
            yield RayEngine(relay, limit=workers)
    elif "ray" in sys.modules and sys.modules["ray"].is_initialized():
        from relsmart.execution.ray_tasks import RayTasks  # importing Ray is slow

        tasks = RayTasks(software())
        try:
            yield RayEngine(tasks, limit=workers)
        finally:
            tasks.cancel_all()
    else:
        with _child_driver(workers, None, verbose) as relay:
            if wait:
                relay.receive()
            yield RayEngine(relay, limit=None)
