"""The profile sampler beside drawing the points with NumPy."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from harness import Row, seconds
from relsmart_core import draw_profile

TRIALS = 20_000


def sorted_draws(rng, n, m, trials, batch):
    """The peer: 32-bit draws, sorted a batch at a time, giving the same repeats and once-seen points."""
    repeats, once = np.empty(trials), np.empty(trials)
    for start in range(0, trials, batch):
        points = rng.integers(n, size=(min(batch, trials - start), m), dtype=np.int32)
        points.sort()
        flat = points.ravel()
        same = np.flatnonzero(flat[1:] == flat[:-1])
        same = same[(same + 1) % m != 0]
        groups = same[np.diff(same, prepend=-2) > 1]
        rows = slice(start, start + len(points))
        repeats[rows] = np.bincount(same // m, minlength=len(points))
        once[rows] = m - repeats[rows] - np.bincount(groups // m, minlength=len(points))
    return repeats, once


def profile_seconds(rng, n, m):
    return seconds(partial(draw_profile, rng, n=n, m=m, trials=TRIALS), repeats=7) / TRIALS


def numpy_seconds(rng, n, m):
    """The peer's cost for a trial, at its best batch size."""
    trials = max(1, min(TRIALS, 4_000_000 // m))
    batches = {max(1, min(trials, 2**power // m)) for power in (14, 16, 18, 22)}
    return min(seconds(partial(sorted_draws, rng, n, m, trials, batch)) for batch in batches) / trials


def rows() -> Iterator[Row]:
    rng = np.random.default_rng(1)
    small = [(power, m, 2) for power in (8, 4) for m in (10, 300, 10_000)]
    for power, m, target in [(8, 10**7, 50_000), *small]:
        n, work = 10**power, f"One trial's profile, n = 1e{power}, m = {m:,}"
        yield Row(work, "sorted NumPy draws", profile_seconds(rng, n, m), numpy_seconds(rng, n, m), target)
