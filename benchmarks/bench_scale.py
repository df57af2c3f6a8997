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


def grid(home: Path, sizes: int, ms: int) -> list[str]:
    """The words that run a grid of the minority class."""
    job = {"problem": "minority", "beta": 0.1, "learners": ["majority", "erm"], "certifiers": [], "trials": 1000}
    job |= {"n": {"from": 1e30, "to": 1e90, "points": sizes}, "m": {"from": 1e6, "to": 1e90, "points": ms}}
    name = f"grid-{sizes}-{ms}"
    (home / f"{name}.toml").write_text(tomli_w.dumps(job))
    return [RELSMART, "run", f"{name}.toml"]


def fill(home: Path, cells: int, blocks: int, targets: int, shards: int) -> None:
    """A folder of made-up tallies, in shards that each hold a share of the cells."""
    rng, provenance = np.random.default_rng(0), Provenance("literal", "none", 0.0, 0.0)
    names = [str(target) for target in range(targets)]
    with Session(spec("wide", targets, cells, trials=2 * blocks), home / "out") as session:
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


def best(home: Path, code: str) -> float:
    return min(float(python(home, code).output) for _ in range(3))


def rows() -> Iterator[Row]:
    shapes = {"1,000 cells of 1,000 targets": (1000, 10, 1000), "100,000 cells of 3 targets": (100_000, 34, 3)}
    for name, shape in shapes.items():
        with scratch() as home:
            fill(home, *shape, shards=20)
            ours, theirs = best(home, LOAD), best(home, SCAN)
        yield Row(f"Tables from 1e7 tallies: {name}", "a polars scan and group-by", ours, theirs, 0.5)
    with scratch() as home:
        large, small = (timed(home, *grid(home, sizes, 500)) for sizes in (100, 10))
        yield Row("100,000 cells on Ray", "ten times 10,000 cells", large.seconds, 10 * small.seconds, 1)
    costs = []
    for shards in (100, 1000):
        with scratch() as home:
            fill(home, 10 * shards, 10, 3, shards)
            costs.append(best(home, LOAD))
    yield Row("Tables from 1,000 shards", "ten times 100 shards", costs[1], 10 * costs[0], 0.9)
