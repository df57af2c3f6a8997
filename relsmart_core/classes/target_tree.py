"""A construction's tree, with the targets to try on each node.

A product within a product, or a union within a union, is merged into it. The parts are the leaves, numbered from 1.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import count, pairwise, product
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from relsmart_core.classes.composites import Composite, Product, Union
from relsmart_core.classes.constructions import ByWeight, Construction, Listed
from relsmart_core.classes.placements import Placement, all_placements, extreme_placements, heaviest_first
from relsmart_core.classes.targets import target_name
from relsmart_core.classes.weights import WeightClass, WeightRuns
from relsmart_core.levels import Level
from relsmart_core.protocols import Bools, Floats, Ints

ZERO = "all zeros"

MAX_COMBINATIONS = 256
"""The targets of a product's parts are multiplied out up to this many."""

WorstWeights = Callable[[WeightClass, bool], tuple[int, ...] | None]
"""Given a class and whether its marginal is uniform: weights proved to include a learner's worst target, or None."""


@dataclass(frozen=True, eq=False)
class Node:
    """Where the all-zero labeling is a member, it is the first target.

    Attributes
    ----------
    ones_mass
        The mass that each target labels 1.
    complete
        Whether the worst target is proved to be among them.
    """

    names: Sequence[str]
    ones_mass: Floats
    has_zero: bool
    complete: bool

    def leaves(self) -> Iterator["WeightLeaf | ListedLeaf"]:
        if isinstance(self, WeightLeaf | ListedLeaf):
            yield self
        elif isinstance(self, Branch):
            for part in self.parts:
                yield from part.leaves()


@dataclass(frozen=True, eq=False)
class WeightLeaf(Node):
    """A class defined by its weights.

    Attributes
    ----------
    pieces
        Its levels, cut wherever some target changes its label, from the heaviest points down.
    labels
        Each target's label on each piece.
    weights
        Each target's number of ones.
    """

    allowed: WeightRuns
    mass: Fraction
    pieces: Sequence[Level]
    labels: Bools
    weights: Sequence[int]

    @property
    def first(self) -> int:
        return min(piece.first for piece in self.pieces)

    @property
    def no_ones(self) -> Bools:
        """The label of the all-zero labeling on each piece."""
        return np.zeros(len(self.pieces), np.bool_)


@dataclass(frozen=True, eq=False)
class ListedLeaf(Node):
    """A listed class, from the point `first` on. Its targets are all its `rows`."""

    listed: Listed
    mass: Fraction
    first: int
    rows: Ints


@dataclass(frozen=True, eq=False)
class Branch(Node):
    parts: Sequence[Node]


@dataclass(frozen=True, eq=False)
class ProductNode(Branch):
    """`choices` has a row for each target, with its target on each part."""

    choices: Ints


@dataclass(frozen=True, eq=False)
class UnionNode(Branch):
    """Its targets are the all-zero labeling, if it is a member, and then the other targets of each part."""

    def stack(self, zero: NDArray[Any], parts: Sequence[NDArray[Any]]) -> NDArray[Any]:
        """Arrange the row of the zero target, and the rows of each part's targets, as those of this node's."""
        others = [rows[int(part.has_zero) :] for part, rows in zip(self.parts, parts, strict=True)]
        return np.concatenate([zero[None][: int(self.has_zero)], *others])


class Placed(NamedTuple):
    """A construction within a larger one: its first point, and its mass."""

    construction: Construction
    first: int
    mass: Fraction

    @classmethod
    def whole(cls, construction: Construction) -> "Placed":
        return cls(construction, 0, 1 - Fraction(str(construction.marginal.outside)))

    def split(self, *kinds: type[Composite]) -> list["Placed"]:
        """Its parts if it is of one of those kinds, and theirs in turn; otherwise itself."""
        whole = self.construction
        if not isinstance(whole, Composite) or not (isinstance(whole, kinds) or len(whole.parts) == 1):
            return [self]
        parts = zip(whole.parts, whole.firsts, whole.masses, strict=True)
        placed = (Placed(part, self.first + first, self.mass * mass) for part, first, mass in parts)
        return [inner for part in placed for inner in part.split(*kinds)]

    @property
    def levels(self) -> list[Level]:
        """Its levels, with the points and masses that they have in the whole."""
        levels = self.construction.levels
        scale = self.mass and self.mass / sum(level.mass for level in levels)
        return [Level(self.first + first, points, mass * scale) for first, points, mass in levels]


def factors(construction: Construction, worst_weights: WorstWeights) -> list[list[Node]]:
    """The nodes whose losses add up to the whole, in groups that have the same class, marginal and mass."""
    numbers = count(1) if isinstance(construction, Composite) else None
    groups: dict[tuple[Construction, Fraction], list[Node]] = {}
    for placed in Placed.whole(construction).split(Product):
        groups.setdefault((placed.construction, placed.mass), []).append(_node(placed, numbers, worst_weights))
    return list(groups.values())


def whole_tree(construction: Construction) -> Node:
    """The targets for a learner of which nothing is proved."""
    return _node(Placed.whole(construction), count(1) if isinstance(construction, Composite) else None, None)


