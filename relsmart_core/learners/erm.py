"""`erm`: the worst empirical risk minimiser, as in Theorem 3.1. An adversary picks among the consistent members."""

from functools import partial, reduce
from typing import Self

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from relsmart_core.classes.examples import count_mistakes
from relsmart_core.classes.hypotheses import Hypotheses, HypothesisClass, check_points, pack
from relsmart_core.classes.set_system import SetSystem, draw_class
from relsmart_core.classes.targets import Ranked
from relsmart_core.classes.weights import Seen, WeightClass
from relsmart_core.learners.erm_parts import OnParts, worst_weights
from relsmart_core.limits import grouping_seconds
from relsmart_core.numerics import miss_chance
from relsmart_core.protocols import MAX_M, Bools, Floats, Ints
from relsmart_core.routes.drawn_class import OWN_TARGET, draw_hits, drawn_curve
from relsmart_core.routes.learner import Learner, ListedLoss, ProfileLoss, RankedLoss
from relsmart_core.sampling.literal import Points, SortedSamples


class ERM:
    """Picks the first hypothesis with the fewest mistakes on the sample, and keeps its row as `chosen`.

    The `erm` of a sweep is the *worst* such hypothesis. Choosing that takes the target, which no learner
    sees, so it bounds this learner's error from above under any order of the rows.
    """

    deterministic = True

    def __init__(self, hypotheses: Hypotheses) -> None:
        self.hypotheses = HypothesisClass.of(hypotheses)

    def _choose(self, rows: NDArray[np.intp]) -> int:
        return int(rows[0])

    def fit(self, points: ArrayLike, labels: ArrayLike) -> Self:
        mistakes = count_mistakes(self.hypotheses.matrix, points, labels)
        self.chosen = self._choose(np.flatnonzero(mistakes == mistakes.min()))
        return self

    def predict(self, points: ArrayLike) -> Ints:
        labels = self.hypotheses.matrix[self.chosen]
        return np.asarray(labels[check_points(points, self.hypotheses.matrix)], np.int64)


def search_seconds(size: int, points: int, m: int) -> float:
    """The modelled cost of searching each group of consistent members. The groups thin out as m grows."""
    return grouping_seconds(size, points) + size * (5e-8 + 1e-10 * points) / (1 + 8 * m / points)


class _OnListed(ListedLoss):
    predictable = 2**14

    def loss(self, hypotheses: HypothesisClass, mass: Floats, counts: Ints, m: int) -> Floats:
        from relsmart_core.kernels.adversary import adversary  # Numba is slow to import

        return adversary(hypotheses, mass[:-1].tobytes()).losses(pack(counts[:, :-1] > 0))

    def loss_on(self, hypotheses: HypothesisClass, mass: Floats, counts: Ints, targets: Ints) -> Floats:
        from relsmart_core.kernels.adversary import adversary

        return adversary(hypotheses, mass[:-1].tobytes()).losses_on(pack(counts[:, :-1] > 0), targets)

    def seconds(self, size: int, points: int, m: int) -> float:
        return search_seconds(size, points, m)


class _OnProfiles(ProfileLoss):
    def loss(self, weight_class: WeightClass, target: int, seen: Seen, draws: int) -> Floats:
        wrong = reduce(np.maximum, (zeros + ones for zeros, ones in weight_class.flips(target, seen)))
        return np.clip(wrong / float(weight_class.n), 0, 1)

    def closed_form_reach(self, weight_class: WeightClass) -> int:
        return MAX_M if weight_class.dimension == weight_class.n else -1

    def closed_form(self, weight_class: WeightClass, m: int) -> float:
        """Where every labeling is a member, ERM errs on every unseen point."""
        return miss_chance(weight_class.n, m)


class _OnRanked(RankedLoss):
    passes = 3

    def loss(self, weight_class: WeightClass, ranked: Ranked, ones: range, samples: SortedSamples) -> Floats:
        """The worst consistent member flips as many unseen points as it may, and takes the heaviest."""
        points, start, stop = samples.points, ones.start, ones.stop
        is_one = (points >= start) & (points < stop)
        seen_zeros = _Label(ranked, samples, samples.first & ~is_one, points - len(ones) * (points >= stop))
        seen_ones = _Label(ranked, samples, samples.first & is_one, points - start)
        before, errors = ranked.before, []
        for false_ones, false_zeros in weight_class.flips(len(ones), Seen.of(samples, ones)):
            zeros, spared_zeros = seen_zeros.span(false_ones)
            flipped, spared_ones = seen_ones.span(false_zeros)
            on_zeros = np.where(zeros <= start, before[zeros], before[zeros + len(ones)] - ranked.share(ones))
            errors.append(on_zeros - spared_zeros + before[start + flipped] - before[start] - spared_ones)
        return np.asarray(np.clip(reduce(np.maximum, errors), 0, 1), np.float64)


class _Label:
    """The seen points of one label, given each draw's place among that label's points."""

    def __init__(self, ranked: Ranked, samples: SortedSamples, seen: Bools, place: Points) -> None:
        self.trials = len(seen)
        self.trial, draw = np.nonzero(seen)
        self.mass = ranked.masses[samples.points[self.trial, draw]]
        seen_before = np.arange(len(draw)) - self.trial.searchsorted(np.arange(self.trials))[self.trial]
        self.unseen_before = place[self.trial, draw] - seen_before

    def span(self, unseen: Floats) -> tuple[Ints, Floats]:
        """How many of the label's heaviest points hold that many unseen ones, and the mass seen among them."""
        passed = self.unseen_before < unseen[self.trial]
        length = unseen + np.bincount(self.trial, passed, self.trials)
        mass = np.bincount(self.trial, passed * self.mass, self.trials)
        return length.astype(np.int64), np.asarray(mass, np.float64)


def _drawn_loss(rng: Generator, system: SetSystem, m: int) -> float:
    _, labels = draw_class(rng, system)
    seen, wrong = draw_hits(rng, system.n, m) > 0, labels != labels[0]
    return float(wrong[~wrong[:, seen].any(axis=1)].mean(axis=1).max())


LEARNER = Learner(
    "erm",
    on_listed=_OnListed(),
    on_profiles=_OnProfiles(),
    on_ranked=_OnRanked(),
    on_parts=OnParts(_OnListed()),
    worst_weights=worst_weights,
)
set_system_curve = partial(drawn_curve, "erm", _drawn_loss, OWN_TARGET)
