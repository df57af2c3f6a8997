from math import e

import numpy as np
import pytest

from relsmart_core.claims.theorems import oig_error_bound


def test_at_the_ceiling_the_bound_is_the_theorems():
    """With η = 0.05 and m = 10, the proof takes M = 2000e, and trains OIG on M − 1 points."""
    assert oig_error_bound(np.array(0.1), np.array(10.0), np.array(2000 * e - 1)) == pytest.approx(0.1 * e + 0.05)


def test_the_bound_is_vacuous_where_the_proof_says_nothing():
    bounds = oig_error_bound(np.zeros(2), np.array([0.0, 1e300]), np.array([20.0, 1e300]))
    assert (bounds >= 1).all() and np.isfinite(bounds).all()
