"""The curve of a user's certifier."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from math import prod
from numbers import Real
from typing import Any

import numpy as np
from numpy.random import Generator, default_rng

from relsmart_core.classes.constructions import Construction
from relsmart_core.coins import Coins, is_deterministic
from relsmart_core.errors import InputError
from relsmart_core.learners import plugin_counts
from relsmart_core.learners.plugin_counts import SECONDS_PER_ANSWER, Ask, ProfileCalls, answers, draws_profiles, pilot
from relsmart_core.learners.plugin_factory import (
    Factory,
    Offers,
    check_method,
    class_of,
    declared_seconds,
    has_method,
    name_of,
    offers_of,
)
from relsmart_core.levels import Level
from relsmart_core.limits import check_sampler
from relsmart_core.marginals import OUTSIDE, Marginal
from relsmart_core.protocols import CERTIFICATE, MAX_M, Curve, Exact, Experiment, Floats, Ints, Route, Sampler
from relsmart_core.sampling.literal import (
    MAX_DRAWS,
    SECONDS_PER_DRAW,
    Points,
    check_literal,
    literal_draw,
    point_sampler,
)
from relsmart_core.sampling.parts import PartCounter, PartSample, PartSampler, cut_along

VERSION = "plugin-3"

MAX_SAMPLES = 10**6
"""The most samples that the exact route enumerates."""

_SECONDS_PER_CALL = 3e-5


def plugin_curve(
    certifier: Any, n: int, marginal: Marginal, sampler: Sampler, *, known: Construction | None = None
) -> Curve:
    """The expected output of a certifier that follows `learners.contract`. It vouches for "majority" by default.

    Parameters
    ----------
    sampler
        "exact" enumerates every sample, and refuses a certifier whose output depends on its coins.
    known
        The construction that the certifier is told. In an audit, its marginal is not the true one.

    >>> plugin_curve(lambda points: len(set(points)) / 2, 4, Marginal(), "exact").prepare(2).values
    [0.875]
    """
    holder = class_of(certifier) or certifier
    learner = getattr(certifier, "learner", getattr(holder, "learner", "majority"))
    if not isinstance(learner, str):
        raise InputError(f'The certifier has learner = {learner!r}; use a name, such as "majority".')
    offers: Offers = offers_of(known, marginal.outside > 0) if known else {"n": lambda: n, "marginal": lambda: marginal}
    method, on_counts = _forms(holder)
    if class_of(certifier):
        factory = Factory.of_constructor(certifier, offers)
    else:
        factory = Factory.of_object(certifier, is_deterministic(certifier))
    parts = (known.levels if known else marginal.levels_at(n)) if on_counts else ()
    if on_counts and draws_profiles(sampler, marginal, n):
        curve = _count_curve(factory, PartSampler(cut_along(marginal.levels_at(n), parts), parts))
    else:
        check_sampler(sampler, ("exact", "literal"), "the certifier has no certify_profile, and reads the points")
        check_literal(n)
        on_points = _enumerated_curve if sampler == "exact" else _literal_curve
        seconds = declared_seconds(certifier, _SECONDS_PER_CALL)
        curve = on_points(partial(_Calls, factory, method, parts), n, marginal, seconds)
    return replace(curve, certifies=learner)


def _forms(holder: Any) -> tuple[str | None, bool]:
    """The method that takes points, if there is one, and whether the certifier takes counts."""
    on_counts = has_method(holder, "certify_profile")
    if on_counts:
        check_method(holder, "certify_profile", "profile")
    method = "certify" if has_method(holder, "certify") else "__call__" if "__call__" in dir(holder) else None
    if method:
        check_method(holder, method, "points")
    elif not on_counts:
        raise InputError(
            f"Got the certifier {name_of(holder)}; use a function, or an object with `certify` or `certify_profile`."
        )
    return method, on_counts


def _count_curve(factory: Factory, sampler: PartSampler) -> Curve:
    seconds = sampler.seconds + declared_seconds(factory.plugin, SECONDS_PER_ANSWER)

    def outputs(sample: PartSample, ask: Ask) -> Floats:
        return ask(sample.profile)

    def prepare(m: int) -> Experiment:
        calls = ProfileCalls(factory, "certify_profile")
        calls.check(pilot(sampler, m).profile)

        def draw(rng: Generator, trials: int) -> Floats:
            samples = (PartSample(rng, sampler, m, size) for size in sampler.batches(trials))
            return np.concatenate([calls.within(rng, partial(outputs, sample)) for sample in samples])

        return Experiment(CERTIFICATE, draw, sampler.bias(m))

    return Curve(plugin_counts.VERSION, MAX_M, lambda m: Route(sampler.method(m), seconds), prepare)


class _Calls:
    """Calls a certifier on points with fresh coins, and checks what it returns. With no `method`, it gets their counts.

    A class is built once, unless its constructor tosses coins: then each call needs its own instance.
    """

    def __init__(self, factory: Factory, method: str | None, parts: Sequence[Level]) -> None:
        self._method, self._counter, self._instance = method, PartCounter(parts), factory.plugin
        self.coins, self._fresh = factory.coins, factory.supplied()
        self._builds_each_time = factory.parameters is not None and "rng" in factory.parameters
        if factory.parameters is not None and not self._builds_each_time:
            self._builds_each_time = self.coins.are_tossed_by(partial(self._build, factory.constructor()))
            if not self._builds_each_time:
                self.coins = Coins(self._instance, is_deterministic(factory.plugin))

    def _build(self, constructor: Callable[[], Any]) -> None:
        self._instance = constructor()

    def __call__(self, points: Ints, rng: Generator) -> float:
        if self._builds_each_time:
            self._instance = self._fresh(rng)
        else:
            self.coins.renew(rng)
        if self._method is None:
            return float(answers(self._instance, "certify_profile", self._counter.count(points))[0, 0])
        value = getattr(self._instance, self._method)(points)
        if not (isinstance(value, Real | np.bool_) and 0 <= float(value) <= 1):
            raise InputError(f"The certifier returned {value!r} on {len(points)} points; return a number from 0 to 1.")
        return float(value)


def _literal_curve(calls: Callable[[], _Calls], n: int, marginal: Marginal, seconds: float) -> Curve:
    def route(m: int) -> Route:
        check_literal(n, m)
        return Route("literal", seconds + 5 * SECONDS_PER_DRAW * m, guessed=True)

    def prepare(m: int) -> Experiment:
        certify, draw_points = calls(), point_sampler(marginal, n)

        def draw(rng: Generator, trials: int) -> Floats:
            def outputs(samples: Points) -> Floats:
                return np.array([certify(points, rng) for points in samples.astype(np.int64)])

            with certify.coins.drawn_from(rng):
                return literal_draw(draw_points, m, outputs)(rng, trials)

        return Experiment(CERTIFICATE, draw)

    return Curve(VERSION, MAX_DRAWS, route, prepare)


def _enumerated_curve(calls: Callable[[], _Calls], n: int, marginal: Marginal, seconds: float) -> Curve:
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
        certify, probe = calls(), default_rng(0)  # The result never depends on it, or is refused.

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

    return Curve(VERSION, reach, route, prepare)
