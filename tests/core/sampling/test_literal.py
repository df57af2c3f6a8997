from collections import Counter
from math import comb

import numpy as np
import pytest
from numpy.random import default_rng

from relsmart_core import OUTSIDE, InputError, Marginal
from relsmart_core.sampling.literal import colliding_pairs, literal_draw, point_sampler
from tolerances import cdf_slack


@pytest.mark.parametrize(
    ("marginal", "law"),
    [
        (Marginal(), {0: 1 / 3, 1: 1 / 3, 2: 1 / 3}),
        (Marginal("weights", values=(3, 0, 1), outside=0.2), {OUTSIDE: 0.2, 0: 0.6, 2: 0.2}),
    ],
)
def test_points_follow_the_marginal(marginal, law):
    drawn = Counter(point_sampler(marginal, 3)(default_rng(1), 1000, 100).ravel().tolist())
    assert {point: count / 10**5 for point, count in drawn.items()} == pytest.approx(law, abs=cdf_slack(10**5))


def test_batches_add_up_to_the_trials():
    draw = literal_draw(point_sampler(Marginal(), 10**18), 50_000, lambda samples: samples[:, :2] / 1e18)
    losses = draw(default_rng(2), 5)
    assert losses.shape == (5, 2)
    assert len(np.unique(losses)) == 10


def test_colliding_pairs_match_a_count():
    samples = default_rng(3).integers(6, size=(50, 12))
    expected = [sum(comb(hits, 2) for hits in Counter(sample).values()) for sample in samples]
    assert colliding_pairs(samples).tolist() == expected


def test_a_huge_domain_is_refused():
    with pytest.raises(InputError, match=r"n = 1e\+19.*auto"):
        point_sampler(Marginal(), 10**19)
