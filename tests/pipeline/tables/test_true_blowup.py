"""`floor` in the tables, and the blowup against the best possible certifier."""

from math import log

import polars as pl
import pytest
from matplotlib.figure import Figure

import relsmart
from relsmart import figures
from relsmart.api.reporting import finding
from relsmart.figures import gallery
from relsmart.tables import summary
from relsmart_core.constructions import by_weight, power, product

SIZES = [1e20, 1e30, 1e40]


@pytest.fixture(scope="module")
def minority():
    spec = {"problem": "minority", "n": SIZES, "beta": 0.5, "learners": "oig", "precision": 0.02}
    return relsmart.evaluate(spec | {"certifiers": ["repeat", "floor"]})


def test_floor_is_no_certifier(minority):
    own = minority.where(certifier="floor")
    for table in (own.certificates, own.crossings, own.fits):
        assert set(table["soundness"]) == {"not-a-certifier"}
    assert own.certificates.select("bound", "learner").unique().rows() == [("lower", None)]
    assert own.crossings["ceiling"].is_null().all()
    assert own.true_blowups.is_empty() and "floor" not in finding(own)


def test_the_range_holds_the_limit_law_in_every_output(minority):
    row = minority.true_blowups.row(-1, named=True)
    assert 2.38e10 < row["m_best_lo"] <= 2.433e10 <= row["m_best_hi"] < 2.48e10
    assert row["ratio_lo"] == row["m_learned_lo"] / row["m_best_hi"] < row["ratio_hi"]
    assert 1.98 < row["exponent_lo"] < 2 < row["exponent_hi"] < 2.02
    assert "best possible certifier" in repr(minority) and "best possible certifier needs 2.4" in finding(minority)
    assert r"m\_best" in summary.whole_tables(minority, "fits")[-1].latex()
    ax = figures.plot_blowup(minority, Figure().add_subplot())
    (band,) = (shape for shape in ax.collections if shape.get_label() == "best possible certifier")
    assert {row["m_best_lo"], row["m_best_hi"]} <= set(band.get_paths()[0].vertices[:, 0])


def floor(points):
    """Within what majority errs under the uniform marginal, and yet unsound."""
    return 0.05


def test_a_certificate_below_floor_is_unsound_whatever_its_name():
    def modest(points):
        return floor(points)

    spec = {"problem": "minority", "n": 1e8, "beta": 0.5, "m": 100, "learners": "majority", "trials": 100}
    assert relsmart.evaluate(spec | {"certifiers": [floor]}).certificates["soundness"].item() == "assumed"
    results = relsmart.evaluate(spec | {"certifiers": [modest, "floor"], "trials": 1000})
    assert results.certificates["soundness"].to_list() == ["not-a-certifier", "unsound"]
    assert "floor proves that a sound certifier gives at least 0.4" in finding(results)


def test_best_is_proved_on_all_marginals_only_and_shows_its_ends():
    spec = {"problem": "singletons", "n": 3, "m": 1, "learners": "oig", "certifiers": ["best", "floor"]}
    on_all, on_subsets = (relsmart.evaluate(spec | {"family": family}) for family in ("all", "subsets"))
    assert on_all.certificates["soundness"].to_list() == ["proved", "not-a-certifier"]
    assert on_subsets.certificates["soundness"].to_list() == ["family-only", "not-a-certifier"]
    header = summary.whole_table(on_all, "certificates").header
    assert "proved ends" in header and "95% interval" not in header


def two_parts(n, tenths):
    rare, free = power(n, 0.8), power(n, tenths / 10)
    return product(by_weight(n, [0, rare, n - rare]), by_weight(free, range(free + 1)), masses=[0.7, 0.3])


def test_a_parameter_orders_the_rows_and_serves_as_an_axis():
    spec = {"problem": two_parts, "n": [1e30, 1e45, 1e60], "parameters": {"tenths": [10, 5, 3]}, "precision": 0.05}
    results = relsmart.evaluate(spec | {"learners": "oig", "certifiers": "floor", "blowup": {"tolerance": 0.1}})
    for table in (results.errors, results.certificates, results.crossings, results.fits):
        assert table["parameters"].unique(maintain_order=True).to_list() == [f'{{"tenths": {k}}}' for k in (3, 5, 10)]
    needs = results.crossings.filter(pl.col("n") == 1e60)["m_certified"]
    assert [log(m, 1e60) for m in needs] == pytest.approx([0.4, 0.5, 1], abs=0.01)
    ax = figures.plot_exponents(results, Figure().add_subplot())
    x, y = ax.containers[0][0].get_data()
    assert (ax.get_xlabel(), list(x)) == ("tenths", [3, 5, 10]) and list(y) == pytest.approx([2, 1.6, 0.8], abs=0.02)
    assert "exponents" in [section.name for section in gallery.sections(results)]
    with pytest.raises(relsmart.InputError, match="use against= with tenths"):
        figures.plot_exponents(results, Figure().add_subplot(), against="gamma")
