"""The child process that starts or joins Ray for `ray_engine`, and relays calls and their replies."""

import os
import signal
import socket
import sys
import threading
from ipaddress import ip_address
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import psutil
import ray
from ray.exceptions import AuthenticationError

from relsmart.execution.engine import EngineError
from relsmart.execution.ray_node import start_head, start_idle_node
from relsmart.execution.ray_protocol import Request
from relsmart.execution.ray_tasks import POLL_SECONDS, RayTasks
from relsmart_core.errors import InputError

_CLUSTER_FLAG = "--gcs-address="


def _ray_folder(request: Request) -> Path:
    """Ray opens its folder to every user, so it gets one inside ours, which stays closed."""
    return Path(request.scratch, "ray")


def _connect(request: Request, address: str, **options: Any) -> None:
    os.chdir(request.scratch)  # Ray puts this folder first on the workers' import path
    ray.init(address=address, log_to_driver=request.verbose, **options)


def _start_local(request: Request) -> None:
    address = start_head(_ray_folder(request), cpus=request.workers, verbose=request.verbose)
    _connect(request, address, _temp_dir=str(_ray_folder(request)))


def _route(address: str) -> tuple[str, str, int]:
    """Our IP address on the way to HOST:PORT, and the IP address and the port there."""
    host, _, port = address.rpartition(":")
    with socket.create_connection((host.strip("[]"), int(port)), timeout=5) as connection:
        return connection.getsockname()[0], *connection.getpeername()[:2]


def _has_node_here(address: str) -> bool:
    """Whether a node of that cluster runs on this machine. Its process names the head, perhaps by another name."""
    ours, head, port = _route(address)
    head_is_here = ours == head or ip_address(head).is_loopback
    for process in psutil.process_iter(["name", "cmdline"]):
        words = process.info["cmdline"] if process.info["name"] == "raylet" else None
        for named in (word.removeprefix(_CLUSTER_FLAG) for word in words or () if word.startswith(_CLUSTER_FLAG)):
            host, _, its_port = named.rpartition(":")
            if its_port == str(port) and (head_is_here or named == address or host.strip("[]") == head):
                return True
    return False


def _join_cluster(request: Request, address: str) -> None:
    try:
        if not _has_node_here(address):  # a driver needs a node on its own machine
            start_idle_node(_ray_folder(request), cluster=address, host=_route(address)[0], verbose=request.verbose)
        _connect(request, address)
    except Exception as error:
        # Older Rays raise an empty ConnectionError while they handle one that quotes the real error.
        reason = str(error) or str(error.__context__)
        if isinstance(error, AuthenticationError) or AuthenticationError.__name__ in reason:
            raise InputError(
                f"The Ray cluster at {address} did not let us in. Set RAY_AUTH_MODE=token, and put the cluster's "
                "token in RAY_AUTH_TOKEN, or in a file named by RAY_AUTH_TOKEN_PATH; `ray get-auth-token` on its head "
                "prints it."
            ) from error
        raise InputError(
            f"Cannot join a Ray cluster at {address}. It must be the head's address, and have the same "
            f"versions of Ray and Python as this machine. Ray says: {reason}"
        ) from error


def _report(tasks: RayTasks, parent: Connection) -> None:
    try:
        parent.send((tasks.cpus, []))
        while True:
            replies = tasks.collect(POLL_SECONDS)
            parent.send((tasks.cpus, replies))
    except Exception as error:  # the parent must not wait for replies that will never come
        parent.send(EngineError(str(error)))


def main(parent: Connection) -> None:
    request: Request = parent.recv()
    try:
        if request.address is None:
            _start_local(request)
        else:
            _join_cluster(request, request.address)
    except InputError as error:
        parent.send(error)
        return
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # Ray's own handler prints a stack trace
    tasks = RayTasks(request.software)
    threading.Thread(target=_report, args=(tasks, parent), daemon=True).start()
    while True:
        tasks.send(parent.recv())


if __name__ == "__main__":
    os.set_inheritable(int(sys.argv[1]), False)
    main(Connection(int(sys.argv[1])))
