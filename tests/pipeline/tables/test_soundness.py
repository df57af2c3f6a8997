"""What the tables say of a certifier's soundness, in every output."""

import polars as pl
import pytest
from matplotlib.figure import Figure

import relsmart
from relsmart import figures
from relsmart.api.reporting import finding
from relsmart.tables import summary


def trusting(points):
    """No learner of the cube can do this well from so few points."""
    return 0.05 if len(points) >= 4 else 1.0


trusting.learner = "erm"


def honest(points):
    return 1.0


honest.learner = "erm"


@pytest.mark.parametrize(("learner", "proof"), [("erm", "where erm errs at least"), ("oig", "Theorem 3.2 rules out")])
def test_a_refuted_certifier_gives_no_exponent(tmp_path, learner, proof):
    spec = {"problem": "cube", "n": [1e4, 1e5, 1e6], "m": [4, 1000], "learners": learner, "certifiers": [trusting]}
    spec["trials"] = 500
    results = relsmart.run(spec, tmp_path, inline=True)
    assert results.fits.select("status", "soundness", "exponent", "lo").rows() == [("unsound", "unsound", None, None)]
    assert all(proof in text for text in (repr(results), finding(results), summary.fits_table(results.fits).latex()))


def test_one_marginal_refutes_a_certifier_for_all_and_spares_the_others(tmp_path):
    """On one point of mass 0.99, ERM errs under 0.05 from four samples."""
    peaked = {"kind": "weights", "values": [0.99, 0.005, 0.005], "name": "peaked"}
    spec = {"problem": "cube", "n": 3, "m": 4, "learners": "erm", "certifiers": [trusting, honest], "sampler": "exact"}
    alone = relsmart.run(spec | {"marginal": peaked}, tmp_path / "a", inline=True)
    assert set(alone.certificates["soundness"]) == {"assumed"}
    both = relsmart.run(spec | {"marginal": [peaked, "uniform"]}, tmp_path / "b", inline=True)
    assert both.certificates["soundness"].to_list() == ["assumed", "unsound"] * 2
    assert "Worst-case errors and expected certificates" in repr(both)


def test_a_plug_in_does_not_inherit_a_proof_by_its_name(tmp_path):
    def repeat(points):
        return 1.0

    spec = {"problem": "singletons", "n": 4, "m": 2, "learners": [], "certifiers": [repeat], "sampler": "exact"}
    assert relsmart.run(spec, tmp_path, inline=True).certificates["soundness"].item() == "assumed"


@pytest.mark.parametrize(
    ("problem", "beta", "sizes", "words"),
    [
        ("minority", 0.1, [1.8e47, 1.9e47], ["unproved", "proved"]),
        ("set-system", 0.1, [8.7e44, 8.8e44], ["unproved", "proved"]),
        ("minority", 0.125, [1e100], ["unproved"]),
    ],
)
def test_paper_is_marked_below_the_size_that_its_proof_needs(tmp_path, problem, beta, sizes, words):
    spec = {"problem": problem, "n": sizes, "beta": beta, "m": 1, "learners": [], "certifiers": "paper"}
    results = relsmart.run(spec, tmp_path, inline=True)
    assert results.certificates["soundness"].to_list() == words
    assert "paper is not proved sound" in repr(results)


def test_soundness_on_a_family_is_marked_in_every_output(tmp_path):
    spec = {"problem": "tagged", "n": [1e60, 1e80, 1e100], "beta": 0.1, "learners": "blind"}
    results = relsmart.run(spec, tmp_path, inline=True)
    for name in ("certificates", "crossings", "fits"):
        assert set(pl.read_parquet(tmp_path / f"{name}.parquet")["soundness"]) == {"family-only"}
        table = summary.whole_table(results, name)
        assert all("family-only" in text for text in (table.text(), table.markdown(), table.html()))
        assert "family{-}only" in table.latex()
    assert "known (sound only on a family)" in finding(results)
    for plot in (figures.plot_blowup, figures.plot_ratio, figures.plot_curves):
        labels = [text.get_text().replace("\n", " ") for text in plot(results, Figure().subplots()).legend_.texts]
        assert sum("sound only on a family" in label for label in labels) == 1
        assert not any("Theorem 3.2" in label for label in labels)
