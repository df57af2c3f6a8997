"""Section 5: how relatively smart learning depends on the family of marginals."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from functools import partial
from itertools import combinations
from math import ceil, comb, e, exp, isqrt

from numpy.random import Generator
from scipy.special import bdtrc

from relsmart_core.certifiers.repeat import log_all_distinct
from relsmart_core.claims.blowups import ETA, allowed_error, allowed_samples, ceiling_claim
from relsmart_core.claims.set_system import hopeless_size, theorem_from_n
from relsmart_core.claims.verdicts import Claim, Measured, measure, show
from relsmart_core.classes.set_system import SetSystem
from relsmart_core.classes.weights import FewWeights, members
from relsmart_core.explicit import least_excess
from relsmart_core.marginals import Marginal
from relsmart_core.numerics import miss_chance
from relsmart_core.protocols import Family, Instance, Setting
from relsmart_core.set_system.problems import SET_SYSTEM, TAGGED
from relsmart_core.solvers.highs import TOLERANCE

_FEW = 32


def atom_rate(n: int, rare: int, m: int) -> float:
    """A rate that m samples certify, when half of the mass is on one atom and half uniform on a minority row.

    The family is that marginal, and the uniform marginal on each set of its points. The learner predicts 0 on
    the atom, as every hypothesis does, and elsewhere the row's majority label, with a coin for a tie. So it
    never errs more than 1/2. The certifier outputs 1, unless the atom makes up from a quarter to three
    quarters of the sample and the other points all differ. A uniform marginal must have over m/4 points to
    give that many, so it seldom repeats the atom so often. If that is not seldom enough, the rate is 1.
    """
    least = ceil(m / 4)
    if bdtrc(least - 1, m, 1 / (least + 1)) > 1 / 2:
        return 1.0
    chances = {on_row: comb(m, on_row) / 2**m for on_row in range(m + 1)}
    error = sum(chance * (rare / n + bdtrc((r - 1) // 2, r, rare / n)) / 2 for r, chance in chances.items())
    accept = sum(chances[r] * exp(log_all_distinct(n, r)) for r in range(least, m - least + 1))
    return float(1 - (1 - error) * accept)


def atom_oig_error(n: int, m: int) -> float:
    """OIG's error under that marginal, while m + 1 points of the row are shattered: a coin on a new one."""
    return miss_chance(2 * n, m) / 4


def _corollary_5_1() -> Claim:
    n, rare, m = 10**8, 10**6, 40
    rate, draws = atom_rate(n, rare, m), allowed_samples(m)
    return Claim(
        "Corollary 5.1",
        "Theorem 3.2 holds in any family with the uniform marginal on each finite set in a member's support.",
        atom_oig_error(n, draws),
        "<=",
        allowed_error(rate),
        scope="fixed instances",
        detail='A one-word slip: "set" should be "multiset". The sentence before the corollary has it right, '
        "as closure under empirical distributions, and so read the corollary holds. Sets alone are not enough: "
        f"put half of the mass on one atom, and half on a minority row with n = {show(n)}, M = {show(rare)}. "
        f"No uniform marginal looks like that, so {m} samples certify {rate:.2g}. The value is OIG's error after "
        f"{draws}, for η = {ETA}.",
    )


def _guessing() -> Claim:
    sets = [set(points) for points in combinations(range(4), 3)]
    overlap = max(Fraction(len(a & b), len(a)) for a, b in combinations(sets, 2))
    return Claim(
        "Theorem 5.3, guessing",
        "In a family whose supports overlap by less than c < 1, the proof's 2c^m is a probability.",
        float(2 * overlap),
        "<=",
        1,
        scope="fixed instances",
        detail=f"The uniform marginals on 3 of 4 points need c > {overlap}; take m = 1. Capping it at 1 mends this.",
    )


