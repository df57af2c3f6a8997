"""`sound` and `transductive`: how a trial's cost grows with the parts, and the whole sweep of `two_parts`."""

from collections.abc import Callable, Iterator
from functools import partial
from time import process_time

import numpy as np

from bench_constructions import RARE, TRIALS, cpu_seconds, two_parts, unequal_rows
from commands import run_inline
from harness import Row
from relsmart_core import Experiment, Setting
from relsmart_core.construction_problem import construction_problem
from relsmart_core.constructions import Construction, product, union


def trial_seconds(compose: Callable[..., Construction], count: int, certifier: str) -> float:
    """Each part gets about three times √M draws, however many there are."""
    instance = construction_problem(lambda: compose(*unequal_rows(count))).build(Setting())
    cell = instance.certifiers[certifier]("auto").prepare(3 * count * round(RARE**0.5))
    assert isinstance(cell, Experiment)
    return cpu_seconds(partial(cell.draw, np.random.default_rng(0), TRIALS)) / TRIALS


def rows() -> Iterator[Row]:
    for compose in (product, union):
        for certifier in ("transductive", "sound"):
            few = trial_seconds(compose, 10, certifier)
            for count in (100, 300):
                work = f"A trial of {certifier}, {count} parts of a {compose.__name__}"
                yield Row(work, "10, in proportion", trial_seconds(compose, count, certifier), few * count / 10, 0.8)
    start = process_time()
    run_inline(
        {"problem": two_parts, "n": {"from": 1e20, "to": 1e100, "points": 9}, "parameters": {"gamma": [0.3, 0.5]}}
    )
    yield Row("two_parts with sound and floor, 9 sizes × 2 γ", "its allowance", process_time() - start, 30, 1)
