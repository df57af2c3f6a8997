"""A user's learner on points, on a class too large to list.

Points are labelled as they are drawn, and the loss is measured on fresh test points. Only some targets are tried, so
the value is a lower bound on the worst case.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.random import Generator

from relsmart_core.classes.constructions import Construction
from relsmart_core.classes.lazy_targets import LazyTargets
from relsmart_core.errors import InputError
from relsmart_core.learners.plugin_fits import MAX_PLUGIN_DRAWS, Fit, PluginLearner
from relsmart_core.levels import Level
from relsmart_core.protocols import Curve, Experiment, Floats, Ints, Route
from relsmart_core.sampling.literal import MAX_DOMAIN, point_sampler

VERSION = "plugin-unlisted-1"

TEST_POINTS = 256
"""In each trial. More would cost little beside a fit, but gain little too: the loss varies with the sample."""


def unlisted_learner_curve(construction: Construction, learner: PluginLearner, parts: Sequence[Level]) -> Curve:
    _check_size("n", construction.n, MAX_DOMAIN)
    targets = LazyTargets(construction)
    count = len(targets.names)

    def route(m: int) -> Route:
        _check_size("m", m, MAX_PLUGIN_DRAWS)
        seconds = 1e-4 + 1e-7 * m + count * (learner.seconds + 3e-5 + 3e-8 * m)
        return Route("literal", seconds, "lower", guessed=True, targets=count)

    def losses(fit: Fit, points: Ints, chosen: Ints, rng: Generator) -> list[float]:
        """Targets that label the sample alike share a fit."""
        sample, tests = points[:-TEST_POINTS], points[-TEST_POINTS:]
        fitted: dict[bytes, Floats] = {}
        found = []
        for labels in targets.labels(rng, np.append(sample[: learner.labelled(len(sample))], tests), chosen):
            shown = labels[:-TEST_POINTS]
            if (labelling := shown.tobytes()) not in fitted:
                fitted[labelling] = fit(rng, sample, shown.astype(np.int64), tests)
            found.append(np.abs(fitted[labelling] - labels[-TEST_POINTS:]).sum() / TEST_POINTS)
        return found

    def prepare(m: int) -> Experiment:
        fit, draw_points = learner.fits(parts), point_sampler(construction.marginal, construction.n)

        def draw(rng: Generator, trials: int, chosen: Ints) -> Floats:
            samples = (draw_points(rng, 1, m + TEST_POINTS)[0].astype(np.int64) for _ in range(trials))
            with learner.factory.coins.drawn_from(rng):
                return np.array([losses(fit, points, chosen, rng) for points in samples])

        return Experiment(targets.names, partial(draw, chosen=np.arange(count)), draw_targets=draw)

    return Curve(VERSION, MAX_PLUGIN_DRAWS, route, prepare)


def _check_size(name: str, size: int, limit: int) -> None:
    if size > limit:
        raise InputError(
            f"Got {name} = {size:.4g}, but this cell gives the learner its points one by one; use {name} up to "
            f'{limit:.0e}. A learner with predict_unseen(profile) runs at any size, with sampler = "auto".'
        )
