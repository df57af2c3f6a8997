"""`transductive`: the density of the sample's one-inclusion graph (Definition A.3), over m.

It is sound for every valid OIG, on every class and marginal. The proof is in docs/certifiers.md.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial, reduce
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from relsmart_core.classes.composites import Composite, Product, Union
from relsmart_core.classes.constructions import ByWeight, Construction, Listed
from relsmart_core.classes.hypotheses import Hypotheses, HypothesisClass, check_points
from relsmart_core.classes.target_tree import ListedLeaf, Placed, WeightLeaf
from relsmart_core.classes.weights import Seen
from relsmart_core.errors import InputError
from relsmart_core.learners.oig import LEARNER as OIG
from relsmart_core.learners.oig_parts import lowest_layers
from relsmart_core.limits import (
    AUTO_SECONDS,
    BATCH_ENTRIES,
    EXACT_SECONDS,
    check_m,
    check_sampler,
    grouping_seconds,
    largest_m,
)
from relsmart_core.marginals import OUTSIDE
from relsmart_core.numerics import EXACT_COUNT, miss_chance
from relsmart_core.protocols import CERTIFICATE, Curve, Exact, Experiment, Floats, Route, Sampler, Setting
from relsmart_core.routes.listed import MAX_SAMPLES
from relsmart_core.routes.part_samples import Sample
from relsmart_core.routes.parts.curve import in_batches
from relsmart_core.routes.parts.unlabelled import UnlabelledRoute
from relsmart_core.routes.switching import switching
from relsmart_core.sampling.counts import count_samples, draw_counts, list_samples
from relsmart_core.sampling.literal import (
    MAX_DRAWS,
    SECONDS_PER_DRAW,
    Points,
    SortedSamples,
    check_literal,
    literal_draw,
    point_sampler,
)
from relsmart_core.solvers.densest import listed_density, weight_density
from relsmart_core.solvers.gluing import Graph, glue

VERSION = "transductive-1"

COIN = 0.5
"""The certificate on an empty sample. With no label to go by, OIG errs at most as often as a coin."""


def transductive_certificate(hypotheses: Hypotheses, points: ArrayLike) -> float:
    """The certificate of one sample of a listed class. `points` are column numbers or `OUTSIDE`, with their repeats.

    Its mean over samples of m points bounds OIG's error after m − 1 labels, or more.

    >>> transductive_certificate([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1]], [0, 1, 2])
    0.25
    """
    found, drawn = HypothesisClass.of(hypotheses), np.asarray(points)
    if not drawn.size:
        return COIN
    counts = np.bincount(check_points(drawn[drawn != OUTSIDE], found.matrix), minlength=found.points + 1)
    return float(listed_density(found, counts[None])[0]) / drawn.size


def transductive_curve(construction: Construction, setting: Setting, sampler: Sampler) -> Curve:
    """The mean certificate. It is enumerated where the class is listed and that is cheap, or asked for."""
    if sampler == "exact":
        curve = _enumerated(construction.listed('sampler = "exact"'))
    else:
        curve = _sampled(construction, sampler)
        if sampler == "auto" and construction.size is not None:
            curve = _exact_where_cheap(construction.listed("transductive"), curve)
    shattered = 0
    if sampler in ("auto", "exact") and isinstance(construction, ByWeight) and construction.marginal.is_uniform:
        dimension = construction.weight_class.dimension
        shattered = curve.reach if dimension == construction.n else dimension

    def route(m: int) -> Route:
        return curve.route(m) if m > shattered else Route("exact", 1e-6)

    def prepare(m: int) -> Experiment | Exact:
        """While the class shatters every sample, the density is half of the points drawn once."""
        if m > shattered:
            return curve.prepare(m)
        return Exact(CERTIFICATE, [miss_chance(construction.n, m - 1) / 2 if m else COIN])

    return Curve(VERSION, curve.reach, route, prepare, OIG.name)


def on_a_row(construction: Construction, setting: Setting, sampler: Sampler) -> Curve:
    """For one row of a larger class, whose other rows may give any labels to the mass outside.

    Each draw there counts as a point that the class shatters. That adds half of the outside's mass to the mean.
    """
    curve, outside = transductive_curve(construction, setting, sampler), construction.marginal.outside

    def prepare(m: int) -> Experiment | Exact:
        cell, extra = curve.prepare(m), outside / 2 if m else 0.0
        if isinstance(cell, Exact):
            return Exact(CERTIFICATE, [cell.values[0] + extra])
        return replace(cell, draw=lambda rng, trials: cell.draw(rng, trials) + extra)

    return replace(curve, prepare=prepare)


def part_density(leaf: WeightLeaf | ListedLeaf, sample: Sample) -> Floats:
    """The density of one part's own graph, in each trial."""
    if isinstance(leaf, ListedLeaf):
        return listed_density(leaf.listed.hypotheses, sample.listed[leaf])
    seen = sample.by_weight[leaf].seen(leaf.no_ones)
    return weight_density(leaf.allowed, seen.once[0], seen.unseen[0])


def _sampled(construction: Construction, sampler: Sampler) -> Curve:
    if isinstance(construction, ByWeight) and not construction.marginal.has_levels:
        check_sampler(sampler, ("literal",), "the marginal lists the mass of each point")
        return _from_points(construction)
    if isinstance(construction, Listed):
        check_sampler(sampler, ("exact", "literal"), "the class is listed")
        return _from_counts(construction)
    exact = _has_formula(construction)
    if not exact and construction.size is not None and sampler != "profile":
        return _from_counts(construction.listed("transductive"))
    parts = UnlabelledRoute(construction, literal=sampler == "literal")

    def route(m: int) -> Route:
        return replace(parts.route(m), bound="none" if exact else "upper")

    def prepare(m: int) -> Experiment:
        def outputs(sample: Sample) -> Floats:
            return np.clip(_solve(construction, iter(parts.leaves), sample).density / float(m), 0, COIN)

        return parts.experiment(m, outputs)

    return Curve(VERSION, parts.reach, route, prepare)


