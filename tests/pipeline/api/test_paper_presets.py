"""The finding of each preset beyond the default, on fewer sizes."""

import tomllib
from math import e

import polars as pl
import pytest

import relsmart


def preset(name):
    return tomllib.loads(relsmart.init(name))


def test_no_learner_escapes_the_blowup(tmp_path):
    spec = preset("theorem-4.1")
    spec["sweep"][0] |= {"n": [1e60, 1e80, 1e100], "beta": 0.1}
    spec["sweep"][1] |= {"n": 16, "m": 2, "precision": 0.02}
    results = relsmart.run(spec, out=tmp_path, inline=True)

    fits = {(row["learner"], row["certifier"]): row for row in results.fits.iter_rows(named=True)}
    assert fits["bayes", "paper"]["exponent"] == pytest.approx(1.181, abs=0.002)
    assert fits["bayes", "repeat"]["exponent"] == pytest.approx(2, abs=0.01)
    assert fits["validate", "repeat"]["exponent"] == 0
    assert (fits["bayes", "paper"]["bound"], fits["validate", "paper"]["bound"]) == ("lower", "upper")
    assert {row["status"] for row in fits.values()} == {"ok"}
    assert "at most 2 in the limit" in fits["bayes", "repeat"]["detail"]
    assert "The slope of a bound is not a bound on the slope" in repr(results)
    assert all("mean over its draw" in row["instance"] for row in fits.values())

    small = {row["learner"]: row for row in results.errors.filter(n=16).iter_rows(named=True)}
    assert abs(small["vote"]["error"] - small["bayes"]["error"]) < 0.04  # twice the interval's half-width
    assert small["bayes"]["error"] < small["oig"]["lo"] < small["erm"]["lo"]


def test_oig_stays_far_below_the_ceiling(tmp_path):
    spec = preset("theorem-3.2")
    for sweep in spec["sweep"]:
        sweep["n"] = 1e100 if sweep["problem"] == "minority" else 4
    crossings = relsmart.run(spec, out=tmp_path, inline=True).crossings.filter(pl.col("certifier") != "floor")
    assert crossings["slack"].null_count() == 0
    assert crossings["slack"].min() > 10

    # repeat certifies 0.1 from 2.43√M samples. OIG errs about M/m, and ERM until m = M.
    for row in crossings.filter(pl.col("problem") == "minority").iter_rows(named=True):
        need = 1 / (e * 0.1 + row["eta"]) if row["learner"] == "oig" else 1
        assert row["slack"] == pytest.approx(e * 2.43**2 / row["eta"] / need, rel=0.04)


def test_the_blowup_is_not_monotone_in_the_family(tmp_path):
    fits = relsmart.run(preset("families") | {"n": [1e60, 1e80, 1e100]}, out=tmp_path, inline=True).fits
    verdicts = {(row["learner"], row["certifier"]): (row["status"], row["soundness"]) for row in fits.to_dicts()}
    assert verdicts == {
        ("validate", "known"): ("bounded", "family-only"),
        ("bayes", "support"): ("unbounded", "family-only"),
        ("bayes", "repeat"): ("ok", "proved"),
        ("occam", "repeat"): ("ok", "proved"),
        ("tag", "known"): ("bounded", "family-only"),
        ("blind", "known"): ("unbounded", "family-only"),
    }
    assert fits.filter(learner="bayes", status="ok")["exponent"].item() == pytest.approx(2, abs=0.01)
