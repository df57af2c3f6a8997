"""The two kinds of claim on a blowup: that a learner needs so many samples, and that so many are enough."""

from collections.abc import Callable
from math import ceil, e, isqrt, log

from relsmart_core.claims.theorems import LEAST_M, ceiling
from relsmart_core.claims.verdicts import Claim, Measured, show, weakest
from relsmart_core.numerics import as_decimal

ETA = 0.05
"""The additive allowance η wherever a claim needs one. The factor α is e."""


def allowed_error(rate: float) -> float:
    """What a relatively smart learner may err, where `rate` is certified."""
    return e * rate + ETA


def allowed_samples(m: int) -> int:
    """How many samples Theorem 3.2 gives it, where m samples certify."""
    return ceil(ceiling(float(m), ETA))


def exponent_claim(
    name: str,
    who: str,
    error: Callable[[int], Measured],
    *,
    n: int,
    beta: float,
    start: int,
    rate: float,
    from_n: float,
) -> Claim:
    """A learner needs many samples to keep up with the `rate` that `start` = m(n) samples certify.

    They are found by bisection on its falling `error`, from below and to within 1%.
    """
    threshold, bound = allowed_error(rate), 2 - 14 * as_decimal(beta)
    too_few, enough, methods = 0, 64 * n, []
    while enough > too_few + 1 + too_few // 100:
        m = max(too_few + 1, isqrt(too_few * enough) if too_few else isqrt(enough))
        value, method = error(m)
        too_few, enough = (m, enough) if value > threshold else (too_few, m)
        methods.append(method)
    return Claim(
        f"{name}, exponent",
        f"The samples that {who} needs are at least m(n) to the power 2 − 14β.",
        log(too_few + 1) / log(max(start, 2)),
        ">=",
        float(bound),
        weakest(methods),
        from_n=from_n,
        vacuous=bound <= 1,
        detail=f"log {show(too_few + 1)} / log {show(start)}. The first is where the error comes down to "
        f"{threshold:.3g}, e times the certified rate plus η. From β = 1/14 the bound is at most 1: no blowup.",
    )


def ceiling_claim(
    name: str, statement: str, error: Callable[[int], Measured], rate: Callable[[int], Measured], *, heavy: int, of: str
) -> Claim:
    """A learner keeps up with `repeat` on e·m²/η samples, at several m around √`heavy`, where its rate falls.

    One m would not do. Where the rate is small, η alone covers the error, so no certificate could be too low.
    Where the error is above η, the rate is so large that no learner could be too bad.
    """
    ms = sorted({max(LEAST_M, isqrt(heavy) * eighths // 8) for eighths in (1, 8, 24, 64)})
    errors, error_methods = zip(*(error(allowed_samples(m)) for m in ms), strict=True)
    rates, rate_methods = zip(*map(rate, ms), strict=True)
    excess, m, value, certified = max(
        (value - allowed_error(certified), m, value, certified)
        for m, value, certified in zip(ms, errors, rates, strict=True)
    )
    return Claim(
        name,
        statement,
        excess,
        "<=",
        0,
        weakest([*error_methods, *rate_methods]),
        vacuous=max(errors) <= ETA or allowed_error(min(rates)) >= 1 / 2,
        detail=f"The largest excess of {of}, for m from {show(ms[0])} to {show(ms[-1])} and η = {ETA}. It is at "
        f"m = {show(m)}, where repeat certifies {certified:.3g} and the error is {value:.3g}. A certificate of 0 "
        f"would make it {max(errors) - ETA:.3g}.",
    )
