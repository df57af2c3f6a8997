"""Section 3 on the minority class: Theorem 3.1, its lemmas, and Theorem 3.2 at the same size."""

from collections.abc import Iterator
from functools import partial
from math import ceil

import numpy as np
from numpy.random import Generator

from relsmart_core.claims.blowups import ceiling_claim, exponent_claim
from relsmart_core.claims.certificates import certificate_claims
from relsmart_core.claims.conditions import Symbols, in_force_from
from relsmart_core.claims.theorems import paper_sound_from
from relsmart_core.claims.verdicts import Claim, Measured, measure, show, weakest
from relsmart_core.learners.majority import worst_majority_error
from relsmart_core.protocols import Setting
from relsmart_core.weights.problems import MINORITY, minority_size, paper_certifier

_LEMMA_C1 = ("3: Eq5",)
_LEMMA_3_5 = (*_LEMMA_C1, "3: Eq6")
_GAP_TO_OIG = ("3: m(n)<M(n)", "3: 4xi<1/2 (gap to OIG)")
_ROUNDING = 2e-15


def claims(rng: Generator, n: int, beta: float) -> Iterator[Claim]:
    instance = MINORITY.build(Setting(n, beta))
    certifier, rare = paper_certifier(n, beta), minority_size(n, beta)
    xi = rare / n

    def error(learner: str, m: int) -> Measured:
        exact = instance.learners[learner]("exact")
        return measure(rng, exact if m <= exact.reach else instance.learners[learner]("auto"), m)

    def better_error(m: int) -> Measured:
        (erm, erm_method), (oig, oig_method) = error("erm", m), error("oig", m)
        return min(erm, oig), weakest([erm_method, oig_method])

    (erm, erm_method), (oig, oig_method) = error("erm", rare - 1), error("oig", rare - 1)
    from_n = max(paper_sound_from("minority", beta), in_force_from(_GAP_TO_OIG, beta))
    yield Claim(
        "Theorem 3.1",
        "With M(n) − 1 samples, ERM and OIG still err more than the 4ξ that m(n) samples certify.",
        min(erm, oig),
        ">",
        4 * xi,
        weakest([erm_method, oig_method]),
        from_n=from_n,
        vacuous=4 * xi >= 1 / 2,
        detail=f"One size of a statement about all large n. M(n) = {show(rare)}, m(n) = {show(certifier.start)}.",
    )
    yield exponent_claim(
        "Theorem 3.1", "ERM or OIG", better_error, n=n, beta=beta, start=certifier.start, rate=4 * xi, from_n=from_n
    )
    yield ceiling_claim(
        "Theorem 3.2",
        "With e·m²/η samples, the worst OIG's error minus e times any rate certified with m samples, minus η, is at "
        "most 0.",
        partial(measure, rng, instance.learners["oig-worst"]("profile")),
        partial(measure, rng, instance.certifiers["repeat"]("auto")),
        heavy=rare,
        of="oig-worst on the minority class",
    )
    yield from certificate_claims(
        "Lemma 3.4",
        certifier,
        times=4,
        rare=xi,
        error=worst_majority_error,
        from_n=paper_sound_from("minority", beta),
    )

    from_n = in_force_from(_LEMMA_3_5, beta)
    yield Claim(
        "Lemma 3.5, ERM",
        "With fewer than M(n) samples, ERM errs at least 1 − 2ξ.",
        erm,
        ">=",
        1 - 2 * xi,
        erm_method,
        from_n=from_n,
        vacuous=xi >= 1 / 2,
        rounding=_ROUNDING,
        detail="At m = M(n) − 1, where its error is least.",
    )
    yield Claim(
        "Lemma 3.5, OIG",
        "With fewer than M(n) samples, OIG errs at least 1/2.",
        oig,
        ">=",
        1 / 2,
        oig_method,
        from_n=from_n,
        detail=f"At m = M(n) − 1 it falls short by {1 / 2 - oig:.3g}, as the test point may have been seen. "
        "Theorem 3.1 survives.",
    )

    from_n = in_force_from(_LEMMA_C1, beta)
    few = ceil(Symbols(np.array(float(n)), beta).votes(np.array(xi))) if xi < 1 / 2 else 1
    yield Claim(
        "Lemma C.1, majority",
        "With ln(2/ξ)/(2(1/2 − ξ)²) samples or more, majority errs at most 2ξ.",
        max(error("majority", few + extra)[0] for extra in (0, 1)),
        "<=",
        2 * xi,
        from_n=from_n,
        vacuous=2 * xi >= 1,
        detail=f"At m = {few} and {few + 1}. Within each parity the error falls with m.",
    )
    value, method = error("erm", rare)
    yield Claim(
        "Lemma C.1, ERM",
        "With up to M(n) samples, ERM errs at least 1 − 2ξ.",
        value,
        ">=",
        1 - 2 * xi,
        method,
        from_n=from_n,
        vacuous=xi >= 1 / 2,
        rounding=_ROUNDING,
        detail="At m = M(n), where its error is least.",
    )
