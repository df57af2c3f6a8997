"""Every class on up to 5 points, once for each symmetry type."""

from bisect import bisect_right
from collections.abc import Callable
from functools import lru_cache, partial
from itertools import accumulate
from math import ceil

import numpy as np
import polars as pl

from relsmart.hunting.blocks import Block
from relsmart.hunting.request import Hunt
from relsmart.hunting.rows import as_frame, measure
from relsmart_core.errors import InputError
from relsmart_core.hunting.labelings import Masks, members_of
from relsmart_core.hunting.symmetry import count_types, types

MAX_ROWS = 40_000_000
"""Enough for 5 points without flips, at one m."""

_BLOCK_SECONDS = 0.5


class Census:
    """A `Strategy` that goes through the marginals in turn, and through each one's types by their masks."""

    endless = False

    def __init__(self, hunt: Hunt) -> None:
        weights = [marginal.weights(hunt.points) for marginal in hunt.marginals]
        counts = [count_types(each, hunt.symmetries) for each in weights]
        self.classes = sum(counts)
        if (rows := self.classes * len(hunt.quantities.ms)) > MAX_ROWS:
            raise InputError(
                f"The symmetries of this hunt leave {self.classes:,} classes, which makes {rows:,} rows; a hunt "
                f"through all classes takes at most {MAX_ROWS:,}. Use search, fewer points, values of m or "
                "marginals, or a marginal with more points of equal mass. For a function of the hypotheses that "
                "ignores the order of the points, or flips of their labels too, set symmetries to permutations or all."
            )
        self.block_size = ceil(_BLOCK_SECONDS / hunt.seconds)
        *self._firsts, self.blocks = accumulate((ceil(count / self.block_size) for count in counts), initial=0)
        self._types = lru_cache(1)(lambda marginal: types(weights[marginal], hunt.symmetries))
        self._hunt = hunt

    def needs(self, block: int) -> int:
        return 0

    def work(self, block: int) -> Callable[[], Block]:
        marginal = bisect_right(self._firsts, block) - 1
        start = (block - self._firsts[marginal]) * self.block_size
        return partial(_measure, self._hunt, block, marginal, self._types(marginal)[start : start + self.block_size])

    def note(self, rows: pl.DataFrame) -> None:
        """No block depends on another."""


def _measure(hunt: Hunt, block: int, marginal: int, masks: Masks) -> Block:
    members = members_of(masks, hunt.points)
    rows = measure(hunt, members, hunt.marginals[marginal])
    rows["marginal"] = np.full_like(rows["m"], marginal)
    return Block(as_frame(hunt, rows, members, block), len(masks))
