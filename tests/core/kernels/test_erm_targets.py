import numpy as np
import pytest

from relsmart_core.classes.hypotheses import HypothesisClass, intervals, pack
from relsmart_core.kernels import adversary


@pytest.mark.parametrize("table_bytes", [0, 2**27])
@pytest.mark.parametrize("uniform", [True, False])
@pytest.mark.parametrize("structured", [True, False])
def test_the_loss_on_some_targets_is_that_of_the_farthest_consistent_member(
    structured, uniform, table_bytes, monkeypatch
):
    monkeypatch.setattr(adversary, "_TABLE_BYTES", table_bytes)
    rng = np.random.default_rng(3)
    hypotheses = intervals(66) if structured else HypothesisClass(rng.random((700, 66)) < 0.3)
    matrix, mass = hypotheses.matrix, np.full(66, 1 / 66) if uniform else rng.dirichlet(np.ones(66))
    seen = rng.random((10, 66)) < np.array([0, 0.02, 0.05, 0.05, 0.1, 0.1, 0.1, 0.2, 0.4, 1])[:, None]
    worst = adversary.Adversary(hypotheses, mass.tobytes())
    for targets in (np.array([5]), np.arange(300, 430), np.sort(rng.choice(len(matrix), 30, replace=False))):
        differ = (matrix ^ matrix[target] for target in targets)
        expected = np.transpose([np.where(wrong @ seen.T, 0, (wrong @ mass)[:, None]).max(axis=0) for wrong in differ])
        assert worst.losses_on(pack(seen), targets) == pytest.approx(expected, abs=1e-12)
