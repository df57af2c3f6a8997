"""Large sweeps: many cells, many tallies, many shards, and ten times more of each."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import tomli_w

from commands import RELSMART, python, scratch, timed
from harness import Row
from relsmart.api.session import Session
from relsmart.model.ledger import Provenance, Tallies
from relsmart.store.shards import write_shard
from workloads import spec

SCAN = """
import polars as pl, time
start = time.perf_counter()
sums = pl.col("trials", "total", "squares", "half").sum()
pl.scan_parquet("out/shards/*.parquet").group_by("seed", "subject", "m", "target_index").agg(sums).collect()
print(time.perf_counter() - start)
"""
LOAD = """
import relsmart, time
load, start = relsmart.load, time.perf_counter()
assert len(load("out").errors) >= 1000
print(time.perf_counter() - start)
"""


def grid(home: Path, sizes: int, ms: int, **keys) -> list[str]:
    """The words that run a grid of the minority class."""
    job = {"problem": "minority", "beta": 0.1, "learners": ["majority", "erm"], "certifiers": [], "trials": 1000}
    job |= {"n": {"from": 1e30, "to": 1e90, "points": sizes}, "m": {"from": 1e6, "to": 1e90, "points": ms}}
    name = f"grid-{sizes}-{ms}-{len(keys)}"
    (home / f"{name}.toml").write_text(tomli_w.dumps(job | keys))
    return [RELSMART, "run", f"{name}.toml"]


def fill(home: Path, cells: int, blocks: int, targets: int, shards: int, **keys) -> None:
    """A folder of made-up tallies, in shards that each hold a share of the cells."""
    rng, provenance = np.random.default_rng(0), Provenance("literal", "none", 0.0, 0.0)
    names = [str(target) for target in range(targets)]
    with Session(spec("wide", targets, cells, trials=2 * blocks) | keys, home / "out") as session:
        (curve_id,) = session._titles
        for share in np.array_split(np.arange(cells), shards):
            halves = rng.random((2, len(share), blocks, targets))
            sums = np.stack([np.full_like(halves[0], 2), halves.sum(0), (halves**2).sum(0), halves[0]], axis=-1)
            batch = [
                Tallies((1, curve_id, m), 0, part, provenance, names)
                for m, part in zip(share.tolist(), sums, strict=True)
            ]
            write_shard(session.storage, batch, session._titles)
        session.plan()
        session.aggregate()


def best(home: Path, code: str) -> tuple[float, float]:
    return min((float(cost.output), cost.gigabytes) for cost in (python(home, code) for _ in range(3)))


def rows() -> Iterator[Row]:
    with scratch() as home:
        large = timed(home, *grid(home, 100, 500))
        yield Row("100,000 cells on Ray: the driver's memory", "the limit", large.gigabytes, 1, 1, "GB")
        resumed = timed(home, *grid(home, 100, 500), "--inline")
        yield Row("Resuming them, finished, inline", "the limit", resumed.seconds, 5, 1)
        small = timed(home, *grid(home, 10, 500))
        yield Row("100,000 cells", "ten times 10,000 cells", large.seconds, 10 * small.seconds, 1)
        timed(home, *grid(home, 25_000, 2), "--inline")
        resumed = timed(home, *grid(home, 25_000, 2), "--inline")
        yield Row("Resuming 100,000 cells on 25,000 sizes", "the limit", resumed.seconds, 5, 1)
        few, many = (timed(home, *grid(home, 2, 5, trials=t), "--inline", "--out", t) for t in (10**6, 10**7))
        yield Row("1e7 trials a cell", "ten times 1e6 trials", many.seconds, 10 * few.seconds, 1)
        yield Row("1e7 trials a cell: memory", "twice that of 1e6 trials", many.gigabytes, 2 * few.gigabytes, 1, "GB")
    shapes = {"1,000 cells of 1,000 targets": (1000, 10, 1000), "100,000 cells of 3 targets": (100_000, 34, 3)}
    cases = [(name, shape, {}) for name, shape in shapes.items()]
    cases.append(("the first, with an interval after every block", cases[0][1], {"trials": None, "precision": 1e-6}))
    for name, shape, keys in cases:
        with scratch() as home:
            fill(home, *shape, shards=20, **keys)
            (ours, memory), (theirs, _) = best(home, LOAD), best(home, SCAN)
        yield Row(f"Tables from 1e7 tallies: {name}", "a polars scan and group-by", ours, theirs, 0.5)
        yield Row("The same: memory", "the limit", memory, 2, 1, "GB")
    costs = []
    for shards in (100, 1000):
        with scratch() as home:
            fill(home, 10 * shards, 10, 3, shards)
            costs.append(best(home, LOAD)[0])
    yield Row("Tables from 1,000 shards", "ten times 100 shards", costs[1], 10 * costs[0], 0.9)
