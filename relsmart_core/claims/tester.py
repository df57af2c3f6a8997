"""Appendix B, and its uses in Lemmas C.3 and E.1: what the collision tester guarantees."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import product
from math import ceil, comb, exp, inf, log, log1p, sqrt

from scipy.special import bdtrc

from relsmart_core.certifiers.paper import Paper, Tester
from relsmart_core.claims.conditions import LARGEST, threshold
from relsmart_core.claims.verdicts import Claim, show
from relsmart_core.classes.set_system import SetSystem
from relsmart_core.set_system.problems import paper_certifier as set_certifier
from relsmart_core.weights.problems import paper_certifier

_SMALLEST = 1e-300
_GUARANTEE = "accepts the uniform marginal, and rejects all that are farther than ξ, each with chance 1 − ξ"


def _misled(tester: Tester, m: int, excess: float) -> float:
    """Bound the chance that half of the parts vote wrongly, if draws collide with chance (1 + excess)/n.

    With s draws in a part and a mean μ under the uniform marginal, its collisions have variance at most
    (1 + excess)·μ + 4μ²(excess + excess^1.5·√n)/(s − 1). Cantelli's inequality does the rest. Past the
    tester's slack the bound falls as the excess grows, so it covers every larger excess too.
    """
    size = m // tester.parts
    if size < 2:
        return 1.0
    variance = (1 + excess) * (tester.n / comb(size, 2))
    variance += 4 * (excess + excess**1.5 * sqrt(tester.n)) / (size - 1)
    part = variance / (variance + (excess - float(tester.slack)) ** 2)
    return max(_SMALLEST, float(bdtrc((tester.parts - 1) // 2, tester.parts, part)))


def uniform_rejection(tester: Tester, m: int) -> float:
    """Bound the chance of rejecting the uniform marginal."""
    return _misled(tester, m, 0.0)


def far_acceptance(tester: Tester, m: int) -> float:
    """Bound the chance that MTestUnif accepts, over all marginals farther than its ξ from uniform.

    Either more than q of the mass is off the set, and a draw is likely to show it, or the rest is farther
    than ξ − q (Lemma B.3), which raises the chance of a collision by a share 4(ξ − q)² or more.
    """
    xi = float(tester.xi)
    return min(max(exp(m * log1p(-q)), _misled(tester, m, 4 * (xi - q) ** 2)) for q in (xi / 2, xi / 100))


def _failure(tester: Tester, m: int) -> float:
    return max(uniform_rejection(tester, m), far_acceptance(tester, m))


def _failure_in_practice(tester: Tester, m: int) -> float:
    return max(tester.rejection(m)[0], far_acceptance(tester, m))


def works_from(beta: float) -> float:
    """About the n from which the tester of Section 3 keeps its guarantee on m(n) samples, by its limit law."""

    def fails(log_n: float) -> bool:
        n, xi = exp(log_n), exp(-beta * log_n)
        tester, m = Tester(round(n), xi, xi), int(n ** (0.5 + 3 * beta))
        return xi >= 1 / 2 or _failure_in_practice(tester, m) + tester.tooth(m) > xi

    # The tester is weakest just after it gains a part. By 200 parts, ξ is far smaller than it needs to be.
    gains = [(parts / 18 - log(2) + 1e-9) / beta for parts in range(13, 200)]
    grid = [0.0, *(log_n for log_n in gains if log_n < log(LARGEST)), log(LARGEST)]
    last = max((i for i in range(1, len(grid)) if fails(grid[i])), default=0)
    if last == len(grid) - 1:
        return inf
    low, high = grid[last : last + 2]
    while high - low > 1e-3:
        middle = (low + high) / 2
        low, high = (middle, high) if fails(middle) else (low, middle)
    return exp(high + 1e-3)


def _test_size(n: int, xi: float, delta: float) -> int:
    """m_Test(n, ξ, δ), rounded up."""
    return ceil(18 * 64 * sqrt(n) * log(2 / delta) / xi**2)


def _conditioning() -> Claim:
    def distance(p: tuple[Fraction, ...], q: tuple[Fraction, ...]) -> Fraction:
        return sum((abs(a - b) for a, b in zip(p, q, strict=True)), Fraction()) / 2

    laws = [tuple(Fraction(w, 6) for w in row) for row in product(range(7), repeat=3) if sum(row) == 6]
    slack = min(
        distance((a / (a + b), b / (a + b), Fraction()), other) - distance((a, b, off), other) + off
        for (a, b, off), other in product(laws, laws)
        if off < 1
    )
    return Claim(
        "Lemma B.3",
        "Conditioning on a set lowers a total variation distance by at most the mass off the set.",
        float(slack),
        ">=",
        0,
        "identity",
        scope="fixed instances",
        detail="It is the triangle inequality. The least slack over all pairs of distributions on three points "
        "with masses in sixths.",
    )


def _at_start(name: str, where: str, certifier: Paper, from_n: float) -> Claim:
    return Claim(
        name,
        f"On m(n) samples, with the ξ of {where}, the tester {_GUARANTEE}.",
        _failure(certifier.tester, certifier.start),
        "<=",
        float(certifier.xi),
        "bound",
        from_n=from_n,
        vacuous=certifier.xi >= 1 / 2,
        detail="The larger chance of failure, over every marginal.",
    )


def claims(n: int, beta: float) -> Iterator[Claim]:
    certifier = paper_certifier(n, beta)
    tester, xi = certifier.tester, float(certifier.xi)
    plain = Tester(n, 2 * certifier.xi, certifier.xi)  # MTestUnif(2ξ) runs TestUnif(ξ)
    short, enough = _test_size(n, xi, xi), _test_size(n, xi / 2, xi)
    printed, proof = threshold("3: Eq4 as printed", beta), threshold("3: Eq4 with xi/2", beta)
    practice = works_from(beta)

    yield Claim(
        "Lemma B.2",
        f"On m_Test(n, ξ, ξ) samples from the row, TestUnif {_GUARANTEE}.",
        max(uniform_rejection(plain, short), _misled(plain, short, 4 * xi**2)),
        "<=",
        xi,
        "bound",
        vacuous=xi >= 1 / 2,
        detail=f"The larger chance of failure, over every marginal on the row, at m = {show(short)}.",
    )
    yield _conditioning()
    yield Claim(
        "Lemma B.4",
        f"On m_Test(n, ξ/2, ξ) samples from anywhere, MTestUnif {_GUARANTEE}.",
        _failure(tester, enough),
        "<=",
        xi,
        "bound",
        vacuous=xi >= 1 / 2,
        detail=f"The larger chance of failure, over every marginal, at m = {show(enough)}.",
    )
    yield _at_start("Lemma C.3", "Section 3", certifier, proof)
    yield Claim(
        "Lemma C.3, in practice",
        "The same, from where the tester really starts to work rather than where the proof applies.",
        _failure_in_practice(tester, certifier.start),
        "<=",
        xi,
        "asymptotic",
        from_n=practice,
        vacuous=xi >= 1 / 2,
        detail=f"The tester works from n ≈ {show(practice)}. The proof needs n ≈ {show(proof)}.",
    )
    yield Claim(
        "Equation 4",
        "m(n) is at least m_Test(n, ξ, ξ).",
        certifier.start / short,
        ">=",
        1,
        from_n=printed,
        rounding=1e-9,
        detail="Their ratio, with the m(n) from which the certifier really runs its test.",
    )
    yield Claim(
        "Equation 4, next sentence",
        "Those m_Test(n, ξ, ξ) samples are as many as Lemma B.4 requires.",
        short / enough,
        ">=",
        1,
        "identity",
        detail="Their ratio, which is 1/4 at every size: Lemma B.4 needs m_Test(n, ξ/2, ξ). The equation itself is "
        f"right, from n ≈ {show(printed)}, and the sentence's conclusion holds too, from n ≈ {show(proof)}.",
    )
    in_section_4 = set_certifier(SetSystem(n, beta))
    yield _at_start("Lemma E.1", "Section 4", in_section_4, threshold("4.4: tester with xi/2", beta))
