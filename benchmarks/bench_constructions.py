"""Constructions: how a trial's cost grows with the parts and levels, a two-level cell, and a product's searches."""

from collections.abc import Callable, Iterator
from functools import partial
from time import process_time

import numpy as np

from commands import run_inline
from harness import Row
from relsmart_core import Setting
from relsmart_core.classes.constructions import Construction
from relsmart_core.construction_problem import construction_problem
from relsmart_core.constructions import by_weight, power, product, union

N, RARE, TRIALS = 10**10, 10**5, 2048


def two_parts(n: int, gamma: float) -> Construction:
    rare, free = power(n, 0.8), power(n, gamma)
    return product(by_weight(n, [0, rare, n - rare]), by_weight(free, range(free + 1)), masses=[0.7, 0.3])


def unequal_rows(count: int) -> list[Construction]:
    return [by_weight(N + row, [0, RARE, N + row - RARE]) for row in range(count)]


def levels(count: int) -> Construction:
    pairs = [(N, 2 * (level + 1) / count / (count + 1)) for level in range(count)]
    return by_weight(count * N, [0, count * RARE, count * (N - RARE)], pairs)


def cpu_seconds(call: Callable[[], object]) -> float:
    """The least CPU time of three calls."""
    times = []
    for _ in range(3):
        start = process_time()
        call()
        times.append(process_time() - start)
    return min(times)


def trial_seconds(build: Callable[[int], Construction], count: int, learner: str) -> float:
    """Each part or level gets about the same number of draws, however many there are."""
    instance = construction_problem(lambda: build(count)).build(Setting())
    cell = instance.learners[learner]("auto").prepare(2 * count * RARE)
    return cpu_seconds(partial(cell.draw, np.random.default_rng(0), TRIALS)) / TRIALS


def rows() -> Iterator[Row]:
    shapes = {
        "parts of a product": lambda count: product(*unequal_rows(count)),
        "parts of a union": lambda count: union(*unequal_rows(count)),
        "levels": levels,
    }
    for shape, build in shapes.items():
        for learner in ("erm", "oig"):
            few = trial_seconds(build, 10, learner)
            for count in (100, 300):
                ours = trial_seconds(build, count, learner)
                yield Row(f"A trial of {learner}, {count} {shape}", "10, in proportion", ours, few * count / 10, 0.8)
    two_level = {"kind": "two-level", "heavy": 0.01, "mass": 0.5}
    for learner in ("majority", "erm", "oig"):
        for m in (10**3, 10**5, 10**6):
            spec = {"problem": "minority", "n": 10**6, "beta": 0.5, "m": m, "learners": learner, "certifiers": []}
            ours, uniform = (cpu_seconds(partial(run_inline, job)) for job in (spec | {"marginal": two_level}, spec))
            yield Row(f"{learner}, two-level, n = 1e6, m = {m:,}", "the uniform cell", ours, uniform, 1 / 3)