def _three_points() -> Claim:
    uniform, pair = Marginal(), Marginal("weights", values=(1.0, 1.0, 0.0))
    families: list[Family] = [[uniform], [uniform, pair], "subsets"]
    excesses = [least_excess(members(FewWeights(3, (1, 2))), m=1, family=family).worst for family in families]
    alone, two, seven = (Fraction(excess).limit_denominator(1000) for excess in excesses)
    return Claim(
        "Corollary 5.4, three points",
        "The best learner's worst excess over the certifiable error can rise, then fall, as the family grows.",
        excesses[1],
        ">",
        max(excesses[0], excesses[2]) + 2 * TOLERANCE,
        scope="fixed instances",
        detail=f"On the non-constant labelings of 3 points with m = 1, it is {alone} for the uniform marginal, "
        f"{two} once one pair's joins, and {seven} for those on all seven subsets.",
    )


def _falls_behind(name: str, statement: str, error: Measured, rate: float, *, from_n: float, detail: str) -> Claim:
    """A lower bound on the learners' `error` is above what the certified `rate` allows."""
    (value, method), bound = error, allowed_error(rate)
    return Claim(name, statement, value, ">", bound, method, from_n=from_n, vacuous=bound >= 1 / 2, detail=detail)


def _corollary_5_4(rng: Generator, instance: Instance, system: SetSystem) -> Iterator[Claim]:
    """That a learner keeps up takes an upper bound on its error, and that none does a lower bound on all."""
    errors = {name: partial(measure, rng, instance.learners[name]("auto")) for name in ("validate", "bayes", "occam")}
    rates = {name: partial(measure, rng, instance.certifiers[name]("auto")) for name in ("support", "repeat")}
    from_n = theorem_from_n(system.beta)
    yield Claim(
        "Corollary 5.4, one marginal",
        "In a family of one marginal, a learner keeps up with any certifier: with e·m²/η samples it errs at most η.",
        errors["validate"](allowed_samples(_FEW))[0],
        "<=",
        ETA,
        "bound",
        from_n=from_n,
        detail=f"The upper bound on validate, at m = {_FEW}. The certificate is taken as 0, since the certifier known "
        "outputs that same bound.",
    )
    m = isqrt(int(ETA * hopeless_size(system) / e))
    rate, _ = rates["support"](m)
    yield _falls_behind(
        "Corollary 5.4, the sets' marginals",
        "In the family of all the sets' marginals, no learner keeps up with e·m²/η samples.",
        errors["bayes"](allowed_samples(m)),
        rate,
        from_n=from_n,
        detail=f"The lower bound bayes, at one size and m = {show(m)}, where support certifies {rate:.3g}.",
    )
    keeps_up = ceiling_claim(
        "Corollary 5.4",
        "In the family of every marginal, a learner keeps up again: with e·m²/η samples, its error minus e times the "
        "certified rate, minus η, is at most 0.",
        errors["occam"],
        rates["repeat"],
        heavy=system.zeros,
        of="occam, the upper bound on any ERM on the set system",
    )
    yield replace(keeps_up, method="bound", from_n=from_n)


def claims(rng: Generator, n: int, beta: float) -> Iterator[Claim]:
    plain, tagged = SET_SYSTEM.build(Setting(n, beta)), TAGGED.build(Setting(n, beta))
    many, from_n = hopeless_size(SetSystem(n, beta)), theorem_from_n(beta)
    yield _corollary_5_1()

    for name, who, instance, learner, certifier in (
        ("Theorem 5.2", "On tagged sets, a learner blind to tags", tagged, "blind", "known"),
        ("Theorem 5.3", "Among the sets' uniform marginals, every learner", plain, "bayes", "support"),
    ):
        rate, _ = measure(rng, instance.certifiers[certifier]("auto"), _FEW)
        yield _falls_behind(
            name,
            f"{who} errs more with n^(1−β) samples than e times the rate that {_FEW} certify, plus η.",
            measure(rng, instance.learners[learner]("auto"), many),
            rate,
            from_n=from_n,
            detail=f"One size of a statement about all large n. {certifier} certifies {rate:.3g}; η = {ETA}.",
        )
    yield _guessing()
    yield from _corollary_5_4(rng, plain, SetSystem(n, beta))
    yield _three_points()
