"""The curve of a user's certifier."""

from collections.abc import Callable
from itertools import product
from math import prod
from numbers import Real
from typing import Any

import numpy as np

from relsmart_core.errors import InputError
from relsmart_core.marginals import OUTSIDE, Marginal
from relsmart_core.protocols import CERTIFICATE, Curve, Exact, Experiment, Floats, Route, Sampler
from relsmart_core.sampling.literal import (
    MAX_DRAWS,
    SECONDS_PER_DRAW,
    Points,
    check_literal,
    literal_draw,
    point_sampler,
)

MAX_SAMPLES = 10**6
"""The most samples that the exact route enumerates."""

_SECONDS_PER_CALL = 3e-5


def plugin_curve(certifier: Any, n: int, marginal: Marginal, sampler: Sampler) -> Curve:
    """The expected output of a user's certifier.

    Parameters
    ----------
    certifier
        A function from a sample to a number in [0, 1], or an object or class with such a method `certify`.
        The sample is an integer array of points in the order drawn, with `OUTSIDE` for a draw off the n
        points. An attribute `learner` names the learner certified ("majority" by default), and `seconds`
        gives the rough cost of a call.
    sampler
        "exact" enumerates every sample, and so needs a certifier that does not draw at random.

    >>> plugin_curve(lambda points: len(set(points)) / 2, 4, Marginal(), "exact").prepare(2).values
    [0.875]
    """
    if not (callable(certifier) or hasattr(certifier, "certify")):
        raise InputError(f"Got the certifier {certifier!r}; use a function, or an object with `certify`.")
    if sampler == "profile":
        raise InputError('A plug-in certifier reads the points themselves; use sampler = "auto".')
    check_literal(n)
    seconds = getattr(certifier, "seconds", _SECONDS_PER_CALL)
    if not (isinstance(seconds, int | float) and 0 < seconds < np.inf):
        raise InputError(f"The certifier has seconds = {seconds!r}; use the rough cost of a call, above 0.")
    learner = getattr(certifier, "learner", "majority")
    if not isinstance(learner, str):
        raise InputError(f'The certifier has learner = {learner!r}; use a name, such as "majority".')
    if sampler == "exact":
        return _enumerated_curve(certifier, n, marginal, seconds, learner)

    def route(m: int) -> Route:
        check_literal(n, m)
        return Route("literal", seconds + 5 * SECONDS_PER_DRAW * m, guessed=True)

    def prepare(m: int) -> Experiment:
        certify = _checked(certifier)

        def outputs(samples: Points) -> Floats:
            return np.array([certify(points) for points in samples.astype(np.int64)])

        return Experiment(CERTIFICATE, literal_draw(point_sampler(marginal, n), m, outputs))

    return Curve("plugin-2", MAX_DRAWS, route, prepare, learner)


def _enumerated_curve(certifier: Any, n: int, marginal: Marginal, seconds: float, learner: str) -> Curve:
    weights = np.append(marginal.outside, marginal.weights(n))
    support = np.flatnonzero(weights)
    reach = max(m for m in range(MAX_SAMPLES.bit_length()) if len(support) ** m <= MAX_SAMPLES)

    def route(m: int) -> Route:
        if m > reach:
            raise InputError(
                f"Got m = {m:.4g} on {len(support)} points, too many samples to enumerate; "
                f'use m up to {reach}, or sampler = "auto".'
            )
        return Route("exact", seconds * len(support) ** m, guessed=True)

    def prepare(m: int) -> Exact:
        certify = _checked(certifier)
        mass = dict(zip((support + OUTSIDE).tolist(), weights[support].tolist(), strict=True))
        rate = sum(
            prod(mass[point] for point in sample) * certify(np.array(sample, np.int64))
            for sample in product(mass, repeat=m)
        )
        return Exact(CERTIFICATE, [min(1.0, rate)])

    return Curve("plugin-1", reach, route, prepare, learner)


def _checked(certifier: Any) -> Callable[[Points], float]:
    instance = certifier() if isinstance(certifier, type) else certifier
    certify = getattr(instance, "certify", instance)

    def checked(points: Points) -> float:
        value = certify(points)
        if not (isinstance(value, Real | np.bool_) and 0 <= float(value) <= 1):
            raise InputError(f"The certifier returned {value!r} on {len(points)} points; return a number from 0 to 1.")
        return float(value)

    return checked
