"""Cells that run Python for every trial, beside the plain loop that a user would write for the same trials."""

from collections.abc import Callable, Iterator
from functools import partial
from math import ceil, exp

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from commands import run_inline
from harness import Row, seconds


class Halving:
    def __init__(self, hypotheses):
        self.hypotheses = hypotheses

    def fit(self, points, labels):
        self.alive = self.hypotheses[(self.hypotheses[:, points] == labels).all(axis=1)]

    def predict(self, points):
        return self.alive[:, points].mean(axis=0) >= 0.5


def distinct(points):
    return len(np.unique(points)) / len(points)


def halving(matrix, sample, labels):
    learner = Halving(matrix)
    learner.fit(sample, labels)
    return learner.predict(np.arange(matrix.shape[1]))


def stump(matrix, sample, labels):
    return DecisionTreeClassifier(max_depth=1).fit(sample[:, None], labels).predict(np.arange(matrix.shape[1])[:, None])


def learner_loop(predict: Callable, n: int, m: int, trials: int) -> None:
    """Thresholds, with one fit for each labelling of the sample."""
    rng, matrix, total = np.random.default_rng(0), np.triu(np.ones((n + 1, n), int)), np.zeros(n + 1)
    for sample in rng.integers(n, size=(trials, m)):
        for rows in np.split(np.arange(n + 1), np.unique(sample) + 1):
            total[rows] += (matrix[rows] != predict(matrix, sample, matrix[rows[0], sample])).mean(axis=1)


def certifier_loop(n: int, m: int, trials: int) -> float:
    rng = np.random.default_rng(0)
    return sum(distinct(rng.integers(n, size=m)) for _ in range(trials))


def class_loop(n: int, beta: float, trials: int) -> None:
    """Only draws each trial's set system, and runs no learner on it."""
    rng, sets = np.random.default_rng(0), ceil(exp(n ** (1 - beta / 2) / 4))
    one = np.arange(ceil(n ** (1 + beta))) < n
    for _ in range(trials):
        rng.permuted(np.tile(one, (sets, 1)), axis=1)
        rng.integers(2, size=(sets, n), dtype=np.bool_)


def rows() -> Iterator[Row]:
    def row(work: str, peer: str, loop: Callable[[int], object], trials: int, **spec: object) -> Row:
        spec = {"problem": "thresholds", "learners": [], "certifiers": [], "trials": trials} | spec
        results = run_inline(spec)
        assert results.errors["trials"].sum() + results.certificates["trials"].sum() == trials
        ours, theirs = seconds(partial(run_inline, spec), repeats=2), seconds(partial(loop, trials), repeats=2)
        return Row(work, peer, ours / trials, theirs / trials, 0.5)

    for n, m, trials in ((8, 4, 8192), (300, 60, 256)):
        loop = partial(learner_loop, halving, n, m)
        yield row(f"A plug-in learner, n = {n}, m = {m}", "a plain loop", loop, trials, n=n, m=m, learners=Halving)
    tree, loop = DecisionTreeClassifier(max_depth=1), partial(learner_loop, stump, 30, 10)
    yield row("A scikit-learn stump, n = 30, m = 10", "a plain loop", loop, 256, n=30, m=10, learners=tree)
    for m, trials in ((10, 2**17), (10_000, 2048)):
        loop, spec = partial(certifier_loop, 10**6, m), {"problem": "cube", "n": 10**6, "m": m, "certifiers": distinct}
        yield row(f"A plug-in certifier, n = 1e6, m = {m:,}", "a plain loop", loop, trials, **spec)
    for n, trials in ((20, 8192), (44, 128)):
        for name in ("vote", "erm", "oig"):
            spec = {"problem": "set-system", "n": n, "beta": 0.1, "m": 6, "learners": name}
            loop = partial(class_loop, n, 0.1)
            yield row(f"{name} on a listed set system, n = {n}", "only drawing the class", loop, trials, **spec)
