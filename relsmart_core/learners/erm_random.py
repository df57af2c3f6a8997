"""`erm-random`: a uniformly random consistent member. It is one of the ERMs that Theorem 3.1 speaks of."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from relsmart_core.classes.hypotheses import Hypotheses, HypothesisClass, pack
from relsmart_core.learners.erm import ERM, search_seconds
from relsmart_core.protocols import Floats, Ints
from relsmart_core.routes.learner import Learner, ListedLoss


class RandomERM(ERM):
    """Picks uniformly among the distinct hypotheses with the fewest mistakes: the `erm-random` of a sweep."""

    deterministic = False

    def __init__(self, hypotheses: Hypotheses, rng: Generator) -> None:
        super().__init__(hypotheses)
        self.rng = rng

    def _choose(self, rows: NDArray[np.intp]) -> int:
        return int(self.rng.choice(rows))


class _OnListed(ListedLoss):
    def loss(self, hypotheses: HypothesisClass, mass: Floats, counts: Ints, m: int) -> Floats:
        from relsmart_core.kernels.adversary import as_metric  # Numba is slow to import
        from relsmart_core.kernels.erm import mean_consistent
        from relsmart_core.kernels.tiny_work import for_work

        mean = for_work(mean_consistent, hypotheses=len(hypotheses.bits), samples=len(counts))
        return mean(hypotheses.bits, pack(counts[:, :-1] > 0), mass, *as_metric(mass[:-1].tobytes()))

    def seconds(self, size: int, points: int, m: int) -> float:
        return search_seconds(size, points, m)


LEARNER = Learner("erm-random", on_listed=_OnListed())