def bare_leaves(construction: Construction) -> list[WeightLeaf | ListedLeaf]:
    """The parts in order, for a certifier. It sees no labels, so all zeros stands for a `by_weight`'s targets."""
    parts = Placed.whole(construction).split(Product, Union)
    return [leaf for part in parts for leaf in _node(part, None, lambda weight_class, uniform: (0,)).leaves()]


def combinations(sizes: Sequence[int]) -> Ints | None:
    """Every way to pick a target on each part, if that stays small."""
    if prod(sizes) > max(MAX_COMBINATIONS, *sizes):
        return None
    return np.array(list(product(*map(range, sizes))))


def joint_name(names: Sequence[str]) -> str:
    return "; ".join(name for name in names if name != ZERO) or ZERO


def _node(placed: Placed, numbers: Iterator[int] | None, worst_weights: WorstWeights | None) -> Node:
    """Within a union the parts compete, and what is proved of a part alone no longer holds."""
    construction = placed.construction
    if isinstance(construction, Union):
        return _union([_node(part, numbers, None) for part in placed.split(Union)])
    if isinstance(construction, Product):
        return _product([_node(part, numbers, None) for part in placed.split(Product)])
    prefix = f"part {next(numbers)}: " if numbers else ""
    if isinstance(construction, ByWeight):
        return _weight_leaf(construction.weight_class, placed, prefix, worst_weights)
    return _listed_leaf(construction.listed("this route"), placed, prefix)


def _union(parts: list[Node]) -> UnionNode:
    has_zero = any(part.has_zero for part in parts)
    names = [ZERO] * has_zero + [name for part in parts for name in part.names[part.has_zero :]]
    ones_mass = np.concatenate([[0.0] * has_zero, *(part.ones_mass[int(part.has_zero) :] for part in parts)])
    return UnionNode(names, ones_mass, has_zero, all(part.complete for part in parts), parts)


def _product(parts: list[Node]) -> ProductNode:
    sizes = [len(part.names) for part in parts]
    choices = combinations(sizes)
    complete = choices is not None and all(part.complete for part in parts)
    if choices is None:  # the first target of every part, then the second, and so on
        choices = np.minimum.outer(np.arange(max(sizes)), np.array(sizes) - 1)
    names = [joint_name([part.names[target] for part, target in zip(parts, row, strict=True)]) for row in choices]
    ones_mass = np.sum([part.ones_mass[column] for part, column in zip(parts, choices.T, strict=True)], axis=0)
    return ProductNode(names, ones_mass, all(part.has_zero for part in parts), complete, parts, choices)


def _listed_leaf(listed: Listed, placed: Placed, prefix: str) -> ListedLeaf:
    hypotheses = listed.hypotheses
    has_ones = np.asarray(hypotheses.matrix.any(axis=1))
    rows = np.argsort(has_ones, kind="stable")
    names = [prefix + hypotheses.names[row] if has_ones[row] else ZERO for row in rows]
    ones_mass = float(placed.mass) * hypotheses.label_masses(listed.mass)[1][rows]
    return ListedLeaf(names, ones_mass, listed.has_zero, True, listed, placed.mass, placed.first, rows)


def _weight_leaf(given: WeightClass, placed: Placed, prefix: str, worst_weights: WorstWeights | None) -> WeightLeaf:
    n, levels = given.n, heaviest_first(placed.levels)
    allowed = WeightRuns(n, given.runs)
    proved = worst_weights and worst_weights(given, len(levels) == 1)
    every = None if proved else all_placements(allowed, levels)
    if every is None:
        targets = {
            placement: "" if len(extremes) == 1 else f", ones {where}"
            for weight in proved or allowed.targets
            for extremes in [extreme_placements(weight, levels)]
            for placement, where in extremes.items()
        }
    else:
        targets = {placement: _spelled_out(placement, levels) for placement in every}
    ones = [_ones(placement, levels, n) for placement in targets]
    pieces, labels = [], []
    for level, spans in zip(levels, zip(*ones, strict=True), strict=True):
        cuts = sorted({level.first, level.stop, *(end for span in spans for end in (span.start, span.stop))})
        pieces += [level.within(start, stop) for start, stop in pairwise(cuts)]
        labels += [[start in span for span in spans] for start in cuts[:-1]]
    weights, marks = list(map(sum, targets)), np.array(labels).T
    names = [
        f"{prefix}{target_name(n, weight)}{where}" if weight else ZERO
        for weight, where in zip(weights, targets.values(), strict=True)
    ]
    ones_mass = (marks * np.array([float(piece.mass) for piece in pieces])).sum(axis=1)
    complete = bool(proved or every)
    return WeightLeaf(names, ones_mass, weights[0] == 0, complete, allowed, placed.mass, pieces, marks, weights)


def _spelled_out(placement: Placement, levels: Sequence[Level]) -> str:
    if len(levels) == 1 or sum(placement) == sum(level.points for level in levels):
        return ""
    in_order = sorted(zip(levels, placement, strict=True))
    return f", ones by level {' + '.join(str(weight) for _, weight in in_order)}"


def _ones(placement: Placement, levels: Sequence[Level], n: int) -> list[range]:
    """The rarer label comes first on each level, so that opposite targets share their cuts."""
    pairs = zip(levels, placement, strict=True)
    if 2 * sum(placement) <= n:
        return [range(level.first, level.first + weight) for level, weight in pairs]
    return [range(level.stop - weight, level.stop) for level, weight in pairs]
