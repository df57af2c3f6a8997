"""Kill `relsmart run` at random moments, and check that resuming gives the uninterrupted result.

make soak                      # 50 kills in one process and 10 on Ray and Prefect
make soak ARGS="200 30"
"""

import random
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import polars as pl

import relsmart
from processes import BIN, Sandbox
from toys import assert_same_tables

JOB = ("theorem-3.1", "--set", "beta=0.1", "--set", "n={from=1e8, to=1e100, points=5}")
SIGNALS = (signal.SIGKILL, signal.SIGTERM, signal.SIGINT)


def soak(sandbox, kills, options, seed=1):
    """Kill and restart until a folder is finished, then go on in a new one. Gives the kills that hit."""
    rng = random.Random(seed)

    def command(out):
        return BIN / "relsmart", "run", *JOB, *options, "--out", out

    start = time.monotonic()
    assert sandbox.run(*command("whole")).returncode == 0
    duration, whole = time.monotonic() - start, relsmart.load(sandbox.work / "whole")
    hits = folders = 0
    while hits < kills:
        out, finished = sandbox.work / f"killed-{folders}", False
        while not finished:
            process = sandbox.start(*command(out))
            try:
                process.wait(rng.uniform(0, duration) if hits < kills else None)
                assert process.returncode == 0, process.log.read_text()
                finished = True
            except subprocess.TimeoutExpired:
                process.send_signal(SIGNALS[hits % 3])
                process.wait(60)
                hits += 1
            sandbox.wait_until_empty()
            for table in out.rglob("*.parquet"):
                pl.read_parquet(table)
        assert_same_tables(whole, relsmart.load(out))
        assert pl.read_parquet(out / "errors.parquet").equals(whole.errors)
        folders += 1
    return hits, folders


if __name__ == "__main__":
    counts = [int(word) for word in sys.argv[1:]] or [50, 10]
    for kills, options in zip(counts, (["--inline"], []), strict=False):
        with tempfile.TemporaryDirectory() as root, Sandbox(Path(root)) as sandbox:
            hits, folders = soak(sandbox, kills, [*options, "--set", "rounds=5"])
        print(f"{' '.join(options) or 'Ray'}: {hits} kills over {folders} folders, each equal to the unbroken run")
