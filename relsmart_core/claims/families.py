"""Section 5: how relatively smart learning depends on the family of marginals."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import combinations
from math import ceil, comb, e, exp, isqrt

from numpy.random import Generator
from scipy.special import bdtrc

from relsmart_core.certifiers.repeat import log_all_distinct
from relsmart_core.claims.minority import ETA
from relsmart_core.claims.set_system import hopeless_size, theorem_from_n
from relsmart_core.claims.verdicts import Claim, measure, show
from relsmart_core.classes.set_system import SetSystem
from relsmart_core.classes.weights import FewWeights, members
from relsmart_core.explicit import least_excess
from relsmart_core.marginals import Marginal
from relsmart_core.numerics import miss_chance
from relsmart_core.protocols import Family, Setting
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
    rate, draws = atom_rate(n, rare, m), ceil(e * m**2 / ETA)
    return Claim(
        "Corollary 5.1",
        "Theorem 3.2 holds in any family with the uniform marginal on each finite set in a member's support.",
        atom_oig_error(n, draws),
        "<=",
        e * rate + ETA,
        scope="fixed instances",
        detail=f"Put half of the mass on one atom, and half on a minority row with n = {show(n)}, M = {show(rare)}. "
        f"No uniform marginal looks like that, so {m} samples certify {rate:.2g}. The value is OIG's error after "
        f"{draws}, for η = {ETA}. The proof needs multisets, not sets.",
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


def claims(rng: Generator, n: int, beta: float) -> Iterator[Claim]:
    plain, tagged = SET_SYSTEM.build(Setting(n, beta)), TAGGED.build(Setting(n, beta))
    many, from_n = hopeless_size(SetSystem(n, beta)), theorem_from_n(beta)
    yield _corollary_5_1()

    for name, who, instance, learner, certifier in (
        ("Theorem 5.2", "On tagged sets, a learner blind to tags", tagged, "blind", "known"),
        ("Theorem 5.3", "Among the sets' uniform marginals, every learner", plain, "bayes", "support"),
    ):
        rate, _ = measure(rng, instance.certifiers[certifier]("auto"), _FEW)
        error, method = measure(rng, instance.learners[learner]("auto"), many)
        yield Claim(
            name,
            f"{who} errs more with n^(1−β) samples than e times the rate that {_FEW} certify, plus η.",
            error,
            ">",
            e * rate + ETA,
            method,
            from_n=from_n,
            vacuous=e * rate + ETA >= 1 / 2,
            detail=f"One size of a statement about all large n. {certifier} certifies {rate:.3g}; η = {ETA}.",
        )
    yield _guessing()

    few = isqrt(int(ETA * many / e))
    best, method = measure(rng, plain.learners["bayes"]("auto"), many)
    fixed, _ = measure(rng, plain.learners["validate"]("auto"), many)
    known, support, repeat = (
        e * measure(rng, plain.certifiers[name]("auto"), few)[0] + ETA for name in ("known", "support", "repeat")
    )
    yield Claim(
        "Corollary 5.4",
        "With e·m²/η samples, the best learner keeps up with the certifier for one marginal, not with that for "
        "all the sets' marginals, and again with that for every marginal.",
        min(known - fixed, best - support, repeat - best),
        ">",
        0,
        method,
        from_n=from_n,
        vacuous=support >= 1 / 2,
        detail=f"The least of the three margins, at one size and m = {show(few)}: {known - fixed:.3g} against "
        f"known, {best - support:.3g} against support and {repeat - best:.3g} against repeat.",
    )
    yield _three_points()
