"""The error of the majority learner, which depends only on the mass of the label 1."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betainc, ndtr

from relsmart_core.protocols import Floats

_NORMAL_DRAWS = 10**8


def majority_error(share: ArrayLike, m: int, rest: ArrayLike | None = None) -> Floats:
    """Majority's expected error after m draws, when the label 1 has mass `share`. Ties go to 1.

    Pass the mass of the label 0 as `rest` where 1 − share would lose its digits.
    Past 1e8 draws the vote is taken as normal, which moves the error by less than 1e-11.

    >>> majority_error([0.25, 0.75], 2)
    array([0.46875, 0.28125])
    """
    p = np.asarray(share, np.float64)
    q = 1 - p if rest is None else np.asarray(rest, np.float64)
    needed = (m + 1) // 2
    if m == 0:
        return q
    if m <= _NORMAL_DRAWS:
        says_one = betainc(needed, m - needed + 1, p)
        says_zero = betainc(m - needed + 1, needed, q)
    else:
        score = (p - q + (1 - m % 2) / m) * float(m) ** 0.5
        says_one, says_zero = ndtr(score), ndtr(-score)
    return np.asarray(p * says_zero + q * says_one, np.float64)


@lru_cache(maxsize=4096)
def hardest_share(m: int) -> float:
    """The mass of the label 1 at which majority's error peaks. It rises up to there, and falls after.

    >>> hardest_share(3), round(hardest_share(2), 4)
    (0.5, 0.3924)
    """
    if m == 0:
        return 0.0
    if m % 2 or m > _NORMAL_DRAWS:
        return 0.5
    if m > 10**4:
        return 0.5 - 1 / (4 * m)  # the leading term; the error there is within 1e-14 of the peak
    low, high = 0.5 - 0.5 / m, 0.5
    for _ in range(6):
        grid = np.linspace(low, high, 33)
        peak = int(majority_error(grid, m)[1:-1].argmax()) + 1
        low, high = grid[peak - 1], grid[peak + 1]
    return float(low + high) / 2


def worst_majority_error(mass: Floats, m: int) -> Floats:
    """G(p): majority's largest expected error when either label has mass at most p."""
    return majority_error(np.minimum(mass, hardest_share(m)), m)
