"""The first tiny explicit run on a machine, through the command, with nothing compiled. Times are CPU seconds."""

import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from bench_data import children_seconds
from bench_targets import RELEASE, ROOT, released_tree
from harness import Row

_SPEC = 'problem = "intervals"\nn = 5\nm = [1, 2, 3]\nlearners = ["majority", "erm", "oig"]\ncertifiers = []\n'
_COMMAND = "from relsmart_flows.cli import main; main()"


def _seconds(tree: Path) -> float:
    with TemporaryDirectory() as folder:
        Path(folder, "tiny.toml").write_text(_SPEC)
        packages = os.pathsep.join(str(tree / part) for part in (".", "pipeline", "flows"))
        environment = os.environ | {"PYTHONPATH": packages, "NUMBA_CACHE_DIR": folder}
        before = children_seconds()
        command = [sys.executable, "-c", _COMMAND, "run", "tiny.toml", "--inline"]
        subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)
        return children_seconds() - before


def rows() -> Iterator[Row]:
    with released_tree() as release:
        yield Row("The first run of majority, erm and oig on 5 points", RELEASE, _seconds(ROOT), _seconds(release), 4)
