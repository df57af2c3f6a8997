import numpy as np
import pytest

from relsmart_core.errors import InputError
from relsmart_core.marginals import Marginal
from tolerances import mean_slack


def test_an_empirical_marginal_favours_no_point():
    weights = np.array([Marginal("empirical", draws=3, seed=seed).weights(5) for seed in range(2000)])
    assert np.allclose(3 * weights, np.rint(3 * weights))
    assert (abs(weights.mean(axis=0) - 1 / 5) < mean_slack(weights)).all()


def test_the_points_left_over_share_the_mass_left_over():
    marginal = Marginal("levels", levels=[[1, 0.5], [0.25, 0.3]], outside=0.5)
    assert marginal.weights(8) == pytest.approx([0.25, 0.075, 0.075, *[0.02] * 5])
    thirds = Marginal("levels", levels=[(1 / 3, 1 / 3)] * 3)
    assert [level.stop for level in thirds.levels_at(10**100)][2:] == [10**100]


@pytest.mark.parametrize(
    ("levels", "message"),
    [
        ([], "at least one"),
        ([1, 2], "pairs"),
        ([(2, 0.5), (1.5, 0.5)], "Level 2 has 1.5 points"),
        ([(2, 0.7), (2, 0.7)], "sum to 1.4"),
        ([(2, 0.5), (9, 0.5)], "Level 2 .* does not fit"),
        ([(2, 0.5), (8, 0.3)], "sum to 0.8"),
    ],
)
def test_levels_that_make_no_sense_are_refused(levels, message):
    with pytest.raises(InputError, match=message):
        Marginal("levels", levels=levels).levels_at(10)


@pytest.mark.parametrize("exponent", [0, 0.5, 1, 2])
def test_each_step_keeps_zipfs_mass(exponent):
    zipf, n = Marginal("zipf", exponent=exponent), 50_000
    steps, weights = zipf.in_steps().levels_at(n), zipf.weights(n)
    assert [float(step.mass) for step in steps] == pytest.approx(
        [weights[s.first : s.stop].sum() for s in steps], rel=1e-7
    )
    assert [zipf.at(size).label.endswith("in steps") for size in (10**7, 10**7 + 1)] == [False, True]
