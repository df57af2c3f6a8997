"""A verdict claims no more than the crossings show."""

import re

import numpy as np
import pytest

import relsmart
from relsmart.model.blowup import Point, fit_exponent
from relsmart.model.brackets import CrossingRange
from relsmart.tables.verdicts import judge_fit


def judge(certified, learned, ns=None, **keys):
    ns = ns or [3 * 10**k for k in range(len(certified))]
    points = [
        Point(n, CrossingRange(c, c), CrossingRange(m, m)) for n, c, m in zip(ns, certified, learned, strict=True)
    ]
    return judge_fit(points, fit_exponent(points), **keys)


@pytest.mark.parametrize(
    ("certified", "learned", "status"),
    [
        ((10, 100, 1000), (1, 1, 1), "ok"),
        ((10, 100, 1000), (100, 10**4, 10**6), "ok"),
        ((40, 44, 49), (1600, 1936, 2401), "drifting"),
        ((2, 6, 18), (4, 36, 324), "drifting"),
        ((100, 10**3, 10**4), (100, 10**4, 10**7), "drifting"),
        ((100, 101, 10**4), (10**4, 10**4, 10**8), "drifting"),
        ((100, 10**5, 10**4), (10**4, 10**10, 10**8), "drifting"),
        ((7, 6, 6), (3, 3, 3), "bounded"),
        ((6, 6, 6), (30, 3, 3), "bounded"),
        ((1000, 1000, 1000), (2, 20, 200), "unbounded"),
        ((6, 6, 7), (2, 2, 3), "undecided"),
        ((15, 16, 17), (20, 24, 28), "undecided"),
        ((6, 6, 6), (20, 21, 22), "undecided"),
        ((6, 6, 6), (20, 200, 200), "undecided"),
        ((1000, 100, 10), (3, 3, 3), "undecided"),
        ((1000, 100, 10), (3, 30, 300), "undecided"),
        ((1000, 10, 1000), (3, 3, 3), "undecided"),
        ((10, 1000, 10), (3, 3, 3), "undecided"),
        ((10, 10, 10), (3, 300, 3), "undecided"),
    ],
)
def test_each_shape_has_its_verdict(certified, learned, status):
    assert judge(certified, learned).status == status


def test_close_sizes_do_not_show_a_bound():
    assert judge((3, 3, 3), (3, 3, 3), ns=(3, 4, 5)).status == "undecided"


def test_a_larger_size_that_never_learns_forbids_bounded():
    points = [
        Point(10**k, CrossingRange(5, 5), CrossingRange(3, 3) if k < 4 else CrossingRange(10**7, None))
        for k in (1, 2, 3, 4)
    ]
    assert judge_fit(points, fit_exponent(points)).status == "undecided"


def test_theorem_3_2_forbids_a_steeper_limit_for_oig():
    cubic, flat = ((10, 100, 1000), (10**3, 10**6, 10**9)), ((9, 9, 9), (2, 20, 200))
    assert [judge(*shape).status for shape in (cubic, flat)] == ["ok", "unbounded"]
    for learner in ("oig", "bayes"):
        assert [judge(*shape, bound_learner=learner).status for shape in (cubic, flat)] == ["drifting", "undecided"]


def test_a_power_law_is_ok_and_a_bent_one_drifts():
    rng = np.random.default_rng(5)
    for _ in range(200):
        count, power = rng.integers(3, 20), rng.uniform(0.5, 2)
        real = rng.uniform(50, 1000) * rng.uniform(2.5, 100) ** np.arange(count)
        certified = [int(np.ceil(m)) for m in real]
        assert judge(certified, [int(np.ceil(7 * m**power)) for m in real]).status == "ok"
        bent = 7 * real**power * np.r_[np.ones(count - 1), (real[-1] / real[-2]) ** 0.5]
        assert judge(certified, [int(np.ceil(m)) for m in bent]).status == "drifting"


def test_a_narrow_fit_drifts_and_its_advice_settles_it(tmp_path):
    spec = {"problem": "minority", "n": [1e3, 1e4, 1e5], "beta": 0.8, "learners": "oig", "certifiers": "repeat"}
    narrow = relsmart.run(spec, tmp_path, inline=True)
    assert narrow.fits["status"].item() == "drifting"
    assert re.search(r"repeat +\(2\.8\d+\)", repr(narrow)) and "from 7 to 10" in repr(narrow)
    spec["n"] += re.findall(r"1e\d+", narrow.fits["detail"].item())
    fit = relsmart.run(spec, tmp_path, inline=True).fits.row(0, named=True)
    assert fit["status"] == "ok" and fit["lo"] <= 2 <= fit["hi"]


def test_oig_is_not_unbounded_against_a_certifier_that_has_yet_to_rise(tmp_path):
    spec = {"problem": "minority", "n": [1e5, 1e6, 1e7], "beta": 0.91, "learners": "oig", "certifiers": "repeat"}
    assert relsmart.run(spec, tmp_path, inline=True).fits["status"].item() == "undecided"


def test_a_method_that_runs_out_says_where(tmp_path):
    spec = {"problem": "intervals", "n": 32, "learners": "majority", "certifiers": "best", "precision": 0.05}
    results = relsmart.run(spec, tmp_path, inline=True)
    assert results.crossings["status"].item() == "out-of-reach"
    assert f"ran out at m = {results.certificates['m'].max():g}." in repr(results)
