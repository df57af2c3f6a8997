"""`validate`, the learner A_S of Theorem 4.1, with an upper bound on its error under the uniform marginal on S.

The learner takes the majority label of its first ⌊m/2⌋ points, and compares that constant with h_S on the
rest. Ties go to h_S, so it never errs when h_S is the target. Any other target has few zeros on S. Its error
depends on three masses: s, of the zeros of h_S; and x and y, of the target's zeros where h_S is 0 and 1.
"""

from collections.abc import Callable
from functools import lru_cache
from math import e, exp, log, sqrt

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator
from scipy.special import ndtr

from relsmart_core.classes.set_system import FAILURE, SetSystem, draw_class
from relsmart_core.learners.majority import vote_chances, worst_majority_error
from relsmart_core.limits import check_sampler
from relsmart_core.protocols import MAX_M, Curve, Exact, Floats, Route, Sampler
from relsmart_core.routes.drawn_class import DrawnLoss, draw_hits, drawn_curve

VERSION = "validate-1"

_CELLS = 400
_EXACT_DUEL = 64
SEAMS = tuple(range(2 * _EXACT_DUEL + 1, 2 * _EXACT_DUEL + 5))
"""The first values of m, one for each residue mod 4, at which the bound is the looser of its two forms."""

_MAX_GRID = 10**8
_BERRY_ESSEEN = 0.48

OTHER_TARGET = ("most zeros on S, after h_S",)
ErrorBound = Callable[[SetSystem, int], float]


def validate_curve(system: SetSystem, sampler: Sampler) -> Curve:
    return bounded_learner_curve("validate", error_bound, drawn_loss, system, sampler)


def bounded_learner_curve(name: str, bound: ErrorBound, loss: DrawnLoss, system: SetSystem, sampler: Sampler) -> Curve:
    """A learner that knows S: its upper bound, or on request its runs on a drawn class."""
    if sampler == "literal":
        return drawn_curve(name, loss, OTHER_TARGET, system, sampler)
    check_sampler(sampler, ("exact", "literal"), f"a formula bounds the error of {name}")
    return bound_curve(bound, system, ("any",))


def bound_curve(bound: ErrorBound, system: SetSystem, targets: tuple[str, ...]) -> Curve:
    def prepare(m: int) -> Exact:
        return Exact(targets, [bound(system, m)])

    return Curve(VERSION, MAX_M, lambda m: Route("exact", 2e-3, "upper"), prepare, seams=SEAMS)


def drawn_loss(rng: Generator, system: SetSystem, m: int) -> float:
    _, labels = draw_class(rng, system)
    own, target = labels[0], labels[1 + labels[1:].sum(axis=1).argmin()]
    votes, checks = draw_hits(rng, system.n, m // 2), draw_hits(rng, system.n, m - m // 2)
    own_wrong, constant_wrong = own != target, target != (2 * (votes @ target) >= m // 2)
    return float((constant_wrong if checks @ constant_wrong < checks @ own_wrong else own_wrong).mean())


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
    says_one = sliding_window_view(vote_chances(1 - totals, totals, m // 2)[1], _CELLS)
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
