"""`oig`: the one-inclusion-graph learner of Definition A.3, with the orientation of least squared out-degrees.

Each loss is the target's out-degree on m + 1 draws, over m + 1. Its mean is the error after m draws.
"""

from functools import partial
from typing import Self

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from relsmart_core.classes.examples import consistent
from relsmart_core.classes.hypotheses import Hypotheses, HypothesisClass, check_points
from relsmart_core.classes.set_system import SetSystem, draw_class
from relsmart_core.classes.targets import Ranked
from relsmart_core.classes.weights import Seen, WeightClass
from relsmart_core.learners.oig_parts import OnParts, target_degree, worst_weights
from relsmart_core.limits import grouping_seconds
from relsmart_core.numerics import miss_chance
from relsmart_core.protocols import MAX_M, Floats, Ints
from relsmart_core.routes.drawn_class import OWN_TARGET, draw_hits, drawn_curve
from relsmart_core.routes.learner import Learner, ListedLoss, ProfileLoss, RankedLoss
from relsmart_core.sampling.literal import SortedSamples
from relsmart_core.solvers.densest import listed_out_degrees
from relsmart_core.solvers.orientation import orient


class OIG:
    """The one-inclusion-graph learner. It predicts the chance of answering 1.

    Each test point is answered from `orient` of the training points and that point. So all leave-one-out
    splits of a sample use one and the same orientation, whatever the order of the points.

    >>> singletons = [[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1]]
    >>> OIG(singletons).fit([0, 1], [0, 0]).predict([0, 2])
    array([0.  , 0.25])
    """

    deterministic = True

    def __init__(self, hypotheses: Hypotheses) -> None:
        self.hypotheses = HypothesisClass.of(hypotheses)

    def fit(self, points: ArrayLike, labels: ArrayLike) -> Self:
        self._rows = consistent(self.hypotheses.matrix, points, labels)
        self._points = np.array(points, np.int64)
        return self

    def predict(self, points: ArrayLike) -> Floats:
        tests, where = np.unique(check_points(points, self.hypotheses.matrix), return_inverse=True)
        return np.array([self._chance(point) for point in tests], np.float64)[where]

    def _chance(self, point: int) -> float:
        labels = self.hypotheses.matrix[self._rows, point]
        if labels.all() or not labels.any():
            return float(labels[0])
        graph = orient(self.hypotheses, np.append(self._points, point))
        edge = graph.vertex[self._rows[[labels.argmin(), labels.argmax()]]]
        share, scale = graph.toward_one[(graph.edges == edge).all(axis=1).argmax()]
        return float(share / scale)


class _OnListed(ListedLoss):
    cap = 2

    def loss(self, hypotheses: HypothesisClass, mass: Floats, counts: Ints, m: int) -> Floats:
        return listed_out_degrees(hypotheses, counts) / (m + 1)

    def seconds(self, size: int, points: int, m: int) -> float:
        return grouping_seconds(size, points) + 5e-8 * min(size, 2 ** min(m + 1, 20))


class _OnProfiles(ProfileLoss):
    def loss(self, weight_class: WeightClass, target: int, seen: Seen, draws: int) -> Floats:
        return np.clip(target_degree(weight_class, target, seen) / float(draws), 0, 1)

    def closed_form_reach(self, weight_class: WeightClass) -> int:
        return MAX_M if weight_class.dimension == weight_class.n else weight_class.dimension - 1

    def closed_form(self, weight_class: WeightClass, m: int) -> float:
        """While the class shatters the m + 1 draws, OIG tosses a coin on an unseen point."""
        return miss_chance(weight_class.n, m) / 2


class _OnRanked(RankedLoss):
    def loss(self, weight_class: WeightClass, ranked: Ranked, ones: range, samples: SortedSamples) -> Floats:
        """The graph ignores the masses."""
        return _OnProfiles().loss(weight_class, len(ones), Seen.of(samples, ones), samples.points.shape[1])


def _drawn_loss(rng: Generator, system: SetSystem, m: int) -> float:
    _, labels = draw_class(rng, system)
    n = system.n
    mass, hits = np.append(np.full(n, 1 / n), 0), np.append(draw_hits(rng, n, m + 1), 0)
    return float(_OnListed().loss(HypothesisClass(labels), mass, hits[None], m)[0, 0])


LEARNER = Learner(
    "oig",
    extra_draws=1,
    on_listed=_OnListed(),
    on_profiles=_OnProfiles(),
    on_ranked=_OnRanked(),
    on_parts=OnParts(_OnListed()),
    worst_weights=worst_weights,
)
set_system_curve = partial(drawn_curve, "oig", _drawn_loss, OWN_TARGET)
