"""The `repeat` certifier, which is sound at every n. The proof is in docs/certifiers.md."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from math import expm1, isqrt

import numpy as np
from numpy.random import Generator
from scipy.special import gammaln

from relsmart_core.certifiers.on_levels import all_distinct, by_levels
from relsmart_core.classes.constructions import Listed
from relsmart_core.learners.majority import worst_majority_error
from relsmart_core.limits import check_sampler
from relsmart_core.marginals import OUTSIDE, Marginal
from relsmart_core.protocols import CERTIFICATE, MAX_M, Curve, Exact, Experiment, Floats, Route, Sampler
from relsmart_core.sampling.levels import SECONDS_PER_LEVEL, LevelSampler
from relsmart_core.sampling.literal import (
    MAX_DRAWS,
    SECONDS_PER_DRAW,
    Points,
    check_literal,
    literal_draw,
    point_sampler,
    run_starts,
)

EXACT_PREFIX = 256
"""Up to this many draws the chance of no repeat is summed exactly; further on it is bounded above."""

_CELLS, _REFINEMENTS = 384, 4


@dataclass(frozen=True)
class PrefixRule:
    """Output `value` if the first `prefix` points lie on the row and all differ, and 1 otherwise."""

    prefix: int
    value: float

    def outputs(self, samples: Points) -> Floats:
        """The output on each row of samples."""
        head = np.sort(samples[:, : self.prefix])
        return np.where((run_starts(head) & (head != OUTSIDE)).all(axis=1), self.value, 1.0)


@dataclass(frozen=True)
class Repeat:
    """Certifies a learner whose error is small unless `heavy` of the n points carry much of the mass.

    Calling it on a sample gives the certificate.

    Attributes
    ----------
    error
        G(p, m): bounds the learner's error after m draws when the `heavy` heaviest points and the mass off
        the row weigh at most p together. It takes an array of p, and must not decrease in p.

    >>> certify = Repeat(n=10**8, heavy=10**4)
    >>> round(certify(np.arange(243)), 2), certify(np.zeros(243, int))
    (0.1, 1.0)
    """

    n: int
    heavy: int
    error: Callable[[Floats, int], Floats] = worst_majority_error
    learner: str = "majority"

    def __call__(self, points: Points) -> float:
        return float(self.rule(len(points)).outputs(np.asarray(points)[None])[0])

    def rule(self, m: int) -> PrefixRule:
        """The sound rule for samples of m points whose rate on the uniform marginal is best."""
        return _recent_rule(self, m)

    def rate(self, rule: PrefixRule) -> float:
        """A rule's exact expected output on the uniform marginal."""
        return rule.value - (1 - rule.value) * expm1(log_all_distinct(self.n, rule.prefix))

    def _best_rule(self, m: int) -> PrefixRule:
        """The rate falls with the prefix until the value reaches 0, and rises after."""
        if self.heavy >= self.n or m < 2:
            return PrefixRule(0, min(1.0, float(self.error(np.ones(1), m)[0])))
        best = self._sound_rule(min(m, self.n, self._useful_prefix(m)), m)
        if best.prefix > EXACT_PREFIX:
            if self.heavy > EXACT_PREFIX**2:  # the bound then costs less than a shorter prefix would
                return best
            return min(best, self._sound_rule(EXACT_PREFIX, m), key=self.rate)
        step = 1 if best.value > 0 else -1
        while 1 <= best.prefix + step <= min(m, self.n, EXACT_PREFIX):
            neighbour = self._sound_rule(best.prefix + step, m)
            if self.rate(neighbour) >= self.rate(best):
                break
            best = neighbour
        return best

    def _useful_prefix(self, m: int) -> int:
        """About where the value reaches 0, by the Poisson limit. Soundness does not rest on this."""
        p = np.geomspace(self.heavy / self.n, 1, _CELLS)
        collision = p**2 / float(self.heavy) + (1 - p) ** 2 / float(self.n - self.heavy)
        pairs = -np.log1p(-np.minimum(self.error(p, m), 0.99)) / collision
        return isqrt(int(2 * pairs.max())) + 1

    def _sound_rule(self, prefix: int, m: int) -> PrefixRule:
        """Meet 1 − value ≤ (1 − G(p)) / P(p) for every p, refining the cells of p that could bind.

        On a cell, G is at most its value at the right end, and P at most its value at the left.
        """
        p = np.geomspace(self.heavy / self.n, 1, _CELLS)
        settled = 0.0
        for refinements_left in reversed(range(_REFINEMENTS)):
            error = self.error(p, m)
            if error[-1] >= 1:
                return PrefixRule(prefix, 1.0)
            log_right, log_pass = np.log1p(-error), log_no_repeat(p, self.n, self.heavy, prefix)
            floors = log_right[1:] - log_pass[:-1]
            binding = np.flatnonzero(floors <= min(0.0, (log_right - log_pass).min()))
            if not (refinements_left and len(binding)):
                break
            first, last = binding[0], binding[-1] + 1
            settled = min(floors[:first].min(initial=settled), floors[last:].min(initial=settled))
            p = np.geomspace(p[first], p[last], _CELLS)
        return PrefixRule(prefix, abs(expm1(floors.min(initial=settled))))


_recent_rule = lru_cache(maxsize=2**14)(Repeat._best_rule)
"""Equal certifiers share their rules, since each takes milliseconds to find."""


