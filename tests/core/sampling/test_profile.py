from collections import Counter
from itertools import product

import mpmath
import numpy as np
import pytest
from numpy.random import default_rng

from relsmart_core import InputError, draw_profile
from relsmart_core.numerics import Counts
from relsmart_core.sampling.limit import limit_error, limit_occupancy
from relsmart_core.sampling.rounds import exact_occupancy
from tolerances import assert_moments, cdf_distance, cdf_slack

TRIALS = 50_000


def moments(n, m):
    """The mean and variance of the unseen and of the once-seen points, from pairs of indicators."""
    with mpmath.workdps(400):
        n = mpmath.mpf(n)
        one, two = 1 - 1 / n, 1 - 2 / n
        unseen, once = n * one**m, m * one ** (m - 1)
        unseen_pairs, once_pairs = n * (n - 1) * two**m, m * (m - 1) * one * two ** (m - 2)
        return (
            (float(m - n + unseen), float(unseen), float(unseen_pairs + unseen - unseen**2)),
            (float(once), float(once_pairs + once - once**2)),
        )


@pytest.mark.parametrize(("n", "m"), [(1, 1), (1, 9), (2, 9), (3, 4), (3, 7), (4, 7), (9, 4)])
def test_joint_law_matches_enumeration(n, m):
    law = Counter()
    for sample in product(range(n), repeat=m):
        hits = list(Counter(sample).values())
        law[m - len(hits), hits.count(1)] += n**-m
    profile = draw_profile(default_rng(1), n=n, m=m, trials=TRIALS)
    drawn = Counter(zip(profile.repeats, profile.once, strict=True))
    assert set(drawn) <= set(law)
    assert max(abs(drawn[key] / TRIALS - chance) for key, chance in law.items()) < cdf_slack(TRIALS)


@pytest.mark.parametrize(("n", "m"), [(200, 40), (200, 41), (100, 100), (30, 120), (5000, 250)])
def test_matches_drawn_points_in_distribution(n, m):
    rng, trials = default_rng(2), 20_000
    points = np.pad(np.sort(rng.integers(n, size=(trials, m))), [(0, 0), (1, 1)], constant_values=-1)
    changes = np.diff(points) != 0
    repeats, once = (~changes).sum(axis=1), (changes[:, 1:] & changes[:, :-1]).sum(axis=1)
    profile = draw_profile(rng, n=n, m=m, trials=trials)
    for ours, theirs in [
        (profile.repeats, repeats),
        (profile.once, once),
        (profile.once + 2 * profile.repeats, once + 2 * repeats),
    ]:
        assert cdf_distance(ours, theirs) < 2 * cdf_slack(trials)
    assert cdf_distance(profile.repeats, repeats + 1) > 2 * cdf_slack(trials)


@pytest.mark.parametrize(
    ("n", "m"),
    [
        *[(10**8, m) for m in (28_284, 28_285, 10**7)],  # either side of following each repeat
        *[(n, m) for n in (10**12, 10**12 + 1) for m in (10**6, 10**8, 10**12, 26 * 10**12)],
        *[(10**13, m) for m in (10**9 - 1, 10**9 + 1)],  # either side of the series in m/n
        *[(10**15, m) for m in (44 * 10**11, 46 * 10**11)],  # either side of the normal law
        (10**20, 10**15),
        (10**100, 228 * 10**100),
    ],
)
def test_moments_across_each_switch(n, m):
    (repeats, unseen, unseen_variance), (once, once_variance) = moments(n, m)
    profile = draw_profile(default_rng(3), n=n, m=m, trials=TRIALS)
    assert profile.method == ("profile" if n <= 10**12 else "asymptotic")
    assert_moments(profile.repeats - repeats if m < n else profile.unseen - unseen, unseen_variance)
    assert_moments(profile.once - once, once_variance)


@pytest.mark.parametrize("m", [10**50, 10**53, 10**60])
def test_repeats_keep_their_digits(m):
    (repeats, _, variance), _ = moments(10**100, m)
    assert_moments(draw_profile(default_rng(4), n=10**100, m=m, trials=TRIALS).repeats - repeats, variance)


@pytest.mark.parametrize("load", [1e-4, 3e-3, 0.1, 1, 6, 17])
@pytest.mark.parametrize("spread", [0, 1])
def test_limit_law_matches_the_exact_sampler(load, spread):
    rng, n = default_rng(5), 10**8
    draws = Counts(int(load * n), np.rint(rng.normal(0, spread * (load * n) ** 0.5, TRIALS)))
    unseen, once = exact_occupancy(rng, n, draws.values.astype(int))
    limit_unseen, limit_once = (counts.values for counts in limit_occupancy(rng, n, draws))
    repeats, limit_repeats = draws.values - n + unseen, draws.values - n + limit_unseen
    for exact, limit in [
        (unseen, limit_unseen),
        (once, limit_once),
        (repeats, limit_repeats),
        (once + 2 * repeats - draws.values, limit_once + 2 * limit_repeats - draws.values),
    ]:
        assert cdf_distance(exact, limit) < 2 * cdf_slack(TRIALS) + limit_error(n)


@pytest.mark.parametrize("m", [30, 85, 95, 300, 4000, 5000])
def test_stated_error_covers_the_limit_law_where_it_is_large_enough_to_see(m):
    n, trials = 1000, 500_000
    law, new = np.append(1.0, np.zeros(n)), 1 - np.arange(n + 1) / n
    for _ in range(m):
        law = law * (1 - new) + np.roll(law * new, 1)
    unseen, _ = limit_occupancy(default_rng(6), n, Counts(m, np.zeros(trials)))
    drawn = np.bincount((n - unseen.values).astype(int), minlength=n + 1) / trials
    assert np.abs(np.cumsum(drawn - law)).max() < limit_error(n) + cdf_slack(trials)


@pytest.mark.parametrize("n", [1, 5, 10**12, 10**13, 10**100])
def test_extreme_sample_sizes(n):
    rng = default_rng(7)
    for m, repeats, once in [(0, 0, 0), (1, 0, 1), (49 * n, None, None), (10**300, 1e300, 0)]:
        profile = draw_profile(rng, n=n, m=m, trials=100)
        assert (profile.once >= 0).all()
        assert ((profile.unseen >= 0) & (profile.unseen <= float(n))).all()
        if repeats is not None:
            assert (set(profile.repeats), set(profile.once)) == ({repeats}, {once})


@pytest.mark.parametrize(
    "bad", [{"n": 0}, {"n": 1e101}, {"n": 2.5}, {"m": -1}, {"m": float("nan")}, {"m": "3"}, {"trials": 0}]
)
def test_bad_sizes_are_named(bad):
    with pytest.raises(InputError, match=f"Got {next(iter(bad))} = "):
        draw_profile(default_rng(0), **{"n": 5, "m": 5, "trials": 5} | bad)
