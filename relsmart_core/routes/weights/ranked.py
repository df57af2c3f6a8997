"""A learner under a marginal that lists its masses, on a class too large to list."""

import numpy as np

from relsmart_core.classes.targets import Ranked
from relsmart_core.classes.weights import WeightClass
from relsmart_core.protocols import Bound, Curve, Experiment, Floats, Route
from relsmart_core.routes.learner import Learner, RankedLoss
from relsmart_core.sampling.literal import (
    MAX_DRAWS,
    SECONDS_PER_DRAW,
    Points,
    SortedSamples,
    check_literal,
    literal_draw,
    weighted_sampler,
)

VERSION = "weights-uneven-1"


def ranked_curve(weight_class: WeightClass, ranked: Ranked, learner: Learner, rule: RankedLoss) -> Curve:
    """A learner's error on a few extreme targets: a lower bound, unless they must include the worst."""
    targets = ranked.extremes(weight_class)
    bound: Bound = "none" if learner.worst_weights(weight_class, False) else "lower"

    def route(m: int) -> Route:
        check_literal(ranked.n, m)
        return Route("literal", 2e-6 + SECONDS_PER_DRAW * m * (5 + rule.passes * len(targets)), bound)

    def losses(points: Points) -> Floats:
        samples = SortedSamples(points, ranked.n)
        return np.column_stack([rule.loss(weight_class, ranked, ones, samples) for ones in targets])

    def prepare(m: int) -> Experiment:
        draw = literal_draw(weighted_sampler(ranked.masses, ranked.outside), m + learner.extra_draws, losses)
        return Experiment([ranked.name(ones) for ones in targets], draw)

    return Curve(VERSION, MAX_DRAWS, route, prepare)
