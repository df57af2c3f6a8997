"""The learning curve of a user's learner, on the set system."""

from typing import Any

import numpy as np
from numpy.random import Generator

from relsmart_core.classes.set_system import SetSystem, draw_class
from relsmart_core.learners import contract
from relsmart_core.protocols import Curve, Route, Sampler
from relsmart_core.routes.drawn_class import OWN_TARGET, curve_on_route, drawing_seconds


def plugin_set_system_curve(system: SetSystem, learner: Any, sampler: Sampler) -> Curve:
    """The error on h_S of a user's learner. It gets the whole class, shuffled, so that nothing gives S away."""
    fresh = contract.factory(learner)
    seconds = drawing_seconds("a plug-in learner", system, sampler) + contract.seconds_per_fit(learner)

    def loss(rng: Generator, system: SetSystem, m: int) -> float:
        _, labels = draw_class(rng, system, whole=True)
        columns = rng.permutation(system.universe)
        labels, own = labels[:, columns], np.flatnonzero(columns < system.n)
        sample, target = rng.choice(own, m), labels[0].astype(np.int64)
        with fresh.coins.drawn_from(rng):
            fitted = fresh(contract.read_only(labels[rng.permutation(len(labels))]), rng)
            fitted.fit(sample, target[sample])
            return float(abs(contract.predictions(fitted, system.universe) - target)[own].mean())

    route = Route("literal", seconds, "lower", guessed=True)
    return curve_on_route(loss, OWN_TARGET, system, route, contract.VERSION, contract.MAX_PLUGIN_DRAWS)
