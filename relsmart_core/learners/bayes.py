"""The learning curve of `bayes`, the best learner that knows the class but not the set.

Its error depends only on how many distinct points it has seen, so the class is never listed. On average
over the class's draw, no learner that is ignorant of S has a smaller worst-case error.
"""

from functools import lru_cache
from math import sqrt

import numpy as np
from mpmath import mp
from numpy.random import Generator

from relsmart_core.classes.set_system import SetSystem
from relsmart_core.errors import InputError
from relsmart_core.marginals import Marginal
from relsmart_core.numerics import EXACT_COUNT, Counts, miss_chance
from relsmart_core.protocols import MAX_M, Curve, Exact, Experiment, Floats, Route, Sampler
from relsmart_core.routes.drawn_class import OWN_TARGET
from relsmart_core.sampling.limit import limit_error
from relsmart_core.sampling.literal import (
    MAX_DRAWS,
    SECONDS_PER_DRAW,
    Points,
    check_literal,
    literal_draw,
    point_sampler,
    run_starts,
)
from relsmart_core.sampling.profile import draw_occupancy
from relsmart_core.solvers.posterior import digits, step

MAX_STEPS = 5000
"""The most draws for which the law of the number of distinct points is worked out draw by draw."""


def bayes_curve(system: SetSystem, sampler: Sampler) -> Curve:
    """The error of the Bayes vote. `auto` samples only where `exact_error` has no answer."""
    n, fall = system.n, transition(system)
    if sampler == "literal":
        check_literal(n)
    sampled = range(max(fall.start, MAX_STEPS + 1), fall.stop)

    def route(m: int) -> Route:
        if sampler == "literal":
            check_literal(n, m)
            return Route("literal", 1e-7 + SECONDS_PER_DRAW * m, "lower")
        if sampler != "profile" and m not in sampled:
            return Route("exact", 1e-5 + (2e-5 * m if m in fall else 0), "lower")
        if sampler == "exact":
            raise InputError(f'At n = {n:.4g}, m = {m:.4g}, bayes has no exact route; use sampler = "auto".')
        return Route("profile" if n <= EXACT_COUNT else "asymptotic", 2e-6, "lower")

    def from_points(samples: Points) -> Floats:
        distinct = run_starts(np.sort(samples)).sum(axis=1)
        return _loss(system, Counts(n, -distinct.astype(np.float64)))

    def prepare(m: int) -> Experiment | Exact:
        def from_profiles(rng: Generator, trials: int) -> Floats:
            unseen, _ = draw_occupancy(rng, n, Counts(m, np.zeros(trials)))
            return _loss(system, unseen)[:, None]

        method = route(m).method
        if method == "exact":
            return Exact(OWN_TARGET, [exact_error(system, m)])
        if method == "literal":
            return Experiment(OWN_TARGET, literal_draw(point_sampler(Marginal(), n), m, from_points))
        return Experiment(OWN_TARGET, from_profiles, limit_error(n) if method == "asymptotic" else 0.0)

    reach = {"literal": MAX_DRAWS, "exact": sampled.start - 1 if sampled else MAX_M}.get(sampler, MAX_M)
    return Curve("bayes-1", reach, route, prepare)


def _loss(system: SetSystem, unseen: Counts) -> Floats:
    """The test point must be new, and the vote on it wrong."""
    seen = system.n - unseen
    return unseen.values / float(system.n) * step(system).at(seen.base, seen.offset)


def exact_error(system: SetSystem, m: int) -> float:
    """The error, up to rounding: in closed form outside `transition`, and in time m² within it.

    >>> round(exact_error(SetSystem(40, 0.1), 2), 6)
    0.45458
    """
    n, fall = system.n, transition(system)
    if m not in fall:
        return miss_chance(n, m) / 2 if m < fall.start else 0.0
    distinct = np.arange(min(m, step(system).last) + 1.0)  # more distinct points than these never err
    law, again = (distinct == 0) * 1.0, distinct / float(n)
    for _ in range(m):
        new = law * (1 - again)
        law *= again
        law[1:] += new[:-1]
    return float(law @ _loss(system, Counts(n, -distinct)))


@lru_cache(maxsize=1024)
def transition(system: SetSystem) -> range:
    """The sample sizes at which the number of distinct points can land on the vote's step.

    With fewer samples the vote on a new point is a coin, and with more it is right, up to a chance of 1e-16.
    """
    n, fall = system.n, step(system)

    def draws(distinct: int) -> int:
        """The most draws whose mean number of distinct points is at most this."""
        with digits(system):
            return int(mp.log1p(mp.mpf(-distinct) / n) / mp.log1p(mp.mpf(-1) / n))

    def deviation(m: int) -> int:
        """Freedman's bound. Draw j moves the count's expectation by at most 1, with variance at most j/n."""
        return int(9 * sqrt(m * min(1 / 4, m / (2 * n)))) + 28

    start = draws(max(0, fall.first - deviation(draws(fall.first))))
    margin = deviation(draws(min(fall.last, n - 1)))
    while fall.last + margin < n:
        stop = draws(fall.last + margin) + 1
        if margin >= deviation(stop):
            return range(start, stop)
        margin *= 2
    return range(start, 40 * n)  # by then hardly any point is new
