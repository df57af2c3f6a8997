"""The steps in the proof of Theorem 3.2. Each looks at a pool S of M draws, and at the uniform marginal D_S on it."""

from collections.abc import Iterator
from math import e, perm

import numpy as np

from relsmart_core.claims.literal import mean_certificates, mistake_chances, worst_errors
from relsmart_core.claims.verdicts import Claim, fixed_claim
from relsmart_core.explicit import HypothesisClass, best_certifiable, hamming_ball, optimal, orient, thresholds
from relsmart_core.protocols import Floats
from relsmart_core.solvers.bernstein import Basis
from relsmart_core.solvers.highs import TOLERANCE

_POOLS = ((1, 1, 0), (1, 0, 1), (1, 1, 1), (2, 1, 0), (1, 2, 1))
"""How often each of 3 points occurs."""


def _excesses(hypotheses: HypothesisClass, m: int, size: int) -> tuple[float, float]:
    """The most by which a line of Equation 2, and of Equation 3, exceeds the line before it. D is uniform."""
    uniform, pools = np.full((1, hypotheses.points), 1 / hypotheses.points), Basis(hypotheses.points, size)
    chances, marginals, no_repeat = pools.chances(uniform)[0], pools.counts / size, perm(size, m) / size**m
    best = best_certifiable(hypotheses, m=m, family="all")

    def line(on_each_pool: Floats | list[float]) -> float:
        return float(1 - (1 - chances @ on_each_pool) / no_repeat)

    lines = [
        mean_certificates(best.certifier, uniform, m)[0],
        line(mean_certificates(best.certifier, marginals, m)),
        line(worst_errors(best.learner, hypotheses.matrix, marginals, m)),
        *(line([optimal(hypotheses, m=k, marginal=pool).error for pool in marginals]) for k in (m, size - 1)),
    ]
    rises = np.diff(lines)
    return float(rises[:2].max()), float(rises[2:].max())


def _equations() -> Iterator[Claim]:
    cube = hamming_ball(2, 2)
    second, third = zip(
        *(_excesses(*case) for case in [(thresholds(3), 1, 3), (cube, 2, 12), (cube, 3, 27)]), strict=True
    )
    detail = (
        "The largest rise from one line to the next, for the pair that best finds on every marginal: thresholds on 3 "
        "points with m = 1, M = 3, and the cube on 2 with m = 2, M = 12 and with m = 3, M = 27."
    )
    yield fixed_claim(
        "Equation 2",
        "A sound certifier's rate is at least 1 − (1 − its learner's mean error under D_S)/Γ, line by line.",
        max(second),
        "<=",
        0,
        rounding=1e-12,
        detail=detail,
    )
    yield fixed_claim(
        "Equation 3",
        "That is at least the same with the optimal error under D_S, on m samples and then on M − 1, line by line.",
        max(third),
        "<=",
        0,
        rounding=2 * TOLERANCE,
        detail=detail,
    )


def resampling_error(hypotheses: HypothesisClass, pool: tuple[int, ...]) -> tuple[float, float]:
    """The worst-case transductive error of Appendix D.1's learner on a pool, and the optimal error under D_S.

    Given all of the pool but the test point, it draws M − 1 of those with replacement, and runs `optimal` on them.
    """
    counts, size = np.array(pool), sum(pool)
    best, tests = optimal(hypotheses, m=size - 1, marginal=counts), np.flatnonzero(counts)
    rest = (counts - np.eye(len(counts))[tests]) / (size - 1)
    mistakes = mistake_chances(best.learner, hypotheses.matrix, rest, size - 1)[np.arange(len(tests)), :, tests]
    return float((counts[tests] @ mistakes).max() / size), best.error


def _resampling() -> Iterator[Claim]:
    ratios, excesses = [], []
    for hypotheses in (thresholds(3), hamming_ball(3, 1), hamming_ball(3, 3)):
        for pool in _POOLS:
            error, best = resampling_error(hypotheses, pool)
            ratios.append(error / best)
            excesses.append(float(orient(hypotheses, np.repeat(range(3), pool)).error) - error)
    detail = f"The largest of {len(ratios)} cases: thresholds, singletons and the cube on 3 points, with M from 2 to 4."
    yield fixed_claim(
        "Lemma 3.7, resampling",
        "The learner that resamples its training set has a transductive error of at most e times the optimal error "
        "under D_S.",
        max(ratios),
        "<=",
        e,
        detail=detail,
    )
    yield fixed_claim(
        "Lemma 3.7, OIG against resampling",
        "OIG's worst-case transductive error, minus that learner's, is at most 0.",
        max(excesses),
        "<=",
        0,
        rounding=1e-12,
        detail=detail,
    )


def claims() -> Iterator[Claim]:
    yield from _equations()
    yield from _resampling()
