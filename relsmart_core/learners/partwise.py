"""A learner that treats each part of a construction alone: by a vote on some, and by OIG on the others.

A vote is `majority` on the part's own draws, with a coin on a tie. The losses are leave-one-out, on m + 1 draws.
"""

from collections.abc import Iterator, Set
from dataclasses import replace
from fractions import Fraction
from functools import reduce
from typing import NamedTuple

import numpy as np

from relsmart_core.classes.allowed import weight_class_of
from relsmart_core.classes.composites import Product, Union
from relsmart_core.classes.constructions import ByWeight, Construction, Listed
from relsmart_core.classes.hypotheses import HypothesisClass
from relsmart_core.classes.target_tree import ListedLeaf, Node, Placed, ProductNode, UnionNode, WeightLeaf
from relsmart_core.learners.majority import worst_majority_error
from relsmart_core.learners.oig_parts import target_degree
from relsmart_core.protocols import Bools, Floats
from relsmart_core.routes.learner import PartsLoss
from relsmart_core.routes.part_samples import Sample, WeightSample
from relsmart_core.solvers.densest import listed_out_degrees


def enclosing_product(construction: Construction) -> Product:
    """The product of all the parts, where those within a union gain the all-zero labeling."""

    def widened() -> Iterator[Placed]:
        for factor in Placed(construction, 0, Fraction(1)).split(Product):
            for part in factor.split(Product, Union):
                in_union = isinstance(factor.construction, Union)
                yield part._replace(construction=_with_zero(part.construction)) if in_union else part

    parts = list(widened())
    masses = tuple(part.mass for part in parts)
    return Product(tuple(part.construction for part in parts), masses, construction.marginal.outside)


def _with_zero(part: Construction) -> Construction:
    if part.has_zero:
        return part
    if isinstance(part, ByWeight):
        return replace(part, weight_class=weight_class_of(part.n, [range(1), *part.weight_class.runs]))
    matrix = part.listed("a union").hypotheses.matrix
    return Listed.of(HypothesisClass(np.pad(matrix, ((0, 1), (0, 0)))), part.marginal)


def worst_vote_error(mass: Floats, draws: int) -> Floats:
    """A vote's largest error on so many draws or more, when either label has at most this mass.

    With a coin on a tie, an even number of draws does as well as the odd number below it.
    """
    return worst_majority_error(mass, draws - 1 + draws % 2) if draws > 0 else np.full_like(mass, 0.5)


class _Mistakes(NamedTuple):
    """The leave-one-out mistakes on a node: for each of its targets and trial, and if it is labelled all zeros."""

    on_targets: Floats
    on_zeros: Floats


class Partwise(PartsLoss):
    """Votes on the parts of `product` whose numbers are in `voting`, and runs OIG on each other one."""

    def __init__(self, product: Product, voting: Set[int]) -> None:
        self._parts = dict(zip(product.firsts, product.parts, strict=True))
        self._voting = {product.firsts[number] for number in voting}

    def losses(self, node: Node, sample: Sample) -> Floats:
        return self._mistakes(node, sample).on_targets / float(sample.draws)

    def _mistakes(self, node: Node, sample: Sample) -> _Mistakes:
        if isinstance(node, WeightLeaf):
            return self._on_weights(node, sample.by_weight[node])
        if isinstance(node, ListedLeaf):
            hypotheses = self._parts[node.first].listed("a union").hypotheses
            degrees = listed_out_degrees(hypotheses, sample.listed[node]).T
            return _Mistakes(degrees[node.rows], degrees[hypotheses.matrix.any(axis=1).argmin()])
        assert isinstance(node, ProductNode | UnionNode)
        parts = [self._mistakes(part, sample) for part in node.parts]
        on_zeros = reduce(np.add, (part.on_zeros for part in parts))
        if isinstance(node, UnionNode):
            targets = [part.on_targets + np.maximum(on_zeros - part.on_zeros, 0) for part in parts]
            return _Mistakes(node.stack(on_zeros, targets), on_zeros)
        chosen = (part.on_targets[rows] for part, rows in zip(parts, node.choices.T, strict=True))
        return _Mistakes(reduce(np.add, chosen), on_zeros)

    def _on_weights(self, leaf: WeightLeaf, sample: WeightSample) -> _Mistakes:
        part, votes = self._parts[leaf.first], leaf.first in self._voting
        assert isinstance(part, ByWeight)
        allowed = replace(leaf.allowed, runs=part.weight_class.runs)
        mistakes = [
            _vote_mistakes(sample, ones) if votes else target_degree(allowed, weight, sample.seen(ones))
            for weight, ones in (*zip(leaf.weights, leaf.labels, strict=True), (0, leaf.no_ones))
        ]
        return _Mistakes(np.array(mistakes[:-1]), mistakes[-1])


def _vote_mistakes(sample: WeightSample, labels: Bools) -> Floats:
    """A draw is outvoted unless the other draws with its label are more, and half of the time if they tie."""
    ones, zeros = sample.total("draws", labels), sample.total("draws", ~labels)
    lead = ones.less(zeros).values
    return np.asarray(ones.values * np.heaviside(1 - lead, 0.5) + zeros.values * np.heaviside(1 + lead, 0.5))
