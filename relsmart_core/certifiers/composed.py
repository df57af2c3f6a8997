"""A certifier composed over the parts of a construction, and its learner. The proof is in docs/certifiers.md.

A part with K of the m draws speaks with weight K/m, by `repeat` for a vote or by `transductive` for OIG.
"""

from collections.abc import Set
from dataclasses import replace
from math import isqrt

import numpy as np
from numpy.random import Generator

from relsmart_core.certifiers.on_levels import all_distinct
from relsmart_core.certifiers.repeat import Repeat
from relsmart_core.certifiers.transductive import part_density
from relsmart_core.classes.constructions import ByWeight, Construction
from relsmart_core.classes.target_tree import WeightLeaf
from relsmart_core.classes.weights import Periodic, WeightClass, WeightRuns
from relsmart_core.learners.partwise import Partwise, enclosing_product, worst_vote_error
from relsmart_core.limits import check_sampler
from relsmart_core.protocols import Curve, Experiment, Floats, Sampler
from relsmart_core.routes.learner import Learner
from relsmart_core.routes.part_samples import Sample
from relsmart_core.routes.parts.curve import literal_curve, profile_curve
from relsmart_core.routes.parts.unlabelled import UnlabelledRoute
from relsmart_core.sampling.levels import LevelSampler

SMALL_PART = 12
"""A part of up to this many points always takes `transductive`."""

_SIGNIFICANT_BITS = 10


class Composed:
    """The composed certifiers of a construction: one for each set of parts that vote.

    Attributes
    ----------
    may_vote
        The numbers of the parts on which `repeat` can be the lower, with their most points of a rarer label.
    """

    def __init__(self, construction: Construction) -> None:
        self.construction, self.product = construction, enclosing_product(construction)
        self.may_vote = {
            number: heavy
            for number, part in enumerate(self.product.parts)
            if part.n > SMALL_PART and (heavy := heavy_points(part))
        }
        self._profiles = UnlabelledRoute(self.product, literal=False)

    def lowest(self, rng: Generator, m: int, trials: int) -> tuple[frozenset[int], float]:
        """The parts on which `repeat` is the lower in so many trials, and the mean certificate if those vote."""

        def both(rng: Generator, sample: Sample) -> Floats:
            densities = [part_density(leaf, sample) for leaf in self._profiles.leaves]
            votes = [self._vote_term(rng, self._profiles, number, sample) for number in self.may_vote]
            return np.asarray(np.column_stack([*densities, *votes]) / float(m))

        means = self._profiles.experiment_with_coins(m, both).draw(rng, trials).mean(axis=0)
        terms, votes = np.split(means, [len(self.product.parts)])
        voting = {number: vote for number, vote in zip(self.may_vote, votes, strict=True) if vote < terms[number]}
        return frozenset(voting), float(sum(voting.get(number, term) for number, term in enumerate(terms)))

    def certifier(self, voting: Set[int], sampler: Sampler) -> Curve:
        """For m from 1 up."""
        check_sampler(sampler, ("profile", "literal"), "the certifier is composed over parts")
        parts = UnlabelledRoute(self.product, literal=True) if sampler == "literal" else self._profiles

        def outputs(rng: Generator, sample: Sample) -> Floats:
            terms = [
                self._vote_term(rng, parts, number, sample) if number in voting else part_density(leaf, sample)
                for number, leaf in enumerate(parts.leaves)
            ]
            return np.asarray(np.clip(np.sum(terms, axis=0) / float(sample.draws), 0, 1))

        def prepare(m: int) -> Experiment:
            cell = parts.experiment_with_coins(m, outputs)
            return replace(cell, bias=2 * cell.bias)  # a vote's prefix is a second profile

        return Curve("composed-1", parts.reach, parts.route, prepare)

    def learner(self, voting: Set[int], sampler: Sampler) -> Curve:
        check_sampler(sampler, ("profile", "literal"), "the learner is composed over parts")
        build = literal_curve if sampler == "literal" else profile_curve
        learner = Learner("partwise", extra_draws=1, worst_weights=_worst_weights)
        return build(self.construction, learner, Partwise(self.product, voting))

    def _vote_term(self, rng: Generator, parts: UnlabelledRoute, number: int, sample: Sample) -> Floats:
        """A part's draws, times `repeat`'s output on them. On a uniform part, the output's mean stands for it."""
        part, leaf = self.product.parts[number], parts.leaves[number]
        assert isinstance(leaf, WeightLeaf)
        draws = sample.by_weight[leaf].total("draws", ~leaf.no_ones).values
        certifier = Repeat(part.n, self.may_vote[number], _error_on_one_less)
        sizes, where = np.unique(draws, return_inverse=True)
        used, outputs = np.array([float(_rounded_down(int(size))) for size in sizes])[where], np.empty_like(draws)
        for size in np.unique(used):
            rule, trials = certifier.rule(int(size)), used == size
            if len(part.levels) == 1:
                outputs[trials] = certifier.rate(rule)
            else:
                distinct = all_distinct(LevelSampler(part.levels), rng, rule.prefix, int(trials.sum()))
                outputs[trials] = np.where(distinct, rule.value, 1.0)
        return draws * outputs


def heavy_points(part: Construction) -> int:
    """The M of `repeat` on a `by_weight`, or 0 if its members' rarer label can cover half of the points."""
    if not isinstance(part, ByWeight):
        return 0
    radius = max(WeightRuns(part.n, part.weight_class.runs).radius, 1)
    return radius if 2 * radius < part.n else 0


def _worst_weights(weight_class: WeightClass, uniform: bool) -> tuple[int, ...] | None:
    """A part with all weights, or the even ones, never votes, and OIG finds all its targets equally hard."""
    return weight_class.targets if isinstance(weight_class, Periodic) else None


def _error_on_one_less(mass: Floats, draws: int) -> Floats:
    """`repeat` on a part's K draws vouches for a vote on K − 1."""
    return worst_vote_error(mass, draws - 1)


def _rounded_down(draws: int) -> int:
    """A rule takes milliseconds to find, so from 16 up nearby counts share one: within √K, or 0.2% of K.

    >>> [_rounded_down(draws) for draws in (15, 17, 103)]
    [15, 16, 96]
    """
    dropped = max(isqrt(draws).bit_length() - 1, draws.bit_length() - _SIGNIFICANT_BITS) if draws >= 16 else 0
    return draws >> dropped << dropped
