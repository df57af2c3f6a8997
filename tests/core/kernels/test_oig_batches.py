"""Samples that are oriented together give what each gives alone."""

import numpy as np
import pytest

from relsmart_core.classes.hypotheses import HypothesisClass, pack
from relsmart_core.kernels.oig import out_degrees
from relsmart_core.kernels.oig_worst import worst_out_degrees


@pytest.mark.parametrize("degrees", [out_degrees, worst_out_degrees])
@pytest.mark.parametrize("points", [9, 70])
def test_a_sample_is_not_affected_by_its_batch(degrees, points):
    rng = np.random.default_rng(points)
    bits = HypothesisClass(rng.random((400, points)) < 3 / points).bits
    counts = rng.multinomial(rng.integers(points, size=100), np.full(points, 1 / points))
    seen, repeated = pack(counts > 0), pack(counts > 1)
    alone = np.vstack([degrees(bits, seen[[row]], repeated[[row]]) for row in range(len(counts))])
    assert alone.any()
    assert (degrees(bits, seen, repeated) == alone).all()
