"""A problem's own parameters, from the spec to the tables and figures."""

import json
from pathlib import Path

import polars as pl
import pytest
from click.testing import CliRunner

import relsmart
from relsmart.figures import plot_blowup
from relsmart_flows.cli import main

PROBLEM = """
from relsmart_core import Curve, Exact, Instance, Problem, Route


def build(setting):
    def step(at, lower=None):
        def prepare(m):
            return Exact(["h"], [float(m < at)], at_least=lower if m < at else None)

        return lambda sampler: Curve("1", 10**99, lambda m: Route("exact", 1e-6), prepare)

    n, power = setting.n, setting.parameters["power"]
    learners = {"late": step(n**power), "vague": step(n, 0.25)}
    return Instance("steps", n, n**power, learners, {"early": step(n)})


STEPS = Problem(build, needs=("n", "power"), allows=("note",), learners=("late",), certifiers=("early",))
"""
SPEC = 'problem = "steps.py:STEPS"\nn = [1e3, 1e5, 1e7, 1e9]\n[parameters]\npower = [1, 2, 2]\n'


@pytest.fixture
def spec(tmp_path):
    (tmp_path / "steps.py").write_text(PROBLEM)
    (tmp_path / "spec.toml").write_text(SPEC)
    return tmp_path / "spec.toml"


def test_each_value_gets_its_own_fit_rows_and_series(spec, tmp_path):
    out = tmp_path / "out"
    results = relsmart.run(spec, out, inline=True, overrides={"parameters.note": "a=b"})
    texts = ['{"note": "a=b", "power": 1}', '{"note": "a=b", "power": 2}']
    assert results.fits["parameters"].to_list() == texts
    assert results.fits["exponent"].to_list() == pytest.approx([1, 2], abs=0.01)
    for name in ("errors", "certificates", "crossings", "history", "shards/*"):
        assert sorted(set(pl.read_parquet(out / f"{name}.parquet")["parameters"])) == texts
    assert "power = 2" in str(results) and "power = 2" in Path(relsmart.report(out)).read_text()
    assert relsmart.fit(out, power=2).fits["parameters"].to_list() == texts[1:]
    picked = CliRunner().invoke(main, ["fit", str(out), "--where", "power=1", "--json"]).stdout
    assert [row["parameters"] for row in json.loads(picked)] == texts[:1]
    assert "power = 2" in plot_blowup(results, power=2).get_title("left").replace("\N{NO-BREAK SPACE}", " ")
    again = []
    assert relsmart.run(out, inline=True, progress=again.append).fits.equals(results.fits)
    assert not again


def test_a_problem_without_parameters_has_an_empty_table():
    assert relsmart.evaluate({"problem": "cube", "n": 2, "m": 1}).errors["parameters"].unique().item() == "{}"


def test_a_bracketed_cell_reaches_down_to_its_lower_end_also_from_storage(spec, tmp_path):
    relsmart.run(spec, tmp_path / "out", inline=True, overrides={"learners": "vague", "n": 9, "m": [1, 9]})
    results = relsmart.load(tmp_path / "out").where(power=1)
    assert results.errors["lo", "hi"].rows() == [(0.25, 1), (0, 0)]
    assert results.crossings["m_learned_lo", "m_learned_hi"].row(0) == (1, 9)  # 0.25 is under the threshold


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"parameters.power": None}, r"needs power; add it under \[parameters\]"),
        ({"parameters.pwer": 2}, "has no pwer"),
        ({"parameters.power": None, "parameters.pwer": 2}, "needs power.* It has no pwer"),
        ({"parameters.learners": "late"}, r"move it above \[parameters\]"),
        ({"parameters.n": 3}, r"move it above \[parameters\]"),
        ({"power": 2}, r"belongs under \[parameters\]"),
        ({"parameters.power": []}, "is empty"),
        ({"parameters.power": float("nan")}, "finite"),
        ({"parameters": 3}, "use a table"),
    ],
)
def test_a_bad_parameter_is_named(spec, overrides, message):
    with pytest.raises(relsmart.InputError, match=message):
        relsmart.plan(spec, overrides=overrides)
