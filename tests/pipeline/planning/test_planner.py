"""The planner's promises, through whole runs of a problem with known answers."""

import random
from dataclasses import replace
from math import ceil

import numpy as np
import polars as pl
import pytest
from scipy.stats import binom

import relsmart
from relsmart.api.running import run_session
from relsmart.api.session import Session
from relsmart.execution.dispatch import Dispatcher
from relsmart.execution.engine import InlineEngine
from relsmart.model.ledger import Ledger
from relsmart.planning.catalog import build_catalog
from relsmart.planning.planner import Planner, planned_basis
from relsmart.specs.loading import load_spec
from relsmart.tables.analysis import Analysis
from toys import assert_same_tables, falling, spec

NS = np.array([10, 100, 1000])
LEARNED = np.array([ceil(7 * n * n / 3) for n in NS.tolist()])
SLOPE = np.polyfit(np.log(4 * NS), np.log(LEARNED), 1)[0]


def stored_rows(folder):
    return pl.read_parquet(folder / "shards/*.parquet")


class ShuffledEngine(InlineEngine):
    """Many slots, whose calls finish in a random order."""

    slots = 16

    def collect(self, timeout):
        ticket, call = self._pending.pop(random.Random(len(self._pending)).randrange(len(self._pending)))
        return [(ticket, call())]


def test_exact_cells_give_the_exact_crossings(tmp_path):
    results = relsmart.run(spec(sampler="exact", blowup={"tolerance": 1e-6}, n=[5, 10, 100]), tmp_path, inline=True)
    assert results.crossings["m_certified"].to_list() == [20, 40, 400]
    assert results.crossings["m_learned"].to_list() == [59, 234, 23334]
    assert results.crossings["local_slope"].to_list()[1] == pytest.approx(np.log(234 / 59) / np.log(2))
    assert results.fits.select("method", "status", "predicted").row(0) == ("exact", "ok", 2.0)


def test_intervals_cover_cells_and_the_exponent_over_many_seeds():
    repetitions = 300
    catalog = build_catalog(load_spec(spec(precision=0.05, blowup={"tolerance": 0.3}, learners="steady")))
    manifests = [
        replace(catalog.manifest, sweeps=(replace(catalog.manifest.sweeps[0], seed=seed),))
        for seed in range(repetitions)
    ]
    planner, engine = Planner([manifest.sweeps[0] for manifest in manifests], Ledger()), InlineEngine()
    dispatcher = Dispatcher(planner, catalog.curves, planner.advance(), {})
    while dispatcher.busy:
        dispatcher.step(engine, 0)
    cell_misses = fit_misses = 0
    for manifest in manifests:
        analysis = Analysis(manifest, planner.ledger, planned_basis(manifest.sweeps, planner.ledger))
        cell = analysis.cells.filter(role="certifier", n=10.0, m=32.0).row(0, named=True)
        cell_misses += not cell["lo"] <= falling(10, 32) <= cell["hi"]
        lo, hi = analysis.fit_tables["fits"].select("lo", "hi").row(0)
        fit_misses += not 1 < lo <= SLOPE <= hi  # an interval too wide to exclude slope 1 is a miss too
    assert max(cell_misses, fit_misses) <= binom.isf(1e-9, repetitions, 0.05)


def test_every_kind_of_outcome_has_its_status(tmp_path):
    cast = {"learners": ["square", "constant", "never", "level", "odd"], "certifiers": ["linear", "flat"]}
    results = relsmart.run(spec(**cast), tmp_path, inline=True)
    fits = {(row["learner"], row["certifier"]): row for row in results.fits.to_dicts()}
    assert fits["square", "linear"]["lo"] < SLOPE < fits["square", "linear"]["hi"]
    assert fits["constant", "linear"]["lo"] <= 0 <= fits["constant", "linear"]["hi"]
    assert [fits[learner, "flat"]["status"] for learner in ("square", "constant", "never")] == [
        "unbounded",
        "bounded",
        "too-few-sizes",
    ]
    assert fits["square", "flat"]["exponent"] is None
    crossings = results.crossings.filter(certifier="linear")
    assert set(crossings.filter(learner="never")["status"]) == {"not-learned"}
    assert set(crossings.filter(learner="level")["status"]) == {"undecided"}
    odd = crossings.filter(learner="odd")
    assert (odd["m_learned_lo"] <= 4 * LEARNED).all()
    assert (odd["m_learned_hi"] >= 4 * LEARNED - 4).all()
    assert (odd["m_learned_hi"] / odd["m_learned_lo"] < 1.4).all()


def test_the_fit_rests_on_the_larger_half(tmp_path):
    results = relsmart.run(spec(n=[10**k for k in range(1, 9)], sampler="exact"), tmp_path, inline=True)
    assert results.fits.select("n_min", "n_max", "sizes").row(0) == (1e5, 1e8, 4)
    assert results.crossings["fitted"].to_list() == [False] * 4 + [True] * 4


