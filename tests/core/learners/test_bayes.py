from fractions import Fraction
from math import ceil, comb, exp, log, prod, sqrt

import numpy as np
import pytest
from mpmath import mp
from scipy.special import ive
from scipy.stats import binom, norm

from relsmart_core.classes.set_system import SetSystem
from relsmart_core.errors import InputError
from relsmart_core.learners.bayes import bayes_curve, exact_error, transition
from relsmart_core.protocols import MAX_M
from relsmart_core.solvers.posterior import step, vote_error

TRIALS = 40_000
SLACK = sqrt(log(2 / 1e-9) / (2 * TRIALS)) / 2  # Hoeffding on [0, 1/2], at a false-alarm rate of 1e-9


def wrong_vote(others, chance):
    """By the definition: each rival is wrong with chance 1/2, and the true set adds one right vote."""
    rivals = np.arange(others + 1)
    tie = np.where(rivals % 2, binom.pmf((rivals + 1) // 2, rivals, 0.5), 0)
    return binom.pmf(rivals, others, chance) @ (binom.sf((rivals + 1) // 2, rivals, 0.5) + tie / 2)


def by_definition(n, beta, m):
    universe, sets = ceil(n ** (1 + beta)), ceil(exp(n ** (1 - beta / 2) / 4))
    total = 0.0
    for t in range(min(m, n - 1) + 1):
        onto = sum((-1) ** j * comb(t, j) * (t - j) ** m for j in range(t + 1))
        chance = prod((n - i) / (universe - i) for i in range(t + 1)) / 2**t
        total += float(Fraction(comb(n, t) * onto, n**m)) * (1 - t / n) * wrong_vote(sets - 1, chance)
    return total


def sampled(system, m, sampler):
    return bayes_curve(system, sampler).prepare(m).draw(np.random.default_rng(3), TRIALS).mean()


@pytest.mark.parametrize("others", [1, 2, 7, 20, 21, 500, 20_000])
@pytest.mark.parametrize("chance", [1e-7, 0.01, 0.4, 0.75, 0.999])
def test_vote_error_matches_the_sum(others, chance):
    found = vote_error(others * chance, chance, odd=others % 2 == 1)
    assert found == pytest.approx(wrong_vote(others, chance), abs=1e-12)


@pytest.mark.parametrize("mean", [1e-6, 1.0, 50.0, 1e8])
def test_vote_error_has_the_poisson_limit(mean):
    assert vote_error(mean, 0.0, odd=False) == pytest.approx((1 - ive(0, mean) - ive(1, mean)) / 2, abs=1e-14)


def test_known_values():
    system = SetSystem(40, 0.1)
    assert [round(exact_error(system, m), 6) for m in (2, 6)] == [0.454580, 0.287607]


@pytest.mark.parametrize(("n", "beta"), [(2, 0.5), (3, 0.1), (11, 0.01), (30, 0.3), (50, 0.9)])
def test_exact_route_matches_the_definition(n, beta):
    for m in (0, 1, 3, 8, 20, 45 * n):
        assert exact_error(SetSystem(n, beta), m) == pytest.approx(by_definition(n, beta, m), abs=1e-12)


@pytest.mark.parametrize("sampler", ["profile", "literal"])
@pytest.mark.parametrize(("n", "m"), [(40, 0), (40, 6), (1000, 132)])
def test_sampled_routes_match_the_exact_one(sampler, n, m):
    system = SetSystem(n, 0.1)
    assert sampled(system, m, sampler) == pytest.approx(exact_error(system, m), abs=SLACK)


def test_the_step_is_placed_to_a_single_point():
    n, universe = 10**5, 316_228
    t = np.arange(n - 1)
    log_rivals = n**0.95 / 4 - t * log(2) + np.cumsum(np.log((n - t) / (universe - t)))
    near = t[abs(log_rivals) < 12]
    mean = np.exp(log_rivals[near])
    expected = (1 - ive(0, mean) - ive(1, mean)) / 2
    assert step(SetSystem(n, 0.1)).at(0, 1.0 * near) == pytest.approx(expected, abs=1e-8)


def test_the_fall_is_resolved_far_below_a_float():
    """At n = 1e100 the distinct count is normal, with a spread of 1e43 around a mean of 1e93."""
    n = 10**100
    system = SetSystem(n, 0.1)
    middle = step(system).middle
    with mp.workdps(250):
        cover = mp.loggamma(n + 1) - mp.loggamma(n - middle) - mp.loggamma(10**110 + 1)
        log_rivals = mp.mpf(10**95) / 4 - middle * mp.ln2 + cover + mp.loggamma(10**110 - middle)
        centre = int(mp.log(1 - mp.mpf(middle) / n) / mp.log(1 - mp.mpf(1) / n))
    assert -log(2e10) < log_rivals < 1
    spread = int(centre / sqrt(2 * n))
    assert float(centre) == float(centre + 2 * spread)
    for z in (-1, 0, 2):
        m = centre + z * spread
        assert bayes_curve(system, "auto").route(m).method == "asymptotic"
        assert sampled(system, m, "auto") == pytest.approx(norm.sf(z) / 2, abs=SLACK)


@pytest.mark.parametrize("n", [200, 10**4, 10**9, 10**13, 10**100])
@pytest.mark.parametrize("beta", [0.01, 0.1, 0.9])
def test_closed_forms_agree_with_sampling_at_the_ends_of_the_transition(n, beta):
    system = SetSystem(n, beta)
    fall = transition(system)
    for m in (max(fall.start - 1, 0), fall.stop, MAX_M):
        assert sampled(system, m, "profile") == pytest.approx(exact_error(system, m), abs=SLACK)
    assert exact_error(system, fall.stop) == 0


def test_every_route_is_a_lower_bound_and_exact_refuses_the_fall():
    system = SetSystem(10**9, 0.1)
    inside = transition(system).start
    assert {bayes_curve(system, s).route(9).bound for s in ("auto", "exact", "literal", "profile")} == {"lower"}
    assert bayes_curve(system, "auto").route(inside).method == "profile"
    assert bayes_curve(system, "exact").reach == inside - 1
    with pytest.raises(InputError, match="no exact route"):
        bayes_curve(system, "exact").route(inside)
