"""The targets to try on a learner of which nothing is proved, each as a number of ones on each level."""

from bisect import bisect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress, pairwise

import numpy as np

from relsmart_core.classes.constructions import Construction, Listed
from relsmart_core.classes.target_tree import ListedLeaf, Node, ProductNode, UnionNode, WeightLeaf, whole_tree
from relsmart_core.levels import Level
from relsmart_core.sampling.parts import cut_along


@dataclass(frozen=True, eq=False)
class LevelTargets:
    """Targets, up to the order of the points within each level.

    Attributes
    ----------
    weights
        For each target, its number of ones on each level.
    complete
        Whether every member of the class is one of them, up to that order.
    """

    names: Sequence[str]
    levels: Sequence[Level]
    weights: Sequence[Sequence[int]]
    complete: bool

    def pieces(self) -> tuple[list[Level], list[list[bool]]]:
        """The levels, cut wherever a target changes its label, and each target's label on each piece.

        The rarer label comes first on a level, so that opposite targets share their cuts.
        """
        pieces, labels = [], []
        for level, weights in zip(self.levels, zip(*self.weights, strict=True), strict=True):
            size = level.points
            for start, stop in pairwise(sorted({0, size, *(min(weight, size - weight) for weight in weights)})):
                pieces.append(level.within(level.first + start, level.first + stop))
                labels.append([start < weight if 2 * weight <= size else start >= size - weight for weight in weights])
        return pieces, [list(target) for target in zip(*labels, strict=True)]


def level_targets(construction: Construction) -> LevelTargets:
    """Every member of a class that can be listed, and otherwise those of its tree of targets.

    In the second case each point of a listed part is a level, since those points are not alike.
    """
    if construction.size is not None:
        return _of_members(construction.listed("this route"))
    tree = whole_tree(construction)
    parts = [part for leaf in tree.leaves() for part in _parts(leaf)]
    levels = cut_along(construction.levels, sorted(parts))
    firsts, weights = [level.first for level in levels], [[0] * len(levels) for _ in tree.names]
    for target, row in enumerate(weights):
        for first, points in _ones(tree, target):
            row[bisect(firsts, first) - 1] += points
    return LevelTargets(tree.names, levels, weights, tree.complete)


def _of_members(listed: Listed) -> LevelTargets:
    firsts = [level.first for level in listed.levels]
    weights = np.add.reduceat(listed.hypotheses.matrix, firsts, axis=1, dtype=np.int64)
    rows = np.sort(np.unique(weights, axis=0, return_index=True)[1])
    return LevelTargets([listed.hypotheses.names[row] for row in rows], listed.levels, weights[rows].tolist(), True)


def _parts(leaf: WeightLeaf | ListedLeaf) -> list[Level]:
    """The stretches within which a leaf's class treats all points alike."""
    if isinstance(leaf, WeightLeaf):
        return [Level(leaf.first, leaf.allowed.n, leaf.mass)]
    return [Level(leaf.first + point, 1, leaf.mass) for point in range(leaf.listed.n)]


def _ones(node: Node, target: int) -> Iterator[tuple[int, int]]:
    """The first point and the length of each stretch that the target labels 1."""
    if isinstance(node, WeightLeaf):
        yield from ((piece.first, piece.points) for piece in compress(node.pieces, node.labels[target]))
    elif isinstance(node, ListedLeaf):
        ones = np.flatnonzero(node.listed.hypotheses.matrix[node.rows[target]])
        yield from ((node.first + point, 1) for point in ones.tolist())
    elif isinstance(node, ProductNode):
        for part, choice in zip(node.parts, node.choices[target], strict=True):
            yield from _ones(part, choice)
    elif isinstance(node, UnionNode):
        left = target - node.has_zero
        for part in node.parts:
            others = len(part.names) - part.has_zero
            if 0 <= left < others:
                yield from _ones(part, left + part.has_zero)
            left -= others
