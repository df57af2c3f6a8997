"""Plug-ins on large classes: a learner on counts beside the built-ins, and one on points beside its fits."""

from collections.abc import Iterator
from functools import partial

import numpy as np

import relsmart
from bench_constructions import cpu_seconds
from harness import Row
from relsmart.plugins.examples import NearestNeighbour, RememberingMajority
from relsmart_core import Setting
from relsmart_core.weights.problems import MINORITY

TRIALS = 2**15


def rows() -> Iterator[Row]:
    for n, m in ((10**8, 10**3), (10**100, 10**50)):
        instance = MINORITY.build(Setting(n=n, beta=0.1))
        assert instance.plug_learner is not None
        curves = [instance.plug_learner(RememberingMajority, "auto")]
        curves += [instance.learners[name]("profile") for name in ("majority", "erm")]
        cells = [curve.prepare(m) for curve in curves]
        ours, *theirs = (cpu_seconds(partial(cell.draw, np.random.default_rng(0), TRIALS)) for cell in cells)
        for name, seconds in zip(("majority", "erm"), theirs, strict=True):
            yield Row(f"{TRIALS:,} trials of a majority on counts, n = {n:.0e}", name, ours, seconds, 0.5)
    spec = {"problem": "minority", "n": [1e20, 1e60, 1e100], "beta": 0.01, "certifiers": "repeat"}
    ours, built_in = (
        cpu_seconds(partial(relsmart.evaluate, spec | {"learners": learner}))
        for learner in (RememberingMajority, "majority")
    )
    yield Row("A sweep of a majority on counts, to n = 1e100", "majority", ours, built_in, 0.5)
    cell = MINORITY.build(Setting(n=10**18, beta=0.05)).plug_learner(NearestNeighbour, "auto").prepare(10**4)
    points = np.random.default_rng(0).integers(10**18, size=10**4)
    fits = cpu_seconds(lambda: [NearestNeighbour().fit(points, points % 2) for _ in range(10 * len(cell.targets))])
    ours = cpu_seconds(partial(cell.draw, np.random.default_rng(0), 10))
    yield Row("10 trials of nearest neighbour, n = 1e18, m = 1e4", "its fits alone", ours, fits, 0.5)
