"""Commands from the shell, beside starting Ray and Prefect by hand."""

import subprocess
from collections.abc import Iterator
from pathlib import Path
from time import perf_counter

from commands import RELSMART, environment, python, scratch, timed
from harness import Row

BARE = """
import ray
from prefect import flow
ray.init(include_dashboard=False)
flow(lambda: None, name="nothing")()
"""


def night_overhead(home: Path, budget: int = 10) -> float:
    """How much longer than its budget a scheduled run takes."""
    command = [RELSMART, "schedule", "again", "--cron", "* * * * *", "--budget", f"{budget}s"]
    with subprocess.Popen(command, cwd=home, env=environment(home), stderr=subprocess.PIPE, text=True) as process:
        try:
            times = (perf_counter() for line in process.stderr if "Run started" in line or "ended: Completed" in line)
            started, ended = next(times), next(times)
        finally:
            process.terminate()
    return ended - started - budget


def rows() -> Iterator[Row]:
    with scratch() as home:

        def seconds(*words: str) -> float:
            return timed(home, RELSMART, *words).seconds

        first, bare_first = seconds("run"), python(home, BARE).seconds
        yield Row("`run`, the first on a machine", "starting Ray and Prefect, likewise", first, bare_first, 0.5)
        again, bare = seconds("run", "--out", "again"), python(home, BARE).seconds
        yield Row("`run`, default preset", "starting Ray and Prefect", again, bare, 0.5)
        yield Row("`schedule`, a night beyond its budget", "starting Ray and Prefect", night_overhead(home), bare, 0.5)
