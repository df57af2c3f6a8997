from itertools import product
from math import log, sqrt

import numpy as np
import pytest
from scipy.stats import binom

from relsmart_core.classes.set_system import SetSystem
from relsmart_core.learners.guessing import guess_chance
from relsmart_core.learners.validate import any_marginal_bound, error_bound, split_bound
from relsmart_core.set_system.problems import paper_certifier, repeat_certifier


def validate_error(s, x, y, m):
    """The exact error, where h_S is 0 on mass s, and the target is 0 on x of that and on y of the rest."""
    checks = np.arange(m - m // 2 + 1)

    def wins(gain, loss):
        if gain + loss == 0:
            return 0.0
        differ = binom.pmf(checks, checks[-1], min(1, gain + loss))
        return differ @ binom.sf(checks // 2, checks, gain / (gain + loss))

    own, says_one = s - x + y, binom.cdf(m // 4, m // 2, min(1, x + y))
    if_one = own + wins(s - x, x) * (x + y - own)
    if_zero = own + wins(y, max(0, 1 - s - y)) * (1 - x - y - own)
    return says_one * if_one + (1 - says_one) * if_zero


def literal_error(rng, own, target, m, trials):
    points = rng.integers(len(own), size=(trials, m))
    constant = 2 * target[points[:, : m // 2]].sum(axis=1) >= m // 2
    checks = points[:, m // 2 :]
    beats = (target[checks] != constant[:, None]).sum(axis=1) < (own != target)[checks].sum(axis=1)
    return np.where(beats, np.where(constant, 1 - target.mean(), target.mean()), (own != target).mean()).mean()


@pytest.mark.parametrize("m", [1, 2, 3, 4, 7, 12, 40])
def test_bound_covers_literal_runs_and_is_nearly_reached(m):
    system, trials, rng = SetSystem(10**6, 0.3), 50_000, np.random.default_rng(m)
    slack = sqrt(log(2 / 1e-9) / (2 * trials))  # Hoeffding, at a false-alarm rate of 1e-9
    own = np.arange(system.n) >= system.n // 2
    errors = []
    for share in (0, 0.5, 1):
        on_zeros = int(share * system.zeros)
        target = np.ones(system.n, bool)
        target[:on_zeros] = target[system.n - system.zeros + on_zeros :] = False
        errors.append(literal_error(rng, own, target, m, trials))
        exact = validate_error(0.5, on_zeros / system.n, (system.zeros - on_zeros) / system.n, m)
        assert errors[-1] == pytest.approx(exact, abs=slack)
    assert -slack < error_bound(system, m) - max(errors) < 2 * slack
    assert literal_error(rng, own, own, m, 100) == 0


@pytest.mark.parametrize("m", [1, 2, 5, 6, 31, 128, 129, 700])
@pytest.mark.parametrize(("zeros", "imbalance"), [(0.02, 0.0), (0.3, 0.0), (0.2, 0.05), (0.8, 0.1)])
def test_split_bound_holds_off_its_grid(m, zeros, imbalance):
    rng = np.random.default_rng(m)
    errors = []
    for side, total, split in [*product((-1, 1), (0, 1), np.linspace(0, 1, 9)), *rng.random((15, 3))]:
        s = 0.5 + side * imbalance
        x, y = min(s, zeros * total * split), min(1 - s, zeros * total * (1 - split))
        errors.append(validate_error(s, x, y, m))
    assert max(errors) <= split_bound(zeros, imbalance, m)
    if not imbalance:
        assert split_bound(zeros, imbalance, m) <= max(errors) + 0.03 * zeros


def test_bound_falls_to_the_share_of_zeros():
    system = SetSystem(10**60, 0.1)
    bounds = [error_bound(system, m) for m in (0, 4, 40, 400, 10**8, 10**8 + 2, 10**300)]
    assert bounds == sorted(bounds, reverse=True)
    assert bounds[-1] == pytest.approx(system.zeros / system.n, abs=1e-8)


def test_any_marginal_bound_holds_for_any_masses():
    rng = np.random.default_rng(0)
    for m in (1, 2, 9, 60, 500):
        for x, y, rest, _ in rng.dirichlet([0.3, 0.3, 1, 1], 60):
            assert validate_error(x + rest, x, y, m) <= any_marginal_bound(np.array(x + y), m)


@pytest.mark.parametrize("m", [2, 6, 15, 30])
def test_repeat_is_sound_on_two_level_marginals(m):
    """The target's zeros fill the heavy level. The chance of no repeat is summed here from scratch."""
    system = SetSystem(10**5, 0.6)
    n, heavy, rule = system.n, system.zeros, repeat_certifier(system).rule(m)
    hits = np.arange(rule.prefix + 1)
    on_heavy, on_light = (np.append(1, np.cumprod((1 - hits[:-1] / k).clip(0))) for k in (heavy, n - heavy))
    margins = []
    for mass, outside, split in product((heavy / n, 0.03, 0.1, 0.3, 0.5, 1), (0, 0.02, 0.4), (0, 0.5, 1)):
        accept = binom.pmf(hits, rule.prefix, mass) @ (on_heavy * on_light[::-1]) * (1 - outside) ** rule.prefix
        x, y = (1 - outside) * mass * split, (1 - outside) * mass * (1 - split) + outside
        error = validate_error(x + (1 - outside) * (1 - mass) / 2, x, y, m)
        margins.append((1 - (1 - rule.value) * accept - error, 1 - (1 - rule.value / 4) * accept - error))
    sound, quartered = np.min(margins, axis=0)
    assert sound >= 0
    assert quartered < 0  # the check can fail


@pytest.mark.parametrize("overlap", [0.01, 0.4, 0.6, 0.95, 1.0])
def test_support_is_sound_whatever_the_learner_does_on_another_set(overlap):
    for m, own_error in product((0, 1, 2, 5, 50), (0.0, 0.3, 1.0)):
        guess = guess_chance(overlap, m)
        output = guess / 2 + (1 - guess) * own_error
        assert 0 <= guess <= 1
        assert 1 - overlap**m * (1 - output) >= guess / 2 + (1 - guess) - 1e-15


def test_paper_outputs_six_xi_from_its_start():
    certifier = paper_certifier(SetSystem(10**60, 0.1))
    assert (certifier.start, certifier.value) == (10**48, pytest.approx(0.006))
