"""`majority`, the learner A_Maj of Section 3. Its error depends only on the mass of the label 1."""

from fractions import Fraction
from functools import lru_cache
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betainc, ndtr

from relsmart_core.classes.examples import check_labels
from relsmart_core.classes.hypotheses import HypothesisClass
from relsmart_core.numerics import Counts
from relsmart_core.protocols import Floats, Ints
from relsmart_core.routes.learner import LabelLoss, Learner, ListedLoss

_NORMAL_DRAWS = 10**8


class Majority:
    """Predicts the sample's more frequent label everywhere, and 1 on a tie or an empty sample.

    >>> Majority().fit([0, 1, 2], [0, 0, 1]).predict([5])
    array([0])
    """

    deterministic = True

    def fit(self, points: ArrayLike, labels: ArrayLike) -> Self:
        ones = check_labels(points, labels)
        self.label = int(2 * ones.sum() >= len(ones))
        return self

    def predict(self, points: ArrayLike) -> Ints:
        return np.full(np.shape(points), self.label)


def vote_chances(ones: Floats, zeros: Floats, m: int) -> tuple[Floats, Floats]:
    """The chances that the vote of m draws is 0, and 1, given the masses of the labels 1 and 0.

    Past 1e8 draws SciPy's incomplete beta function loses digits, and the vote is taken as normal.
    """
    needed = (m + 1) // 2
    if m == 0:
        return np.zeros_like(ones), np.ones_like(ones)
    if m <= _NORMAL_DRAWS:
        return betainc(m - needed + 1, needed, zeros), betainc(needed, m - needed + 1, ones)
    score = (ones - zeros + (1 - m % 2) / m) * float(m) ** 0.5
    return ndtr(-score), ndtr(score)


def majority_error(share: ArrayLike, m: int, rest: ArrayLike | None = None) -> Floats:
    """Majority's expected error after m draws, when the label 1 has mass `share`. Ties go to 1.

    Pass the mass of the label 0 as `rest` where 1 − share would lose its digits.
    Taking the vote as normal, past 1e8 draws, moves the error by less than 1e-11.

    >>> majority_error([0.25, 0.75], 2)
    array([0.46875, 0.28125])
    """
    p = np.asarray(share, np.float64)
    q = 1 - p if rest is None else np.asarray(rest, np.float64)
    says_zero, says_one = vote_chances(p, q, m)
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


class _OnLabels(LabelLoss):
    def loss(self, share: Fraction | float, ones_drawn: Counts, m: int) -> Floats:
        return np.where(ones_drawn.at_least((m + 1) // 2), float(1 - share), float(share))

    def error(self, share: ArrayLike, m: int, rest: ArrayLike | None = None) -> Floats:
        return majority_error(share, m, rest)

    def hardest_share(self, m: int) -> float:
        return hardest_share(m)


class _OnListed(ListedLoss):
    def loss(self, hypotheses: HypothesisClass, mass: Floats, counts: Ints, m: int) -> Floats:
        zeros, ones = hypotheses.label_masses(mass)
        return np.where(2.0 * counts[:, :-1] @ hypotheses.matrix.T >= m, zeros, ones)

    def seconds(self, size: int, points: int, m: int) -> float:
        return 1e-7 + size * (5e-9 + 8e-11 * points)


LEARNER = Learner("majority", on_listed=_OnListed(), on_labels=_OnLabels())
