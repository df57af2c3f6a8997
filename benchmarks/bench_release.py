"""`relsmart run --inline` beside the first release, with no kernel compiled yet. Times are CPU seconds."""

import compileall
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


def _seconds(tree: Path, *words: str) -> float:
    with TemporaryDirectory() as folder:
        Path(folder, "tiny.toml").write_text(_SPEC)
        packages = os.pathsep.join(str(tree / part) for part in (".", "pipeline", "flows"))
        environment = os.environ | {"PYTHONPATH": packages, "NUMBA_CACHE_DIR": folder}
        before = children_seconds()
        command = [sys.executable, "-c", _COMMAND, "run", *words, "--inline"]
        subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)
        return children_seconds() - before


def rows() -> Iterator[Row]:
    with released_tree() as release:
        for tree in (ROOT, release):  # so that both have their bytecode
            compileall.compile_dir(tree / "relsmart_core", quiet=1)
            compileall.compile_dir(tree / "pipeline", quiet=1)
        ours, theirs = (_seconds(tree, "tiny.toml") for tree in (ROOT, release))
        yield Row("The first run of majority, erm and oig on 5 points", RELEASE, ours, theirs, 4)
        ours, theirs = (_seconds(tree, "--set", "certifiers=paper,repeat") for tree in (ROOT, release))
        yield Row("The default preset, with paper and repeat", RELEASE, ours, theirs, 2.5)
