"""Plug-ins on counts: how they are called on many trials at once, and a learner's curve at any n."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator, default_rng

from relsmart_core.classes.constructions import Construction
from relsmart_core.classes.level_targets import level_targets
from relsmart_core.errors import InputError
from relsmart_core.learners.plugin_factory import Factory, chances, declared_seconds
from relsmart_core.levels import MAX_LEVELS, Level
from relsmart_core.marginals import OUTSIDE, Marginal
from relsmart_core.protocols import MAX_M, Bound, Curve, Experiment, Floats, Ints, Route, Sampler
from relsmart_core.sampling.parts import PartCounter, PartProfile, PartSample, PartSampler, cut_along

VERSION = "plugin-counts-1"

SECONDS_PER_ANSWER = 2e-8

_PILOT_TRIALS = 16

Ask = Callable[[PartProfile], Floats]
"""Gives a plug-in's answers on some trials."""


def draws_profiles(sampler: Sampler, marginal: Marginal, n: int) -> bool:
    """Whether a plug-in's counts are drawn directly. Otherwise the points are drawn, and then counted."""
    return sampler == "profile" or (sampler == "auto" and (marginal.has_levels or n <= MAX_LEVELS))


def answers(plugin: Any, method: str, profile: PartProfile) -> Floats:
    """The checked answers of one call, with a row for each trial. Only a learner has a column for each part."""
    trials, parts = profile.draws.shape
    shape = trials, parts if method == "predict_unseen" else 1
    source, answer = f"{type(plugin).__name__}.{method}", np.asarray(getattr(plugin, method)(profile))
    if answer.shape == (trials,):
        answer = answer[:, None]
    if answer.ndim > 2 or any(got not in (1, want) for got, want in zip(answer.shape[::-1], shape[::-1], strict=False)):
        raise InputError(
            f"{source} returned the shape {answer.shape} for {trials} trials and {parts} parts; return {shape}, "
            f"or ({trials},). To add up the parts, use sum(axis=1)."
        )
    answer = chances(answer, source)
    return answer if answer.shape == shape else np.broadcast_to(answer, shape)


def pilot(sampler: PartSampler, m: int) -> PartSample:
    """A few samples on which to check a plug-in."""
    return PartSample(default_rng(0), sampler, m, _PILOT_TRIALS)


class ProfileCalls:
    """Calls a plug-in on many trials at once. If it tosses coins, each trial gets a copy and a call of its own.

    One coin could otherwise serve many trials, which would then not be independent.
    """

    def __init__(self, factory: Factory, method: str) -> None:
        self._coins, self._fresh, self._method = factory.coins, factory.supplied(), method

    def within(self, rng: Generator, work: Callable[[Ask], Floats]) -> Floats:
        """The result of `work`, which asks the plug-in and draws nothing itself."""
        with self._coins.drawn_from(rng):
            result, tossed = self._coins.watch(partial(work, partial(self._together, rng)), rng)
            return work(partial(self._apart, rng)) if tossed else result

    def check(self, profile: PartProfile) -> None:
        """Refuse a plug-in whose answer in one trial depends on the others."""
        probe = default_rng(0)  # No result depends on it.
        asked = profile, profile.rows(slice(1)), profile.rows(slice(-1, None))
        with self._coins.drawn_from(probe):
            (every, *ends), tossed = self._coins.watch(lambda: [self._together(probe, some) for some in asked], probe)
        if not tossed and abs(every[[0, -1]] - np.vstack(ends)).max() > 1e-9:
            raise InputError(
                f"{self._method} answers a trial differently when it comes with others. Each row of a profile is a "
                "sample of its own, so reduce over the parts only, as in sum(axis=1)."
            )

    def _together(self, rng: Generator, profile: PartProfile) -> Floats:
        trials, parts = profile.draws.shape
        if trials == parts > 1:  # A vector of answers could then be meant for the trials or for the parts.
            return np.vstack([self._together(rng, profile.rows(rows)) for rows in (slice(1), slice(1, None))])
        return answers(self._fresh(rng), self._method, profile)

    def _apart(self, rng: Generator, profile: PartProfile) -> Floats:
        return np.vstack([self._together(rng, profile.rows(slice(row, row + 1))) for row in range(len(profile.draws))])


class OnPoints:
    """A learner on counts as a learner on points."""

    def __init__(self, learner: Any, counter: PartCounter) -> None:
        self._learner, self._counter = learner, counter

    def fit(self, points: Ints, labels: Ints) -> None:
        self._unseen = answers(self._learner, "predict_unseen", self._counter.count_labelled(points, labels))[0]
        self._zeros, self._ones = np.append(points[labels == 0], OUTSIDE), points[labels == 1]

    def predict(self, points: Ints) -> Floats:
        unseen = self._unseen[self._counter.part_of(points)]
        return np.where(np.isin(points, self._ones), 1.0, np.where(np.isin(points, self._zeros), 0.0, unseen))


def count_learner_curve(construction: Construction, parts: Sequence[Level], factory: Factory) -> Curve:
    """The worst-case error of a `CountLearner`, which treats the points of each part alike."""
    targets = level_targets(_cut_along(construction, parts))
    pieces, labels = targets.pieces()
    sampler = PartSampler(pieces, parts)
    bound: Bound = "none" if targets.complete else "lower"
    target_seconds = declared_seconds(factory.plugin, SECONDS_PER_ANSWER) + 5e-9 * len(pieces)
    trial_seconds = sampler.seconds + len(labels) * target_seconds

    def losses(sample: PartSample, chosen: Ints, ask: Ask) -> Floats:
        table = np.zeros((len(chosen), len(sample.profile.draws)))
        loss = np.empty(table.shape[1])
        for row, target in zip(table, chosen, strict=True):
            says_one = ask(sample.labelled(labels[target])).T
            for part, label, unseen in zip(sampler.part_of, labels[target], sample.unseen_mass(), strict=True):
                wrong = np.subtract(1, says_one[part], out=loss) if label else says_one[part]
                row += np.multiply(unseen, wrong, out=loss)
        return np.minimum(table, 1, out=table).T

    def prepare(m: int) -> Experiment:
        calls = ProfileCalls(factory, "predict_unseen")
        calls.check(pilot(sampler, m).labelled(labels[len(labels) // 2]))

        def draw(rng: Generator, trials: int, chosen: Ints) -> Floats:
            samples = (PartSample(rng, sampler, m, size) for size in sampler.batches(trials))
            return np.concatenate([calls.within(rng, partial(losses, sample, chosen)) for sample in samples])

        draw_all = partial(draw, chosen=np.arange(len(labels)))
        return Experiment(targets.names, draw_all, sampler.bias(m), draw_targets=draw)

    return Curve(VERSION, MAX_M, lambda m: Route(sampler.method(m), trial_seconds, bound, targets=len(labels)), prepare)


def _cut_along(construction: Construction, parts: Sequence[Level]) -> Construction:
    """The same class and marginal, with no level that spans two parts. They differ only in an audit."""
    marginal = construction.marginal
    levels = replace(marginal, outside=0.0).levels_at(construction.n)
    if len(pieces := cut_along(levels, parts)) == len(levels):
        return construction
    pairs = tuple((piece.points, piece.mass) for piece in pieces)
    return construction.under(Marginal("levels", levels=pairs, outside=marginal.outside))
