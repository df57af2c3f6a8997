"""Each command from the shell, and each preset."""

import subprocess
from collections.abc import Iterator
from pathlib import Path
from time import perf_counter

import polars as pl

from commands import RELSMART, environment, python, scratch, timed
from harness import Row

BARE = """
import ray
from prefect import flow
ray.init(include_dashboard=False)
flow(lambda: None, name="nothing")()
"""


def first_cell(folder: Path) -> str:
    return "/".join(pl.read_parquet(folder / "shards/*", columns=["subject", "m"]).row(0))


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

        def seconds(*words: str, repeats: int = 1) -> float:
            return min(timed(home, RELSMART, *words).seconds for _ in range(repeats))

        first, bare_first = seconds("run"), python(home, BARE).seconds
        yield Row("`run`, the first on a machine", "starting Ray and Prefect, likewise", first, bare_first, 0.5)
        again, bare = seconds("run", "--out", "again"), python(home, BARE).seconds
        yield Row("`run`, default preset", "starting Ray and Prefect", again, bare, 0.5)
        yield Row("`run --inline`, default preset", "the limit", seconds("run", "--inline", "--out", "inline"), 60, 1)
        call = python(home, "import relsmart; relsmart.run(out='python')").seconds
        yield Row("`relsmart.run()`, on Ray alone", "the limit", call, 60, 1)
        yield Row("`--help`", "the limit", seconds("--help", repeats=3), 0.3, 1)
        yield Row("`run small`, literal", "the limit", seconds("run", "small", "--set", "sampler=literal"), 120, 1)
        presets = ("theorem-3.1", "theorem-3.2", "theorem-4.1", "families")
        for preset in presets[1:]:
            yield Row(f"`run {preset}`", "the limit", seconds("run", preset), 120, 1)
        slowest = max(seconds("plan", preset, repeats=2) for preset in presets)
        yield Row("`plan`, slowest preset", "the limit", slowest, 1.5, 1)
        slowest = max(seconds("status", f"results/{preset}", repeats=2) for preset in presets)
        yield Row("`status`, slowest preset", "the limit", slowest, 1.5, 1)
        yield Row("`fit --latex`", "as for `status`", seconds("fit", "again", "--latex", repeats=2), 1.5, 1)
        for words in (
            ["report", "again"],
            ["merge", "again", "inline", "--out", "both"],
            ["claims"],
            ["audit"],
            ["init"],
            ["schema"],
            ["replay", "again", first_cell(home / "again")],
        ):
            yield Row(f"`{words[0]}`", "a minute", seconds(*words), 60, 1)
        yield Row("`schedule`, a night beyond its budget", "starting Ray and Prefect", night_overhead(home), bare, 0.5)
