"""Classes on a user's rows, and `certify`. Times are CPU seconds."""

import os
import resource
import subprocess
import sys
from collections.abc import Iterator
from tempfile import TemporaryDirectory
from time import process_time

import numpy as np
from sklearn.datasets import load_iris

from harness import Row
from relsmart_core.classes.on_points import BOXES, HALFSPACES

_CERTIFY = "import relsmart; relsmart.certify({'problem': 'stumps', 'points': 'iris.npy'}, out='out')"


def children_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def rows() -> Iterator[Row]:
    iris = load_iris().data
    with TemporaryDirectory() as folder:
        np.save(f"{folder}/iris.npy", iris)
        for start in ("with nothing compiled", "in a new process"):
            before = children_seconds()
            environment = os.environ | {"NUMBA_CACHE_DIR": folder}
            subprocess.run([sys.executable, "-c", _CERTIFY], cwd=folder, env=environment, check=True)
            yield Row(f"certify stumps on iris, {start}", "allowance", children_seconds() - before, 10, 1)

    for kind, points in ((HALFSPACES, iris[:, :2]), (HALFSPACES, iris[::5]), (BOXES, iris[:, :2])):
        before, size = process_time(), len(kind.on(points, "abcd"[: points.shape[1]]))
        work = f"list and name {size:,} {kind.name} on {len(points)} rows of {points.shape[1]} columns"
        yield Row(work, "allowance", process_time() - before, 5, 1)
