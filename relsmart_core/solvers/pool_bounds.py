"""Upper bounds on the mean value of the leave-most-out program, for classes too large to list.

Any rule for answering bounds the program's value, so each bound here is the error of a simple rule against the worst
member for the pool. The pool has m + 1 draws, of which `shown` are labelled. `docs/labels.md` has the proofs.
"""

from collections.abc import Iterator
from fractions import Fraction
from math import exp, floor, log, log1p, sqrt
from typing import NamedTuple

import numpy as np
from scipy.special import betainc, gammainc

from relsmart_core.classes.composites import Composite, Union
from relsmart_core.classes.constructions import ByWeight, Construction
from relsmart_core.classes.set_system import FAILURE, SetSystem
from relsmart_core.numerics import miss_chance
from relsmart_core.protocols import Floats

_POISSON_UP_TO = 1e5
"""Past this mean, SciPy's Poisson tails lose digits, and Chernoff's bound takes over."""

_BAND = 1.001
"""Masses that are listed point by point are grouped within this ratio."""

_MOST_LABELS = 10**8
"""A vote looks for its voters among at most this many labelled draws, up to which SciPy's binomial tails hold."""

_VOTERS = np.r_[1:128:2, 2 ** np.arange(7, 21) + 1]
_TAIL_EXPONENTS = np.geomspace(0.5, 40, 24)


class Bands(NamedTuple):
    """Groups of `points` points, each of which has a mass from `low` to `high`."""

    points: Floats
    low: Floats
    high: Floats

    def scaled(self, factor: float) -> "Bands":
        return Bands(self.points, self.low * factor, self.high * factor)


class _Part(NamedTuple):
    """Points of total `mass`, on which every member has at most `radius` of its rarer label.

    It is `one_sided` if that is the same label for all members.
    """

    bands: Bands
    mass: float
    radius: int
    one_sided: bool


def construction_bound(construction: Construction, m: int, shown: int) -> float:
    """Bound the program's mean value on any construction, as a sum over its parts."""
    return min(0.5, sum(_part_bound(part, m, shown) for part in _parts(construction) if part.mass))


def set_system_bound(system: SetSystem, m: int, shown: int) -> float:
    """Bound the program's mean value, on average over the class's draw.

    The rule answers by h_S if that fits the labels, and 1 otherwise. Every other member has few zeros in a large pool.

    >>> round(set_system_bound(SetSystem(10**100, 0.1), 10**99, 3), 3)  # three labels miss every zero of h_S
    0.063
    """
    n, draws = system.n, m + 1
    mass = np.array([1 / n])
    zeros = heaviest_share(Bands(np.array([float(n)]), mass, mass), system.zeros_among(min(n, draws)), draws)
    noise = sqrt(log(1 / FAILURE) / 2)  # Hoeffding's and McDiarmid's: on the coins of h_S, and twice on the pool
    apart = max(0.5 - zeros - noise / sqrt(n) - 2 * noise / sqrt(draws), 1 / (shown + 1))
    misled = apart * exp(shown * (log1p(-apart) + log1p(1 / m))) if shown else 1.0
    return min(miss_chance(n, shown) / 2, zeros + min(misled, 1 / (shown + 1)) + 4 * FAILURE)


def heaviest_share(bands: Bands, radius: int, draws: int) -> float:
    """Bound the mean share of a pool that falls on its `radius` most drawn points.

    For any t, those hold at most radius·t draws, plus every point's draws beyond its first t. The bound is convex in
    t, and a search on ever finer grids finds a good one. Any t would be valid.
    """
    if not radius:
        return 0.0
    means = float(draws) * bands.high
    best, low, high = float(bands.points @ bands.high), 1.0, float(draws)
    for _ in range(8):
        grid = np.geomspace(low, high, 33)
        cuts = np.floor(grid)[:, None]
        with np.errstate(over="ignore"):
            shares = cuts[:, 0] / float(draws) * float(radius) + _excess(means, cuts) / float(draws) @ bands.points
        place = int(shares.argmin())
        best, low, high = min(best, float(shares[place])), grid[max(place - 1, 0)], grid[min(place + 1, 32)]
    return best


