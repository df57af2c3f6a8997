"""Statements about every class or every graph, checked exactly on small ones."""

from collections import Counter
from collections.abc import Iterator
from fractions import Fraction
from itertools import combinations, product
from math import ceil, e, exp

import numpy as np
from scipy.linalg import block_diag

from relsmart_core.certifiers.repeat import log_all_distinct
from relsmart_core.claims.theorems import ceiling
from relsmart_core.claims.verdicts import Claim, fixed_claim
from relsmart_core.classes.weights import FewWeights, Periodic, members
from relsmart_core.explicit import (
    HypothesisClass,
    Orientation,
    best_certifiable,
    expected_errors,
    hamming_ball,
    intervals,
    optimal,
    orient,
    thresholds,
    vc_dimension,
)
from relsmart_core.marginals import Marginal
from relsmart_core.solvers.highs import TOLERANCE


def _classes(n: int) -> list[HypothesisClass]:
    return [thresholds(n), intervals(n), hamming_ball(n, 1), hamming_ball(n, n)]


def _theorem_3_2() -> Claim:
    """On so few points, η alone covers OIG's error. The proof's last inequality is sharper, and implies the theorem."""
    excesses, excesses_at_zero = [], []
    for hypotheses, m in product(_classes(4), (1, 2, 3, 6)):
        rate = best_certifiable(hypotheses, m=m, family="subsets").error
        for eta in (0.05, 0.25, 0.75):
            draws = ceil(ceiling(m, eta))
            no_repeat = exp(log_all_distinct(draws + 1, m))
            excesses_at_zero.append(expected_errors("oig-worst", hypotheses, m=draws).max() - e * (1 - no_repeat))
            excesses.append(excesses_at_zero[-1] - e * no_repeat * rate)
    return fixed_claim(
        "Theorem 3.2, small classes",
        "With M − 1 = e·m²/η samples, the worst OIG's error minus e·Γ times the best certifiable error, minus "
        "e(1 − Γ), is at most 0. Γ is the chance that m draws from M points all differ.",
        float(max(excesses)),
        "<=",
        0,
        detail=f"The proof's own bound, which is below the theorem's. The largest of {len(excesses)} cases: "
        "thresholds, intervals, singletons and the cube on 4 points. A certificate of 0 would make it "
        f"{max(excesses_at_zero):.3g}.",
    )


def _remark_3_6() -> Claim:
    row, other = members(FewWeights(4, (0, 1, 3))), members(FewWeights(5, (0, 2, 3)))
    on_row = Marginal("weights", values=(1.0,) * 4 + (0.0,) * 5)
    changes = [
        expected_errors(learner, block_diag(row, other), m=m, marginal=on_row).max()
        - expected_errors(learner, row, m=m).max()
        for learner, m in product(("majority", "erm", "oig"), range(5))
    ]
    return fixed_claim(
        "Remark 3.6",
        "Joining minority classes on disjoint domains changes no learner's worst-case error on either.",
        float(np.abs(changes).max()),
        "<=",
        0,
        rounding=1e-12,
        detail="The largest change for majority, ERM and OIG, on a row of 4 points joined by one of 5.",
    )


def _lemma_3_7() -> Claim:
    ratios = []
    for hypotheses, size in product(_classes(3), (2, 3, 4)):
        samples = Counter(tuple(map(sample.count, range(3))) for sample in product(range(3), repeat=size))
        best = sum(
            ways * optimal(hypotheses, m=size - 1, marginal=Marginal("weights", values=counts)).error
            for counts, ways in samples.items()
        )
        ratios.append(expected_errors("oig-worst", hypotheses, m=size - 1).max() / (best / 3**size))
    return fixed_claim(
        "Lemma 3.7",
        "The worst OIG errs at most e times the best learner that knows the empirical marginal of one more draw.",
        float(max(ratios)),
        "<=",
        e,
        rounding=TOLERANCE,
        detail=f"The largest ratio in {len(ratios)} cases: four classes on 3 points, with 1 to 3 samples.",
    )


def _whole_density(graph: Orientation) -> int:
    """The least largest out-degree with whole edges, by trying every orientation."""
    choices = np.array(list(product((0, 1), repeat=len(graph.edges))))
    tails = graph.edges[np.arange(len(graph.edges)), choices]
    return int((tails[:, :, None] == np.arange(len(graph.out_degrees))).sum(axis=1).max(axis=1).min())


def _remark_a_4() -> Claim:
    cube = hamming_ball(3, 3).matrix
    graphs = [orient(rows) for size in range(1, 9) for rows in combinations(cube, size)]
    return fixed_claim(
        "Remark A.4",
        "Orienting whole edges at most doubles the largest out-degree of a fractional orientation.",
        float(max(_whole_density(graph) / graph.density for graph in graphs if len(graph.edges))),
        "<=",
        2,
        detail=f"The largest ratio over all {len(graphs)} classes on 3 points.",
    )


def _fact_c_4() -> Claim:
    densities = {n: orient(hamming_ball(n, n)).density for n in range(2, 8)}
    worst = max(densities, key=lambda n: densities[n] - n // 2)
    return fixed_claim(
        "Fact C.4",
        "On n shattered points, some orientation gives every vertex the out-degree ⌊n/2⌋.",
        float(densities[worst]),
        "<=",
        worst // 2,
        detail=f"At n = {worst}, the worst from 2 to 7, the mean out-degree is already {densities[worst]}. "
        "The proof gives ⌊n/2⌋ or ⌈n/2⌉.",
    )


def _examples(n: int) -> Iterator[Claim]:
    graph = orient(hamming_ball(n, 1))
    erm = Fraction(int(np.bincount(graph.edges.ravel()).max()), n)  # the worst ERM errs on every edge
    oig = graph.error
    yield fixed_claim(
        "Singleton example",
        "On labelings of n points with at most one 1, ERM's leave-one-out error is at least n times OIG's.",
        float(erm / oig),
        ">=",
        n,
        detail=f"At n = {n}, the errors are {erm} and {oig}.",
    )
    parity = members(Periodic(n, 2))
    yield fixed_claim(
        "Parity example, dimension",
        "The labelings of n points with an even number of ones shatter n − 1 points.",
        vc_dimension(parity).lower,
        ">=",
        n - 1,
        detail=f"At n = {n}.",
    )
    yield fixed_claim(
        "Parity example, OIG",
        "Yet OIG's leave-one-out error on those n points is 0.",
        float(orient(parity).error),
        "<=",
        0,
        detail=f"At n = {n}.",
    )


def claims() -> Iterator[Claim]:
    yield _theorem_3_2()
    yield _remark_3_6()
    yield _lemma_3_7()
    yield from _examples(8)
    yield _remark_a_4()
    yield _fact_c_4()
