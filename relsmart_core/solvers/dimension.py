"""The VC dimension and the cover sizes of a class."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from relsmart_core.classes.hypotheses import Hypotheses, HypothesisClass, pack
from relsmart_core.errors import InputError
from relsmart_core.marginals import Marginal
from relsmart_core.protocols import Bools
from relsmart_core.solvers.arguments import MarginalLike, as_marginal

MAX_COVER_HYPOTHESES = 2 * 10**4
_EXACT_COVER_HYPOTHESES = 256
_COVER_NODES = 1000


@dataclass(frozen=True)
class Bracket:
    """A whole number proved to lie from `lower` to `upper`.

    `witness` is a shattered set of `lower` points, or the rows of a cover of `upper` hypotheses.
    """

    lower: int
    upper: int
    witness: tuple[int, ...]

    @property
    def status(self) -> Literal["exact", "bound"]:
        return "exact" if self.lower == self.upper else "bound"

    def __str__(self) -> str:
        return f"{self.lower} (exact)" if self.lower == self.upper else f"{self.lower} to {self.upper} (bounds)"


def vc_dimension(hypotheses: Hypotheses, *, effort: float = 1e9) -> Bracket:
    """The size of the largest shattered set, by a depth-first search that only extends shattered sets.

    It is exact unless the search runs out of `effort`, counted in words of the class read; the default lasts
    about a second. The upper bound is then log₂ of the class's size.

    >>> print(vc_dimension([[0, 0], [0, 1], [1, 1]]))
    1 (exact)
    """
    hypotheses = HypothesisClass.of(hypotheses)
    columns = pack(hypotheses.matrix.T)
    ceiling = min(len(hypotheses).bit_length() - 1, hypotheses.points)
    best: tuple[int, ...] = ()

    def extend(chosen: tuple[int, ...], cells: np.ndarray, candidates: np.ndarray) -> None:
        """`cells` has the set of hypotheses for each labelling of `chosen`, a bit for each hypothesis."""
        nonlocal best, effort
        # To beat the record, the next point must leave room in every cell for all the points after it.
        room = 2 ** max(0, len(best) - len(chosen))
        for cell in cells:
            ones = np.bitwise_count(columns[candidates] & cell).sum(axis=1)
            effort -= 3000 + columns.shape[1] * len(candidates)
            candidates = candidates[(ones >= room) & (ones + room <= np.bitwise_count(cell).sum())]
            if len(chosen) + len(candidates) <= len(best):
                return
        for index, point in enumerate(candidates):
            best = max(best, (*chosen, int(point)), key=len)
            if len(best) >= min(ceiling, len(chosen) + len(candidates) - index) or effort < 0:
                return
            halves = np.concatenate([cells & columns[point], cells & ~columns[point]])
            effort -= halves.size
            extend((*chosen, int(point)), halves, candidates[index + 1 :])

    extend((), pack(np.ones((1, len(hypotheses)), bool)), np.arange(hypotheses.points))
    return Bracket(len(best), ceiling if effort < 0 else len(best), best)


def cover_size(hypotheses: Hypotheses, *, radius: float, marginal: MarginalLike = None) -> Bracket:
    """The fewest hypotheses of the class such that each other is within `radius` of one of them.

    Distance is the mass on which two hypotheses disagree, under `marginal` (default: uniform). A greedy
    cover gives the upper bound, and hypotheses that share no centre the lower one. If they differ on a
    class of up to 256 hypotheses, an integer program with a fixed budget narrows the gap.

    >>> print(cover_size([[0, 0], [0, 1], [1, 1]], radius=0.5))
    1 (exact)
    """
    hypotheses = HypothesisClass.of(hypotheses)
    if not 0 <= radius <= 1:
        raise InputError(f"Got radius = {radius}; use a mass from 0 to 1.")
    if len(hypotheses) > MAX_COVER_HYPOTHESES:
        raise InputError(f"Got {len(hypotheses):,} hypotheses; covers take at most {MAX_COVER_HYPOTHESES:,}.")
    near = _within(hypotheses, radius, as_marginal(marginal))
    cover, lower = _greedy_cover(near), _separated(near)
    if lower < len(cover) and len(near) <= _EXACT_COVER_HYPOTHESES:
        from scipy.optimize import milp

        ones = np.ones(len(near))
        result = milp(ones, constraints=(near, 1, np.inf), integrality=ones, options={"node_limit": _COVER_NODES})
        if result.x is not None:
            cover = min(cover, np.flatnonzero(result.x > 0.5).tolist(), key=len)
            lower = max(lower, int(np.ceil(result.mip_dual_bound - 1e-6)))
    return Bracket(lower, len(cover), tuple(sorted(cover)))


def _within(hypotheses: HypothesisClass, radius: float, marginal: Marginal) -> Bools:
    """Which pairs are within the radius. One that misses it by a rounding error counts as within."""
    weights, signs = marginal.weights(hypotheses.points), 2.0 * hypotheses.matrix - 1
    least = weights.sum() - 2 * radius - 1e-12
    return np.vstack([(rows * weights) @ signs.T >= least for rows in np.array_split(signs, len(signs) // 256 + 1)])


def _greedy_cover(near: Bools) -> list[int]:
    gain, uncovered, cover = near.sum(axis=1), np.ones(len(near), bool), []
    while uncovered.any():
        cover.append(int(gain.argmax()))
        covered = uncovered & near[cover[-1]]
        gain -= near[covered].sum(axis=0)
        uncovered &= ~covered
    return cover


def _separated(near: Bools) -> int:
    """A lower bound on a cover: by volume, or by hypotheses no two of which are near the same one."""
    degree, taken, count = near.sum(axis=1), np.zeros(len(near), bool), 0
    for row in np.argsort(degree, kind="stable"):
        if not (taken & near[row]).any():
            taken |= near[row]
            count += 1
    return max(count, -(-len(near) // int(degree.max())))
