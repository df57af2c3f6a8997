"""The two brackets: `best` on every marginal, and `optimal` past the linear program. Times are CPU seconds."""

from collections.abc import Iterator
from time import process_time

import numpy as np

from harness import Row
from relsmart_core import Experiment, Setting
from relsmart_core.explicit import best_certifiable, hamming_ball, intervals, optimal, thresholds
from relsmart_core.registry import find_problem


def _bracket(work: str, start: float, width: float, *, seconds: float, widest: float) -> Iterator[Row]:
    yield Row(work, "allowance", process_time() - start, seconds, 1)
    yield Row(f"{work}: width", "allowance", width, widest, 1, unit="")


def rows() -> Iterator[Row]:
    optimal(thresholds(2), m=1)  # imports the solver
    for n, seconds in ((4, 10), (5, 60)):
        classes = {"thresholds": thresholds(n), "intervals": intervals(n), "the cube": hamming_ball(n, n)}
        for name, hypotheses in classes.items():
            start, best = process_time(), best_certifiable(hypotheses, m=3, family="all")
            work = f"best on all, {name} on {n} points, m = 3"
            yield from _bracket(work, start, best.hi - best.lo, seconds=seconds, widest=0.005)

    curve = find_problem("intervals").build(Setting(n=141)).learners["optimal"]("auto")
    for m in (3, 30):
        start, cell, rng = process_time(), curve.prepare(m), np.random.default_rng(0)
        assert isinstance(cell, Experiment) and cell.at_least is not None
        upper = np.mean([cell.draw(rng, 500).mean(axis=0) for _ in range(16)], axis=0).max()
        yield from _bracket(
            f"optimal on 10,012 intervals, m = {m}", start, upper - cell.at_least, seconds=60, widest=0.02
        )
