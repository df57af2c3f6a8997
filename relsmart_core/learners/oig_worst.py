"""`oig-worst`: the worst learner that Definition A.3 allows. Theorem 3.2 speaks of all of them.

Any orientation with the least largest out-degree is valid. That least value is the density of the whole graph, over
all its components, and the worst orientation gives the target the smaller of its degree and that density.
`docs/certifiable.md` has the proofs.
"""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from relsmart_core.classes.constructions import ByWeight, Construction
from relsmart_core.classes.hypotheses import HypothesisClass, pack
from relsmart_core.classes.targets import Ranked
from relsmart_core.classes.weights import FewWeights, Periodic, Seen, WeightClass
from relsmart_core.errors import InputError
from relsmart_core.learners import oig
from relsmart_core.protocols import MAX_M, Curve, Floats, Ints, Route, Sampler, Setting
from relsmart_core.routes.choose import learner_curve
from relsmart_core.routes.learner import Learner
from relsmart_core.sampling.literal import SortedSamples
from relsmart_core.solvers.layers import out_degree

NAME = "oig-worst"


class _OnListed(oig._OnListed):
    def loss(self, hypotheses: HypothesisClass, mass: Floats, counts: Ints, m: int) -> Floats:
        from relsmart_core.kernels.oig_worst import worst_out_degrees  # Numba is slow to import
        from relsmart_core.kernels.tiny_work import for_work

        inside = counts[:, :-1]
        degrees = for_work(worst_out_degrees, hypotheses=len(hypotheses), samples=len(counts))
        return degrees(hypotheses.bits, pack(inside > 0), pack(inside > 1)) / (m + 1)


def _anchors(weight_class: WeightClass) -> list[list[tuple[int, int]]]:
    """For each weight, two pairs: its number of ones, and of zeros, each with the unseen points that anchor it.

    A weight is anchored at a label if the sample's labelings include every count of that label from 0 up to its own.
    """
    n, weights = weight_class.n, list(weight_class.targets)  # of a `FewWeights`, these are all

    def needs(counts: list[int]) -> list[tuple[int, int]]:
        gaps = [high - low - 1 for low, high in pairwise([-1, *counts])]
        return [(count, max(gaps[: place + 1])) for place, count in enumerate(counts)]

    zeros = needs([n - weight for weight in reversed(weights)])[::-1]
    return [list(pair) for pair in zip(needs(weights), zeros, strict=True)]


def _unseen_needed(weight_class: WeightClass) -> int:
    """With this many points unseen, every weight is anchored, and the densest component is known."""
    return max(min(needed for _, needed in pairs) for pairs in _anchors(weight_class))


class _OnProfiles(oig._OnProfiles):
    """Exact on a sample that leaves `_unseen_needed` points unseen, and an upper bound on any other."""

    def loss(self, weight_class: WeightClass, target: int, seen: Seen, draws: int) -> Floats:
        zeros, ones = seen.once
        once, unseen = zeros + ones, seen.unseen[0] + seen.unseen[1]
        depth = np.where(unseen.at_least(_unseen_needed(weight_class)), 0.0, once)
        for pairs in _anchors(weight_class):
            for count, needed in pairs:
                depth = np.maximum(depth, unseen.at_least(needed) * float(count))
        density = out_degree(once, np.zeros_like(once), np.minimum(depth, once))
        fall, rise = weight_class.run(target, seen)
        degree = ones * (fall >= 1) + zeros * (rise >= 1)
        return np.clip(np.minimum(degree, density) / float(draws), 0, 1)


class _OnRanked(oig._OnRanked):
    def loss(self, weight_class: WeightClass, ranked: Ranked, ones: range, samples: SortedSamples) -> Floats:
        return _OnProfiles().loss(weight_class, len(ones), Seen.of(samples, ones), samples.points.shape[1])


_LISTED = Learner(NAME, extra_draws=1, on_listed=_OnListed())
_BY_WEIGHT = replace(_LISTED, on_profiles=_OnProfiles(), on_ranked=_OnRanked())


def _few_weights_curve(construction: ByWeight, setting: Setting, sampler: Sampler) -> Curve:
    """Exact while the m + 1 draws must leave enough points unseen. Past that it is an upper bound, or refused."""
    curve = learner_curve(_BY_WEIGHT, construction, setting, sampler)
    needed = _unseen_needed(construction.weight_class)
    exact_reach = max(0, construction.n - needed - 1) if needed else MAX_M
    uniform = construction.marginal.is_uniform

    def route(m: int) -> Route:
        if m <= exact_reach:
            return curve.route(m)
        if not uniform:  # the few targets tried give a lower bound, which an upper bound on each would undo
            raise InputError(f"Got m = {m}; on this class and marginal, {NAME} takes m up to {exact_reach}.")
        return replace(curve.route(m), bound="upper")

    return replace(curve, route=route, reach=curve.reach if uniform else min(curve.reach, exact_reach))


def _curve(construction: Construction, setting: Setting, sampler: Sampler) -> Curve:
    if isinstance(construction, ByWeight):
        if isinstance(construction.weight_class, Periodic):  # every component is a cube of the same dimension
            return learner_curve(replace(oig.LEARNER, name=NAME), construction, setting, sampler)
        if isinstance(construction.weight_class, FewWeights) and (construction.size is None or sampler == "profile"):
            return _few_weights_curve(construction, setting, sampler)
    return learner_curve(_LISTED, construction.listed(NAME), setting, sampler)


LEARNER = Learner(NAME, own_curve=_curve)
