"""The two presets on the minority class, against what theory gives."""

from math import e

import polars as pl
import pytest

import relsmart

THRESHOLD = 0.1 * e + 0.05


def test_theorem_3_1(tmp_path):
    fewer = {"n": [1e8, 1e60, 1e80, 1e100], "certifiers": ["paper", "repeat"]}
    results = relsmart.run("theorem-3.1", tmp_path, inline=True, overrides=fewer)
    assert len(results.fits) == 24
    for fit in results.fits.to_dicts():
        paper = (1 - fit["beta"]) / (0.5 + 3 * fit["beta"])
        expected = 0 if fit["learner"] == "majority" else paper if fit["certifier"] == "paper" else 2
        assert fit["predicted"] == pytest.approx(expected)
        assert fit["lo"] - 1e-4 <= expected <= fit["hi"] + 1e-4 < fit["lo"] + 0.01  # 1e-4 for the drift with n
        assert fit["paper_bound"] == (pytest.approx(2 - 14 * fit["beta"]) if expected else None)
        assert (fit["status"], fit["method"]) == ("ok", "asymptotic")
    assert "exact" not in results.errors["method"]
    assert set(results.crossings.filter(n=1e8)["status"]) == {"not-certified"}

    # ERM flips the majority until it has seen M points, and OIG's error is then about M/m.
    largest = results.crossings.filter(pl.col("learner") != "majority", n=1e100, beta=0.1, certifier="paper")
    for row, truth in zip(largest.to_dicts(), (1e90, 1e90 / THRESHOLD), strict=True):
        assert row["m_learned_lo"] <= truth <= row["m_learned_hi"]
        assert row["m_certified_lo"] <= 1e80 <= row["m_certified_hi"]


def test_theorem_3_1_brackets_the_best_possible_certifier():
    results = relsmart.evaluate("theorem-3.1", overrides={"n": [1e60, 1e80, 1e100], "beta": 0.1, "learners": "oig"})
    assert results.fits["certifier"].to_list() == ["floor", "paper", "repeat", "sound"]
    best = results.true_blowups.row(-1, named=True)
    assert 2.4e45 < best["m_best_lo"] <= best["m_best_hi"] < 1.02 * best["m_best_lo"]
    assert 1.99 < best["exponent_lo"] < 2 < best["exponent_hi"] < 2.01


def test_small_gives_the_same_answer_point_by_point(tmp_path):
    sizes = {"n": [1e5, 1e6, 1e7]}
    profile, literal = (
        relsmart.run("small", tmp_path / route, inline=True, overrides=sizes | {"sampler": route})
        for route in ("auto", "literal")
    )
    assert (set(profile.fits["method"]), set(literal.fits["method"])) == ({"profile"}, {"literal"})
    for name in ("m_certified", "m_learned"):
        assert (profile.crossings[f"{name}_lo"] <= literal.crossings[f"{name}_hi"]).all()
        assert (literal.crossings[f"{name}_lo"] <= profile.crossings[f"{name}_hi"]).all()
    assert profile.fits["exponent"].to_list() == pytest.approx([2, 0, 2], abs=0.2)
