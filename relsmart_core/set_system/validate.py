"""An upper bound on the worst-case error of `validate`, the paper's learner A_S, under the uniform marginal on S.

The learner takes the majority label of its first ⌊m/2⌋ points, and compares that constant with h_S on the
rest. Ties go to h_S, so it never errs when h_S is the target. Any other target has few zeros on S. Its error
depends on three masses: s, of the zeros of h_S; and x and y, of the target's zeros where h_S is 0 and 1.
"""

from functools import lru_cache
from math import e, exp, log, sqrt

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import bdtr, ndtr

from relsmart_core.protocols import Floats
from relsmart_core.set_system.system import FAILURE, SetSystem
from relsmart_core.weights.majority import worst_majority_error

_CELLS = 400
_EXACT_DUEL = 64
SEAMS = tuple(range(2 * _EXACT_DUEL + 1, 2 * _EXACT_DUEL + 5))
"""The first values of m, one for each residue mod 4, at which the bound is the looser of its two forms."""

_MAX_GRID = 10**8
_BERRY_ESSEEN = 0.48


@lru_cache(maxsize=4096)
def error_bound(system: SetSystem, m: int) -> float:
    """Bound the worst-case error with m samples, on average over the class's draw.

    >>> round(error_bound(SetSystem(10**100, 0.1), 6), 3)  # three checks miss every zero of h_S
    0.063
    """
    zeros = system.zeros / system.n
    imbalance = min(0.5, sqrt(log(2 / FAILURE) / (2 * system.n)))  # Hoeffding, on s − 1/2
    # The constant 1 beats h_S by at least `lead`, and if that is positive the constant 0 never beats it.
    lead = max(0.0, 0.5 - imbalance - 2 * zeros)
    upset = exp(-(m - m // 2) * lead**2 / 2)
    bound = float(worst_majority_error(np.array(zeros), m // 2)) + min(upset, _validation_cost(m))
    if 0 < m <= _MAX_GRID and upset > FAILURE:
        bound = min(bound, split_bound(zeros, imbalance, m))
    return min(1.0, bound + 2 * FAILURE)


def guess_chance(overlap: float, m: int) -> float:
    """How often the learner of Theorem 5.3 flips a coin, if sets share at most `overlap` of their points.

    The paper has 2c^m, which need not be a probability.
    """
    return float(min(1.0, 2 * overlap ** float(m)))


def guessing_bound(system: SetSystem, m: int) -> float:
    """Bound the error of the learner that flips a coin with `guess_chance`, and otherwise validates."""
    chance = guess_chance(system.overlap, m)
    return chance / 2 + (1 - chance) * error_bound(system, m)


def any_marginal_bound(zeros: Floats, m: int) -> Floats:
    """Bound the error under any marginal that gives the target's zeros at most that mass."""
    return np.minimum(worst_majority_error(zeros, m // 2) + _validation_cost(m), 1.0)


def _validation_cost(m: int) -> float:
    """Bound how much the validated choice adds to majority's error.

    A candidate that is worse by Δ wins on b = ⌈m/2⌉ points with chance at most exp(−bΔ²/2), by Hoeffding's
    inequality, and Δ·exp(−bΔ²/2) is at most 1/√(eb).
    """
    return 1 / sqrt(e * (m - m // 2)) if m else 1.0


def split_bound(zeros: float, imbalance: float, m: int) -> float:
    """Bound the error over every x + y ≤ `zeros` and every s within `imbalance` of 1/2.

    The range of (x, y) is cut into square cells. Each chance below is monotone in each mass, so its values
    at a cell's corners enclose it, and the result is a bound between the grid's points too.
    """
    edges = np.linspace(0, zeros, _CELLS + 1)
    low, high = edges[:-1], edges[1:]
    rest_low, rest_high = np.maximum(0.5 - imbalance - high, 0), np.maximum(0.5 + imbalance - low, 0)
    checks = m - m // 2

    # The constant 1 differs from h_S where h_S is 0. There h_S is right on x, the constant on the rest.
    wins = _duel(rest_low, high, checks)[0], _duel(rest_high, low, checks)[1]
    against_one = np.max([win * high + (1 - win) * rest_high for win in wins], axis=0)
    # The constant 0 differs from h_S where h_S is 1. There the constant is right on y, h_S on the rest.
    wins = _duel(low, rest_high, checks)[0], _duel(high, rest_low, checks)[1]
    against_zero = np.max([win * rest_high + (1 - win) * high for win in wins], axis=0)

    if_one = against_one[:, None] + high  # axes: x, y
    if_zero = rest_high[:, None] + against_zero
    totals = np.minimum(np.arange(2 * _CELLS + 1) * (zeros / _CELLS), zeros)
    says_one = sliding_window_view(bdtr(m // 4, m // 2, totals), _CELLS)
    one = np.where(if_one > if_zero, says_one[:-2], says_one[2:])
    errors = one * if_one + (1 - one) * if_zero
    return float(np.triu(errors[:, ::-1]).max())  # the cells that meet x + y ≤ zeros


def _duel(gain: Floats, loss: Floats, draws: int) -> tuple[Floats, Floats]:
    """Enclose the chance that more draws fall on a set of mass `gain` than on a disjoint one of mass `loss`.

    For few draws the two ends agree: the difference of the counts takes 2·draws + 1 values, so that many
    values of its characteristic function fix its law. For many, the ends are Chernoff's and Berry–Esseen's.
    """
    if draws > _EXACT_DUEL:
        upset = (1 - (np.sqrt(gain) - np.sqrt(loss)) ** 2) ** draws
        steps, chances = np.array([[1], [0], [-1]]) - (gain - loss), np.stack([gain, 1 - gain - loss, loss])
        variance, skew = ((chances * abs(steps) ** power).sum(axis=0).clip(1e-30) for power in (2, 3))
        normal = ndtr((gain - loss) * np.sqrt(draws / variance))
        slack = _BERRY_ESSEEN * skew / variance**1.5 / sqrt(draws)
        least, most = np.where(gain > loss, 1 - upset, 0), np.where(gain < loss, upset, 1)
        return np.maximum(least, normal - slack), np.minimum(most, normal + slack)
    size = 2 * draws + 1
    roots = np.exp(-2j * np.pi * np.arange(draws + 1) / size)
    step = 1 + np.outer(gain, roots - 1) + np.outer(loss, roots.conj() - 1)
    chance = np.fft.irfft(step**draws, size)[:, 1 : draws + 1].sum(axis=1).clip(0, 1)
    return chance, chance
