"""A learner under the uniform marginal, by a closed form or by enumerating the profiles."""

import numpy as np
from numpy.typing import NDArray

from relsmart_core.classes.targets import target_name
from relsmart_core.classes.weights import Seen, WeightClass
from relsmart_core.errors import InputError
from relsmart_core.numerics import Counts
from relsmart_core.protocols import Curve, Exact, Floats, Route
from relsmart_core.routes.learner import Learner, ProfileLoss

VERSION = "weights-exact-1"

MAX_DISTINCT = 64
MAX_STEPS = 10**4
"""Profiles are enumerated for up to `MAX_STEPS` draws, of which at most `MAX_DISTINCT` can differ."""


def exact_curve(weight_class: WeightClass, learner: Learner, rule: ProfileLoss) -> Curve:
    n, weights = weight_class.n, weight_class.targets
    enumerable = MAX_STEPS if n <= MAX_DISTINCT else MAX_DISTINCT
    formula_reach = rule.closed_form_reach(weight_class)
    reach = max(enumerable - learner.extra_draws, formula_reach)

    def route(m: int) -> Route:
        if m > reach:
            raise InputError(
                f"At n = {n:.4g}, {learner.name} has no exact route for m = {m:.4g}; "
                f'use m up to {reach}, or sampler = "auto".'
            )
        return Route("exact", 1e-4 if m <= formula_reach else 1e-3 + 3e-5 * m + 5e-8 * min(n, m) ** 4)

    def prepare(m: int) -> Exact:
        names = [target_name(n, weight) for weight in weights]
        if m <= formula_reach:
            return Exact(names, [rule.closed_form(weight_class, m)] * len(names))
        draws = m + learner.extra_draws
        law, errors = occupancy_law(n, draws), []
        for weight in weights:
            seen, chance = _all_profiles(n, weight, law)
            errors.append(min(1.0, float((chance * rule.loss(weight_class, weight, seen, draws)).sum())))
        return Exact(names, errors)

    return Curve(VERSION, reach, route, prepare)


def occupancy_law(n: int, draws: int) -> Floats:
    """The chance of each number of points seen twice or more (row) and seen once (column).

    >>> occupancy_law(4, 2)[[0, 1], [2, 0]]
    array([0.75, 0.25])
    """
    size = min(n, draws) + 1
    points = np.indices((size, size))
    twice, once = points / float(n)
    new = np.maximum(1 - points.sum(axis=0) / float(n), 0)
    law = np.zeros((size, size))
    law[0, 0] = 1
    for _ in range(draws):
        before, law = law, law * twice
        law[:, 1:] += (before * new)[:, :-1]
        law[1:, :-1] += (before * once)[:-1, 1:]
    return law


def _all_profiles(n: int, weight: int, law: Floats) -> tuple[Seen, Floats]:
    """Every way to label the seen points, with its chance. They are a uniform subset of the n points."""
    size = len(law)
    twice, once = np.nonzero(law)
    counts = np.arange(size)
    state, twice_ones, once_ones = np.nonzero(
        (counts[:, None] <= twice[:, None, None]) & (counts <= once[:, None, None])
    )
    twice, once = twice[state], once[state]
    ones = twice_ones + once_ones
    zeros = twice + once - ones
    factorial = np.append(1, np.cumprod(counts[1:], dtype=np.float64))

    def choose(total: NDArray[np.intp], part: NDArray[np.intp]) -> Floats:
        return np.asarray(factorial[total] / factorial[part] / factorial[total - part], np.float64)

    def falling(points: int) -> Floats:
        return np.append(1, np.cumprod([max(points - i, 0) / n for i in range(size - 1)]))

    labeling = falling(weight)[ones] * falling(n - weight)[zeros] / falling(n)[ones + zeros]
    chance = law[twice, once] * choose(twice, twice_ones) * choose(once, once_ones) * labeling
    keep = chance > 0
    unseen = Counts(n - weight, -1.0 * zeros[keep]), Counts(weight, -1.0 * ones[keep])
    return Seen(unseen, (1.0 * (once - once_ones)[keep], 1.0 * once_ones[keep])), chance[keep]