def log_all_distinct(n: int, draws: int) -> float:
    """The log of the chance that uniform draws from n points all differ, for at most n/2 or 4,096 draws."""
    if draws <= 4096:
        return float(np.log1p(-np.arange(draws) / float(n)).sum())
    middle, order = draws - 0.5, np.arange(2, 50)
    higher = middle * ((middle / n) ** order / (order * (order + 1))).sum()
    return float(-draws * (draws - 1) / (2 * n) - higher)


def log_no_repeat(mass: Floats, n: int, heavy: int, draws: int) -> Floats:
    """Bounds log P(p) above: the chance that the draws all differ when `heavy` points share the mass p.

    With K ~ Binomial(draws, p) draws among the heavy points, P is the mean of two birthday products.
    Past `EXACT_PREFIX` their log is bounded by a concave quadratic in K, and that by a tangent, whose
    exponential has a closed mean.
    """
    j, sizes = float(draws), (float(heavy), float(n - heavy))
    if draws <= EXACT_PREFIX:
        k = np.arange(draws + 1)
        on_heavy, on_light = (np.append(1, np.cumprod(np.maximum(0, 1 - k[:-1] / size))) for size in sizes)
        log_choices = gammaln(j + 1) - gammaln(k + 1) - gammaln(j - k + 1)
        p = np.minimum(mass, 1 - 1e-16)[:, None]
        log_split = log_choices + k * np.log(p) + (j - k) * np.log1p(-p)
        split = np.exp(np.maximum(log_split, -600))  # rounding up keeps the bound, and underflow is slow
        passing = np.einsum("pk,k", split, on_heavy * on_light[::-1])
        return np.asarray(np.log(np.maximum(passing, 1e-250)), np.float64)
    touch = sizes[0] * np.log1p(j * mass / sizes[0])
    rest = j - touch
    height = -touch * (touch - 1) / (2 * sizes[0]) - rest * (rest - 1) / (2 * sizes[1])
    slope = (rest - 0.5) / sizes[1] - (touch - 0.5) / sizes[0]
    bound = height - slope * touch + j * np.log1p(np.maximum(mass * np.expm1(slope), -1 + 1e-15))
    return np.asarray(np.minimum(bound, log_all_distinct(n, draws)), np.float64)


def repeat_curve(certifier: Repeat, marginal: Marginal, sampler: Sampler) -> Curve:
    """The expected output of `repeat`: in closed form on the uniform marginal, else by drawing profiles or points."""
    n = certifier.n
    if marginal.is_uniform and sampler != "literal":
        return Curve(
            "repeat-1",
            MAX_M,
            lambda m: Route("exact", 1e-3),
            lambda m: Exact(CERTIFICATE, [certifier.rate(certifier.rule(m))]),
            certifier.learner,
        )
    if by_levels(marginal, n, sampler):
        return _level_curve(certifier, LevelSampler(marginal.levels_at(n)))
    check_sampler(sampler, ("literal",), f"repeat draws its points on the marginal {marginal.label}")
    check_literal(n)

    def route(m: int) -> Route:
        check_literal(n, m)
        return Route("literal", 1e-7 + 3 * SECONDS_PER_DRAW * min(m, 3 * isqrt(n)))

    def prepare(m: int) -> Experiment:
        rule = certifier.rule(m)
        return Experiment(CERTIFICATE, literal_draw(point_sampler(marginal, n), rule.prefix, rule.outputs))

    # The prefix grows with m as suits the uniform marginal. On another, the rate can climb back with it.
    seams = () if marginal.is_uniform else (MAX_DRAWS,)
    return Curve("repeat-1", MAX_DRAWS, route, prepare, certifier.learner, seams)


def listed_repeat_curve(listed: Listed) -> Curve:
    """The exact expected output on a listed class, where M is the most points with a member's rarer label."""

    def prepare(m: int) -> Exact:
        ones = listed.hypotheses.matrix.sum(axis=1)
        rule = Repeat(listed.n, max(int(np.minimum(ones, listed.n - ones).max()), 1)).rule(m)
        # The chance that the draws so far all differ, and lie among the first 0, 1, …, n points.
        distinct = np.ones(listed.n + 1)
        for draws in range(1, rule.prefix + 1):
            distinct = np.append(0, draws * np.cumsum(listed.mass[:-1] * distinct[:-1]))
        return Exact(CERTIFICATE, [1 - (1 - rule.value) * min(distinct[-1], 1)])

    return Curve("repeat-listed-1", MAX_M, lambda m: Route("exact", 1e-2), prepare, Repeat.learner)


def _level_curve(certifier: Repeat, sampler: LevelSampler) -> Curve:
    def route(m: int) -> Route:
        return Route(sampler.method(min(m, certifier.n)), SECONDS_PER_LEVEL * len(sampler.halves) / 2)

    def prepare(m: int) -> Experiment:
        rule = certifier.rule(m)

        def draw(rng: Generator, trials: int) -> Floats:
            return np.where(all_distinct(sampler, rng, rule.prefix, trials), rule.value, 1.0)[:, None]

        return Experiment(CERTIFICATE, draw, sampler.bias(rule.prefix))

    return Curve("repeat-levels-1", MAX_M, route, prepare, certifier.learner, seams=(certifier.n,))
