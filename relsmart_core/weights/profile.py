"""The learners under the uniform marginal, from profiles."""

from fractions import Fraction

import numpy as np
from numpy.random import Generator

from relsmart_core.numerics import DRAW_ERROR, EXACT_COUNT, Counts, binomial_counts
from relsmart_core.protocols import MAX_M, Curve, Experiment, Floats, Route
from relsmart_core.sampling.limit import limit_error
from relsmart_core.sampling.profile import draw_occupancy
from relsmart_core.weights.classes import Seen, WeightClass
from relsmart_core.weights.losses import Learner, draws_needed, majority_loss, uniform_loss
from relsmart_core.weights.targets import target_name, target_weights


def profile_curve(weight_class: WeightClass, learner: Learner) -> Curve:
    """A learner's worst-case error: sampled exactly up to n, m = 1e12, and from limit laws beyond."""
    n = weight_class.n

    def is_exact(m: int) -> bool:
        return m <= EXACT_COUNT and (learner == "majority" or n <= EXACT_COUNT)

    def route(m: int) -> Route:
        if learner == "majority":
            return Route("profile" if is_exact(m) else "asymptotic", 3e-7)
        return Route("profile", 4e-6) if is_exact(m) else Route("asymptotic", 1e-6)

    def prepare(m: int) -> Experiment:
        weights = target_weights(weight_class, learner, m)
        names = [target_name(n, weight) for weight in weights]

        def draw(rng: Generator, trials: int) -> Floats:
            if learner == "majority":
                return _majority_losses(rng, n, weights, m, trials)
            draws = draws_needed(learner, m)
            seen = draw_seen(rng, n, weights, draws, trials)
            return np.column_stack([uniform_loss(weight_class, learner, w, seen[w], draws) for w in weights])

        if is_exact(m):
            return Experiment(names, draw)
        return Experiment(names, draw, DRAW_ERROR if learner == "majority" else _bias(n, weights))

    return Curve("weights-profile-1", MAX_M, route, prepare)


def draw_seen(rng: Generator, n: int, weights: tuple[int, ...], draws: int, trials: int) -> dict[int, Seen]:
    """Profiles for a target of each weight. Opposite targets share theirs, and constant ones borrow."""
    seen = {}
    for cut in _cuts(n, weights):
        on_cut = binomial_counts(rng, draws, Fraction(cut, n), trials)
        unseen_zeros, once_zeros = draw_occupancy(rng, n - cut, draws - on_cut)
        unseen_ones, once_ones = draw_occupancy(rng, cut, on_cut)
        split = Seen((unseen_zeros, unseen_ones), (once_zeros.values, once_ones.values))
        seen[n - cut], seen[cut] = split.flipped(), split
    nothing = np.zeros(trials)
    seen[0] = Seen((unseen_zeros + unseen_ones, Counts(0, nothing)), (split.once[0] + split.once[1], nothing))
    seen[n] = seen[0].flipped()
    return seen


def _majority_losses(rng: Generator, n: int, weights: tuple[int, ...], m: int, trials: int) -> Floats:
    ones = {0: Counts(0, np.zeros(trials)), n: Counts(m, np.zeros(trials))}
    for cut in filter(None, _cuts(n, weights)):
        ones[cut] = binomial_counts(rng, m, Fraction(cut, n), trials)
        ones[n - cut] = m - ones[cut]
    return np.column_stack([majority_loss(Fraction(weight, n), ones[weight], m) for weight in weights])


def _cuts(n: int, weights: tuple[int, ...]) -> list[int]:
    """The sizes of the targets' smaller labels, leaving out 0 unless it is the only one."""
    return sorted({min(weight, n - weight) for weight in weights} - {0}) or [0]


def _bias(n: int, weights: tuple[int, ...]) -> float:
    """The errors of the split between the labels, and of each label's limit law, for the worst target."""
    return DRAW_ERROR + max(
        sum(limit_error(size) for size in (cut, n - cut) if size > EXACT_COUNT) for cut in _cuts(n, weights)
    )
