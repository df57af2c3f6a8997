import pytest

import relsmart
from relsmart.blowup import Point, fit_exponent
from relsmart.search import Bracket


@pytest.mark.parametrize(
    ("ns", "certified", "learned", "status"),
    [
        ((3, 4, 5), (3, 3, 3), (2, 3, 3), "undecided"),
        ((3, 30, 300), (6, 6, 7), (2, 2, 3), "bounded"),
        ((3, 30, 300), (1000, 1005, 1010), (2, 20, 200), "unbounded"),
        ((100, 110, 120), (1000, 1050, 1100), (100, 110, 120), "ok"),
        ((3, 30, 300), (10, 100, 1000), (1, 1, 1), "ok"),
    ],
)
def test_a_step_of_a_sample_or_two_is_not_growth(ns, certified, learned, status):
    points = [Point(n, Bracket(c, c), Bracket(m, m)) for n, c, m in zip(ns, certified, learned, strict=True)]
    assert fit_exponent(points).status == status


def test_the_search_does_not_step_over_a_seam(tmp_path):
    """The bound on `validate` dips under 0.16 and jumps back over it where its formula changes."""
    spec = {"problem": "set-system", "n": 1e12, "beta": 0.1, "learners": "validate", "certifiers": []}
    spec["blowup"] = {"level": 0.16, "alpha": 1, "eta": 0}
    scan = relsmart.run(spec | {"m": range(80, 260)}, tmp_path / "scan", inline=True).errors
    truth = scan.filter(scan["error"] > 0.16)["m"].max() + 1
    found = relsmart.run(spec, tmp_path / "search", inline=True).crossings.row(0, named=True)
    assert scan["error"][10] < 0.16
    assert found["m_learned_lo"] <= truth <= found["m_learned_hi"]
