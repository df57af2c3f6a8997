"""One cell to ±0.002 beside literal NumPy, and the search beside a fixed grid."""

from collections.abc import Iterator
from functools import partial
from math import ceil, log

import numpy as np

from commands import run_inline
from harness import Row, seconds

PRECISION = 0.002
SMALL = {"intervals": 40, "thresholds": 8}
HOEFFDING = ceil(log(2 / 0.05) / (2 * PRECISION**2))


def literal_seconds(name: str, n: int, m: int) -> float:
    """The time of `HOEFFDING` trials, scaled from some 4e6 draws in cache-sized batches.

    The peer only draws the points and finds what the loss rests on; it computes no loss, and one target.
    """
    rng, batch = np.random.default_rng(0), max(1, 200_000 // m)

    def trials() -> None:
        for _ in range(20):
            points = rng.integers(n, size=(batch, m), dtype=np.uint32)
            if name == "majority":
                np.count_nonzero(points < n // 10, axis=1)
            else:
                points.sort()
                np.count_nonzero(points[:, 1:] != points[:, :-1], axis=1)

    return seconds(trials) / (20 * batch) * HOEFFDING


def rows() -> Iterator[Row]:
    cases = [("minority", "learners", name, 0.5) for name in ("majority", "erm", "oig")]
    cases += [("minority", "certifiers", "repeat", 0.5), ("minority", "certifiers", "paper", 0.01)]
    cases += [("set-system", "learners", name, 0.9) for name in ("bayes", "validate", "guessing")]
    cases += [("set-system", "certifiers", name, 0.9) for name in ("repeat", "support", "known")]
    cases += [
        ("tagged", "learners", "tag", 0.9),
        ("singletons", "learners", "oig", None),
        ("cube", "learners", "erm", None),
    ]
    cases += [("tagged", "learners", "blind", 0.9), ("parity", "learners", "oig", None)]
    cases += [("intervals", "learners", name, None) for name in ("majority", "erm", "erm-random", "oig")]
    cases += [("thresholds", "learners", "optimal", None), ("thresholds", "certifiers", "best", None)]
    for problem, role, name, beta in cases:
        n, beta = (
            (10**4, 0.15) if name == "paper" else (SMALL.get(problem, 10**7), beta)
        )  # sizes at which the tester really runs
        for m in (10**4, 10**6):
            spec = {"problem": problem, "n": n, "beta": beta, "m": m, "learners": [], "certifiers": []} | {role: name}
            ours = min(seconds(partial(run_inline, spec | {"m": m + i}), repeats=1) for i in range(3))  # no cache hits
            yield Row(f"{name} on {problem}, m = {m:,}", "literal NumPy", ours, literal_seconds(name, n, m), 100)
    for n, beta in ((10**8, 0.5), (10**40, 0.1)):
        spec = {"problem": "minority", "n": n, "beta": beta, "learners": ["erm", "oig"], "certifiers": []}
        top = 16 * round(n ** (1 - beta))
        grid = {"from": 1, "to": top, "points": ceil(log(top) / log(1.01))}
        searched, fixed = (run_inline(job).errors["trials"].sum() for job in (spec, spec | {"m": grid}))
        yield Row(f"Crossings to 1%, n = {n:.0e}", "a grid at 1% steps, each to ±0.002", searched, fixed, 20, "trials")
