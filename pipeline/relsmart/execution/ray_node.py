"""A Ray node without a dashboard. This is the only module that uses Ray's private names.

Ray's public ways to start a head also start its dashboard process, which asks cloud metadata addresses where it is
running. So `pyproject.toml` allows only the versions of Ray on which these names were tried: see `make test-ray`.
"""

import os
from pathlib import Path
from typing import Any

import ray._private.utils
from ray._private.authentication.authentication_token_setup import ensure_token_if_auth_enabled
from ray._private.node import Node
from ray._private.parameter import RayParams


class _BareNode(Node):
    def start_api_server(self, **options: object) -> None:
        pass


def start_head(folder: Path, *, cpus: int | None, verbose: bool) -> str:
    """Start a cluster of one node, by default with every usable core, and give its address."""
    return str(_start(folder, verbose, num_cpus=cpus or _usable_cpus()).gcs_address)


def start_idle_node(folder: Path, *, cluster: str, host: str, verbose: bool) -> None:
    """Add a node that takes no work to a cluster, which reaches it at the IP address `host`."""
    ensure_token_if_auth_enabled(create_token_if_missing=False)  # or a missing token aborts the process
    _start(folder, verbose, num_cpus=0, gcs_address=cluster, node_ip_address=host)


def _start(folder: Path, verbose: bool, **options: Any) -> Node:
    # Keeps the node's agent to its minimal form, which has no ports and starts sooner.
    ray._private.utils.get_dashboard_dependency_error = lambda: ImportError("relsmart needs no dashboard")
    parameters = RayParams(
        num_gpus=0,
        resources={"TPU": 0},  # a node that finds a TPU asks Google's metadata address about it
        temp_dir=str(folder),
        raylet_socket_name=str(folder / "raylet"),
        plasma_store_socket_name=str(folder / "store"),
        no_monitor=True,
        include_log_monitor=verbose,  # type: ignore[arg-type]
        **options,
    )
    return _BareNode(parameters, head="gcs_address" not in options, spawn_reaper=False)


def _usable_cpus() -> int:
    """Ray respects a container's quota, but not the cores that Slurm or taskset allow."""
    quota = max(1, int(ray._private.utils.get_num_cpus(override_docker_cpu_warning=True)))
    return min(quota, len(os.sched_getaffinity(0))) if hasattr(os, "sched_getaffinity") else quota
