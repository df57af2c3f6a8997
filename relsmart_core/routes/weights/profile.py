"""A learner under the uniform marginal, from profiles: their exact law up to n, m = 1e12, and a limit law beyond."""

from fractions import Fraction

import numpy as np
from numpy.random import Generator

from relsmart_core.classes.targets import target_name
from relsmart_core.classes.weights import Seen, WeightClass
from relsmart_core.numerics import DRAW_ERROR, EXACT_COUNT, Counts, binomial_counts
from relsmart_core.protocols import MAX_M, Curve, Experiment, Floats, Route
from relsmart_core.routes.learner import Learner, ProfileLoss
from relsmart_core.sampling.limit import limit_error
from relsmart_core.sampling.profile import draw_occupancy

VERSION = "weights-profile-1"


def profile_curve(weight_class: WeightClass, learner: Learner, rule: ProfileLoss) -> Curve:
    n, weights = weight_class.n, weight_class.targets

    def is_exact(m: int) -> bool:
        return max(m, n) <= EXACT_COUNT

    def route(m: int) -> Route:
        return Route("profile", 4e-6) if is_exact(m) else Route("asymptotic", 1e-6)

    def prepare(m: int) -> Experiment:
        draws = m + learner.extra_draws

        def draw(rng: Generator, trials: int) -> Floats:
            seen = draw_seen(rng, n, weights, draws, trials)
            return np.column_stack([rule.loss(weight_class, weight, seen[weight], draws) for weight in weights])

        names = [target_name(n, weight) for weight in weights]
        return Experiment(names, draw, 0.0 if is_exact(m) else _bias(n, weights))

    return Curve(VERSION, MAX_M, route, prepare)


def draw_seen(rng: Generator, n: int, weights: tuple[int, ...], draws: int, trials: int) -> dict[int, Seen]:
    """Profiles for a target of each weight. Opposite targets share theirs, and constant ones borrow."""
    seen = {}
    for cut in rarer_sizes(n, weights):
        on_cut = binomial_counts(rng, draws, Fraction(cut, n), trials)
        unseen_zeros, once_zeros = draw_occupancy(rng, n - cut, draws - on_cut)
        unseen_ones, once_ones = draw_occupancy(rng, cut, on_cut)
        split = Seen((unseen_zeros, unseen_ones), (once_zeros.values, once_ones.values))
        seen[n - cut], seen[cut] = split.flipped(), split
    nothing = np.zeros(trials)
    seen[0] = Seen((unseen_zeros + unseen_ones, Counts(0, nothing)), (split.once[0] + split.once[1], nothing))
    seen[n] = seen[0].flipped()
    return seen


def rarer_sizes(n: int, weights: tuple[int, ...]) -> list[int]:
    """The sizes of the targets' smaller labels, leaving out 0 unless it is the only one."""
    return sorted({min(weight, n - weight) for weight in weights} - {0}) or [0]


def _bias(n: int, weights: tuple[int, ...]) -> float:
    """The errors of the split between the labels, and of each label's limit law, for the worst target."""
    return DRAW_ERROR + max(
        sum(limit_error(size) for size in (cut, n - cut) if size > EXACT_COUNT) for cut in rarer_sizes(n, weights)
    )
