"""Cells a second on two workers, beside other runners, and what a batch costs the driver."""

import sys
from collections.abc import Iterator
from pathlib import Path
from time import perf_counter, process_time
from unittest.mock import patch

import numpy as np
import psutil

from commands import scratch, timed
from harness import Row, seconds
from relsmart.api.running import run_session
from relsmart.api.session import Session
from relsmart.execution import batching
from relsmart.execution.ray_engine import ray_engine
from workloads import burn, spec

TARGET_CORES = 2000


def ours(engine, draws: int, cells: int) -> float:
    """Seconds for each cell, from the spec to the stored tables."""
    with scratch() as home:
        start = perf_counter()
        with Session(spec("burn", draws, cells), home / "out") as session:
            run_session(session, lambda: engine)
        return (perf_counter() - start) / cells


def peer(name: str, draws: int, cells: int) -> float:
    with scratch() as home:
        output = timed(home, sys.executable, Path(__file__).with_name("peers.py").resolve(), name, draws, cells).output
    return float(output.split()[-1]) / cells


def driver_seconds_per_batch(engine) -> float:
    """The CPU time of the busier of the driver's two processes, when each batch is one block that costs nothing."""
    (relay,) = (
        p
        for p in psutil.Process().children(recursive=True)
        if p.cmdline()[2:4] == ["-m", "relsmart.execution.ray_driver"]
    )
    batches = 0

    class Counting:
        slots, workers, collect = 256, 128, engine.collect

        def watch(self, ticket, warm_up, call):
            self.submit(ticket, call)

        def submit(self, ticket, call):
            nonlocal batches
            batches += 1
            engine.submit(ticket, call)

    with (
        patch.object(batching, "batch_seconds", lambda slots: 1e-9),
        scratch() as home,
        Session(spec("wide", 3, 100, trials=100), home / "out") as session,
    ):
        session.plan()
        start = process_time(), sum(relay.cpu_times()[:2])
        session.sample(Counting())
        busiest = max(process_time() - start[0], sum(relay.cpu_times()[:2]) - start[1])
    return busiest / batches


def long_cells(short: int, long: int) -> tuple[float, float, float]:
    """Two workers, joblib and one worker in turn. Their targets are finer than a machine's drift, so repeat this."""

    def warm(workers: int) -> float:
        with ray_engine(workers=workers) as engine:
            ours(engine, short, 1000 * workers)
            return ours(engine, long, 400 * workers)

    return warm(2), peer("joblib", long, 800), warm(1)


def rows() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    per_ms = round(1e7 * 1e-3 / seconds(lambda: burn(rng, 10**7), repeats=200), -4)
    short, long = int(per_ms), int(50 * per_ms)
    with ray_engine(workers=2) as engine:
        ours(engine, short, 2000)
        quick = ours(engine, short, 20_000)
        driver = min(driver_seconds_per_batch(engine) for _ in range(3))
    yield Row("1 ms cells, stored", "prefect-ray", 1e3 * quick, 1e3 * peer("prefect_ray", short, 200), 150, "ms")
    best = min(peer("sinter", short, cells) for cells in (100, 300, 1000))
    yield Row("1 ms cells, stored", "sinter, at its best size", 1e3 * quick, 1e3 * best, 2, "ms")
    two, pool, one = (1e3 * min(costs) for costs in zip(*(long_cells(short, long) for _ in range(3)), strict=True))
    yield Row("50 ms cells, stored", "warm joblib, storing nothing", two, pool, 0.95, "ms")
    yield Row("Two workers, 50 ms cells", "one worker", two, one, 1.9, "ms")
    allowed = 1e3 * batching.batch_seconds(2 * TARGET_CORES) / TARGET_CORES
    yield Row("The driver's CPU for a batch", f"what {TARGET_CORES:,} cores allow", 1e3 * driver, allowed, 1, "ms")
