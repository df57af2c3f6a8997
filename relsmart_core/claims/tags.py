"""Theorem 5.2's own learner, on a small class whose points are tagged with the marginal that draws them."""

from collections.abc import Iterator, Sequence
from typing import Self

import numpy as np
from scipy.linalg import block_diag

from relsmart_core.claims.literal import worst_errors
from relsmart_core.claims.verdicts import Claim, fixed_claim
from relsmart_core.classes.weights import FewWeights, members
from relsmart_core.explicit import expected_errors, optimal
from relsmart_core.protocols import Bools, Floats, Ints
from relsmart_core.solvers.programs import TableLearner

_POINTS = 3
_FAMILY = np.array([[1, 1, 1], [4, 1, 1], [0, 1, 2]]) / [[3], [6], [3]]


def _tag(point: int) -> int:
    return point // _POINTS


class _TagReader:
    """Reads the marginal off its first point, and runs the optimal learner for that marginal."""

    def __init__(self, learners: Sequence[TableLearner]) -> None:
        self.learners = learners

    def fit(self, points: Ints, labels: Bools) -> Self:
        self.chosen = self.learners[_tag(points[0])].fit(points % _POINTS, labels)
        return self

    def predict(self, points: Ints) -> Floats:
        return self.chosen.predict(points % _POINTS)


def claims() -> Iterator[Claim]:
    plain = members(FewWeights(_POINTS, (1, 2)))
    tagged, family = np.tile(plain, len(_FAMILY)), block_diag(*_FAMILY)
    excesses, blind = [], []
    for m in (1, 2):
        best = [optimal(plain, m=m, marginal=marginal) for marginal in _FAMILY]
        least = np.array([solution.error for solution in best])
        excesses.append(worst_errors(_TagReader([solution.learner for solution in best]), tagged, family, m) - least)
        blind.append([expected_errors("oig", tagged, m=m, marginal=marginal).max() for marginal in family] - least)
    yield fixed_claim(
        "Theorem 5.2, smart learner",
        "On a tagged family, one learner's error, minus the optimal error for each marginal, is at most 0.",
        float(np.max(excesses)),
        "<=",
        0,
        rounding=1e-6,
        detail=f"The non-constant labelings of 3 points, under {len(family)} marginals, with m = 1 and 2. OIG ignores "
        f"the tags, and its largest excess is {np.max(blind):.3g}.",
    )
