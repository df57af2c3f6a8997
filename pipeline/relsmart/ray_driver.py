"""The child process that starts or joins Ray for `ray_engine`, and relays calls and their outcomes.

It uses Ray's private node class, the only way to start Ray without the dashboard process, which asks
cloud metadata addresses where it is running. That is why Ray is pinned to one minor version.
"""

import os
import signal
import sys
import threading
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import ray
import ray._private.utils
from ray._private.authentication.authentication_token_setup import ensure_token_if_auth_enabled
from ray._private.node import Node
from ray._private.parameter import RayParams
from ray._private.services import find_node_ids
from ray._raylet import GcsClient, node_ip_address_from_perspective  # type: ignore[attr-defined]
from ray.exceptions import AuthenticationError

from relsmart.engine import EngineError
from relsmart.ray_engine import Request
from relsmart.ray_tasks import RayTasks
from relsmart_core.errors import InputError


class _BareNode(Node):
    def start_api_server(self, **options: object) -> None:
        pass


def _start_node(request: Request, **options: Any) -> Node:
    # Keeps the node's agent to its minimal form, which has no ports and starts sooner.
    ray._private.utils.get_dashboard_dependency_error = lambda: ImportError("relsmart needs no dashboard")
    parameters = RayParams(
        num_gpus=0,
        temp_dir=request.scratch,
        raylet_socket_name=str(Path(request.scratch, "raylet")),
        plasma_store_socket_name=str(Path(request.scratch, "store")),
        no_monitor=True,
        include_log_monitor=request.verbose,  # type: ignore[arg-type]
        **options,
    )
    return _BareNode(parameters, head=request.address is None, spawn_reaper=False)


def _usable_cpus() -> int:
    """Ray respects a container's quota, but not the cores that Slurm or taskset allow."""
    quota = max(1, int(ray._private.utils.get_num_cpus(override_docker_cpu_warning=True)))
    return min(quota, len(os.sched_getaffinity(0))) if hasattr(os, "sched_getaffinity") else quota


def _connect(request: Request, address: str, **options: Any) -> None:
    os.chdir(request.scratch)  # Ray puts this folder first on the workers' import path
    ray.init(address=address, log_to_driver=request.verbose, **options)


def _start_local(request: Request) -> None:
    node = _start_node(request, num_cpus=request.workers or _usable_cpus())
    _connect(request, node.gcs_address, _temp_dir=request.scratch)


def _join_cluster(request: Request, address: str) -> None:
    try:
        ensure_token_if_auth_enabled(create_token_if_missing=False)  # or the next line aborts the process
        cluster = GcsClient(address=address)
        nodes = cluster.get_all_node_info(timeout=10)
        alive = {key.hex() for key, node in nodes.items() if node.state == node.ALIVE}
        if alive.isdisjoint(find_node_ids()):  # type: ignore[no-untyped-call]
            # A driver needs a node on its own machine. This one takes no work.
            here = node_ip_address_from_perspective(address)
            _start_node(request, num_cpus=0, gcs_address=address, node_ip_address=here)
        _connect(request, address)
    except AuthenticationError as error:
        raise InputError(
            f"The Ray cluster at {address} did not let us in. Put the cluster's token in "
            "RAY_AUTH_TOKEN, or in a file named by RAY_AUTH_TOKEN_PATH; `ray get-auth-token` on its head "
            "prints it."
        ) from error
    except Exception as error:
        raise InputError(
            f"Cannot join a Ray cluster at {address}. It must be the head's address, and have the same "
            f"versions of Ray and Python as this machine. Ray says: {error}"
        ) from error


def _report(tasks: RayTasks, parent: Connection) -> None:
    try:
        parent.send((tasks.cpus, []))
        while True:
            outcomes = tasks.collect(timeout=1)
            parent.send((tasks.cpus, outcomes))
    except Exception as error:  # the parent must not wait for outcomes that will never come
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
        tasks.submit(*parent.recv())


if __name__ == "__main__":
    os.set_inheritable(int(sys.argv[1]), False)
    main(Connection(int(sys.argv[1])))
