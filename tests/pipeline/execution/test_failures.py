from functools import partial

import pytest

import relsmart
from relsmart.api.running import run_session
from relsmart.api.session import Session
from relsmart.execution.engine import InlineEngine
from relsmart_core.protocols import Instance, Problem
from toys import assert_same_tables, curve, falling, spec

JOB = spec(n=10, m=[6, 7, 8], trials=8192, learners=["faulty", "square"], certifiers=[])


@pytest.fixture
def fault(tmp_path, monkeypatch):
    monkeypatch.setenv("RELSMART_TOY_FAULT", str(tmp_path / "fault"))
    (tmp_path / "fault").touch()
    return tmp_path / "fault"


def test_a_cell_that_keeps_raising_is_recorded_replayed_and_mended(tmp_path, fault):
    with pytest.raises(relsmart.SweepFailedError, match="ZeroDivisionError: toy fault") as caught:
        relsmart.run(JOB, tmp_path / "out", inline=True)
    (failure,) = caught.value.results.failures
    assert (failure.cell.partition("/")[2], failure.block) == ("7", 4)
    assert caught.value.results.errors["status"].to_list() == ["ok", "failed", "ok", "ok", "ok", "ok"]
    assert_same_tables(caught.value.results, relsmart.load(tmp_path / "out"))
    assert "learner faulty on toy (n = 10) at m = 7" in repr(relsmart.status(tmp_path / "out"))
    with pytest.raises(ZeroDivisionError):
        relsmart.replay(tmp_path / "out")

    fault.unlink()
    mended = relsmart.run(JOB, tmp_path / "out", inline=True)
    assert_same_tables(mended, relsmart.run(JOB, tmp_path / "fresh", inline=True))
    replayed = relsmart.replay(tmp_path / "out", failure.cell, block=4)
    assert replayed["mean"].to_list() == replayed["stored_mean"].to_list()
    assert not relsmart.load(tmp_path / "out").failures


def test_a_passing_fault_is_retried(tmp_path, fault):
    class Mending(InlineEngine):
        def collect(self, timeout):
            results = super().collect(timeout)
            if any(outcome.faults for _, outcome in results):
                fault.unlink()
            return results

    with Session(JOB, tmp_path / "out") as session:
        results = run_session(session, Mending)
    assert not fault.exists()
    assert_same_tables(results, relsmart.run(JOB, tmp_path / "fresh", inline=True))


def test_a_cell_that_kills_its_worker_is_told_from_its_batch(tmp_path):
    class Crashing(InlineEngine):
        def submit(self, ticket, call):
            deadly = any(piece.key[2] == 7 for piece in call.args[1])
            super().submit(ticket, (lambda: OSError("lost")) if deadly else call)

    with Session(JOB | {"learners": "square"}, tmp_path) as session:
        results = run_session(session, Crashing)
    assert results.errors["status"].to_list() == ["ok", "failed", "ok"]
    assert results.failures[0].block == 0


def test_a_loss_outside_the_unit_interval_fails_its_cell_and_its_fit(tmp_path):
    with pytest.raises(relsmart.SweepFailedError, match="must lie between 0 and 1") as caught:
        relsmart.run(spec(learners=["invalid", "square"]), tmp_path, inline=True)
    assert caught.value.results.fits["status"].to_list() == ["failed", "ok"]


def picky_problem(refused):
    """The learner's error is 10 / (10 + m), so it is at most 0.3 from m = 24 on. It raises at each m in `refused`."""

    def mean(m):
        if m in refused:
            raise ValueError("cannot fit")
        return falling(10, m)

    def build(setting):
        return Instance("picky", setting.n, 32, {"picky": partial(curve, mean)}, {})

    return Problem(build, learners=("picky",), certifiers=())


def picky_job(refused):
    return spec(problem=picky_problem(refused), n=1, sampler="exact", blowup={"tolerance": 1e-6})


def run_picky(refused, folder):
    with Session(picky_job(refused), folder) as session:
        return run_session(session, InlineEngine)


@pytest.mark.parametrize(
    ("refused", "crossing"),
    [
        (range(5), 24),
        (range(2, 31), 31),  # as nearest neighbours do: one point needs no fit
        (range(29), 29),  # good enough as soon as it works
        (range(100), 100),  # beyond every m of the first grid
        ({1, 8}, 24),  # not the smallest alone, but before the curve comes down
        ({24}, None),
        (range(30, 10**60), None),
        (range(10**60), None),
    ],
)
def test_failed_cells_cost_a_crossing_only_if_they_could_move_it(tmp_path, refused, crossing):
    results = run_picky(refused, tmp_path)
    found = results.crossings.select("m_learned", "status").row(0)
    assert found == ((crossing, "ok") if crossing else (None, "failed"))
    assert results.failures
    assert all((status == "failed") == (int(m) in refused) for m, status in results.errors["m", "status"].rows())
    assert results.cells_left == 0 or not crossing
    assert_same_tables(results, relsmart.load(tmp_path))


def test_a_run_that_stops_before_it_retries_the_small_cells_keeps_the_crossing(tmp_path):
    first = run_picky(range(5), tmp_path)
    with Session(picky_job(range(5)), tmp_path) as session:
        session.stop()
        assert_same_tables(first, run_session(session, InlineEngine))
    assert_same_tables(first, relsmart.load(tmp_path))
    assert_same_tables(first, run_picky(range(5), tmp_path))


def test_a_search_takes_the_trials_without_which_no_probe_could_be_decided():
    job = spec(n=1, learners="costly", certifiers=[], trials=32)
    lo, hi = relsmart.evaluate(job).crossings["m_learned_lo", "m_learned_hi"].row(0)
    assert lo <= 24 <= hi < 10**4
    assert relsmart.evaluate(job | {"m": 24}).errors["trials"].item() == 32
