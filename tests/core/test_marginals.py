import numpy as np

from relsmart_core.marginals import Marginal
from tolerances import mean_slack


def test_an_empirical_marginal_favours_no_point():
    weights = np.array([Marginal("empirical", draws=3, seed=seed).weights(5) for seed in range(2000)])
    assert np.allclose(3 * weights, np.rint(3 * weights))
    assert (abs(weights.mean(axis=0) - 1 / 5) < mean_slack(weights)).all()
