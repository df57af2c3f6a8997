"""Section 4: Theorem 4.1 and its lemmas, on the random set system."""

from collections.abc import Iterator
from functools import partial
from math import exp, log

from numpy.random import Generator
from scipy.special import bdtr

from relsmart_core.claims.blowups import exponent_claim
from relsmart_core.claims.certificates import certificate_claims
from relsmart_core.claims.conditions import CONDITIONS, in_force_from, threshold
from relsmart_core.claims.theorems import paper_sound_from
from relsmart_core.claims.verdicts import Claim, measure, show
from relsmart_core.classes.set_system import FAILURE, SetSystem
from relsmart_core.learners.bayes import bayes_curve
from relsmart_core.learners.validate import any_marginal_bound
from relsmart_core.numerics import as_decimal, floor_power
from relsmart_core.set_system.problems import paper_certifier
from relsmart_core.solvers.posterior import digits, log_cover


def _from_n(beta: float, *lemmas: str) -> float:
    """Each lemma's constant is at least the one before, so callers list the earlier lemmas too."""
    return in_force_from((name for name in CONDITIONS if name.partition(":")[0] in lemmas), beta)


def theorem_from_n(beta: float) -> float:
    """The n from which every step of Section 4 holds."""
    return _from_n(beta, "4.2", "4.3", "4.4", "4")


def hopeless_size(system: SetSystem) -> int:
    """⌊n^(1−β)⌋: up to so many samples, Lemma 4.5 lets no learner beat a coin by much."""
    return floor_power(system.n, 1 - as_decimal(system.beta))


def _construction(system: SetSystem) -> Iterator[Claim]:
    n, beta = system.n, system.beta
    from_n = _from_n(beta, "4.2")
    yield Claim(
        "Lemma 4.2, intersections",
        "No set shares more than ξ of its points with another.",
        system.overlap,
        "<=",
        system.xi,
        "bound",
        from_n=from_n,
        detail=f"For random sets, except with chance {FAILURE:.0e}.",
    )
    points = min(n, 2 * hopeless_size(system) + 1)
    with digits(system):
        supersets = system.log_sets + float(log_cover(system, points))
    yield Claim(
        "Lemma 4.2, supersets",
        "Any 2n^(1−β) points lie in exp(n^(1−β/2)/8) sets on average, and so in at least half that many.",
        supersets,
        ">=",
        n * system.xi / 8,
        from_n=from_n,
        detail="Logarithms. By double counting, no set system at all meets the lemma before n ≈ "
        f"{show(threshold('4.2: NECESSARY (double counting)', beta))}.",
    )
    log_events = log(2 * (points + 1) / FAILURE) + points * log(2 * system.universe)
    yield Claim(
        "Lemma 4.3",
        "Among those sets, each labeling of the points has its even share, to within a factor 1 ± n^(−β).",
        supersets - (points + 1) * log(2),
        ">=",
        log(3 * log_events / system.xi**4),
        "bound",
        from_n=_from_n(beta, "4.2", "4.3"),
        detail="Logarithms of the mean number of sets for each labeling, and of the number at which Chernoff's "
        f"bound gives that for all points and labelings, except with chance {FAILURE:.0e}.",
    )


def _equation_10(system: SetSystem) -> Claim:
    m, xi = system.tester_start, system.xi
    checks = m - m // 2
    if checks < 10**6:
        most = int(checks * min(1.0, 1 / 2 + xi))
        close = 2 * float(bdtr(most, checks, 1 / 2)) - 1
    else:
        close = 1 - 2 * exp(-2 * checks * xi**2)
    bound = 4 * exp(-m * xi**2)
    return Claim(
        "Equation 10",
        "The chance that both validation errors are within ξ of the true ones is at most 4·exp(−mξ²).",
        close,
        "<=",
        bound,
        "bound",
        from_n=threshold("4.4: Eq10", system.beta),
        vacuous=bound >= 1,
        detail="A lower bound, for a target h_S with as many zeros as ones. The event is reversed: the "
        "bound is on the chance that either error is off by more.",
    )


def claims(rng: Generator, n: int, beta: float) -> Iterator[Claim]:
    system = SetSystem(n, beta)
    xi, m = system.xi, hopeless_size(system)
    best_error = partial(measure, rng, bayes_curve(system, "auto"))
    error, method = best_error(m)
    from_n, lemmas_from_n = theorem_from_n(beta), paper_sound_from("set-system", beta)
    yield Claim(
        "Theorem 4.1",
        "With n^(1−β) samples, every learner still errs more than the 7ξ that m(n) samples certify.",
        error,
        ">",
        7 * xi,
        method,
        from_n=from_n,
        vacuous=7 * xi >= 1 / 2,
        detail="One size of a statement about all large n. The error of bayes, on average over the class's draw.",
    )
    yield exponent_claim(
        "Theorem 4.1", "any learner", best_error, n=n, beta=beta, start=system.tester_start, rate=7 * xi, from_n=from_n
    )
    yield from _construction(system)
    yield from certificate_claims(
        "Lemma 4.4",
        paper_certifier(system),
        times=7,
        rare=system.zeros / n,
        error=any_marginal_bound,
        from_n=lemmas_from_n,
    )
    yield Claim(
        "Lemma 4.5",
        "With up to n^(1−β) samples, every learner errs at least 1/2 − 2n^(−β) on some set.",
        error,
        ">=",
        1 / 2 - 2 * xi**2,
        method,
        from_n=lemmas_from_n,
        vacuous=2 * xi**2 >= 1 / 2,
        detail=f"The error of bayes at m = {show(m)}, on average over the class's draw.",
    )
    yield _equation_10(system)