def _excess(means: Floats, cuts: Floats) -> Floats:
    """Bound E(X − cut)⁺ for a Poisson X. A binomial count with the same mean has a smaller one."""
    small, near = np.minimum(means, _POISSON_UP_TO), np.minimum(cuts, 10 * _POISSON_UP_TO)
    exact = (small * gammainc(near, small) - near * gammainc(near + 1, small)).clip(0)
    large = np.maximum(means, _POISSON_UP_TO)
    above = (cuts - large).clip(0)
    with np.errstate(divide="ignore"):
        chernoff = np.exp(-1 - above * (above / (2 * large + 2 * above / 3))) / np.log1p(above / large)
    bound = (large - cuts).clip(0) + np.minimum(chernoff, np.sqrt(large) / 2)
    return np.asarray(np.where(means <= _POISSON_UP_TO, exact, bound))


def _part_bound(part: _Part, m: int, shown: int) -> float:
    """The best of three rules: a coin, an orientation towards the constants, and a constant or a vote."""
    points, low, high = part.bands
    with np.errstate(over="ignore"):
        unseen = np.exp(float(shown) * np.log1p(-low.clip(max=1 - 1e-16)))
    coin = float(points * high @ unseen) / 2
    oriented = (2 * part.radius + (not part.one_sided)) / (2 * (shown + 1))
    constant = heaviest_share(part.bands, part.radius, m + 1) if part.one_sided else part.mass * _vote(part, m, shown)
    return min(coin, oriented, constant)


def _vote(part: _Part, m: int, shown: int) -> float:
    """Bound the error of a vote among the part's labelled draws, given that the test point is on the part."""
    mean, tries = m * Fraction(part.mass), min(shown, _MOST_LABELS)
    shortfall, failure = (0, 0.0) if part.mass == 1 else (floor(sqrt(2 * log(1 / FAILURE) * mean)) + 1, FAILURE)
    draws = max(floor(mean) - shortfall, 0) + 1
    voters = _VOTERS[(tries >= _VOTERS) & (2.0 * draws > _VOTERS * (_VOTERS + 1.0))]
    if not len(voters):
        return 0.5
    rare = heaviest_share(part.bands.scaled(1 / part.mass), part.radius, draws)
    step = _TAIL_EXPONENTS[:, None] / float(draws)
    shares = np.minimum(rare + np.sqrt(2 * rare) * np.sqrt(step) + 2 * step / 3, 0.5)
    distinct = 1 - voters * (voters + 1.0) / (2.0 * draws)
    errors = (_vote_error(shares, voters) / distinct + np.exp(-_TAIL_EXPONENTS[:, None]) / 2).min(axis=0)
    errors[0] = min(errors[0], _vote_error(np.array(min(rare, 0.5)), voters)[0] / distinct[0])  # concave in the share
    errors = np.minimum.accumulate(np.r_[0.5, errors])
    enough = betainc(voters, tries - voters + 1, part.mass)
    return float(-np.diff(np.r_[1.0, enough, 0.0]) @ errors) + failure


def _vote_error(share: Floats, voters: Floats) -> Floats:
    """The error of an odd number of independent voters, if the rarer label has this share."""
    half = (voters + 1) // 2
    return np.asarray(share + (1 - 2 * share) * betainc(half, half, share))


def _parts(construction: Construction, mass: Fraction = Fraction(1), *, or_zero: bool = False) -> Iterator[_Part]:
    """A union lies within the product of its parts, once each of those may be all zeros."""
    inside = mass * (1 - Fraction(str(construction.marginal.outside)))
    if isinstance(construction, Composite):
        for part, share in zip(construction.parts, construction.masses, strict=True):
            yield from _parts(part, inside * share, or_zero=or_zero or isinstance(construction, Union))
        return
    n = construction.n
    if isinstance(construction, ByWeight):
        runs = construction.weight_class.runs
        weights = {runs[0][0], runs[-1][-1], *construction.weight_class.nearest(Fraction(1, 2))}
    else:
        weights = set(construction.listed("leave-most-out").hypotheses.matrix.sum(axis=1).tolist())
    weights |= {0} if or_zero else set()
    radius = max(min(weight, n - weight) for weight in weights)
    one_sided = max(weights) <= radius or min(weights) >= n - radius
    yield _Part(_bands(construction).scaled(float(mass)), min(float(inside), 1.0), radius, one_sided)


def _bands(part: Construction) -> Bands:
    if part.marginal.has_levels:
        each = np.array([float(level.mass / level.points) for level in part.levels])
        return Bands(np.array([float(level.points) for level in part.levels]), each, each)
    masses = np.sort(part.marginal.weights(part.n))
    masses = masses[masses > 0]
    _, first, points = np.unique(np.floor(np.log(masses) / log(_BAND)), return_index=True, return_counts=True)
    return Bands(points.astype(np.float64), masses[first], masses[first + points - 1])
