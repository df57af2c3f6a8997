"""The literal route: draw the m points."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from relsmart_core.errors import InputError
from relsmart_core.levels import Level
from relsmart_core.marginals import MAX_LISTED, OUTSIDE, Marginal
from relsmart_core.protocols import Floats

Points = NDArray[np.signedinteger]
PointSampler = Callable[[Generator, int, int], Points]
"""``sampler(rng, trials, m)`` gives a sample of m points in each row."""

MAX_DRAWS = 10**7
"""The largest sample that is drawn point by point."""

MAX_NUMBERED = 10**18
"""The most points that can be numbered in 64 bits, rounded down."""

MAX_DOMAIN = 4 * MAX_NUMBERED
"""The most points that are drawn from: room for a few parts of that size. Two of their numbers can still be added."""

SECONDS_PER_DRAW = 2e-8

_BATCH_DRAWS = 2**17


def check_literal(n: int, m: int = 0) -> None:
    """Refuse a domain or a sample that is too large to draw point by point."""
    for name, size, limit in (("n", n, MAX_DOMAIN), ("m", m, MAX_DRAWS)):
        if size > limit:
            raise InputError(
                f"Got {name} = {size:.4g}, but this cell draws its points one by one; use {name} up to "
                f'{limit:.0e}, or sampler = "auto" with a marginal of levels and plug-ins on counts only.'
            )


def weighted_sampler(weights: Floats, outside: float = 0.0) -> PointSampler:
    """Draws point i in proportion to weights[i], and `OUTSIDE` in proportion to `outside`."""
    ends = np.cumsum(np.append(outside, weights))
    ends /= ends[-1]
    return lambda rng, trials, m: ends.searchsorted(rng.random((trials, m)), side="right") + OUTSIDE


def level_sampler(levels: Sequence[Level], outside: float) -> PointSampler:
    """Draws a level and then a point of it, with no list of the points' masses."""
    pick = weighted_sampler(np.array([float(level.mass) for level in levels]), outside)
    firsts = np.array([*(level.first for level in levels), OUTSIDE])
    sizes = np.array([*(level.points for level in levels), 1])

    def sampler(rng: Generator, trials: int, m: int) -> Points:
        level = pick(rng, trials, m)  # `OUTSIDE` indexes the last entries
        return np.asarray(firsts[level] + rng.integers(sizes[level]), np.int64)

    return sampler


def point_sampler(marginal: Marginal, n: int) -> PointSampler:
    """Draws from a marginal on the points 0, …, n − 1. Mass off them appears as `OUTSIDE`.

    >>> point_sampler(Marginal(outside=1), 5)(np.random.default_rng(0), 1, 3)
    array([[-1, -1, -1]])
    """
    check_literal(n)
    # Stored tallies rest on the stream that lists the masses, wherever the other kinds can be listed.
    if marginal.kind in ("levels", "zipf-steps") or (
        n > MAX_LISTED and marginal.has_levels and not marginal.is_uniform
    ):
        return level_sampler(marginal.levels_at(n), marginal.outside)
    if not marginal.is_uniform:
        return weighted_sampler(marginal.weights(n), marginal.outside)
    if n < 2**31:  # narrow integers sort twice as fast
        return lambda rng, trials, m: rng.integers(n, size=(trials, m), dtype=np.int32)
    return lambda rng, trials, m: rng.integers(n, size=(trials, m))


def literal_draw(
    sampler: PointSampler, m: int, losses: Callable[[Points], Floats]
) -> Callable[[Generator, int], Floats]:
    """An experiment's `draw`, from the losses of a batch of samples. Batches are sized to stay in cache."""
    batch = max(1, _BATCH_DRAWS // max(m, 1))

    def draw(rng: Generator, trials: int) -> Floats:
        sizes = [min(batch, trials - start) for start in range(0, trials, batch)]
        return np.concatenate([losses(sampler(rng, size, m)).reshape(size, -1) for size in sizes])

    return draw


def run_starts(ordered: Points) -> NDArray[np.bool_]:
    """Marks the first copy of each point, in samples sorted along their last axis."""
    starts = np.ones(ordered.shape, np.bool_)
    np.not_equal(ordered[..., 1:], ordered[..., :-1], out=starts[..., 1:])
    return starts


def colliding_pairs(points: Points) -> NDArray[np.int64]:
    """How many pairs of draws are equal, along the last axis.

    >>> colliding_pairs(np.array([[7, 2, 7, 7, 2]]))
    array([4])
    """
    position = np.arange(points.shape[-1])
    first_copy = np.maximum.accumulate(position * run_starts(np.sort(points)), axis=-1)
    return np.asarray((position - first_copy).sum(axis=-1), np.int64)


class SortedSamples:
    """Samples, sorted, with the first copy of each point and the points drawn once marked."""

    def __init__(self, samples: Points, n: int) -> None:
        self.n, self.points = n, np.sort(samples)
        starts = run_starts(self.points)
        self.first = starts & (self.points != OUTSIDE)
        self.lone = self.first.copy()
        self.lone[:, :-1] &= starts[:, 1:]
        self._below = {0: np.zeros((2, len(samples)))}

    def below(self, point: int) -> Floats:
        """The numbers of distinct and of once-seen points before this one."""
        if point not in self._below:
            earlier = self.points < point
            self._below[point] = np.array([count_marks(self.first & earlier), count_marks(self.lone & earlier)])
        return self._below[point]


def count_marks(marks: NDArray[np.bool_]) -> Floats:
    """The marks in each row. Packing them is several times faster than summing booleans."""
    return np.asarray(np.bitwise_count(np.packbits(marks, axis=1)).sum(axis=1), np.float64)
