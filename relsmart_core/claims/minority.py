"""Section 3 on the minority class: Theorem 3.1, its lemmas, and Theorem 3.2 at the same size."""

from collections.abc import Iterator
from math import ceil, e, isqrt, log

import numpy as np
from numpy.random import Generator

from relsmart_core.claims.certificates import certificate_claims
from relsmart_core.claims.conditions import Symbols, in_force_from
from relsmart_core.claims.verdicts import Claim, measure, show
from relsmart_core.learners.majority import worst_majority_error
from relsmart_core.numerics import as_decimal
from relsmart_core.protocols import Method, Setting
from relsmart_core.weights.problems import MINORITY, minority_size, paper_certifier

ETA = 0.05
"""The additive allowance η wherever a claim needs one. The factor α is e."""

_LEMMA_C1 = ("3: Eq5",)
_LEMMA_3_5 = (*_LEMMA_C1, "3: Eq6")
_LEMMA_3_4 = (*_LEMMA_3_5, "3: Eq6 with 2xi (case 2)", "3: case 3 Hoeffding", "3: Eq4 with xi/2")
_THEOREM_3_1 = (*_LEMMA_3_4, "3: m(n)<M(n)", "3: 4xi<1/2 (gap to OIG)")
_ROUNDING = 2e-15


def exponent_claim(name: str, who: str, *, needed: int, start: int, beta: float, from_n: float) -> Claim:
    """A learner needs `needed` samples to match what `start` = m(n) samples certify."""
    bound = 2 - 14 * as_decimal(beta)
    return Claim(
        f"{name}, exponent",
        f"The samples that {who} needs are at least m(n) to the power 2 − 14β.",
        log(max(needed, 1)) / log(max(start, 2)),
        ">=",
        float(bound),
        from_n=from_n,
        vacuous=bound <= 1,
        detail=f"log {show(needed)} / log {show(start)}. From β = 1/14 the bound is at most 1: no blowup.",
    )


def claims(rng: Generator, n: int, beta: float) -> Iterator[Claim]:
    instance = MINORITY.build(Setting(n, beta))
    certifier, rare = paper_certifier(n, beta), minority_size(n, beta)
    xi = rare / n

    def error(learner: str, m: int) -> tuple[float, Method]:
        exact = instance.learners[learner]("exact")
        return measure(rng, exact if m <= exact.reach else instance.learners[learner]("auto"), m)

    (erm, erm_method), (oig, oig_method) = error("erm", rare - 1), error("oig", rare - 1)
    from_n = in_force_from(_THEOREM_3_1, beta)
    yield Claim(
        "Theorem 3.1",
        "With M(n) − 1 samples, ERM and OIG still err more than the 4ξ that m(n) samples certify.",
        min(erm, oig),
        ">",
        4 * xi,
        oig_method if oig <= erm else erm_method,
        from_n=from_n,
        vacuous=4 * xi >= 1 / 2,
        detail=f"One size of a statement about all large n. M(n) = {show(rare)}, m(n) = {show(certifier.start)}.",
    )
    yield exponent_claim("Theorem 3.1", "ERM or OIG", needed=rare, start=certifier.start, beta=beta, from_n=from_n)

    m = 3 * isqrt(rare)
    rate, _ = measure(rng, instance.certifiers["repeat"]("auto"), m)
    value, method = error("oig", ceil(e * m**2 / ETA))
    yield Claim(
        "Theorem 3.2",
        "With e·m²/η samples, OIG errs at most e times any rate certified with m samples, plus η.",
        value,
        "<=",
        e * rate + ETA,
        method,
        vacuous=e * rate + ETA >= 1 / 2,
        detail=f"One instance: the minority class, where repeat certifies {rate:.3g} at m = {show(m)}; η = {ETA}.",
    )
    yield from certificate_claims(
        "Lemma 3.4",
        certifier,
        times=4,
        rare=xi,
        error=worst_majority_error,
        from_n=in_force_from(_LEMMA_3_4, beta),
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
