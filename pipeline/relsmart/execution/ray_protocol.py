"""What the run, Ray's driver and Ray's workers say to each other, and agree on. It does not import Ray."""

import hashlib
from dataclasses import dataclass
from functools import cache
from importlib import import_module, metadata
from pathlib import Path
from typing import NamedTuple

import relsmart_core
from relsmart.execution.engine import Started

Reply = bytes | str | Exception | Started
"""A pickled result, a node's reason for refusing the call, the error of a call that was lost, or news of its start."""

ONE_THREAD = {
    f"{library}_THREADS": "1"
    for library in ("MKL_NUM", "NUMBA_NUM", "OMP_NUM", "OPENBLAS_NUM", "POLARS_MAX", "VECLIB_MAXIMUM")
}


@dataclass(frozen=True)
class Request:
    """What the child process is to start."""

    workers: int | None
    address: str | None
    verbose: bool
    scratch: str
    software: str | None


class Submit(NamedTuple):
    """A pickled call. One with a pickled `warm_up` is watched."""

    ticket: int
    call: bytes
    warm_up: bytes | None = None


class Cancel(NamedTuple):
    ticket: int


@cache
def software() -> str:
    """What a result depends on. The digest tells apart two commits that share a version number."""
    import numpy

    digest = hashlib.sha256()
    for package in (relsmart_core, import_module("relsmart")):
        for path in sorted(Path(package.__path__[0]).rglob("*.py")):
            digest.update(path.read_bytes())
    version = metadata.version("relsmart")
    return f"relsmart {version} (source {digest.hexdigest()[:8]}) with NumPy {numpy.__version__}"
