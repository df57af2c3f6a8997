"""Intervals for the largest of several means, valid at every number of trials at once.

For losses X in [0, 1] with mean μ and a stake λ in (0, 1), the product of 1 + λ(X − μ) over the trials is
a positive martingale. By Ville's inequality it ever reaches 1/δ with chance at most δ. Its logarithm is at
least λ·Σ(X − μ) − ψ·Σ(X − μ)², with ψ = −ln(1 − λ) − λ, and that needs only the count, the sum and the sum of
squares. Stake number k = 0, 1, … is 1/(1 + 2^k/8) and spends the share 1/((k + 1)(k + 2)) of δ, so the data
may pick the stake. `docs/statistics.md` has the whole argument.
"""

from math import log
from typing import TypeVar

import numpy as np

from relsmart_core.protocols import Floats, Ints

TRIALS, TOTAL, SQUARES, HALF = range(4)
"""A tally's last axis: the count, the sum, the sum of squares, and the sum over half of the trials."""

DROP_DELTA = 1e-6
"""Targets are dropped by an interval that misses with this chance. It is that of a probe."""

_Radius = TypeVar("_Radius", float, Floats)
_RUNG = np.arange(64.0)
_STAKE = 1 / (1 + 2**_RUNG / 8)
_FIRST_STAKE = float(_STAKE[0])
_PSI = np.maximum(-np.log1p(-_STAKE) - _STAKE, _STAKE**2 / 2)
_TOLL = np.log((_RUNG + 1) * (_RUNG + 2))


def tally(losses: Floats) -> Floats:
    """Sum up losses of shape (trials, targets), with an even number of trials, as (targets, 4).

    Tallies add.

    >>> tally(np.array([[1.0], [0.5]]))
    array([[2.  , 1.5 , 1.25, 1.  ]])
    """
    trials, targets = losses.shape
    sums = np.empty((targets, 4))
    sums[:, TRIALS] = trials
    sums[:, HALF] = np.einsum("ij->j", losses[: trials // 2])
    sums[:, TOTAL] = sums[:, HALF] + np.einsum("ij->j", losses[trials // 2 :])
    sums[:, SQUARES] = np.einsum("ij,ij->j", losses, losses)
    return sums


def interval(sums: Floats, *, delta: float | Floats) -> tuple[Floats, Floats]:
    """Bounds on the largest mean, from tallies of shape (..., targets, 4).

    With chance at least 1 − `delta` they hold after every trial, however the targets depend on each other.
    The lower bound shares its half of `delta` among the targets. The upper one needs to hold only for the
    target that is truly worst. Targets may have different numbers of trials, chosen from the earlier ones.

    >>> lo, hi = interval(tally(np.full((4000, 1), 0.5)), delta=0.05)
    >>> print(f"{lo:.4f} {hi:.4f}")
    0.4988 0.5012
    """
    trials, mean, spread = _moments(sums)
    targets = sums.shape[-2]
    above = _radius(trials, spread, np.log(2 / delta))
    below = above if targets == 1 else _radius(trials, spread, np.log(2 * targets / delta))
    return np.maximum((mean - below).max(axis=-1), 0), np.minimum((mean + above).max(axis=-1), 1)


def contenders(sums: Floats) -> Ints:
    """The targets that may still be the worst, from tallies of shape (targets, 4).

    The leader is the target with the largest lower end. A contender's upper end reaches the leader's mean.

    >>> contenders(tally(np.tile([0.5, 0.1, 0.499], (1000, 1))))
    array([0, 2])
    """
    trials, mean, spread = _moments(sums)
    radius = _radius(trials, spread, np.log(2 / DROP_DELTA))
    return np.flatnonzero(mean + radius >= mean[(mean - radius).argmax()])


def worst_target(sums: Floats) -> Ints:
    """The target with the largest sample mean, from tallies of shape (..., targets, 4), or from exact values."""
    return np.asarray(_on_equal_trials(sums)[..., TOTAL].argmax(axis=-1))


def worst_mean(sums: Floats) -> Floats:
    """Estimate the largest mean from tallies of shape (..., targets, 4).

    Each half of the trials measures the target that the other half finds worst. Unlike the largest sample
    mean, this does not rise with the number of targets that tie.
    """
    sums = _on_equal_trials(sums)
    first, second = sums[..., HALF], sums[..., TOTAL] - sums[..., HALF]
    crossed = np.take_along_axis(first, second.argmax(axis=-1, keepdims=True), axis=-1)
    crossed = crossed + np.take_along_axis(second, first.argmax(axis=-1, keepdims=True), axis=-1)
    return np.asarray(crossed[..., 0] / sums[..., 0, TRIALS])


def fewest_trials(*, precision: float, delta: float) -> float:
    """About how many trials a half-width of `precision` takes when the loss never varies."""
    return float((np.log(2 / delta) + _TOLL[0]) / (_STAKE[0] * precision))


def trials_for_radius(radius: _Radius, variance: float, delta: float) -> _Radius:
    """About how many trials bring one end of a target's interval within `radius` of its mean."""
    evidence = log(2 / delta)
    return (2 * variance * (evidence + 4) / radius + (evidence + 1) / _FIRST_STAKE) / radius


def _moments(sums: Floats) -> tuple[Floats, Floats, Floats]:
    """Each target's trials, mean, and sum of squared deviations."""
    trials = sums[..., TRIALS]
    mean = sums[..., TOTAL] / trials
    return trials, mean, np.maximum(sums[..., SQUARES] - mean * sums[..., TOTAL], 0)


def _on_equal_trials(sums: Floats) -> Floats:
    """The tallies with the same means, scaled to the trials of the target that has the most."""
    trials = sums[..., TRIALS, None]
    return sums if (trials == trials[..., :1, :]).all() else sums * (trials.max(axis=-2, keepdims=True) / trials)


def _radius(trials: Floats, spread: Floats, evidence: float | Floats) -> Floats:
    """The least d with λ·trials·d − ψ·(spread + trials·d²) ≥ `evidence` plus the stake's toll, or 1."""
    ideal = 32 * (spread / (evidence + 4) + 4 * evidence / trials)  # about the square of the best 2^k
    rung = np.maximum(np.frexp(ideal)[1] >> 1, 0)
    stake, psi = _STAKE[rung], _PSI[rung]
    needed = (psi * spread + evidence + _TOLL[rung]) / trials
    room = stake * stake - 4 * psi * needed
    return np.where(room >= 0, 2 * needed / (stake + np.sqrt(np.abs(room))), 1.0)
