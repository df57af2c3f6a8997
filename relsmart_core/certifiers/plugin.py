"""The curve of a user's certifier."""

from itertools import product
from math import prod
from numbers import Real
from typing import Any

import numpy as np
from numpy.random import Generator, default_rng

from relsmart_core.coins import Coins, is_deterministic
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
        "exact" enumerates every sample, and refuses a certifier whose output depends on its coins.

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
        certify, draw_points = _Calls(certifier), point_sampler(marginal, n)

        def draw(rng: Generator, trials: int) -> Floats:
            def outputs(samples: Points) -> Floats:
                return np.array([certify(points, rng) for points in samples.astype(np.int64)])

            with certify.coins.drawn_from(rng):
                return literal_draw(draw_points, m, outputs)(rng, trials)

        return Experiment(CERTIFICATE, draw)

    return Curve("plugin-3", MAX_DRAWS, route, prepare, learner)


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
        return Route("exact", 2 * seconds * len(support) ** m, guessed=True)

    def prepare(m: int) -> Exact:
        certify, probe = _Calls(certifier), default_rng(0)  # The result never depends on it, or is refused.

        def output(sample: tuple[int, ...]) -> float:
            first, second = (certify(np.array(sample, np.int64), probe) for _ in range(2))
            if abs(first - second) > 1e-12:
                raise InputError(
                    f"Two calls of the certifier on the points {list(sample)} gave {first} and {second}, so its "
                    'mean cannot be found by enumeration. Use sampler = "auto".'
                )
            return first

        mass = dict(zip((support + OUTSIDE).tolist(), weights[support].tolist(), strict=True))
        with certify.coins.drawn_from(probe):
            rate = sum(prod(mass[point] for point in sample) * output(sample) for sample in product(mass, repeat=m))
        return Exact(CERTIFICATE, [min(1.0, rate)])

    return Curve("plugin-3", reach, route, prepare, learner)


class _Calls:
    """Calls a certifier with fresh coins, and checks what it returns.

    A class is built once, unless its constructor tosses coins: then each call needs its own instance.
    """

    def __init__(self, certifier: Any) -> None:
        self._certifier = self._instance = certifier
        self._builds_each_time = False
        self.coins = Coins(certifier, is_deterministic(certifier))
        if isinstance(certifier, type):
            self._builds_each_time = self.coins.are_tossed_by(self._build)
            if not self._builds_each_time:
                self.coins = Coins(self._instance, is_deterministic(certifier))

    def _build(self) -> None:
        self._instance = self._certifier()

    def __call__(self, points: Points, rng: Generator) -> float:
        if self._builds_each_time:
            self._instance = self.coins.build(self._certifier, rng)
        else:
            self.coins.renew(rng)
        value = getattr(self._instance, "certify", self._instance)(points)
        if not (isinstance(value, Real | np.bool_) and 0 <= float(value) <= 1):
            raise InputError(f"The certifier returned {value!r} on {len(points)} points; return a number from 0 to 1.")
        return float(value)
