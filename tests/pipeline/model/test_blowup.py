import pytest

import relsmart


def test_the_search_does_not_step_over_a_seam(tmp_path):
    """The bound on `validate` dips under 0.16 and jumps back over it where its formula changes."""
    spec = {"problem": "set-system", "n": 1e12, "beta": 0.1, "learners": "validate", "certifiers": []}
    spec["blowup"] = {"level": 0.16, "alpha": 1, "eta": 0}
    scan = relsmart.run(spec | {"m": range(80, 260)}, tmp_path / "scan", inline=True).errors
    truth = scan.filter(scan["error"] > 0.16)["m"].max() + 1
    found = relsmart.run(spec, tmp_path / "search", inline=True).crossings.row(0, named=True)
    assert scan["error"][10] < 0.16
    assert found["m_learned_lo"] <= truth <= found["m_learned_hi"]


def run(folder, **spec):
    return relsmart.run(spec, folder, inline=True)


def test_a_slowly_rising_certifier_is_not_called_flat(tmp_path):
    """Both needs are powers of M, and the learner's grows twice as fast."""
    fits = run(tmp_path, problem="minority", beta=0.7, n=[1e8, 2e8, 4e8], learners="oig", certifiers="repeat").fits
    assert fits["status"].to_list() == ["drifting"]
    assert fits["exponent"][0] == pytest.approx(2, abs=0.2)


def test_the_search_sees_a_certificate_climb_back(tmp_path):
    """With M = 2, the prefix ends at some 68 draws, and one of them is off the row with chance 0.127."""
    spec = {"problem": "minority", "n": 1e7, "beta": 0.99, "learners": "majority", "certifiers": "repeat"}
    found = run(tmp_path, **spec, marginal={"kind": "uniform", "outside": 0.002}, precision=0.01)
    assert found.certificates["hi"].min() < 0.1
    assert found.crossings["status"].to_list() == ["not-certified"]


def test_a_limit_that_is_never_reached_is_no_crossing(tmp_path):
    """Majority errs on the one rare point of ten, and on more whenever its vote goes wrong."""
    goal = {"level": 0.05, "alpha": 1, "eta": [0.05, 0.06]}
    spec = {"problem": "singletons", "n": 10, "learners": "majority", "certifiers": [], "sampler": "exact"}
    crossings = run(tmp_path, **spec, blowup=goal).crossings
    assert crossings["status"].to_list() == ["undecided", "ok"]
    assert crossings["m_learned"].is_null().to_list() == [True, False]


def test_the_ceiling_is_only_for_certifiers_that_are_sound_everywhere(tmp_path):
    spec = {"problem": "set-system", "n": 1e40, "beta": 0.1, "learners": "bayes"}
    crossings = run(tmp_path, **spec, certifiers=["known", "repeat", "support"]).crossings
    assert crossings["slack"].is_null().to_list() == [True, False, True]


def test_printed_sizes_stay_apart(tmp_path):
    found = run(tmp_path, problem="minority", n=1e14, beta=0.5, learners="erm", certifiers=[], m=[10**7, 10**7 + 1])
    assert "10000000" in repr(found) and "10000001" in repr(found)
