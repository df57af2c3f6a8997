"""The pair that `best` finds on every marginal, as plug-ins. They stay the same while the true marginal varies."""

from copy import copy
from functools import lru_cache

from relsmart_core.classes.constructions import Construction
from relsmart_core.protocols import Floats, Ints
from relsmart_core.solvers.programs import Solution, best_on_all


@lru_cache(maxsize=16)
def _solution(construction: Construction, m: int) -> Solution:
    listed = construction.listed("best")
    return best_on_all(listed.hypotheses, listed.mass, m)


class BestLearner:
    name = "best"
    deterministic = True

    def __init__(self, construction: Construction) -> None:
        self._construction = construction

    def fit(self, points: Ints, labels: Ints) -> None:
        self._learner = copy(_solution(self._construction, len(points)).learner).fit(points, labels)

    def predict(self, points: Ints) -> Floats:
        return self._learner.predict(points)


class BestCertifier:
    name = learner = "best"

    def __init__(self, construction: Construction) -> None:
        self._construction = construction

    def certify(self, points: Ints) -> float:
        return _solution(self._construction, len(points)).certifier(points)
