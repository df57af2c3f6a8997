import json
import random
import tomllib
from contextlib import nullcontext
from fractions import Fraction
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from polars.testing import assert_frame_equal

import relsmart
from relsmart.api.hunting import HuntSession
from relsmart.api.running import run_session
from relsmart.execution.engine import InlineEngine
from relsmart_core.explicit import expected_errors
from relsmart_core.hunting.rational import as_fraction
from relsmart_flows.cli import main
from relsmart_flows.stages import HUNT, run_whole

GAP = {"points": 3, "m": 2, "maximise": "erm - oig"}


@pytest.fixture
def hunt(tmp_path):
    return lambda **changes: relsmart.hunt(**GAP | {"out": tmp_path / "out", "inline": True} | changes)


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr("relsmart.hunting.census._BLOCK_SECONDS", 1e-4)
    monkeypatch.setattr("relsmart.hunting.search._MOST", 16)
    monkeypatch.setattr("relsmart.api.hunting._FLUSH_SECONDS", 0)


def matrix(hypotheses):
    return np.array([list(map(int, bits)) for bits in hypotheses])


def test_four_points_give_the_reference_values_and_specs_that_confirm_them(hunt, tmp_path):
    classes = hunt(points=4, m=[2, 3], top=2)
    assert_frame_equal(classes, pl.read_parquet(tmp_path / "out/classes.parquet"))
    assert classes.columns == ["hypotheses", "marginal", "size", "vc", "m", "score", "erm", "oig"]
    assert len(classes) == 2 * 401 and classes["score"].is_sorted(descending=True) and classes["score"].min() == 0
    assert dict(classes.group_by("m").agg(pl.max("score")).rows()) == {2: 0.28125, 3: 0.2140625}
    for rank, row in enumerate(classes.head(2).iter_rows(named=True), 1):
        errors = relsmart.evaluate(tmp_path / f"out/best/{rank}.toml").errors
        assert dict(errors.select("learner", "error").rows()) == pytest.approx(
            {key: row[key] for key in ("erm", "oig")}
        )


@pytest.mark.parametrize(
    ("changes", "count"),
    [
        ({}, 21),
        ({"maximise": "ERM - OIG"}, 21),
        ({"marginal": [[1, 1, 1], [2, 1, 1]]}, 21 + 33),
        ({"maximise": "majority"}, 79),
        ({"maximise": "size", "where": "size <= 2", "measure": "cover"}, 8 + 28),
        ({"maximise": lambda erm, size: erm / size}, 21),
        ({"maximise": lambda hypotheses: hypotheses[:, 0].mean()}, 255),
        ({"maximise": lambda hypotheses: hypotheses.mean(), "symmetries": "permutations"}, 79),
    ],
)
def test_only_the_symmetries_that_hold_are_used(hunt, changes, count):
    assert len(hunt(**changes, top=1)) == count


def test_bit_strings_and_saved_specs_keep_the_order_of_the_points(hunt, tmp_path):
    best = hunt(marginal=[7, 2, 1], where="size = 2", maximise="erm + 0 * transductive", m=1).row(0, named=True)
    assert best["erm"] == pytest.approx(
        expected_errors("erm", matrix(best["hypotheses"]), m=1, marginal=[7, 2, 1]).max()
    )
    assert (best["hypotheses"], best["erm"]) == (["000", "100"], 0.21)
    results = relsmart.evaluate(tmp_path / "out/best/1.toml")
    assert results.errors["error"].item() == pytest.approx(0.21)
    assert results.certificates["rate"].item() == pytest.approx(best["transductive"])


@pytest.mark.parametrize("score", ["oig / erm", "1 / erm", lambda oig, erm: oig / erm])
def test_an_undefined_score_ranks_last(hunt, score):
    classes = hunt(maximise=score, top=1)
    assert classes["score"].null_count() == 2
    assert classes.select("hypotheses", "score").rows()[-2:] == [(["000"], None), (["110", "001"], None)]


