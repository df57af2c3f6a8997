"""The learners under a marginal that is not uniform, on a class too large to list."""

from functools import reduce

import numpy as np
from numpy.typing import NDArray

from relsmart_core.errors import InputError
from relsmart_core.protocols import MAX_M, Bound, Curve, Exact, Experiment, Floats, Route, Sampler
from relsmart_core.sampling.literal import (
    MAX_DRAWS,
    SECONDS_PER_DRAW,
    Points,
    check_literal,
    literal_draw,
    weighted_sampler,
)
from relsmart_core.weights.classes import Periodic, WeightClass
from relsmart_core.weights.literal import Tally, majority_losses
from relsmart_core.weights.losses import Learner, draws_needed, oig_loss
from relsmart_core.weights.majority import majority_error
from relsmart_core.weights.targets import Ranked

_VERSION = "weights-uneven-1"


def uneven_curve(weight_class: WeightClass, ranked: Ranked, learner: Learner, sampler: Sampler) -> Curve:
    """A learner's error on a few extreme targets: a lower bound, unless they must include the worst."""
    if sampler == "profile" or (sampler == "exact" and learner != "majority"):
        raise InputError(
            f'Got sampler = "{sampler}", but {learner} draws its points when the marginal is not uniform '
            'and the class is large; use sampler = "auto".'
        )
    if learner == "majority":
        return _majority_curve(weight_class, ranked, sampler)
    targets = ranked.extremes(weight_class)
    bound: Bound = "none" if isinstance(weight_class, Periodic) else "lower"

    def route(m: int) -> Route:
        check_literal(ranked.n, m)
        return Route("literal", 2e-6 + SECONDS_PER_DRAW * m * (5 + 3 * len(targets) * (learner == "erm")), bound)

    def prepare(m: int) -> Experiment:
        draws = draws_needed(learner, m)

        def losses(samples: Points) -> Floats:
            tally = Tally(samples, ranked.n)
            if learner == "erm":
                return np.column_stack([_erm_loss(weight_class, ranked, ones, tally) for ones in targets])
            return np.column_stack([oig_loss(weight_class, len(ones), tally.seen(ones), draws) for ones in targets])

        draw = literal_draw(weighted_sampler(ranked.masses, ranked.outside), draws, losses)
        return Experiment([ranked.name(ones) for ones in targets], draw)

    return Curve(_VERSION, MAX_DRAWS, route, prepare)


def _majority_curve(weight_class: WeightClass, ranked: Ranked, sampler: Sampler) -> Curve:
    def route(m: int) -> Route:
        bound: Bound = "none" if ranked.hardest(weight_class, m)[1] else "lower"
        if sampler != "literal":
            return Route("exact", 1e-3, bound)
        check_literal(ranked.n, m)
        return Route("literal", 1e-6 + 5 * SECONDS_PER_DRAW * m, bound)

    def prepare(m: int) -> Experiment | Exact:
        targets, _ = ranked.hardest(weight_class, m)
        names, shares = [ranked.name(ones) for ones in targets], [ranked.share(ones) for ones in targets]
        if sampler != "literal":
            return Exact(names, majority_error(shares, m))
        points = weighted_sampler(ranked.masses, ranked.outside)
        return Experiment(names, literal_draw(points, m, lambda samples: majority_losses(samples, targets, shares)))

    return Curve(_VERSION, MAX_DRAWS if sampler == "literal" else MAX_M, route, prepare)


def _erm_loss(weight_class: WeightClass, ranked: Ranked, ones: range, tally: Tally) -> Floats:
    """The worst consistent member flips as many unseen points as it may, and takes the heaviest."""
    points, start, stop = tally.points, ones.start, ones.stop
    is_one = (points >= start) & (points < stop)
    seen_zeros = _Label(ranked, tally, tally.first & ~is_one, points - len(ones) * (points >= stop))
    seen_ones = _Label(ranked, tally, tally.first & is_one, points - start)
    before, errors = ranked.before, []
    for false_ones, false_zeros in weight_class.flips(len(ones), tally.seen(ones)):
        zeros, spared_zeros = seen_zeros.span(false_ones)
        flipped, spared_ones = seen_ones.span(false_zeros)
        on_zeros = np.where(zeros <= start, before[zeros], before[zeros + len(ones)] - ranked.share(ones))
        errors.append(on_zeros - spared_zeros + before[start + flipped] - before[start] - spared_ones)
    return np.asarray(np.clip(reduce(np.maximum, errors), 0, 1), np.float64)


class _Label:
    """The seen points of one label, given each draw's place among that label's points."""

    def __init__(self, ranked: Ranked, tally: Tally, seen: NDArray[np.bool_], place: Points) -> None:
        self.trials = len(seen)
        self.trial, draw = np.nonzero(seen)
        self.mass = ranked.masses[tally.points[self.trial, draw]]
        seen_before = np.arange(len(draw)) - self.trial.searchsorted(np.arange(self.trials))[self.trial]
        self.unseen_before = place[self.trial, draw] - seen_before

    def span(self, unseen: Floats) -> tuple[NDArray[np.int64], Floats]:
        """How many of the label's heaviest points hold that many unseen ones, and the mass seen among them."""
        passed = self.unseen_before < unseen[self.trial]
        length = unseen + np.bincount(self.trial, passed, self.trials)
        mass = np.bincount(self.trial, passed * self.mass, self.trials)
        return length.astype(np.int64), np.asarray(mass, np.float64)
