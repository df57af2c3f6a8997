"""The paper's certifier and its collision tester, reconstructed from Lemmas 3.4, 4.4, B.2 and B.4."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, lru_cache, partial
from math import ceil, comb, floor, log

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.special import betainc

from relsmart_core.certifiers.on_levels import Collisions, by_levels, none_outside
from relsmart_core.errors import InputError
from relsmart_core.limits import check_sampler
from relsmart_core.marginals import OUTSIDE, Marginal
from relsmart_core.numerics import as_decimal
from relsmart_core.protocols import CERTIFICATE, MAX_M, Curve, Exact, Experiment, Floats, Route, Sampler
from relsmart_core.sampling.collisions import collision_cdf, collision_error
from relsmart_core.sampling.literal import (
    MAX_DRAWS,
    MAX_NUMBERED,
    SECONDS_PER_DRAW,
    Points,
    check_literal,
    colliding_pairs,
    literal_draw,
    point_sampler,
)

MAX_BIAS = 5e-5
"""On the uniform marginal the rate comes from the limit law, unless its estimated error is above this."""


@dataclass(frozen=True)
class Tester:
    """MTestUnif(ξ, δ) on n points: a vote among parts of the sample on whether few pairs collide."""

    n: int
    xi: Fraction | float
    delta: Fraction | float

    @cached_property
    def parts(self) -> int:
        return ceil(18 * log(2 / self.delta))

    @cached_property
    def slack(self) -> Fraction:
        """A part accepts with up to 1 + slack times the uniform marginal's mean number of collisions."""
        return 2 * (Fraction(self.xi) / 2) ** 2

    def threshold(self, m: int) -> int:
        """The most colliding pairs with which a part accepts."""
        return floor(comb(m // self.parts, 2) * (1 + self.slack) / self.n)

    def vote(self, pairs: NDArray[np.int64] | Floats, m: int) -> NDArray[np.bool_]:
        """Whether more than half of the parts accept, given each part's colliding pairs in a row."""
        accepting = (pairs <= self.threshold(m)).sum(axis=-1)
        return np.asarray((2 * accepting > self.parts) & (m // self.parts >= 2))

    def accepts(self, samples: Points) -> NDArray[np.bool_]:
        """The verdict on each row of samples."""
        trials, m = samples.shape
        size = m // self.parts
        pairs = colliding_pairs(samples[:, : size * self.parts].reshape(trials, self.parts, size))
        return np.asarray(self.vote(pairs, m) & (samples != OUTSIDE).all(axis=1))

    def rejection(self, m: int) -> tuple[float, float]:
        """The limit law's chance of rejecting the uniform marginal, and its estimated error."""
        size = m // self.parts
        accept, error = collision_cdf(self.n, size, self.threshold(m)), collision_error(self.n, size)
        chance = self._outvoted(accept)
        return chance, max(self._outvoted(accept - error) - chance, chance - self._outvoted(accept + error))

    def rejection_on_levels(self, collisions: Collisions, outside: float, m: int) -> tuple[float, float]:
        """The middle and the half-width of proved bounds on the chance of rejecting a marginal of levels."""
        low, high = (1 - self._outvoted(bound) for bound in collisions.at_most(m // self.parts, self.threshold(m)))
        inside = none_outside(outside, m)
        return 1 - inside * (low + high) / 2, inside * abs(high - low) / 2

    def tooth(self, m: int) -> float:
        """About how far that chance rises before the threshold next steps up."""
        size, threshold = m // self.parts, self.threshold(m)
        accept = collision_cdf(self.n, size, threshold, mean=(threshold + 1) / (1 + self.slack))
        return max(0.0, self._outvoted(accept) - self.rejection(m)[0])

    def _outvoted(self, accept: float) -> float:
        """The chance that at most half of the parts accept, if each does with this chance."""
        needed = self.parts // 2 + 1
        return float(betainc(self.parts - needed + 1, needed, min(1.0, max(0.0, 1 - accept))))

    def surely_accepts(self, m: int) -> bool:
        """Whether the uniform marginal is provably rejected with chance below 1e-30.

        A part's collisions have variance at most their mean, so Chebyshev bounds the chance q that it
        rejects. Half of the parts then reject with chance at most (4q)^(parts/2).
        """
        pairs = comb(m // self.parts, 2)
        if not pairs:
            return False
        top, bottom = self.slack.as_integer_ratio()
        log_reject = log(self.n * bottom**2) - log(pairs * top**2)
        return self.parts / 2 * (log(4) + log_reject) < log(1e-30)


@dataclass(frozen=True)
class Paper:
    """Outputs min(1, `value`) on a sample of at least `start` points that MTestUnif(ξ, ξ) accepts, else 1.

    Calling it on a sample gives the certificate. The paper proves it sound only for large n.
    In Section 3, ξ = M/n, `start` is m(n) and `value` is 3ξ.
    """

    n: int
    xi: Fraction | float
    start: int
    value: float
    learner: str = "majority"

    @cached_property
    def tester(self) -> Tester:
        return Tester(self.n, self.xi, self.xi)

    def __call__(self, points: Points) -> float:
        return float(self.outputs(np.asarray(points)[None])[0])

    def is_vacuous(self, m: int) -> bool:
        """Whether the output is 1 on every sample of m points."""
        return self.value >= 1 or m < max(self.start, 2 * self.tester.parts)

    def outputs(self, samples: Points) -> Floats:
        """The output on each row of samples."""
        if self.is_vacuous(samples.shape[1]):
            return np.ones(len(samples))
        return np.where(self.tester.accepts(samples), self.value, 1.0)


@lru_cache(maxsize=256)
def paper_bound(beta: float) -> float | None:
    """The exponent 2 − 14β of Theorems 3.1 and 4.1, which fix β below 1/8."""
    return float(2 - 14 * as_decimal(beta)) if beta < 1 / 8 else None


def paper_curve(certifier: Paper, marginal: Marginal, sampler: Sampler) -> Curve:
    """The expected output of the paper's certifier."""
    n, tester = certifier.n, certifier.tester
    if by_levels(marginal, n, sampler):
        return _level_curve(certifier, marginal, sampler)
    literal = sampler == "literal" or not marginal.is_uniform
    if literal:
        check_sampler(sampler, ("literal",), f"paper draws its points on the marginal {marginal.label}")
        check_literal(n)

    def constant(m: int) -> float | None:
        if certifier.is_vacuous(m):
            return 1.0
        return certifier.value if not literal and tester.surely_accepts(m) else None

    def route(m: int) -> Route:
        if constant(m) is not None:
            return Route("exact", 1e-5)
        if sampler == "exact":
            raise InputError(f'At n = {n:.4g}, m = {m:.4g}, paper has no closed form; use sampler = "auto".')
        if not literal and tester.rejection(m)[1] <= MAX_BIAS:
            return Route("asymptotic", 1e-7)
        if sampler == "profile" or (not literal and m > 4 * n * tester.parts):
            return Route("profile", 1e-7 * n * tester.parts)
        check_literal(n, m)
        return Route("literal", 1e-7 + SECONDS_PER_DRAW * m)

    def prepare(m: int) -> Experiment | Exact:
        if (value := constant(m)) is not None:
            return Exact(CERTIFICATE, [value])
        method, gap = route(m).method, 1 - certifier.value
        ripple = gap * tester.tooth(m) if marginal.is_uniform else 0.0
        if method == "asymptotic":
            rejection, bias = tester.rejection(m)
            return Experiment(CERTIFICATE, partial(_voted, certifier.value, rejection), bias, ripple)
        if method == "profile":
            return Experiment(CERTIFICATE, lambda rng, trials: _tallied(rng, certifier, m, trials), ripple=ripple)
        draw = literal_draw(point_sampler(marginal, n), m, certifier.outputs)
        return Experiment(CERTIFICATE, draw, ripple=ripple)

    return Curve("paper-1", MAX_DRAWS if literal else MAX_M, route, prepare, certifier.learner)


def _level_curve(certifier: Paper, marginal: Marginal, sampler: Sampler) -> Curve:
    """From bounds on the tester's verdict. Where they are loose, ``auto`` draws the points if it can."""
    n, collisions = certifier.n, Collisions(marginal.levels_at(certifier.n))
    rejection = partial(certifier.tester.rejection_on_levels, collisions, marginal.outside)

    def route(m: int) -> Route:
        if certifier.is_vacuous(m):
            return Route("exact", 1e-5)
        if sampler == "auto" and n <= MAX_NUMBERED and m <= MAX_DRAWS and rejection(m)[1] > MAX_BIAS:
            return Route("literal", 1e-7 + 3 * SECONDS_PER_DRAW * m)
        return Route("asymptotic", 1e-7)

    def prepare(m: int) -> Experiment | Exact:
        method = route(m).method
        if method == "exact":
            return Exact(CERTIFICATE, [1.0])
        if method == "literal":
            return Experiment(CERTIFICATE, literal_draw(point_sampler(marginal, n), m, certifier.outputs))
        chance, bias = rejection(m)
        return Experiment(CERTIFICATE, partial(_voted, certifier.value, chance), bias)

    return Curve("paper-levels-1", MAX_M, route, prepare, certifier.learner)


def _voted(value: float, rejection: float, rng: Generator, trials: int) -> Floats:
    """Outputs with the verdict drawn from the limit law."""
    return np.where(rng.random((trials, 1)) < rejection, 1.0, value)


def _tallied(rng: Generator, certifier: Paper, m: int, trials: int) -> Floats:
    """Outputs on a small domain, from the number of hits on each point in each part."""
    tester, uniform = certifier.tester, np.full(certifier.n, 1 / certifier.n)
    pairs = np.empty((trials, tester.parts))
    for row in pairs:
        hits = rng.multinomial(m // tester.parts, uniform, size=tester.parts)
        row[:] = (hits * (hits - 1.0)).sum(axis=1) / 2
    return np.where(tester.vote(pairs, m), certifier.value, 1.0)[:, None]
