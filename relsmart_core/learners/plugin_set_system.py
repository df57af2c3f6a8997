"""The learning curve of a user's learner, on the set system."""

from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.random import Generator, default_rng

from relsmart_core.classes.set_system import SetSystem, draw_class
from relsmart_core.learners.plugin_factory import Offers, read_only
from relsmart_core.learners.plugin_fits import MAX_PLUGIN_DRAWS, checked_learner
from relsmart_core.levels import Level
from relsmart_core.protocols import Curve, Route, Sampler
from relsmart_core.routes.drawn_class import OWN_TARGET, curve_on_route, drawing_seconds

VERSION = "plugin-3"


def plugin_set_system_curve(system: SetSystem, learner: Any, sampler: Sampler, labels: int | None = None) -> Curve:
    """The error on h_S of a user's learner. It gets the whole class, shuffled, so that nothing gives S away."""
    seconds = drawing_seconds("a plug-in learner", system, sampler)
    offers: Offers = {  # Planning may build a learner, and then any draw of the class will do.
        "n": lambda: system.universe,
        "hypotheses": lambda: read_only(draw_class(default_rng(0), system, whole=True)[1].astype(np.int64)),
    }
    checked = checked_learner(learner, offers, labels, None)
    parts, tests = [Level(0, system.universe, Fraction(1))], np.arange(system.universe)

    def loss(rng: Generator, system: SetSystem, m: int) -> float:
        _, members = draw_class(rng, system, whole=True)
        columns = rng.permutation(system.universe)
        members, own = members[:, columns].astype(np.int64), np.flatnonzero(columns < system.n)
        sample, target = rng.choice(own, m), members[0]
        with checked.factory.coins.drawn_from(rng):
            fit = checked.fits(parts, hypotheses=read_only(members[rng.permutation(len(members))]))
            return float(abs(fit(rng, sample, target[sample[: checked.labelled(m)]], tests) - target)[own].mean())

    route = Route("literal", seconds + checked.seconds, "lower", guessed=True)
    curve = curve_on_route(loss, OWN_TARGET, system, route, VERSION, MAX_PLUGIN_DRAWS)
    return replace(curve, handles_budget=checked.semi_supervised)
