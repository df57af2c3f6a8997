"""A learner on the set system itself, drawn afresh for each trial. Only a small n allows that.

Every value is a mean over the class's draw of the error on one target. The mean of the worst target's error
is at least that, so each curve is a lower bound.
"""

from collections.abc import Callable
from math import exp, log

import numpy as np
from numpy.random import Generator

from relsmart_core.classes.set_system import SetSystem
from relsmart_core.errors import InputError
from relsmart_core.limits import check_m, check_sampler
from relsmart_core.numerics import EXACT_COUNT
from relsmart_core.protocols import Curve, Experiment, Floats, Ints, Route, Sampler
from relsmart_core.routes.listed import VERSION

MAX_ENTRIES = 2 * 10**6
"""The most pairs of a set and a point that a trial draws."""

OWN_TARGET = ("h_S",)

DrawnLoss = Callable[[Generator, SetSystem, int], float]
"""``loss(rng, system, m)`` draws a class and a sample of m points, and scores a learner on them."""


def draw_hits(rng: Generator, n: int, m: int) -> Ints:
    """How often m uniform draws hit each point of S."""
    return rng.multinomial(m, np.full(n, 1 / n))


def _fits(system: SetSystem) -> bool:
    return system.log_sets + log(system.universe) <= log(MAX_ENTRIES)


def drawn_curve(name: str, loss: DrawnLoss, targets: tuple[str, ...], system: SetSystem, sampler: Sampler) -> Curve:
    """The error of a built-in learner."""
    route = Route("literal", drawing_seconds(name, system, sampler), "lower")
    return curve_on_route(loss, targets, system, route, VERSION, EXACT_COUNT)


def drawing_seconds(name: str, system: SetSystem, sampler: Sampler) -> float:
    """The modelled cost of drawing the class. Refuses a sampler or a size at which it cannot be drawn."""
    check_sampler(sampler, ("literal",), f"{name} runs on a drawn class")
    if not _fits(system):
        largest = 2
        while _fits(SetSystem(largest + 1, system.beta)):
            largest += 1
        raise InputError(
            f"Got n = {system.n:.4g}, but to run {name} each trial must list exp({system.log_sets:.3g}) sets. "
            f"At beta = {system.beta}, use n up to {largest}. The default learners run at any n, "
            'with sampler = "auto".'
        )
    return 2e-4 + 3e-8 * exp(system.log_sets) * system.universe


def curve_on_route(
    loss: DrawnLoss, targets: tuple[str, ...], system: SetSystem, route: Route, version: str, reach: int
) -> Curve:
    def checked_route(m: int) -> Route:
        check_m(m, reach)
        return route

    def prepare(m: int) -> Experiment:
        def draw(rng: Generator, trials: int) -> Floats:
            return np.array([[loss(rng, system, m)] for _ in range(trials)])

        return Experiment(targets, draw)

    return Curve(f"listed-1/{version}", reach, checked_route, prepare)