def test_a_given_m_replaces_the_search(tmp_path):
    results = relsmart.run(spec(m=[0, 100, 1000, 10**5], precision=0.01), tmp_path, inline=True)
    assert set(results.errors["m"]) == {0, 100, 1000, 10**5}
    assert ((results.errors["hi"] - results.errors["lo"]) / 2 <= 0.01).all()
    assert set(results.errors.filter(pl.col("error") > 0.3)["worst_target"]) == {"a"}
    assert results.crossings["status"].to_list() == ["below-grid", "ok", "not-learned"]
    assert results.crossings.select("m_certified_lo", "m_certified_hi").row(1) == (101, 1000)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"trials": 1000}, {"trials": 5000}),
        ({"trials": 5000, "m": [5, 50]}, {"trials": 1000, "m": [5, 500]}),
        ({"precision": 0.05}, {"precision": 0.01, "n": [10, 30, 100, 1000]}),
        ({"rounds": 3}, {"rounds": 1}),
    ],
)
def test_a_folder_s_past_changes_no_result(tmp_path, first, second):
    relsmart.run(spec(**first), tmp_path / "used", inline=True)
    topped_up = relsmart.run(spec(**second), tmp_path / "used", inline=True)
    assert_same_tables(topped_up, relsmart.run(spec(**second), tmp_path / "fresh", inline=True))
    assert_same_tables(topped_up, relsmart.load(tmp_path / "used"))
    assert not stored_rows(tmp_path / "used").select("subject", "m", "block", "target").is_duplicated().any()


def test_a_finished_folder_needs_no_engine(tmp_path):
    relsmart.run(spec(), tmp_path, inline=True)
    with Session(spec(), tmp_path) as session:
        assert session.plan() == 0


def test_the_order_of_arrival_changes_no_result(tmp_path):
    job = spec(learners=["square", "costly"], blowup={"eta": [0.1, 0.2]}, rounds=1)
    with Session(job, tmp_path / "shuffled") as session:
        shuffled = run_session(session, ShuffledEngine)
    assert_same_tables(shuffled, relsmart.run(job, tmp_path / "inline", inline=True))


def test_pending_batches_fill_the_engine_s_slots_and_never_exceed_them(tmp_path):
    pending = []

    class Watched(ShuffledEngine):
        def submit(self, ticket, call):
            super().submit(ticket, call)
            pending.append(len(self._pending))

    with Session(spec(m=range(300), trials=2, learners="costly", certifiers=[]), tmp_path) as session:
        assert run_session(session, Watched).cells_left == 0
    assert max(pending) == Watched.slots < len(pending)


def test_a_new_seed_is_not_mixed_with_the_old(tmp_path, caplog):
    job = spec(m=[50], trials=1024)
    one = relsmart.run(job, tmp_path / "a", inline=True)
    two = relsmart.run(job | {"seed": 2}, tmp_path / "a", inline=True)
    assert "seed = [1, 2] pools them" in caplog.text
    assert_same_tables(two, relsmart.run(job | {"seed": 2}, tmp_path / "b", inline=True))
    assert not one.errors.equals(two.errors)
    assert set(relsmart.run(job | {"seed": [1, 2]}, tmp_path / "a", inline=True).errors["trials"]) == {2048}


def test_each_round_tightens_the_least_certain_fit(tmp_path):
    job = spec(learners=["square", "steady"], precision=0.04, blowup={"tolerance": 0.1})
    fits = [relsmart.run(job | {"rounds": rounds}, tmp_path, inline=True).fits for rounds in (0, 1)]
    widths = [table["hi"] - table["lo"] for table in fits]
    assert widths[0][0] > widths[0][1]
    assert widths[1][0] < 0.75 * widths[0][0]
    assert relsmart.load(tmp_path).history["rounds"].to_list() == [0, 0, 1, 1]


def test_a_night_cut_short_is_reproduced_by_its_number_of_rounds(tmp_path):
    job = spec(precision=0.05)

    class Dawn(InlineEngine):
        def collect(self, timeout):
            if session._planner.rounds == 2:
                session.stop()
            return super().collect(timeout)

    with Session(job, tmp_path / "night", refine=True) as session:
        night = run_session(session, Dawn)
    assert (night.rounds, night.spec["rounds"], night.cells_left) == (2, 2, 0)
    assert_same_tables(night, relsmart.run(job | {"rounds": 2}, tmp_path / "fresh", inline=True))
    assert_same_tables(night, relsmart.load(tmp_path / "night"))


def test_refinement_ends_when_nothing_can_narrow(tmp_path):
    results = relsmart.run(spec(sampler="exact", n=[3, 10, 30]), tmp_path, inline=True, refine=True)
    assert results.fits["lo"].equals(results.fits["hi"], check_names=False)


def test_a_spent_budget_leaves_partial_tables(tmp_path):
    results = relsmart.run(spec(m=[5, 50], trials=10**12), tmp_path, inline=True, budget=0.5)
    assert results.cells_left == 12
    assert set(results.errors["status"]) | set(results.fits["status"]) == {"partial"}
    assert "stopped early" in repr(relsmart.status(tmp_path))
