import numpy as np
import pytest

from relsmart_core.classes.hypotheses import HypothesisClass, pack
from relsmart_core.kernels import tiny_work
from relsmart_core.kernels.adversary import as_metric
from relsmart_core.kernels.erm import farthest_consistent, mean_consistent
from relsmart_core.kernels.oig import out_degrees
from relsmart_core.kernels.oig_worst import worst_out_degrees
from relsmart_core.kernels.tiny_work import MAX_HYPOTHESES, for_work, interpreted


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(12))
def test_a_kernel_gives_the_same_bits_uncompiled(seed):
    rng = np.random.default_rng(seed)
    points = [3, 6, 70][seed % 3]
    bits = HypothesisClass(rng.random((MAX_HYPOTHESES, points)) < 2 / points).bits
    mass = rng.dirichlet(np.ones(points)) if seed % 2 else np.full(points, 1 / points)
    counts = np.array([rng.multinomial(m, mass) for m in (0, 1, 3, 6, 40)])
    seen, repeated, (metric, unit) = pack(counts > 0), pack(counts > 1), as_metric(mass.tobytes())

    def results(form):
        farthest = np.empty((len(seen), len(bits)), np.int64)
        far, effort = np.full((len(bits), 1), -1, np.int32), np.zeros(len(bits), np.int64)
        for mask, out in zip(seen, farthest, strict=True):
            form(farthest_consistent)(bits, mask, metric, far, np.zeros(len(bits), bool), effort, out)
        degrees = [form(kernel)(bits, seen, repeated) for kernel in (out_degrees, worst_out_degrees)]
        return np.array([farthest, *degrees, form(mean_consistent)(bits, seen, mass, metric, unit)])

    assert (results(interpreted) == results(lambda kernel: kernel)).all()


def test_work_that_adds_up_is_compiled(monkeypatch):
    monkeypatch.setattr(tiny_work, "_steps", tiny_work.Counter())
    forms = [for_work(out_degrees, hypotheses=10, samples=400) for _ in range(4)]
    assert [form is out_degrees for form in forms] == [False, False, True, True]
    assert for_work(mean_consistent, hypotheses=MAX_HYPOTHESES + 1, samples=1) is mean_consistent
