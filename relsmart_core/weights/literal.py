"""The learners from drawn points, under any marginal. One sample serves all targets."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from relsmart_core.marginals import OUTSIDE, Marginal
from relsmart_core.numerics import Counts
from relsmart_core.protocols import Curve, Experiment, Floats, Route
from relsmart_core.sampling.literal import (
    MAX_DRAWS,
    SECONDS_PER_DRAW,
    Points,
    check_literal,
    literal_draw,
    point_sampler,
    run_starts,
)
from relsmart_core.weights.classes import Seen, WeightClass
from relsmart_core.weights.losses import Learner, draws_needed, majority_loss, uniform_loss
from relsmart_core.weights.targets import target_name, target_weights


def literal_curve(weight_class: WeightClass, learner: Learner) -> Curve:
    """A learner's worst-case error under the uniform marginal."""
    n = weight_class.n
    check_literal(n)

    def route(m: int) -> Route:
        check_literal(n, m)
        return Route("literal", 1e-6 + SECONDS_PER_DRAW * m)

    def prepare(m: int) -> Experiment:
        weights, draws = target_weights(weight_class, learner, m), draws_needed(learner, m)
        targets = [range(weight) if 2 * weight <= n else range(n - weight, n) for weight in weights]

        def losses(samples: Points) -> Floats:
            if learner == "majority":
                return majority_losses(samples, targets, [Fraction(weight, n) for weight in weights])
            tally = Tally(samples, n)
            return np.column_stack(
                [uniform_loss(weight_class, learner, len(ones), tally.seen(ones), draws) for ones in targets]
            )

        names = [target_name(n, weight) for weight in weights]
        return Experiment(names, literal_draw(point_sampler(Marginal(), n), draws, losses))

    return Curve("weights-literal-1", MAX_DRAWS, route, prepare)


def majority_losses(samples: Points, targets: Sequence[range], shares: Sequence[Fraction | float]) -> Floats:
    """Majority's loss on each sample (row) for each target (column), given the targets' masses."""
    drawn = [Counts(0, _count((samples >= ones.start) & (samples < ones.stop))) for ones in targets]
    return np.column_stack(
        [majority_loss(share, ones, samples.shape[1]) for share, ones in zip(shares, drawn, strict=True)]
    )


class Tally:
    """Samples, sorted, with the first copy of each point and the points drawn once marked."""

    def __init__(self, samples: Points, n: int) -> None:
        self.n, self.points = n, np.sort(samples)
        starts = run_starts(self.points)
        self.first = starts & (self.points != OUTSIDE)
        self.lone = self.first.copy()
        self.lone[:, :-1] &= starts[:, 1:]
        self._below = {0: np.zeros((2, len(samples)))}

    def seen(self, ones: range) -> Seen:
        """The profile under the target that labels this range of points 1."""
        distinct, once = self.below(ones.stop) - self.below(ones.start)
        all_distinct, all_once = self.below(self.n)
        unseen = Counts(self.n - len(ones), distinct - all_distinct), Counts(len(ones), -distinct)
        return Seen(unseen, (all_once - once, once))

    def below(self, point: int) -> Floats:
        """The numbers of distinct and of once-seen points before this one."""
        if point not in self._below:
            earlier = self.points < point
            self._below[point] = np.array([_count(self.first & earlier), _count(self.lone & earlier)])
        return self._below[point]


def _count(marks: NDArray[np.bool_]) -> Floats:
    """The marks in each row. Packing them is several times faster than summing booleans."""
    return np.asarray(np.bitwise_count(np.packbits(marks, axis=1)).sum(axis=1), np.float64)