def _from_points(construction: ByWeight) -> Curve:
    n = construction.n

    def route(m: int) -> Route:
        check_literal(n, m)
        return Route("literal", 1e-6 + 4 * SECONDS_PER_DRAW * m)

    def outputs(points: Points) -> Floats:
        seen = Seen.of(SortedSamples(points, n), range(0))
        return weight_density(construction.weight_class, seen.once[0], seen.unseen[0]) / float(points.shape[1])

    def prepare(m: int) -> Experiment:
        return Experiment(CERTIFICATE, literal_draw(point_sampler(construction.marginal, n), m, outputs))

    return Curve(VERSION, MAX_DRAWS, route, prepare)


def _from_counts(listed: Listed) -> Curve:
    def route(m: int) -> Route:
        check_m(m)
        return Route("literal", _graph_seconds(listed, m))

    def draw(m: int, rng: Generator, trials: int) -> Floats:
        return listed_density(listed.hypotheses, draw_counts(rng, listed.mass, m, trials))[:, None] / m

    def prepare(m: int) -> Experiment:
        return Experiment(CERTIFICATE, partial(in_batches, partial(draw, m), 8 * (listed.size + listed.n)))

    return Curve(VERSION, EXACT_COUNT, route, prepare)


def _enumerated(listed: Listed) -> Curve:
    reach = largest_m(lambda m: _exact_seconds(listed, m) <= EXACT_SECONDS)

    def route(m: int) -> Route:
        if m > reach:
            raise InputError(
                f"At m = {m} there are too many samples to enumerate on {listed.size:,} hypotheses and "
                f"{listed.n:,} points. Use sampler = 'literal' or 'auto', or m up to {reach}."
            )
        return Route("exact", _exact_seconds(listed, m))

    def prepare(m: int) -> Exact:
        batches = list_samples(listed.mass, m, 2, max(1, BATCH_ENTRIES // (listed.size + listed.n)))
        mean = sum(float((chance * listed_density(listed.hypotheses, counts)).sum()) for counts, chance in batches)
        return Exact(CERTIFICATE, [mean / m])

    return Curve(VERSION, reach, route, prepare)


def _exact_where_cheap(listed: Listed, sampled: Curve) -> Curve:
    exact = _enumerated(listed)

    def curve_at(m: int) -> Curve:
        return exact if m <= exact.reach and _exact_seconds(listed, m) <= AUTO_SECONDS else sampled

    return switching(sampled, curve_at)


def _graph_seconds(listed: Listed, m: int) -> float:
    return grouping_seconds(listed.size, listed.n) + 5e-8 * min(listed.size, 2 ** min(m, 20)) + 4e-8 * listed.n


def _exact_seconds(listed: Listed, m: int) -> float:
    samples = count_samples(listed.mass, m, 2)
    return 2e-4 + samples * _graph_seconds(listed, m) if samples <= MAX_SAMPLES else np.inf


class _Solved(NamedTuple):
    """In each trial, a construction's density, and its component nearest the zero vertex if `glue` can take that."""

    density: Floats
    graph: Graph | None


def _solve(
    construction: Construction, leaves: Iterator[WeightLeaf | ListedLeaf], sample: Sample, *, glued: bool = False
) -> _Solved:
    """Takes the construction's own parts from `leaves`. Only what is `glued` in a union needs its graph."""
    parts = _children(construction)
    if not isinstance(construction, Composite):
        leaf = next(leaves)
        if glued and isinstance(leaf, WeightLeaf):
            return _Solved(part_density(leaf, sample), Graph.of_layers(*lowest_layers(leaf, sample.by_weight[leaf])))
        return _Solved(part_density(leaf, sample), None)
    if isinstance(construction, Union) and len(parts) > 1:
        return _Solved(_union_density([_solve(part, leaves, sample, glued=True) for part in parts]), None)
    solved = [_solve(part, leaves, sample, glued=glued) for part in parts]
    graphs = [part.graph for part in solved if part.graph is not None]
    density = reduce(np.add, (part.density for part in solved))
    return _Solved(density, Graph.product(graphs) if len(graphs) == len(solved) else None)


def _union_density(parts: list[_Solved]) -> Floats:
    """The densest subgraph lies in one part, or holds the zero vertex.

    A part that cannot be glued takes its edges at the zero vertex itself, which adds at most 1 to its density.
    """
    graphs = [part.graph for part in parts if part.graph is not None]
    densities = [part.density + (part.graph is None) for part in parts]
    if graphs:
        present = reduce(np.logical_or, [graph.distance == 0 for graph in graphs]) | (len(graphs) < len(parts))
        densities.append(glue(graphs)[0] * present)
    return np.asarray(np.max(densities, axis=0))


def _children(construction: Construction) -> list[Construction]:
    """Its parts, with a union within a union merged into it, and likewise products."""
    kind = Union if isinstance(construction, Union) else Product
    return [part.construction for part in Placed.whole(construction).split(kind)]


def _has_formula(construction: Construction) -> bool:
    """Whether `_solve` gives the density itself: every part of a union is a `by_weight`, or a product of them."""
    for factor in Placed.whole(construction).split(Product):
        if isinstance(factor.construction, Union):
            leaves = (leaf for part in factor.split(Union) for leaf in part.split(Product))
            if not all(isinstance(leaf.construction, ByWeight) for leaf in leaves):
                return False
    return True
