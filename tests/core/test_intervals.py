import numpy as np
import pytest
from scipy.stats import binom

from relsmart_core.intervals import interval, tally, worst_mean

REPETITIONS, FALSE_ALARM = 2000, 1e-9


def allowed_misses(delta):
    return binom.isf(FALSE_ALARM, REPETITIONS, delta)


def running_tallies(rng, means, spread, looks=150, block=20):
    """Tallies after each of many small blocks, of shape (repetitions, looks, targets, 4)."""
    ones = rng.binomial(block, means, (REPETITIONS, looks, len(means)))
    low, high = (1 - spread) * means, (1 - spread) * means + spread
    total = ones * high + (block - ones) * low
    squares = ones * high**2 + (block - ones) * low**2
    return np.stack([np.full_like(total, block), total, squares, total / 2], axis=-1).cumsum(axis=1)


@pytest.mark.parametrize("means", [[0.5], [0.002], [0.97], [0.3] * 6, [0.3, 0.29, 0.01]])
@pytest.mark.parametrize("spread", [1.0, 0.05])
def test_covers_the_largest_mean_at_every_look(means, spread):
    lo, hi = interval(running_tallies(np.random.default_rng(1), np.array(means), spread), delta=0.05)
    missed = ((lo > max(means)) | (hi < max(means))).any(axis=1)
    assert missed.sum() <= allowed_misses(0.05)


def test_the_same_check_rejects_a_normal_interval():
    sums = running_tallies(np.random.default_rng(1), np.array([0.5]), 1.0)[..., 0, :]
    missed = (np.abs(sums[..., 1] / sums[..., 0] - 0.5) > 1.96 * np.sqrt(0.25 / sums[..., 0])).any(axis=1)
    assert missed.sum() > allowed_misses(0.05)


@pytest.mark.parametrize("seed", range(30))
def test_some_stake_has_really_won_enough_at_the_lower_end(seed):
    """The bound is checked against the martingale itself, computed from the losses."""
    rng = np.random.default_rng(seed)
    losses = rng.beta(*rng.uniform(0.2, 30, 2), size=(2 * rng.integers(100, 3000), 1))
    lo, _ = interval(tally(losses), delta=0.01)
    k = np.arange(20)
    capital = np.log1p((losses - lo) / (1 + 2.0**k / 8)).sum(axis=0)
    assert lo == 0 or (capital >= np.log(2 / 0.01 * (k + 1) * (k + 2))).any()


def test_is_within_a_small_factor_of_the_normal_width():
    losses = np.tile([[0.0], [1.0]], (500_000, 1))
    lo, hi = interval(tally(losses), delta=0.05)
    assert 1 < (hi - lo) / (2 * 1.96 * 0.5 / 1000) < 2.3


def test_tallies_add():
    losses = np.random.default_rng(2).random((40, 3))
    assert np.allclose((tally(losses[:10]) + tally(losses[10:]))[:, :3], tally(losses)[:, :3])


def test_the_estimate_does_not_drift_with_the_number_of_targets():
    rng, repetitions = np.random.default_rng(3), 400
    sums = np.array([tally((rng.random((100, 500)) < 0.3).astype(float)) for _ in range(repetitions)])
    slack = np.sqrt(np.log(4 / FALSE_ALARM) / (2 * 50 * repetitions))  # Hoeffding, for each half's 50 trials
    assert abs(worst_mean(sums).mean() - 0.3) < slack
    assert (sums[..., 1].max(axis=1) / 100).mean() - 0.3 > slack
