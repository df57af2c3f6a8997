"""OIG on any construction. docs/constructions.md derives it."""

from functools import reduce
from typing import NamedTuple

import numpy as np

from relsmart_core.classes.target_tree import Branch, ListedLeaf, Node, ProductNode, UnionNode, WeightLeaf
from relsmart_core.classes.weights import Periodic, Seen, WeightClass, WeightRuns
from relsmart_core.protocols import Bools, Floats
from relsmart_core.routes.learner import ListedLoss, PartsLoss
from relsmart_core.routes.part_samples import Sample, WeightSample
from relsmart_core.solvers.gluing import Graph, glue
from relsmart_core.solvers.layers import out_degree


def worst_weights(weight_class: WeightClass, uniform: bool) -> tuple[int, ...] | None:
    """Near a constant labeling, that one lies in the longest run of layers on every sample."""
    if isinstance(weight_class, Periodic):
        return weight_class.targets
    ball = weight_class.ball if isinstance(weight_class, WeightRuns) else None
    return None if ball is None else (ball[0],)


def target_degree(weight_class: WeightClass, target: int, seen: Seen) -> Floats:
    """Only the points drawn once carry edges, so the target's component is a run of layers of their cube."""
    zeros, ones = seen.once
    fall, rise = weight_class.run(target, seen)
    return out_degree(zeros + ones, np.maximum(ones - fall, 0), ones + np.minimum(rise, zeros))


class _Solved(NamedTuple):
    """A node's out-degrees for each target and trial, and what a union needs besides.

    Attributes
    ----------
    hidden
        Whether no draw is labelled 1, so that the target is the zero vertex.
    graph, attached
        The component nearest the zero vertex, if `glue` can take it, and whether the target lies in it.
    """

    degrees: Floats
    hidden: Bools
    graph: Graph | None
    attached: Bools


class OnParts(PartsLoss):
    def __init__(self, on_listed: ListedLoss) -> None:
        self.on_listed = on_listed

    def losses(self, node: Node, sample: Sample) -> Floats:
        degrees = self._degrees(node, sample) if not isinstance(node, Branch) else self._solve(node, sample).degrees
        return degrees / float(sample.draws)

    def is_exact(self, node: Node) -> bool:
        """A part that cannot be glued counts alone. Its graph is a subgraph, so its out-degrees are no larger."""
        return not isinstance(node, Branch) or all(map(_can_glue, node.parts))

    def _degrees(self, leaf: Node, sample: Sample) -> Floats:
        if isinstance(leaf, WeightLeaf):
            seen, targets = sample.by_weight[leaf].seen, zip(leaf.weights, leaf.labels, strict=True)
            return np.array([target_degree(leaf.allowed, weight, seen(ones)) for weight, ones in targets])
        assert isinstance(leaf, ListedLeaf)
        return self.on_listed.loss(leaf.listed.hypotheses, leaf.listed.mass, sample.listed[leaf], 0).T[leaf.rows]

    def _solve(self, node: Node, sample: Sample) -> _Solved:
        if isinstance(node, UnionNode):
            return _union(node, [self._solve(part, sample) for part in node.parts])
        if isinstance(node, ProductNode):
            return _product(node, [self._solve(part, sample) for part in node.parts])
        assert isinstance(node, WeightLeaf | ListedLeaf)
        degrees, hidden = self._degrees(node, sample), sample.hidden(node)
        if isinstance(node, ListedLeaf):
            return _Solved(degrees, hidden, None, hidden)
        return _Solved(degrees, hidden, *_nearest_zero(node, sample.by_weight[node]))


def _can_glue(node: Node) -> bool:
    """Whether `glue` can take a part of a union: a `by_weight`, or a product of them."""
    return all(map(_can_glue, node.parts)) if isinstance(node, ProductNode) else isinstance(node, WeightLeaf)


def lowest_layers(leaf: WeightLeaf, sample: WeightSample) -> tuple[Floats, Floats, Floats]:
    """The lowest run of layers with no 1 on a repeated point: its cube's dimension, and its two ends."""
    seen, least = sample.seen(leaf.no_ones), leaf.allowed.runs[0][0]
    s = seen.once[0]
    low = np.maximum((least - seen.unseen[0]).values, 0)
    return s, low, np.minimum(float(least) + leaf.allowed.run(least, seen)[1], s)


def _nearest_zero(leaf: WeightLeaf, sample: WeightSample) -> tuple[Graph, Bools]:
    """The graph of `lowest_layers`, and the targets in it."""
    s, low, high = lowest_layers(leaf, sample)
    attached = [
        ~sample.total("repeats", ones).at_least(1) & (sample.total("once", ones).values <= high) for ones in leaf.labels
    ]
    return Graph.of_layers(s, low, high), np.array(attached)


def _product(node: ProductNode, parts: list[_Solved]) -> _Solved:
    """The graph is a Cartesian product, so out-degrees add."""
    chosen = list(zip(parts, node.choices.T, strict=True))
    graphs = [part.graph for part in parts if part.graph is not None]
    return _Solved(
        reduce(np.add, (part.degrees[rows] for part, rows in chosen)),
        reduce(np.logical_and, (part.hidden[rows] for part, rows in chosen)),
        Graph.product(graphs) if len(graphs) == len(parts) else None,
        reduce(np.logical_and, (part.attached[rows] for part, rows in chosen)),
    )


def _union(node: UnionNode, parts: list[_Solved]) -> _Solved:
    """The parts' graphs meet only at the zero vertex, which is there if any part has it."""
    degrees = [part.degrees for part in parts]
    at_zero = np.zeros(degrees[0].shape[1])
    if graphs := {place: part.graph for place, part in enumerate(parts) if part.graph is not None}:
        present = reduce(np.logical_or, [graph.distance == 0 for graph in graphs.values()])
        present = reduce(np.logical_or, [part.hidden.any(axis=0) for part in parts], present)
        at_zero, elsewhere = glue(list(graphs.values()))
        for (place, graph), glued in zip(graphs.items(), elsewhere, strict=True):
            degrees[place] = np.where(parts[place].attached & present & (graph.spokes > 0), glued, degrees[place])
    for part in parts:
        if part.graph is None:
            at_zero = np.maximum(at_zero, (part.degrees * part.hidden).max(axis=0))
    degrees = [np.where(part.hidden, at_zero, own) for part, own in zip(parts, degrees, strict=True)]
    hidden = node.stack(np.ones(len(at_zero), np.bool_), [part.hidden for part in parts])
    return _Solved(node.stack(at_zero, degrees), hidden, None, hidden)
