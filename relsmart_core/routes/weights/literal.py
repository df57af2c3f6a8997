"""A learner under the uniform marginal, from the points drawn. One sample serves all targets."""

from collections.abc import Callable

import numpy as np

from relsmart_core.classes.targets import target_name
from relsmart_core.classes.weights import Seen, WeightClass
from relsmart_core.marginals import Marginal
from relsmart_core.protocols import Curve, Experiment, Floats, Route
from relsmart_core.routes.learner import Learner, ProfileLoss
from relsmart_core.sampling.literal import (
    MAX_DRAWS,
    SECONDS_PER_DRAW,
    Points,
    SortedSamples,
    check_literal,
    literal_draw,
    point_sampler,
)


def literal_curve(weight_class: WeightClass, learner: Learner, rule: ProfileLoss) -> Curve:
    def losses(points: Points, targets: list[range]) -> Floats:
        samples, draws = SortedSamples(points, weight_class.n), points.shape[1]
        return np.column_stack([rule.loss(weight_class, len(ones), Seen.of(samples, ones), draws) for ones in targets])

    return uniform_points_curve(weight_class.n, lambda m: weight_class.targets, losses, learner.extra_draws)


def uniform_points_curve(
    n: int,
    weights: Callable[[int], tuple[int, ...]],
    losses: Callable[[Points, list[range]], Floats],
    extra_draws: int = 0,
) -> Curve:
    """Scores uniform samples on a target of each of `weights(m)`, which labels a range of points 1."""
    check_literal(n)

    def route(m: int) -> Route:
        check_literal(n, m)
        return Route("literal", 1e-6 + SECONDS_PER_DRAW * m)

    def prepare(m: int) -> Experiment:
        targets = [range(weight) if 2 * weight <= n else range(n - weight, n) for weight in weights(m)]
        draw = literal_draw(point_sampler(Marginal(), n), m + extra_draws, lambda points: losses(points, targets))
        return Experiment([target_name(n, len(ones)) for ones in targets], draw)

    return Curve("weights-literal-1", MAX_DRAWS, route, prepare)
