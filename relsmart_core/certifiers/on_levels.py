"""What `repeat` and `paper` see under a marginal of levels, where their points are too many to draw."""

from collections.abc import Sequence
from fractions import Fraction
from math import comb, exp, log1p, sqrt

from numpy.random import Generator
from scipy.special import gammaincc, ndtr

from relsmart_core.levels import Level
from relsmart_core.marginals import MAX_LISTED, Marginal
from relsmart_core.protocols import Bools, Sampler
from relsmart_core.sampling.levels import LevelSampler

_POISSON_MEAN = 10**6
"""SciPy's Poisson tail stops converging past this mean."""


def by_levels(marginal: Marginal, n: int, sampler: Sampler) -> bool:
    """Whether a certifier's cell goes by the levels, and not by drawn points."""
    wanted = sampler == "profile" or (sampler == "auto" and n > MAX_LISTED)
    return wanted and marginal.has_levels and not marginal.is_uniform


def all_distinct(sampler: LevelSampler, rng: Generator, draws: int, trials: int) -> Bools:
    """In each trial, whether the draws all lie on the levels and all differ."""
    profiles = sampler.draw(rng, draws, trials)
    distinct: Bools = (profiles.repeats.sum(axis=1) < 0.5) & (profiles.outside == 0)
    return distinct


def none_outside(outside: float, draws: int) -> float:
    return exp(draws * log1p(-outside)) if outside < 1 else float(draws == 0)


class Collisions:
    """The colliding pairs among draws that all lie on the levels."""

    def __init__(self, levels: Sequence[Level]) -> None:
        total = sum(level.mass for level in levels) or Fraction(1)
        self.two, self.three = (
            sum(((level.mass / total) ** order / level.points ** (order - 1) for level in levels), Fraction(0))
            for order in (2, 3)
        )

    def at_most(self, draws: int, pairs: int) -> tuple[float, float]:
        """Proved bounds on the chance of at most so many.

        Cantelli's inequality holds always. The Chen–Stein bound on the distance from a Poisson law is 2·draws·(c₂ +
        c₃/c₂), where c_k is the chance that k draws agree.
        """
        mean = comb(draws, 2) * self.two
        if not mean:
            return 1.0, 1.0
        variance = mean * (1 - self.two) + 6 * comb(draws, 3) * (self.three - self.two**2)
        gap = pairs + 1 - mean if pairs >= mean else mean - pairs
        tail = float(variance / (variance + gap**2))
        low, high = (1 - tail, 1.0) if pairs >= mean else (0.0, tail)
        error = float(min(2 * draws * (self.two + self.three / self.two), Fraction(1)))
        if error < 1 and pairs < 10**300:
            chance, slack = _poisson(pairs, mean)
            low, high = max(low, chance - error - slack), min(high, chance + error + slack)
        return low, high


def _poisson(count: int, mean: Fraction) -> tuple[float, float]:
    """The chance of at most a count, and its error: none, or Berry–Esseen's."""
    if mean < _POISSON_MEAN:
        return float(gammaincc(float(count + 1), float(mean))), 0.0
    deviation = sqrt(mean)
    return float(ndtr(float(count - mean) / deviation)), 0.5 / deviation
