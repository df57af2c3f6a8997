from dataclasses import replace
from math import comb, log, sqrt

import numpy as np
import pytest

from relsmart_core.certifiers import paper
from relsmart_core.claims import families, final_union, minority, pools, set_system, tester
from relsmart_core.claims.conditions import threshold
from relsmart_core.claims.families import atom_oig_error, atom_rate
from relsmart_core.claims.verdicts import Claim
from relsmart_core.classes.set_system import SetSystem
from relsmart_core.classes.weights import FewWeights, members
from relsmart_core.explicit import expected_errors, hamming_ball
from relsmart_core.marginals import Marginal
from relsmart_core.protocols import Setting
from relsmart_core.sampling.literal import point_sampler
from relsmart_core.set_system.problems import SET_SYSTEM


def slack(trials):
    return sqrt(log(2 / 1e-9) / (2 * trials))  # Hoeffding, at a false-alarm rate of 1e-9


def test_the_rule_for_verdicts():
    claim = Claim("Lemma", "1 is at most 2", 1, "<=", 2, from_n=100)
    assert [claim.verdict(n) for n in (99, 100)] == ["not yet in force", "holds"]
    assert replace(claim, vacuous=True).verdict(100) == "vacuous at this size"
    for false in (replace(claim, value=3), replace(claim, relation=">="), replace(claim, value=2, relation=">")):
        assert false.verdict(100) == "inexact as printed"
    assert replace(claim, value=2.05, rounding=0.1).met
    with pytest.raises(FloatingPointError):
        replace(claim, value=float("nan")).verdict(100)


@pytest.mark.parametrize("beta", [0.001, 0.05, 0.124])
def test_only_the_known_slips_are_inexact_at_any_size(beta):
    starts = [threshold("3: Eq4 as printed", beta)]
    starts += [set_system.theorem_from_n(beta), threshold("3: Eq4 with xi/2", beta), tester.works_from(beta)]
    rng = np.random.default_rng(0)
    for n in [2, 3, 10, 2000, 10**7, 10**13, 10**100, *(int(n) + 1 for n in starts if n < 1e100)]:
        found = [*minority.claims(rng, n, beta), *set_system.claims(rng, n, beta), *tester.claims(n, beta)]
        found += families._corollary_5_4(rng, SET_SYSTEM.build(Setting(n, beta)), SetSystem(n, beta))
        for claim in found:
            slip = claim.name in ("Lemma 3.5, OIG", "Equation 4, next sentence", "Equation 10")
            assert claim.verdict(n) != ("holds" if slip else "inexact as printed"), (claim, n)


@pytest.mark.parametrize("m", [200, 800, 3000])
def test_the_bounds_on_the_tester_cover_literal_runs(m):
    n, trials, rng = 200, 2000, np.random.default_rng(m)
    test = paper.Tester(n, 0.4, 1.5)

    def acceptance(marginal):
        return test.accepts(point_sampler(marginal, n)(rng, trials, m)).mean()

    assert 1 - acceptance(Marginal()) <= tester.uniform_rejection(test, m) + slack(trials)
    for far in (Marginal("two-level", heavy=0.5, mass=0.9), Marginal("two-level", heavy=1, mass=0.41)):
        assert acceptance(far) <= tester.far_acceptance(test, m) + slack(trials)
    assert max(tester.uniform_rejection(test, 3000), tester.far_acceptance(test, 3000)) < 0.1  # not trivial


def test_the_tester_starts_to_work_where_a_normal_vote_does():
    """A part accepts when a nearly normal collision count is within ξ²/2 of its mean."""
    trials, rng = 400_000, np.random.default_rng(0)

    def rejection_over_xi(n):
        xi = n**-0.1
        parts = int(np.ceil(18 * log(2 / xi)))
        mean = (n**0.8 / parts) ** 2 / (2 * n)
        part = (rng.standard_normal(10 * trials) <= xi**2 / 2 * sqrt(mean)).mean()
        return (2 * rng.binomial(parts, part, trials) <= parts).mean() / xi

    start = tester.works_from(0.1)
    assert rejection_over_xi(start / 10) > 1.5
    assert rejection_over_xi(start * 10) < 0.5
    assert start < threshold("3: Eq4 with xi/2", 0.1) / 1e20


def test_oig_under_an_atom_matches_enumeration():
    n, rare = 7, 3
    hypotheses = np.pad(members(FewWeights(n, (0, rare, n - rare))), ((0, 0), (1, 0)))
    for m in range(rare):
        errors = expected_errors("oig", hypotheses, m=m, marginal=Marginal("two-level", heavy=1, mass=0.5))
        assert errors.max() == pytest.approx(atom_oig_error(n, m))


def test_the_atom_certifier_is_sound_and_reaches_its_rate():
    n, rare, m, trials, rng = 10**8, 10**6, 40, 20_000, np.random.default_rng(0)

    def accepted(points):
        atoms, distinct = (points == 0).sum(axis=1), (np.diff(np.sort(points)) > 0).sum(axis=1) + 1
        return ((atoms >= 10) & (atoms <= 30) & (atoms + distinct == m + 1)).mean()

    assert all(accepted(rng.integers(size, size=(2000, m))) < 1 / 2 for size in (1, 2, 4, 11, 20, 50, 10**6))
    points = rng.integers(1, n + 1, (trials, m)) * rng.integers(2, size=(trials, m))
    assert accepted(points) > 1 - slack(trials)
    outside_range = 2 * sum(comb(m, r) for r in range(10)) / 2**m
    assert atom_rate(n, rare, m) == pytest.approx(rare / n / 2 + outside_range, rel=0.01)
    assert atom_rate(n, rare, 4) == 1


def test_resampling_a_shattered_pool_leaves_a_coin_to_toss():
    assert pools.resampling_error(hamming_ball(3, 3), (1, 1, 1)) == pytest.approx((1 / 2, (2 / 3) ** 2 / 2))


def test_the_final_union_doubles_the_error_on_one_sample():
    *_, claim = final_union.claims()
    assert (claim.value, claim.bound) == (0.5, 0.25)
