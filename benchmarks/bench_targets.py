"""Cells with many targets, beside the first release. Each run has a process of its own, and times are CPU seconds.

The release is too slow to finish here. It runs a fixed number of trials, and its figure is extrapolated to ours.
"""

import json
import os
import subprocess
import sys
import tarfile
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from harness import Row

ROOT = Path(__file__).parent.parent
RELEASE = "689fb0d"
EXTRAPOLATED = f"{RELEASE}, extrapolated"

_RUN = """
import json, resource, sys, time
from pathlib import Path
import numpy as np
import relsmart

spec, out = json.loads(sys.argv[1]), Path(sys.argv[2])
if spec["problem"] == "explicit":
    from sklearn.datasets import load_iris

    flowers = load_iris().data
    above = [column >= cut for column in flowers.T for cut in np.unique(column)[1:]]
    distances = np.linalg.norm(flowers[:, None] - flowers, axis=2)

    class Nearest:
        def __init__(self, hypotheses):
            pass

        def fit(self, points, labels):
            sys.fits += 1
            self.answers = labels[distances[points].argmin(axis=0)]

        def predict(self, points):
            return self.answers[points]

    spec |= {"hypotheses": np.vstack([above, np.logical_not(above)]), "learners": [Nearest]}
if spec.get("learners") == []:
    spec["certifiers"] = [lambda points: min(1.0, 2.0 ** (-len(np.unique(points)) / 3))]
sys.fits = 0
if spec["problem"] == "intervals":  # compiles, and imports what draws the figure
    relsmart.run(spec | {"n": 40, "precision": 0.01, "trials": None}, out / "warm", inline=True)
start = time.process_time()
results = relsmart.run(spec, out / "timed", inline=True)
print(json.dumps({
    "seconds": time.process_time() - start,
    "fits": sys.fits,
    "trials": results.errors["trials"].max(),
    "memory": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3,
    "disk": sum(path.stat().st_size for path in (out / "timed").rglob("*")) / 1e6,
}))
"""


def _run(tree: Path, spec: dict[str, Any]) -> dict[str, float]:
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(tree), str(tree / "pipeline")])}
    with TemporaryDirectory() as out:
        command = [sys.executable, "-c", _RUN, json.dumps({"certifiers": []} | spec), out]
        measured: dict[str, float] = json.loads(subprocess.check_output(command, env=environment, cwd=out))
    return measured


def _beside(release: Path) -> Iterator[Row]:
    iris = {"problem": "explicit", "m": 20}
    ours, theirs = _run(ROOT, iris), _run(release, iris | {"trials": 256})
    fits = theirs["fits"] / theirs["trials"] * ours["trials"]
    yield Row("1-nearest-neighbour on the iris stumps, m = 20", EXTRAPOLATED, ours["fits"], fits, 25, unit="fits")

    erm = {"problem": "intervals", "n": 100, "m": 5, "learners": ["erm"]}
    ours, few, more = _run(ROOT, erm), _run(release, erm | {"trials": 128}), _run(release, erm | {"trials": 8192})
    per_trial = (more["seconds"] - few["seconds"]) / (more["trials"] - few["trials"])
    seconds = few["seconds"] + per_trial * (ours["trials"] - few["trials"])
    yield Row("erm on intervals, n = 100, m = 5", EXTRAPOLATED, ours["seconds"], seconds, 10)

    tenth = _run(ROOT, erm | {"trials": ours["trials"] // 10})
    for cost in ("memory", "disk"):
        yield Row(f"The same: {cost}", "a tenth of the trials", ours[cost], tenth[cost], 0.75, unit="MB")

    oig = erm | {"m": 12, "learners": ["oig"]}
    yield Row(
        "oig on intervals, n = 100, m = 12", RELEASE, _run(ROOT, oig)["seconds"], _run(release, oig)["seconds"], 1
    )

    search = _run(ROOT, {"problem": "cube", "n": 10**7, "learners": []})
    yield Row("The search for a plug-in certifier that crosses at m = 10", "allowance", search["seconds"], 5, 1)


@contextmanager
def released_tree() -> Iterator[Path]:
    archive = subprocess.check_output(["git", "archive", RELEASE, "flows", "pipeline", "relsmart_core"], cwd=ROOT)
    with TemporaryDirectory() as release, tarfile.open(fileobj=BytesIO(archive)) as files:
        files.extractall(release, filter="data")
        yield Path(release)


def rows() -> Iterator[Row]:
    with released_tree() as release:
        yield from _beside(release)
