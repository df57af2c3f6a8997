from itertools import product
from math import log

import numpy as np
import pytest

from relsmart_core import InputError, Marginal, Setting
from relsmart_core.explicit import HypothesisClass, expected_errors, explicit_instance, intervals, optimal
from relsmart_core.learners.cover import choose_cover


def curve(hypotheses, sampler="exact", marginal=None, **parameters):
    setting = Setting(marginal=marginal or Marginal(), parameters=parameters)
    return explicit_instance(hypotheses, setting, label="c").learners["cover"](sampler)


@pytest.mark.parametrize(("seed", "radius"), list(product(range(4), [None, 0.3])))
def test_it_matches_the_definition(seed, radius):
    rng, m = np.random.default_rng(seed), 4
    hypotheses, mass = HypothesisClass(rng.random((9, 4)) < 0.5), rng.dirichlet(np.ones(4))
    rows = choose_cover(hypotheses, mass, m, radius)
    differ = hypotheses.matrix[:, None] != hypotheses.matrix[rows]
    assert (differ @ mass).min(axis=1).max() <= (radius or log(len(rows)) / m) + 1e-12
    expected = 0
    for sample in map(list, product(range(4), repeat=m)):
        mistakes = differ[:, :, sample].sum(axis=2)
        expected += mass[sample].prod() * ((mistakes == mistakes.min(axis=1)[:, None]) * (differ @ mass)).max(axis=1)
    found = curve(hypotheses, marginal=Marginal("weights", values=tuple(mass)), radius=radius).prepare(m).values
    assert found == pytest.approx(expected)
    assert max(found) >= optimal(hypotheses, m=m, marginal=mass).lo


def test_an_audit_keeps_the_cover_of_the_marginal_assumed():
    """Told that point 1 weighs nothing, it keeps one of two members, and errs on the other by the true mass."""
    setting = Setting(assumed=Marginal("weights", values=(1, 0)), parameters={"radius": 0})
    told = explicit_instance(HypothesisClass([[0, 0], [0, 1]]), setting, label="c").learners["cover"]("exact")
    assert sorted(told.prepare(3).values) == pytest.approx([0, 0.5])


def test_at_radius_zero_it_is_erm():
    assert curve(intervals(5), radius=0).prepare(3).values == pytest.approx(expected_errors("erm", intervals(5), m=3))


def test_the_default_cover_grows_with_m_until_it_is_the_class():
    sizes = [len(choose_cover(intervals(20), np.full(20, 0.05), m, None)) for m in (0, 5, 20, 1000)]
    assert sizes[0] == 1 < sizes[1] < sizes[2] < sizes[3] == 211


def test_large_samples_are_drawn_and_never_listed_as_capped_counts():
    assert [curve(intervals(2), "auto").route(m).method for m in (32, 100)] == ["exact", "literal"]
    with pytest.raises(InputError, match="up to 32"):
        curve(intervals(2)).route(100)


@pytest.mark.parametrize("radius", [-0.1, 2, "wide", True, float("nan")])
def test_a_bad_radius_is_refused(radius):
    with pytest.raises(InputError, match="radius"):
        curve(intervals(3), radius=radius)
