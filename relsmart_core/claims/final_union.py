"""The last step of Theorem 4.1: the union over β, in which each hypothesis is 0 on the domain of every other β.

On a set S that adds the all-zero target, which Lemma 4.4 does not treat.
"""

from collections.abc import Iterator
from typing import Self

import numpy as np
from scipy.linalg import block_diag

from relsmart_core.claims.literal import worst_errors
from relsmart_core.claims.verdicts import Claim, fixed_claim
from relsmart_core.protocols import Bools, Ints

_ZEROS = ((0, 1), (0, 4), (7, 8))
"""Where the hypotheses of the sets {0, 1, 2, 3}, {0, 4, 5, 6} and {3, 6, 7, 8} are 0. S is the first."""


def _majority(labels: Bools) -> bool:
    return bool(2 * labels.sum() >= len(labels))


class _Validate:
    """The learner A_S: the majority label of the first half of the sample, if it beats h_S on the second."""

    def __init__(self, own: Bools) -> None:
        self.own = own

    def fit(self, points: Ints, labels: Bools) -> Self:
        half = len(points) // 2
        constant = np.full(len(self.own), _majority(labels[:half]))
        self.chosen = min(self.own, constant, key=lambda guess: int((guess[points] != labels)[half:].sum()))
        return self

    def predict(self, points: Ints) -> Bools:
        return self.chosen[points]


def claims() -> Iterator[Claim]:
    system = np.array([[point not in zeros for point in range(9)] for zeros in _ZEROS])
    union = block_diag(system, system)
    on_set = (np.arange(union.shape[1]) < 4)[None] / 4
    alone, joined = (
        np.array([worst_errors(_Validate(union[0]), targets, on_set, m)[0] for m in range(1, 5)])
        for targets in (union[: len(system)], union)
    )
    detail = "Three sets of 4 among 9 points, joined with a copy."
    yield fixed_claim(
        "Theorem 4.1, final union",
        "From two samples on, the union over β raises the worst-case error of validate by at most 0.",
        float((joined - alone)[1:].max()),
        "<=",
        0,
        rounding=1e-12,
        detail=f"{detail} The largest rise for m from 2 to 4.",
    )
    yield fixed_claim(
        "Theorem 4.1, final union on one sample",
        "On one sample, the union's all-zero target makes validate err more than any target of a single β does.",
        float(joined[0]),
        ">",
        float(alone[0]),
        detail=f"{detail} Our own remark: a sweep of the set system leaves that target out.",
    )
