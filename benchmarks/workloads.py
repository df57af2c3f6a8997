"""Cells of a chosen cost, for timing the pipeline apart from any learner."""

from pathlib import Path

import numpy as np

from relsmart_core import Curve, Experiment, Instance, Problem, Route


def burn(rng, draws):
    """The same work for every runner: random numbers, at about 4 ns each."""
    return sum(rng.random(10_000).mean() for _ in range(draws // 10_000)) / max(draws // 10_000, 1)


def _build(setting):
    """With `trials = 1`, a cell of `burn` is one block that makes n draws, and `wide` has n targets."""
    n = setting.n

    def curve(targets, draw, seconds):
        names, route = [str(target) for target in range(targets)], Route("literal", seconds)
        return Curve("1", 10**9, lambda m: route, lambda m: Experiment(names, draw))

    learners = {
        "burn": lambda _: curve(1, lambda rng, trials: np.full((trials, 1), burn(rng, n)), n * 4e-9 / 128),
        "wide": lambda _: curve(n, lambda rng, trials: rng.random((trials, n)), 1.0),
    }
    return Instance("workload", n, 1, learners)


WORKLOAD = Problem(_build)


def spec(learner, n, cells, **keys):
    problem = f"{Path(__file__).resolve()}:WORKLOAD"
    return {"problem": problem, "learners": learner, "n": n, "m": list(range(cells)), "trials": 1} | keys
