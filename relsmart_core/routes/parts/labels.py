"""A learner that reads only how many of its labels are 1, on any construction. Only a target's mass matters to it."""

from fractions import Fraction

import numpy as np
from numpy.random import Generator

from relsmart_core.classes.constructions import Construction
from relsmart_core.classes.shares import Shares, shares_of
from relsmart_core.numerics import DRAW_ERROR, EXACT_COUNT, Counts, binomial_counts
from relsmart_core.protocols import MAX_M, Bound, Curve, Exact, Experiment, Floats, Route
from relsmart_core.routes.learner import LabelLoss
from relsmart_core.routes.parts.curve import VERSION
from relsmart_core.sampling.literal import (
    MAX_DRAWS,
    SECONDS_PER_DRAW,
    Points,
    check_literal,
    count_marks,
    literal_draw,
    weighted_sampler,
)


class _Hardest:
    """The target whose ones have the hardest mass that the search finds. Each goal is searched for once."""

    def __init__(self, construction: Construction, rule: LabelLoss) -> None:
        self.construction, self.rule = construction, rule
        self._shares: Shares = shares_of(construction)
        self._found: dict[float, tuple[list[Fraction], bool]] = {}

    def __reduce__(self) -> tuple[type["_Hardest"], tuple[Construction, LabelLoss]]:
        return _Hardest, (self.construction, self.rule)

    def bound(self, m: int) -> Bound:
        return "none" if self._nearest(m)[1] else "lower"

    def target(self, m: int) -> tuple[list[str], Fraction, Floats]:
        """Its name, mass and error."""
        shares = self._nearest(m)[0]
        errors = self.rule.error([float(share) for share in shares], m, [float(1 - share) for share in shares])
        share = shares[errors.argmax()]
        return [f"ones of mass {float(share):.6g}"], share, errors.max(keepdims=True)

    def _nearest(self, m: int) -> tuple[list[Fraction], bool]:
        goal = self.rule.hardest_share(m)
        if goal not in self._found:
            self._found[goal] = self._shares.nearest(goal)
        return self._found[goal]


def exact_curve(construction: Construction, rule: LabelLoss) -> Curve:
    hardest = _Hardest(construction, rule)

    def prepare(m: int) -> Exact:
        names, _, errors = hardest.target(m)
        return Exact(names, errors)

    return Curve(VERSION, MAX_M, lambda m: Route("exact", 1e-3, hardest.bound(m)), prepare)


def profile_curve(construction: Construction, rule: LabelLoss) -> Curve:
    hardest = _Hardest(construction, rule)

    def route(m: int) -> Route:
        return Route("profile" if m <= EXACT_COUNT else "asymptotic", 1e-7, hardest.bound(m))

    def prepare(m: int) -> Experiment:
        names, share, _ = hardest.target(m)

        def draw(rng: Generator, trials: int) -> Floats:
            return rule.loss(share, binomial_counts(rng, m, share, trials), m)[:, None]

        return Experiment(names, draw, 0.0 if m <= EXACT_COUNT else DRAW_ERROR)

    return Curve(VERSION, MAX_M, route, prepare)


def literal_curve(construction: Construction, rule: LabelLoss) -> Curve:
    """Draws the m labels one by one."""
    hardest = _Hardest(construction, rule)

    def route(m: int) -> Route:
        check_literal(2, m)
        return Route("literal", 1e-6 + SECONDS_PER_DRAW * m, hardest.bound(m))

    def prepare(m: int) -> Experiment:
        names, share, _ = hardest.target(m)

        def losses(labels: Points) -> Floats:
            return rule.loss(share, Counts(0, count_marks(labels == 1)), m)

        return Experiment(names, literal_draw(weighted_sampler(np.array([1 - share, share], float)), m, losses))

    return Curve(VERSION, MAX_DRAWS, route, prepare)
