"""The label budget: the preset, and `leave-most-out` by its program and by its bound. Times are CPU seconds."""

from collections.abc import Callable, Iterator
from time import process_time

import numpy as np

import relsmart
from harness import Row
from relsmart_core import Curve, Experiment, Setting
from relsmart_core.registry import find_problem


def _row(work: str, call: Callable[[], object], allowance: float) -> Row:
    start = process_time()
    call()
    return Row(work, "allowance", process_time() - start, allowance, 1)


def _curve(problem: str, setting: Setting) -> Curve:
    return find_problem(problem).build(setting).learners["leave-most-out"]("auto")


def rows() -> Iterator[Row]:
    yield _row("the preset semi-supervised", lambda: relsmart.evaluate("semi-supervised"), 30)
    small = _curve("intervals", Setting(n=4, labels=2))
    yield _row("all 1,771 pools of intervals on 4 points, 2 labels, m = 19", lambda: small.prepare(19), 5)
    cell = _curve("thresholds", Setting(n=8, labels=3)).prepare(100)
    assert isinstance(cell, Experiment)
    yield _row("1,000 pools of thresholds on 8 points, 3 labels", lambda: cell.draw(np.random.default_rng(0), 1000), 10)
    huge = _curve("minority", Setting(n=10**100, beta=0.1, labels=9))
    yield _row(
        "the bound on minority at n = 1e100, 300 values of m", lambda: [huge.prepare(10**e) for e in range(300)], 2
    )
