"""Profiles level by level, at a cost in proportion to the levels, whatever n and m are."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from relsmart_core.levels import Level
from relsmart_core.numerics import DRAW_ERROR, EXACT_COUNT, Counts, binomial_error, thinned_counts
from relsmart_core.protocols import Floats, Method
from relsmart_core.sampling.limit import occupancy_error
from relsmart_core.sampling.profile import draw_occupancy

SECONDS_PER_LEVEL = 4e-7

_FAINT_LOAD = 10**16


class Occupancy(NamedTuple):
    """In each trial, the draws on some points, those that repeat an earlier one, and the points drawn once or never."""

    draws: Counts
    repeats: Counts
    once: Counts
    unseen: Counts


class Splitter:
    """Shares draws among places in proportion to their masses.

    The lightest place goes first, so that no count is lost in the rounding of a larger one.
    """

    def __init__(self, masses: Sequence[Fraction]) -> None:
        self.order = sorted(range(len(masses)), key=masses.__getitem__)
        self.chances, left = [], sum(masses, Fraction(0))
        for place in self.order[:-1]:
            self.chances.append(masses[place] / left if left else left)
            left -= masses[place]

    def split(self, rng: Generator, draws: Counts) -> list[Counts]:
        shares = [draws] * len(self.order)
        for place, chance in zip(self.order, self.chances, strict=False):
            shares[place] = thinned_counts(rng, draws, chance)
            draws = draws.less(shares[place])
        shares[self.order[-1]] = draws
        return shares


def occupy(rng: Generator, points: int, draws: Counts) -> Occupancy:
    """Spread each trial's draws uniformly on some points."""
    if points > _FAINT_LOAD * max(draws.base, 1):
        # A float cannot hold a few repeats beside the spread of the draws, which here has no bearing on them.
        unseen, once = draw_occupancy(rng, points, Counts(draws.base, np.zeros_like(draws.offset)))
        spread = Counts(0, draws.offset)
        return Occupancy(draws, unseen - (points - draws.base), once + spread, unseen.less(spread))
    unseen, once = draw_occupancy(rng, points, draws)
    return Occupancy(draws, draws + unseen - points, once, unseen)


def level_method(levels: Sequence[Level], m: int) -> Method:
    """Whether the profiles of m draws come from their exact law."""
    return "profile" if max(m, *(level.points for level in levels)) <= EXACT_COUNT else "asymptotic"


def level_bias(levels: Sequence[Level], m: int) -> float:
    """The estimated distance of the law of all the levels' profiles from the exact one: a sum over the draws made."""
    if level_method(levels, m) == "profile":
        return 0.0
    shares = [(level.points, float(level.mass)) for level in levels]
    errors = (binomial_error(m, mass) + occupancy_error(points, round(m * mass)) for points, mass in shares)
    return DRAW_ERROR + sum(errors)


@dataclass(frozen=True, eq=False)
class LevelProfiles:
    """Floats of shape (trials, levels), and so exact up to 2^53. `outside` has the shape (trials,).

    Attributes
    ----------
    repeats
        The draws less the distinct points.
    once, unseen
        The points drawn exactly once, and never.
    ones, unseen_ones
        The draws that the target labels 1, and its ones that were never drawn.
    outside
        The draws on no level.
    """

    draws: Floats
    repeats: Floats
    once: Floats
    unseen: Floats
    ones: Floats
    unseen_ones: Floats
    outside: Floats


class LevelSampler:
    """Draws the profile of each level, under a target with `weights` ones on them (by default, none).

    >>> from relsmart_core import Marginal
    >>> levels = Marginal("two-level", heavy=3, mass=0.5).levels_at(10**100)
    >>> LevelSampler(levels, [1, 0]).draw(np.random.default_rng(0), 10**6, 1).unseen
    array([[0.e+000, 1.e+100]])
    """

    def __init__(self, levels: Sequence[Level], weights: Sequence[int] | None = None) -> None:
        self.halves = [
            half
            for level, weight in zip(levels, weights or [0] * len(levels), strict=True)
            for half in (level.within(level.first + weight, level.stop), level.within(0, level.first + weight))
        ]
        masses = [half.mass for half in self.halves]
        self._splitter = Splitter([*masses, 1 - sum(masses, Fraction(0))])

    def method(self, m: int) -> Method:
        return level_method(self.halves, m)

    def bias(self, m: int) -> float:
        return level_bias(self.halves, m)

    def draw(self, rng: Generator, m: int, trials: int) -> LevelProfiles:
        *shares, outside = self._splitter.split(rng, Counts(m, np.zeros(trials)))
        drawn = [occupy(rng, half.points, share) for half, share in zip(self.halves, shares, strict=True)]
        fields = np.array([[counts.values for counts in occupancy] for occupancy in drawn]).transpose(1, 2, 0)
        draws, repeats, once, unseen = fields[..., ::2] + fields[..., 1::2]
        return LevelProfiles(draws, repeats, once, unseen, fields[0, :, 1::2], fields[3, :, 1::2], outside.values)
