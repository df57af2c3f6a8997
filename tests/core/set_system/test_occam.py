from math import log, sqrt

import numpy as np
import pytest

from relsmart_core.errors import InputError
from relsmart_core.protocols import Setting
from relsmart_core.registry import find_problem


@pytest.mark.parametrize("m", [0, 8, 20])
def test_occam_lies_above_the_worst_erm_on_drawn_classes(m):
    learners, trials = find_problem("set-system").build(Setting(16, 0.1)).learners, 400
    occam = learners["occam"]("auto")
    (bound,) = occam.prepare(m).values
    erm = learners["erm"]("auto").prepare(m).draw(np.random.default_rng(m), trials).mean()
    assert erm <= bound + sqrt(log(1e9) / (2 * trials))  # Hoeffding, at a false-alarm rate of 1e-9
    assert bound == pytest.approx((log(33) + 1) / m if m else 1)  # k = ⌈exp(16^0.95 / 4)⌉ = 33
    assert occam.route(m).bound == "upper"


def test_a_formula_draws_no_points():
    with pytest.raises(InputError, match="formula"):
        find_problem("set-system").build(Setting(16, 0.1)).learners["occam"]("literal")
