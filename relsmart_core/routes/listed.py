"""A learner on a listed class, with every member for a target: by enumerating the samples, or by drawing them."""

from collections.abc import Callable
from functools import partial
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.random import Generator

from relsmart_core.classes.constructions import Listed
from relsmart_core.classes.hypotheses import HypothesisClass
from relsmart_core.errors import InputError
from relsmart_core.limits import AUTO_SECONDS, EXACT_SECONDS, check_m, largest_m
from relsmart_core.limits import BATCH_ENTRIES as BATCH_ENTRIES
from relsmart_core.limits import grouping_seconds as grouping_seconds
from relsmart_core.numerics import EXACT_COUNT
from relsmart_core.protocols import Curve, Exact, Experiment, Floats, Ints, Route, Sampler
from relsmart_core.routes.learner import Learner, ListedLoss
from relsmart_core.sampling.counts import count_samples, draw_counts, list_samples

VERSION = "explicit-2"

MAX_SAMPLES = 5 * 10**6
"""The most samples that are ever enumerated."""


@runtime_checkable
class LossOnTargets(Protocol):
    """A `ListedLoss` that costs less on fewer targets."""

    def loss_on(self, hypotheses: HypothesisClass, mass: Floats, counts: Ints, targets: Ints) -> Floats:
        """These columns of its `loss`."""


def listed_curve(learner: Learner, rule: ListedLoss, listed: Listed, sampler: Sampler) -> Curve:
    """``auto`` is exact where that is cheap, and always for a learner that reads only its labels."""
    size, points, mass, on_labels = listed.size, listed.n, listed.mass, learner.on_labels

    def batch(targets: int) -> int:
        return max(1, BATCH_ENTRIES // (targets + points))

    def trial_seconds(m: int) -> float:
        return rule.seconds(size, points, m) + 4e-9 * points + 4e-8 * min(m, points)

    def exact_seconds(m: int) -> float:
        if on_labels:
            return 1e-4 + size * (1e-6 + 2e-9 * points)
        samples = count_samples(mass, m + learner.extra_draws, rule.cap)
        return 2e-4 + samples * trial_seconds(points // 2) if samples <= MAX_SAMPLES else np.inf

    def route(m: int) -> Route:
        check_m(m)
        seconds = exact_seconds(m)
        if sampler == "literal" or (sampler == "auto" and seconds > AUTO_SECONDS and not on_labels):
            return Route("literal", trial_seconds(m), guessed=size > rule.predictable, targets=size)
        if seconds > EXACT_SECONDS:
            raise InputError(
                f"At m = {m} there are too many samples to enumerate for {learner.name} on {size:,} hypotheses "
                f"and {points:,} points. Use sampler = 'literal' or 'auto', or m up to {reach}."
            )
        return Route("exact", seconds)

    def draw_losses(m: int, rng: Generator, trials: int, width: int, loss: Callable[[Ints], Floats]) -> Floats:
        losses, step = np.empty((trials, width)), batch(width)
        for start in range(0, trials, step):
            counts = draw_counts(rng, mass, m + learner.extra_draws, min(step, trials - start))
            losses[start : start + step] = loss(counts)
        return losses

    def draw(m: int, rng: Generator, trials: int) -> Floats:
        return draw_losses(m, rng, trials, size, lambda counts: rule.loss(listed.hypotheses, mass, counts, m))

    def draw_targets(m: int, rng: Generator, trials: int, targets: Ints) -> Floats:
        assert isinstance(rule, LossOnTargets)
        loss = partial(rule.loss_on, listed.hypotheses, mass, targets=targets)
        return draw_losses(m, rng, trials, len(targets), loss)

    def prepare(m: int) -> Experiment | Exact:
        hypotheses = listed.hypotheses
        if route(m).method == "literal":
            on_some = partial(draw_targets, m) if isinstance(rule, LossOnTargets) else None
            return Experiment(hypotheses.names, partial(draw, m), draw_targets=on_some)
        if on_labels:
            zeros, ones = hypotheses.label_masses(mass)
            return Exact(hypotheses.names, on_labels.error(ones, m, zeros))
        errors = np.zeros(size)
        for counts, chance in list_samples(mass, m + learner.extra_draws, rule.cap, batch(size)):
            errors += np.einsum("s,sh->h", chance, rule.loss(hypotheses, mass, counts, m))
        return Exact(hypotheses.names, errors.clip(0, 1))

    reach = largest_m(lambda m: exact_seconds(m) <= EXACT_SECONDS) if sampler == "exact" else EXACT_COUNT
    return Curve(VERSION, reach, route, prepare)
