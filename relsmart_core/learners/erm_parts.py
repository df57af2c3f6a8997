"""The worst ERM on any construction. docs/constructions.md derives it."""

from functools import reduce
from typing import NamedTuple

import numpy as np

from relsmart_core.classes.target_tree import ListedLeaf, Node, ProductNode, UnionNode, WeightLeaf
from relsmart_core.classes.weights import Periodic, WeightClass, WeightRuns
from relsmart_core.protocols import Bools, Floats
from relsmart_core.routes.learner import ListedLoss, PartsLoss
from relsmart_core.routes.part_samples import Sample, WeightSample

_CONCENTRATED = 1500


def worst_weights(weight_class: WeightClass, uniform: bool) -> tuple[int, ...] | None:
    """Within a small radius of a constant labeling, the error is linear in the weight, or below the centre's."""
    if isinstance(weight_class, Periodic):
        return weight_class.targets
    ball = weight_class.ball if isinstance(weight_class, WeightRuns) else None
    if uniform and ball and weight_class.n >= max(8 * ball[1], _CONCENTRATED):
        return weight_class.runs[0][0], weight_class.runs[0][-1]
    return None


class _Rivals(NamedTuple):
    """What a union needs of a part.

    Attributes
    ----------
    hidden
        For each target and trial, whether no draw is labelled 1.
    heaviest
        For each trial, the most mass that a member with no one on a seen point labels 1, or −∞ if there is none.
    """

    hidden: Bools
    heaviest: Floats


class OnParts(PartsLoss):
    def __init__(self, on_listed: ListedLoss) -> None:
        self.on_listed = on_listed

    def losses(self, node: Node, sample: Sample) -> Floats:
        return self._solve(node, sample, in_union=False)[0]

    def _solve(self, node: Node, sample: Sample, *, in_union: bool) -> tuple[Floats, list[_Rivals]]:
        """The losses and, only within a union, the node's rivals."""
        if isinstance(node, UnionNode):
            solved = [self._solve(part, sample, in_union=True) for part in node.parts]
            return _union(node, [losses for losses, _ in solved], [rivals for _, (rivals,) in solved])
        if isinstance(node, ProductNode):
            solved = [self._solve(part, sample, in_union=True) for part in node.parts]
            chosen = list(zip(solved, node.choices.T, strict=True))
            hidden = reduce(np.logical_and, (rivals.hidden[rows] for (_, (rivals,)), rows in chosen))
            heaviest = reduce(np.add, (rivals.heaviest for _, (rivals,) in solved))
            return reduce(np.add, (losses[rows] for (losses, _), rows in chosen)), [_Rivals(hidden, heaviest)]
        if isinstance(node, WeightLeaf):
            seen = sample.by_weight[node]
            losses = np.array([_worst(node, seen, *target) for target in zip(node.weights, node.labels, strict=True)])
            if not in_union:
                return losses, []
            heaviest = losses[0] if node.has_zero else _worst(node, seen, 0, node.no_ones)
            return losses, [_Rivals(sample.hidden(node), heaviest)]
        assert isinstance(node, ListedLeaf)
        own = self.on_listed.loss(node.listed.hypotheses, node.listed.mass, sample.listed[node], sample.draws)
        losses = float(node.mass) * own.T[node.rows]
        if not in_union:
            return losses, []
        hidden = sample.hidden(node)
        return losses, [_Rivals(hidden, np.where(hidden, node.ones_mass[:, None], -np.inf).max(axis=0))]


def _union(node: UnionNode, losses: list[Floats], parts: list[_Rivals]) -> tuple[Floats, list[_Rivals]]:
    """Until a 1 is seen, ERM may answer from another part, and then also misses all the target's ones."""
    heaviest = np.array([rivals.heaviest for rivals in parts])
    second, first = np.partition(heaviest, -2, axis=0)[-2:]
    worst = []
    for part, own, rivals in zip(node.parts, losses, parts, strict=True):
        elsewhere = part.ones_mass[:, None] + np.where(rivals.heaviest == first, second, first)
        worst.append(np.where(rivals.hidden, np.maximum(own, elsewhere), own))
    hidden = node.stack(np.ones(len(first), np.bool_), [rivals.hidden for rivals in parts])
    return node.stack(first, worst), [_Rivals(hidden, first)]


def _worst(leaf: WeightLeaf, sample: WeightSample, weight: int, ones: Bools) -> Floats:
    """The error of the worst consistent member, or −∞. It flips the heaviest of the unseen points."""
    point_mass = np.array([float(piece.mass / piece.points) for piece in leaf.pieces])
    on_zeros, on_ones = (_Unseen(sample.unseen[label], point_mass[label]) for label in (~ones, ones))
    worst = np.full(sample.unseen.shape[1], -np.inf)
    for consistent, false_ones, false_zeros in leaf.allowed.rivals(weight, sample.seen(ones)):
        if consistent.any():
            np.maximum(worst, on_zeros.mass(false_ones) + on_ones.mass(false_zeros), out=worst, where=consistent)
    return worst


class _Unseen:
    """The unseen points of one label on each piece, from the heaviest down."""

    def __init__(self, counts: Floats, point_mass: Floats) -> None:
        self.counts, self.point_mass, self.before = counts, point_mass, np.zeros_like(counts)
        for piece in range(1, len(counts)):
            np.add(self.before[piece - 1], counts[piece - 1], out=self.before[piece])

    def mass(self, points: Floats) -> Floats:
        """The mass of so many of the heaviest."""
        taken = np.minimum(np.maximum(points - self.before, 0), self.counts)
        return np.asarray(np.einsum("p,pt->t", self.point_mass, taken))