def test_rounding_makes_no_counterexample(hunt):
    """On a subcube, ERM errs exactly twice as often as OIG."""
    classes = hunt(m=range(1, 40, 3), maximise="3 * erm - 6 * oig", where="size = pow(2, vc) and erm < 0.5", top=1)
    assert (classes.filter(pl.col("size") == 8)["score"] == 0).all() and classes["erm"].min() == 0
    assert hunt(maximise="-size", where="oig > oig_worst or optimal > oig").is_empty()


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"maximise": "erm - orig"}, "no column orig.*size, vc, m, majority, erm"),
        ({"maximise": "oig-worst"}, "oig_worst takes an underscore"),
        ({"maximise": "erm oig"}, "over the columns"),
        ({"maximise": "__import__('os')"}, "over the columns"),
        ({"maximise": "erm - max(erm)"}, "other rows"),
        ({"maximise": "'erm'"}, "not a number"),
        ({"maximise": "score"}, "no column score"),
        ({"maximise": "floor"}, "quantity floor"),
        ({"maximise": lambda rows: 1}, "Unknown parameter 'rows'"),
        ({"where": "size"}, "not true or false"),
        ({"points": 13}, "points = 13"),
        ({"m": -1}, "out of range"),
        ({"marginal": [1, 2]}, "weights"),
        ({"points": 5, "maximise": "cover"}, "4,294,967,295 classes"),
        ({"search": True, "refine": True}, "needs a budget"),
    ],
)
def test_a_bad_request_is_refused_before_any_work(hunt, tmp_path, changes, words):
    with pytest.raises(relsmart.InputError, match=words):
        hunt(**changes)
    assert not list(tmp_path.iterdir())


def test_a_function_that_raises_is_reported_with_its_class(hunt):
    with pytest.raises(relsmart.HuntFailedError, match=r"(?s)IndexError.*on the class \[\[0, 0, 0\]\]"):
        hunt(maximise=lambda hypotheses: hypotheses[1, 0])


def test_a_folder_has_one_writer_and_one_kind(hunt, tmp_path):
    with HuntSession(GAP, tmp_path / "out"), pytest.raises(relsmart.InputError, match="busy"):
        hunt()
    first = hunt()
    with pytest.raises(relsmart.InputError, match="something else"):
        relsmart.run("small", tmp_path / "out", inline=True)
    assert hunt(maximise="size", top=1)["score"][0] == 8
    assert sorted(path.name for path in (tmp_path / "out/best").iterdir()) == ["1.csv", "1.toml"]
    with HuntSession(GAP, tmp_path / "out") as session:
        assert_frame_equal(run_session(session, None).classes(), first)


class Shuffled(InlineEngine):
    """Many slots, whose calls finish in a random order. After so many `calls` it is interrupted."""

    slots = 16

    def __init__(self, calls=-1):
        super().__init__()
        self.calls = calls

    def collect(self, timeout):
        if self.calls == 0:
            raise KeyboardInterrupt
        self.calls -= 1
        ticket, call = self._pending.pop(random.Random(self.calls).randrange(len(self._pending)))
        return [(ticket, call())]


@pytest.mark.parametrize("changes", [{}, {"points": 4, "search": True, "evaluations": 200}])
def test_order_interruptions_and_damage_change_nothing(hunt, tmp_path, small_blocks, changes):
    whole, out = hunt(**changes, top=1), tmp_path / "shuffled"
    with pytest.raises(KeyboardInterrupt), HuntSession(GAP | changes, out) as session:
        run_session(session, lambda: Shuffled(4))
    damaged, *kept = (out / "blocks").iterdir()
    damaged.write_bytes(damaged.read_bytes()[:-20])
    with HuntSession(GAP | changes | {"top": 1}, out) as session:
        assert_frame_equal(run_session(session, Shuffled).classes(), whole)
    assert len(kept) == 3 and set(kept) < set((out / "blocks").iterdir()) and not damaged.exists()


def test_each_night_goes_on_from_the_last(hunt, tmp_path, small_blocks, monkeypatch):
    monkeypatch.setattr("relsmart.hunting.search.FULL_BLOCKS", 4)
    monkeypatch.setattr("relsmart.hunting.stored._MOST_SMALL", 3)
    request = GAP | {"points": 4, "search": True, "evaluations": 32, "top": 1}

    def night(blocks):
        engine = Shuffled(blocks)
        engine.slots = 1
        with HuntSession(request, tmp_path / "nights", budget="1h", refine=True) as session:
            return run_session(session, lambda: engine, lambda progress: engine.calls > 1 or session.stop())

    night(5)
    nights = night(7)
    assert_frame_equal(nights.classes(), hunt(**request | {"evaluations": 12 * 16}))
    assert len(nights.classes()) <= 4 * 16 + 8 and len(list((tmp_path / "nights/blocks").iterdir())) == 1
    assert "no proof" in nights.table.text()


