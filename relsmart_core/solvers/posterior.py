"""The error of the Bayes vote on the set system, given how many distinct points it has seen.

After t distinct points, each of the k − 1 other sets holds them and a new test point, and agrees with the
labels seen, with chance p(t) = 2^(−t) ∏ (n − i)/(U − i), over i from 0 to t. These rivals vote by fair coins
and the true set votes right. Each further point at least halves p, so the error falls from 1/2 to 0 within
some 160 values of t, however large n is. Finding them takes more digits than U has.
"""

from dataclasses import dataclass
from functools import lru_cache
from math import exp, log
from typing import Any

import numpy as np
from mpmath import mp
from scipy.special import roots_legendre

from relsmart_core.classes.set_system import SetSystem
from relsmart_core.protocols import Floats

_MANY, _FEW = 74, -38
"""The logs of the mean number of rivals beyond which the vote errs with chance 1/2, or 0, to within 1e-16."""


@dataclass(frozen=True, eq=False)
class Step:
    """The chance of a wrong vote on a new point: `errors[i]` after `first` + i distinct points.

    Before these it is 1/2, and from the last of them on it is 0.
    """

    first: int
    errors: Floats

    @property
    def last(self) -> int:
        return self.first + len(self.errors) - 1

    @property
    def middle(self) -> int:
        """The fewest distinct points with which the vote errs less than a quarter of the time."""
        return self.first + int(np.argmax(self.errors < 1 / 4))

    def at(self, base: int, offsets: Floats) -> Floats:
        """The chance after `base` + `offsets` distinct points. No rounding touches the large part."""
        index = (float(base - self.first) + offsets).clip(-1, len(self.errors) - 1).astype(np.int64)
        return np.where(index < 0, 0.5, self.errors[index])


def digits(system: SetSystem) -> Any:
    """A context in which mpmath resolves single points among U."""
    return mp.workdps(len(str(system.universe)) + 25)


def log_cover(system: SetSystem, points: int) -> Any:
    """The log of the chance that a random set holds so many given points. Call it within `digits`."""
    n, universe = system.n, system.universe
    inside = mp.loggamma(n + 1) - mp.loggamma(n + 1 - points)
    return inside - mp.loggamma(universe + 1) + mp.loggamma(universe + 1 - points)


@lru_cache(maxsize=1024)
def step(system: SetSystem) -> Step:
    """Locate and tabulate the fall.

    >>> step(SetSystem(40, 0.1)).middle
    7
    """
    n, universe = system.n, system.universe
    with digits(system):
        exponent = mp.power(n, 1 - mp.mpf(str(system.beta)) / 2) / 4
        others = int(mp.ceil(mp.exp(exponent))) - 1 if exponent < 60 else None
        log_others = exponent if others is None else mp.log(others)

        def log_rivals(t: int) -> Any:
            return log_others - t * mp.ln2 + log_cover(system, t + 1)

        # log_rivals is concave and falls, so Newton's method overshoots once and then closes in from above.
        first, move = 0, 1
        while move:
            slope = mp.log(mp.mpf(2 * (universe - first - 1)) / (n - first - 1))
            move = max(-first, int(mp.floor((log_rivals(first) - _MANY) / slope)))
            first += move
        rivals, log_chance = float(log_rivals(first)), float(log_rivals(first) - log_others)

    errors = []
    for t in range(first, n):
        if rivals < _FEW:
            break
        errors.append(vote_error(exp(rivals), exp(log_chance), odd=bool((others or 0) % 2)))
        fall = log((n - t - 1) / (2 * (universe - t - 1))) if t < n - 1 else 0
        rivals, log_chance = rivals + fall, log_chance + fall
    return Step(first, np.array([*errors, 0.0]))


def vote_error(mean: float, chance: float, *, odd: bool) -> float:
    """The chance of a wrong vote against Binomial(mean/chance, chance) rivals. A tie counts half.

    By symmetry it is (1 − P(D = 0) − P(D = 1))/2, where D is the rivals' margin. Those two chances add to
    the integral over (0, π) of D's characteristic function times (1 + cos θ)/π. That function is small
    except near 0 and perhaps π, where its sign depends on whether the number of other sets is `odd`.

    >>> round(vote_error(0.5, 0.5, odd=True), 12)  # one other set, a rival half of the time
    0.125
    """
    chance = max(chance, 1e-30)  # further down, the law is Poisson to every digit
    nodes, weights = _quadrature()
    width = min(np.pi / 2, 10 / mean**0.5)
    near = 2 * np.sin(width * nodes / 2) ** 2
    drop = np.stack([near, 2 - near])  # 1 − cos θ, from either end
    lost = chance * drop
    with np.errstate(divide="ignore"):
        size = np.exp(mean / chance * np.log1p(-np.minimum(lost, 2 - lost)))
    function = np.where(odd & (lost > 1), -size, size)
    return max(0.0, float(1 - width / np.pi * ((function * drop[::-1]) @ weights).sum()) / 2)


@lru_cache(maxsize=1)
def _quadrature() -> tuple[Floats, Floats]:
    nodes, weights = roots_legendre(48)
    return (nodes + 1) / 2, weights / 2
