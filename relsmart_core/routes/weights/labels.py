"""The routes of a learner that reads only how many of its labels are 1. Only a target's mass matters to it."""

from collections.abc import Sequence
from fractions import Fraction
from functools import partial

import numpy as np
from numpy.random import Generator

from relsmart_core.classes.targets import Ranked, target_name
from relsmart_core.classes.weights import WeightClass
from relsmart_core.numerics import DRAW_ERROR, EXACT_COUNT, Counts, binomial_counts
from relsmart_core.protocols import MAX_M, Bound, Curve, Exact, Experiment, Floats, Route
from relsmart_core.routes.learner import LabelLoss
from relsmart_core.routes.weights import exact, profile
from relsmart_core.routes.weights.literal import uniform_points_curve
from relsmart_core.routes.weights.ranked import VERSION as RANKED_VERSION
from relsmart_core.sampling.literal import (
    MAX_DRAWS,
    SECONDS_PER_DRAW,
    Points,
    check_literal,
    count_marks,
    literal_draw,
    weighted_sampler,
)


def exact_curve(weight_class: WeightClass, rule: LabelLoss) -> Curve:
    n = weight_class.n

    def prepare(m: int) -> Exact:
        weights = _hardest_weights(weight_class, rule, m)
        errors = rule.error([weight / n for weight in weights], m, [(n - weight) / n for weight in weights])
        return Exact([target_name(n, weight) for weight in weights], errors)

    return Curve(exact.VERSION, MAX_M, lambda m: Route("exact", 1e-4), prepare)


def profile_curve(weight_class: WeightClass, rule: LabelLoss) -> Curve:
    n = weight_class.n

    def prepare(m: int) -> Experiment:
        weights = _hardest_weights(weight_class, rule, m)

        def draw(rng: Generator, trials: int) -> Floats:
            ones = {0: Counts(0, np.zeros(trials)), n: Counts(m, np.zeros(trials))}
            for size in filter(None, profile.rarer_sizes(n, weights)):
                ones[size] = binomial_counts(rng, m, Fraction(size, n), trials)
                ones[n - size] = m - ones[size]
            return np.column_stack([rule.loss(Fraction(weight, n), ones[weight], m) for weight in weights])

        names = [target_name(n, weight) for weight in weights]
        return Experiment(names, draw, 0.0 if m <= EXACT_COUNT else DRAW_ERROR)

    return Curve(
        profile.VERSION, MAX_M, lambda m: Route("profile" if m <= EXACT_COUNT else "asymptotic", 3e-7), prepare
    )


def literal_curve(weight_class: WeightClass, rule: LabelLoss) -> Curve:
    n = weight_class.n

    def losses(points: Points, targets: list[range]) -> Floats:
        return _losses(rule, targets, [Fraction(len(ones), n) for ones in targets], points)

    return uniform_points_curve(n, partial(_hardest_weights, weight_class, rule), losses)


def ranked_exact_curve(weight_class: WeightClass, ranked: Ranked, rule: LabelLoss) -> Curve:
    def route(m: int) -> Route:
        return Route("exact", 1e-3, _hardest_ranges(weight_class, ranked, rule, m)[1])

    def prepare(m: int) -> Exact:
        targets, _ = _hardest_ranges(weight_class, ranked, rule, m)
        return Exact([ranked.name(ones) for ones in targets], rule.error([ranked.share(ones) for ones in targets], m))

    return Curve(RANKED_VERSION, MAX_M, route, prepare)


def ranked_literal_curve(weight_class: WeightClass, ranked: Ranked, rule: LabelLoss) -> Curve:
    def route(m: int) -> Route:
        check_literal(ranked.n, m)
        return Route("literal", 1e-6 + 5 * SECONDS_PER_DRAW * m, _hardest_ranges(weight_class, ranked, rule, m)[1])

    def prepare(m: int) -> Experiment:
        targets, _ = _hardest_ranges(weight_class, ranked, rule, m)
        losses = partial(_losses, rule, targets, [ranked.share(ones) for ones in targets])
        draw = literal_draw(weighted_sampler(ranked.masses, ranked.outside), m, losses)
        return Experiment([ranked.name(ones) for ones in targets], draw)

    return Curve(RANKED_VERSION, MAX_DRAWS, route, prepare)


def _hardest_weights(weight_class: WeightClass, rule: LabelLoss, m: int) -> tuple[int, ...]:
    return weight_class.nearest(rule.hardest_share(m))


def _hardest_ranges(weight_class: WeightClass, ranked: Ranked, rule: LabelLoss, m: int) -> tuple[list[range], Bound]:
    targets, complete = ranked.nearest(weight_class, rule.hardest_share(m))
    return targets, "none" if complete else "lower"


def _losses(rule: LabelLoss, targets: Sequence[range], shares: Sequence[Fraction | float], points: Points) -> Floats:
    """The loss on each sample (row) for each target (column), given the targets' masses."""
    drawn = [Counts(0, count_marks((points >= ones.start) & (points < ones.stop))) for ones in targets]
    return np.column_stack([rule.loss(share, ones, points.shape[1]) for share, ones in zip(shares, drawn, strict=True)])
