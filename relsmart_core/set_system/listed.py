"""Learners run on the class itself, drawn afresh for each trial. Only a small n allows that.

Every value is a mean over the class's draw of the error on one target. The mean of the worst target's error
is at least that, so each curve is a lower bound.
"""

from collections.abc import Callable
from math import exp, log
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from relsmart_core.errors import InputError
from relsmart_core.explicit import contract
from relsmart_core.explicit.classes import Bools, HypothesisClass
from relsmart_core.explicit.curves import MAX_DRAWS, VERSION, check_m
from relsmart_core.explicit.losses import LOSSES
from relsmart_core.protocols import Curve, Experiment, Floats, Route, Sampler
from relsmart_core.set_system.system import SetSystem
from relsmart_core.set_system.validate import guess_chance

MAX_ENTRIES = 2 * 10**6
"""The most pairs of a set and a point that a trial draws."""

OWN_TARGET = ("h_S",)
_OTHER_TARGET = ("most zeros on S, after h_S",)

Loss = Callable[[Generator, SetSystem, int], float]
"""``loss(rng, system, m)`` draws a class and a sample of m points, and scores a learner on them."""


def draw_class(rng: Generator, system: SetSystem, *, whole: bool = False) -> tuple[Bools, Bools]:
    """Which points each set holds, and how it labels them. Row 0 is S, which holds the first n points.

    The marginal lives on S, so no sample meets the other points. Only the `whole` class has them.
    """
    n, sets = system.n, round(exp(system.log_sets))
    holds = np.tile(np.arange(system.universe) < n, (sets, 1))
    holds[1:] = rng.permuted(holds[1:], axis=1)
    holds = holds if whole else holds[:, :n]
    return holds, ~holds | rng.integers(2, size=holds.shape, dtype=np.bool_)


def _hits(rng: Generator, n: int, m: int) -> NDArray[np.int64]:
    return rng.multinomial(m, np.full(n, 1 / n))


def _vote(rng: Generator, system: SetSystem, m: int) -> float:
    holds, labels = draw_class(rng, system)
    seen, right = _hits(rng, system.n, m) > 0, labels == labels[0]
    voters = (holds & right)[:, seen].all(axis=1)
    margin = (holds[voters] * np.where(right[voters], 1, -1)).sum(axis=0)
    return float(1 - np.sign(margin).mean()) / 2


def _erm(rng: Generator, system: SetSystem, m: int) -> float:
    _, labels = draw_class(rng, system)
    seen, wrong = _hits(rng, system.n, m) > 0, labels != labels[0]
    return float(wrong[~wrong[:, seen].any(axis=1)].mean(axis=1).max())


def _oig(rng: Generator, system: SetSystem, m: int) -> float:
    _, labels = draw_class(rng, system)
    n = system.n
    mass, hits = np.append(np.full(n, 1 / n), 0), np.append(_hits(rng, n, m + 1), 0)
    return float(LOSSES["oig"].of(HypothesisClass(labels), mass, hits[None], m)[0, 0])


def _validate(rng: Generator, system: SetSystem, m: int) -> float:
    _, labels = draw_class(rng, system)
    own, target = labels[0], labels[1 + labels[1:].sum(axis=1).argmin()]
    votes, checks = _hits(rng, system.n, m // 2), _hits(rng, system.n, m - m // 2)
    own_wrong, constant_wrong = own != target, target != (2 * (votes @ target) >= m // 2)
    return float((constant_wrong if checks @ constant_wrong < checks @ own_wrong else own_wrong).mean())


def _guessing(rng: Generator, system: SetSystem, m: int) -> float:
    return 0.5 if rng.random() < guess_chance(system.overlap, m) else _validate(rng, system, m)


LEARNERS: dict[str, tuple[Loss, tuple[str, ...]]] = {
    "vote": (_vote, OWN_TARGET),
    "erm": (_erm, OWN_TARGET),
    "oig": (_oig, OWN_TARGET),
    "validate": (_validate, _OTHER_TARGET),
    "guessing": (_guessing, _OTHER_TARGET),
}


def _fits(system: SetSystem) -> bool:
    return system.log_sets + log(system.universe) <= log(MAX_ENTRIES)


def listed_curve(name: str, system: SetSystem, sampler: Sampler) -> Curve:
    """The error of one of `LEARNERS`."""
    route = Route("literal", _drawing_seconds(name, system, sampler), "lower")
    return _curve(*LEARNERS[name], system, route, VERSION, MAX_DRAWS)


def plugin_learner_curve(system: SetSystem, learner: Any, sampler: Sampler) -> Curve:
    """The error on h_S of a user's learner. It gets the whole class, shuffled, so that nothing gives S away."""
    fresh = contract.factory(learner)
    seconds = _drawing_seconds("a plug-in learner", system, sampler) + contract.seconds_per_fit(learner)

    def loss(rng: Generator, system: SetSystem, m: int) -> float:
        _, labels = draw_class(rng, system, whole=True)
        columns = rng.permutation(system.universe)
        labels, own = labels[:, columns], np.flatnonzero(columns < system.n)
        sample, target = rng.choice(own, m), labels[0].astype(np.int64)
        fitted = fresh(contract.read_only(labels[rng.permutation(len(labels))]), rng)
        fitted.fit(sample, target[sample])
        return float(abs(contract.predictions(fitted, system.universe) - target)[own].mean())

    route = Route("literal", seconds, "lower", guessed=True)
    return _curve(loss, OWN_TARGET, system, route, contract.VERSION, contract.MAX_PLUGIN_DRAWS)


def _drawing_seconds(name: str, system: SetSystem, sampler: Sampler) -> float:
    """The modelled cost of drawing the class. Refuses a sampler or a size at which it cannot be drawn."""
    if sampler not in ("auto", "literal"):
        raise InputError(f'Got sampler = "{sampler}", but {name} runs on a drawn class; use "auto".')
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


def _curve(loss: Loss, targets: tuple[str, ...], system: SetSystem, route: Route, version: str, reach: int) -> Curve:
    def checked_route(m: int) -> Route:
        check_m(m, reach)
        return route

    def prepare(m: int) -> Experiment:
        def draw(rng: Generator, trials: int) -> Floats:
            return np.array([[loss(rng, system, m)] for _ in range(trials)])

        return Experiment(targets, draw)

    return Curve(f"listed-1/{version}", reach, checked_route, prepare)
