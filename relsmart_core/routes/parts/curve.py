"""A learner on any construction, from the profiles of its levels or from drawn points."""

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np
from numpy.random import Generator, default_rng

from relsmart_core.classes.constructions import Construction
from relsmart_core.classes.target_tree import ZERO, Node, WeightLeaf, combinations, factors, joint_name
from relsmart_core.limits import grouping_seconds
from relsmart_core.protocols import MAX_M, Bound, Curve, Experiment, Floats, Ints, Route
from relsmart_core.routes.learner import Learner, PartsLoss
from relsmart_core.routes.part_samples import PointCounter, ProfileSampler, Sample, pieces_of
from relsmart_core.sampling.levels import SECONDS_PER_LEVEL, level_bias, level_method
from relsmart_core.sampling.literal import MAX_DRAWS, SECONDS_PER_DRAW, check_literal, literal_draw, point_sampler

VERSION = "parts-1"

_PILOT_TRIALS = 512
_BATCH_ENTRIES = 2**23
_NAMED_GROUPS = 8

Draw = Callable[[Generator, int], Floats]


def profile_curve(construction: Construction, learner: Learner, rule: PartsLoss) -> Curve:
    plan = _Plan(construction, learner, rule)

    def route(m: int) -> Route:
        return Route(level_method([plan.widest], m), plan.seconds, plan.bound)

    def prepare(m: int) -> Experiment:
        sampler, draws = ProfileSampler(plan.leaves), m + learner.extra_draws
        bias = 0.0 if route(m).method == "profile" else level_bias(plan.pieces, draws)
        return plan.experiment(lambda rng, trials: plan.losses(sampler.draw(rng, draws, trials)), bias)

    return Curve(VERSION, MAX_M, route, prepare)


def literal_curve(construction: Construction, learner: Learner, rule: PartsLoss) -> Curve:
    n, plan = construction.n, _Plan(construction, learner, rule)
    check_literal(n)

    def route(m: int) -> Route:
        check_literal(n, m)
        return Route("literal", plan.seconds + 4 * SECONDS_PER_DRAW * m, plan.bound)

    def prepare(m: int) -> Experiment:
        sampler, counter = point_sampler(construction.marginal, n), PointCounter(plan.leaves)
        draw = literal_draw(sampler, m + learner.extra_draws, lambda points: plan.losses(counter.count(points, n)))
        return plan.experiment(draw, 0.0)

    return Curve(VERSION, MAX_DRAWS, route, prepare)


def in_batches(draw: Draw, width: int, rng: Generator, trials: int) -> Floats:
    """Draw in batches that fit in memory, if a trial holds `width` numbers."""
    batch = max(1, _BATCH_ENTRIES // width)
    return np.concatenate([draw(rng, min(batch, trials - start)) for start in range(0, trials, batch)])


class _Plan:
    """The targets of a construction, as one for each group of equal factors.

    The losses of the factors add up, so the worst target is the worst on each, and equal factors share theirs.
    """

    def __init__(self, construction: Construction, learner: Learner, rule: PartsLoss) -> None:
        self.construction, self.learner, self.rule = construction, learner, rule
        self.groups = factors(construction, learner.worst_weights)
        nodes = [node for group in self.groups for node in group]
        self.leaves = [leaf for node in nodes for leaf in node.leaves()]
        self.pieces = [piece for leaf in self.leaves for piece in pieces_of(leaf)]
        self.widest = max(self.pieces, key=lambda piece: piece.points)
        self.sizes = [len(group[0].names) for group in self.groups]
        self.choices = combinations(self.sizes)
        self.width = len(self.pieces) + sum(len(node.names) for node in (*nodes, *self.leaves))
        proved = self.choices is not None and all(node.complete and rule.is_exact(node) for node in nodes)
        self.bound: Bound = "none" if proved else "lower"

    def __reduce__(self) -> tuple[type["_Plan"], tuple[Construction, Learner, PartsLoss]]:
        """Travel to workers as the construction, and not as all its targets."""
        return _Plan, (self.construction, self.learner, self.rule)

    @cached_property
    def seconds(self) -> float:
        seconds = SECONDS_PER_LEVEL * len(self.pieces) + 1e-8 * (0 if self.choices is None else self.choices.size)
        for leaf in self.leaves:
            if isinstance(leaf, WeightLeaf):
                seconds += 1e-8 * len(leaf.names) * len(leaf.allowed.runs) * (2 + len(leaf.pieces))
            else:
                seconds += 5 * grouping_seconds(leaf.listed.size, leaf.listed.n)
        return seconds

    def losses(self, sample: Sample) -> Floats:
        """Of shape (trials, all the groups' targets in a row)."""
        return np.concatenate(
            [np.sum([self.rule.losses(node, sample) for node in group], 0) for group in self.groups]
        ).T

    def experiment(self, draw: Draw, bias: float) -> Experiment:
        """`draw` gives `losses`. Where the targets are too many to multiply out, a pilot picks each group's worst."""
        starts, choices = np.cumsum([0, *self.sizes[:-1]]), self.choices
        if choices is None:
            # A fixed stream, so that all workers pick alike. The value comes from other trials.
            means = in_batches(draw, self.width, default_rng(0), _PILOT_TRIALS).mean(axis=0)
            choices = np.array([[group.argmax() for group in np.split(means, starts[1:])]])
        columns = choices + starts

        def add_up(rng: Generator, trials: int) -> Floats:
            losses = draw(rng, trials).T
            total = losses[columns[:, 0]]
            for column in columns.T[1:]:
                total += losses[column]
            return np.asarray(total.T.clip(0, 1))

        return Experiment(list(map(self._name, choices)), partial(in_batches, add_up, self.width), bias)

    def _name(self, choice: Ints) -> str:
        names = [_group_name(group, target) for group, target in zip(self.groups, choice, strict=True)]
        if self.choices is None and len(names) > _NAMED_GROUPS:
            return "each part's worst in a pilot"
        return joint_name(names)


def _group_name(group: list[Node], target: int) -> str:
    name = group[0].names[target]
    return name if name == ZERO or len(group) == 1 else f"{name} (and alike on {len(group) - 1} more)"