def test_a_search_over_marginals_beats_every_class_under_the_uniform_one(hunt, tmp_path):
    request = {"maximise": "erm", "m": 1, "where": "size = 2", "top": 1}
    best = hunt(**request, vary_marginal=True, evaluations=256).row(0, named=True)
    assert 2 / 9 < best["erm"] <= 1 / 4  # two members at distance p give p·(1 − p)
    assert tomllib.loads((tmp_path / "out/best/1.toml").read_text())["marginal"]["values"] == best["weights"]
    assert relsmart.evaluate(tmp_path / "out/best/1.toml").errors["error"].item() == pytest.approx(best["erm"])


def test_the_command_searches_on_six_points_with_a_function_from_a_file(tmp_path):
    (tmp_path / "mine.py").write_text("def score(hypotheses, oig):\n    return oig - len(hypotheses)\n")
    words = ["--points", "6", "--m", "1,2", "--maximise", f"{tmp_path}/mine.py:score", "--evaluations", "24"]
    done = CliRunner().invoke(
        main, ["hunt", *words, "--marginal", "2,1,1,1,1,1", "--inline", "--out", tmp_path / "out"]
    )
    assert done.exit_code == 0 and "tried 24 classes. What it found is no proof" in done.stdout
    assert "no proof" in CliRunner().invoke(main, ["status", str(tmp_path / "out")]).stdout
    best = pl.read_parquet(tmp_path / "out/classes.parquet").row(0, named=True)
    oig = expected_errors("oig", matrix(best["hypotheses"]), m=best["m"], marginal=[2, 1, 1, 1, 1, 1]).max()
    assert best["score"] == pytest.approx(oig - best["size"])


def test_a_class_too_large_to_measure_is_not_passed_off_as_failing_the_condition(hunt, monkeypatch):
    monkeypatch.setattr("relsmart_core.learners.erm_random.search_seconds", lambda size, points, m: 1e9 * (size == 8))
    classes = hunt(maximise="size", where="erm_random > 1")
    assert classes.select("size", "score", "erm_random").rows() == [(8, None, None)]


def test_the_flow_and_the_schedule_take_a_hunt(tmp_path, monkeypatch):
    """What the command hands to Prefect, once it has been through JSON, runs as the flow's four tasks."""
    asked, tasks, artifacts = {}, [], {}
    monkeypatch.setattr("relsmart_flows.schedule.schedule_hunt", lambda request, **options: asked.update(request))
    monkeypatch.setattr("relsmart_flows.stages.ray_engine", lambda **options: nullcontext(InlineEngine()))
    words = "--points", "3", "--m", "1,2", "--maximise", "size", "--marginal", "0.5,0.25,0.25", "--cron", "0 2 * * *"
    assert "not of a sweep" in CliRunner().invoke(main, ["schedule", "small", *words]).output
    assert CliRunner().invoke(main, ["schedule", "hunt", *words]).exit_code == 0
    flow_run = SimpleNamespace(
        stage=lambda name, work: tasks.append(name) or work(),
        publish=lambda markdown, key, description: artifacts.update({key: markdown}),
    )
    options = {"out": tmp_path, "workers": None, "address": None, "budget": "1h", "refine": True}
    assert len(run_whole(flow_run, HUNT, request=json.loads(json.dumps(asked)), **options).classes()) == 2 * 33
    assert tasks == ["plan", "measure", "rank", "save"] and "All 33 classes" in artifacts["relsmart-classes"]


@pytest.mark.parametrize(("score", "m", "best"), [("erm - oig", 4, 0.206153846154), ("oig / erm", 3, 47 / 64)])
def test_the_search_reaches_the_optimum_on_five_points_within_a_hundredth_of_the_classes(tmp_path, score, m, best):
    """The optima are those of the hunt through all 1,228,157 classes in docs/hunt.md. A thousandth is enough."""
    classes = relsmart.hunt(
        points=5, m=m, maximise=score, search=True, evaluations=1228, top=1, out=tmp_path, inline=True
    )
    assert len(classes) <= 1228 and classes["score"][0] == pytest.approx(best, abs=1e-11)


def test_the_counterexamples_of_the_manual_hold_in_exact_arithmetic():
    def errors(singletons, weights):
        matrix, mass = np.eye(singletons, len(weights), dtype=int), np.array(weights) / sum(weights)
        return [as_fraction(name, matrix, mass, 1) for name in ("oig", "erm")]

    assert errors(6, [1] * 6) == [Fraction(5, 18), Fraction(5, 18)]
    assert errors(6, [1] * 7) == [Fraction(13, 49), Fraction(12, 49)]
    assert errors(5, [1] * 5 + [5]) == [Fraction(23, 120), Fraction(9, 50)]
