"""The learners under the uniform marginal, by closed forms and by enumerating profiles."""

import numpy as np
from numpy.typing import NDArray

from relsmart_core.errors import InputError
from relsmart_core.numerics import Counts, miss_chance
from relsmart_core.protocols import MAX_M, Curve, Exact, Floats, Route
from relsmart_core.weights.classes import Seen, WeightClass
from relsmart_core.weights.losses import Learner, draws_needed, uniform_loss
from relsmart_core.weights.majority import majority_error
from relsmart_core.weights.targets import target_name, target_weights

MAX_DISTINCT = 64
MAX_STEPS = 10**4
"""Profiles are enumerated for up to `MAX_STEPS` draws, of which at most `MAX_DISTINCT` can differ."""


def exact_curve(weight_class: WeightClass, learner: Learner) -> Curve:
    """A learner's worst-case error, without sampling."""
    n = weight_class.n
    enumerable = MAX_STEPS if n <= MAX_DISTINCT else MAX_DISTINCT
    reach = enumerable - draws_needed(learner, 0)
    if learner == "majority" or _closed_form(weight_class, learner, MAX_M) is not None:
        reach = MAX_M
    elif learner == "oig":
        reach = max(reach, weight_class.dimension - 1)

    def route(m: int) -> Route:
        if m > reach:
            raise InputError(
                f"At n = {n:.4g}, {learner} has no exact route for m = {m:.4g}; "
                f'use m up to {reach}, or sampler = "auto".'
            )
        if learner == "majority" or _closed_form(weight_class, learner, m) is not None:
            return Route("exact", 1e-4)
        return Route("exact", 1e-3 + 3e-5 * m + 5e-8 * min(n, m) ** 4)

    def prepare(m: int) -> Exact:
        weights = target_weights(weight_class, learner, m)
        names = [target_name(n, weight) for weight in weights]
        if learner == "majority":
            return Exact(names, majority_error([w / n for w in weights], m, [(n - w) / n for w in weights]))
        if (error := _closed_form(weight_class, learner, m)) is not None:
            return Exact(names, [error] * len(names))
        draws = draws_needed(learner, m)
        law, errors = occupancy_law(n, draws), []
        for weight in weights:
            seen, chance = _all_profiles(n, weight, law)
            losses = uniform_loss(weight_class, learner, weight, seen, draws)
            errors.append(min(1.0, float((chance * losses).sum())))
        return Exact(names, errors)

    return Curve("weights-exact-1", reach, route, prepare)


def _closed_form(weight_class: WeightClass, learner: Learner, m: int) -> float | None:
    """The error of ERM or OIG, where it is the same for every target."""
    n = weight_class.n
    if learner == "oig":
        return miss_chance(n, m) / 2 if min(m + 1, n) <= weight_class.dimension else None
    return miss_chance(n, m) if weight_class.dimension == n else None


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
