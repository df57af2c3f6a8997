"""`sound`: the lowest of the sound certifiers, and `certified`, the learner that it vouches for.

The candidates are `transductive`, and `repeat`: on the whole class, or composed over its parts. The choice follows
from the class, the marginal and m, and never from the sample. docs/certifiers.md has the proofs.
"""

from collections.abc import Callable, Set
from dataclasses import replace
from functools import lru_cache
from math import isqrt
from typing import get_args

import numpy as np
from numpy.random import default_rng

from relsmart_core.certifiers.composed import Composed, heavy_points
from relsmart_core.certifiers.repeat import Repeat, listed_repeat_curve, repeat_curve
from relsmart_core.certifiers.transductive import transductive_curve
from relsmart_core.classes.composites import Product, Union
from relsmart_core.classes.constructions import Construction, Listed
from relsmart_core.classes.target_tree import Placed
from relsmart_core.learners import majority, oig
from relsmart_core.protocols import Curve, Exact, Experiment, Method, Route, Sampler, Setting
from relsmart_core.routes.choose import learner_curve
from relsmart_core.routes.learner import CurveBuilder, Learner

VERSION = "sound-1"

_PILOT_TRIALS, _PILOT_SECONDS = (16, 1024), 0.05
_WHOLE = frozenset({0})


class _Choice:
    """Which parts take `repeat` and a vote. With none, `transductive` and OIG take the whole class.

    The rates are exact where that is cheap, and otherwise come from a pilot. Its stream is fixed, so that the
    certifier and its learner choose alike on every worker. Soundness does not rest on the choice.
    """

    def __init__(self, construction: Construction, setting: Setting, transductive: CurveBuilder) -> None:
        self.construction, self.setting, self.transductive = construction, setting, transductive
        self.part, *others = (part.construction for part in Placed.whole(construction).split(Product, Union))
        self.composed = Composed(construction) if others else None
        if self.composed:
            self.is_open = bool(self.composed.may_vote)
        else:
            self.is_open = isinstance(self.part, Listed) or bool(heavy_points(self.part))

    def voting(self, m: int) -> Set[int]:
        """An audit varies the true marginal, and must test one pair: the one chosen for the marginal assumed."""
        if (assumed := self.setting.assumed) is not None:
            return _recent_voting(self.construction.under(assumed), self.transductive, m)  # type: ignore[arg-type]
        transductive = self.transductive(self.construction, self.setting, "auto")
        if not 0 < m <= transductive.reach:
            return frozenset()
        if self.composed:
            voting, rate = self.composed.lowest(default_rng(0), m, _PILOT_TRIALS[1])
        else:
            voting, rate = _WHOLE, _rate(self.certifier(_WHOLE, "auto"), m)
        return voting if voting and rate < _rate(transductive, m) else frozenset()

    def certifier(self, voting: Set[int], sampler: Sampler) -> Curve:
        if self.composed:
            return self.composed.certifier(voting, sampler)
        whole, marginal = self.construction, self.construction.marginal
        if isinstance(self.part, Listed) or (self.part.size is not None and sampler in ("auto", "exact")):
            return listed_repeat_curve(self.part.listed("sound").under(marginal))
        by_levels = sampler == "auto" and marginal.has_levels
        return repeat_curve(Repeat(whole.n, heavy_points(self.part)), marginal, "profile" if by_levels else sampler)

    def learner(self, voting: Set[int], sampler: Sampler) -> Curve:
        if self.composed:
            return self.composed.learner(voting, sampler)
        return learner_curve(majority.LEARNER, self.construction, self.setting, sampler)

    def curve(self, plain: Curve, with_votes: Callable[[Set[int], Sampler], Curve], sampler: Sampler) -> Curve:
        """At each m, the cell of `plain` or of `with_votes`. A route cannot wait for the choice, so it covers both."""
        other = with_votes(frozenset(), sampler)

        def route(m: int) -> Route:
            return _covering(plain.route(m), other.route(m)) if m else plain.route(m)

        def prepare(m: int) -> Experiment | Exact:
            voting = self.voting(m)
            cell = (with_votes(voting, sampler) if voting else plain).prepare(m)
            if isinstance(cell, Exact) and route(m).method != "exact":
                values = cell.values
                return Experiment(cell.targets, lambda rng, trials: np.tile(values, (trials, 1)))
            return cell

        # `repeat` can climb back only while its prefix grows, which ends by 4√n. Later probes only cost more.
        reach = min(plain.reach, other.reach)
        seams = tuple(min(seam, 4 * isqrt(self.construction.n), reach) for seam in other.seams)
        return Curve(VERSION, reach, route, prepare, seams=seams)


@lru_cache(maxsize=8)
def _recent_voting(construction: Construction, transductive: CurveBuilder, m: int) -> Set[int]:
    """The marginals of an audit share one pilot."""
    return _Choice(construction, Setting(), transductive).voting(m)


def sound_curve(
    construction: Construction, setting: Setting, sampler: Sampler, transductive: CurveBuilder = transductive_curve
) -> Curve:
    """Where `transductive` is the only candidate, this is that curve, and vouches for `oig`."""
    choice, plain = _Choice(construction, setting, transductive), transductive(construction, setting, sampler)
    # Where it only bounds the density, the bound is itself a sound certificate, and its rate is what is measured.
    own = replace(plain, version=VERSION, route=lambda m: replace(plain.route(m), bound="none"))
    return replace(choice.curve(own, choice.certifier, sampler), certifies=LEARNER.name) if choice.is_open else own


def certified_curve(
    construction: Construction, setting: Setting, sampler: Sampler, transductive: CurveBuilder = transductive_curve
) -> Curve:
    """The learner that `sound_curve` vouches for, given the same `transductive`."""
    choice = _Choice(construction, setting, transductive)
    plain = learner_curve(oig.LEARNER, construction, setting, sampler)
    curve = choice.curve(plain, choice.learner, sampler) if choice.is_open else plain
    return replace(curve, version=f"{VERSION}, {plain.version}")


def _rate(curve: Curve, m: int) -> float:
    cell = curve.prepare(m)
    if isinstance(cell, Exact):
        return float(cell.values[0])
    trials = int(np.clip(_PILOT_SECONDS / curve.route(m).seconds, *_PILOT_TRIALS))
    return float(cell.draw(default_rng(0), trials).mean())


def _covering(*routes: Route) -> Route:
    """The least exact method, at the cost of the dearest trial."""
    sampled = [route for route in routes if route.method != "exact"] or routes
    method = max((route.method for route in routes), key=get_args(Method).index)
    lower = any(route.bound == "lower" for route in routes)
    return Route(method, max(route.seconds for route in sampled), "lower" if lower else "none")


LEARNER = Learner("certified", own_curve=certified_curve)
