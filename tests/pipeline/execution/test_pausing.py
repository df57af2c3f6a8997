"""A plug-in far slower than assumed: with no patience at all, every step of a block is a chance to stop."""

import shutil

import polars as pl
import pytest

import relsmart
from relsmart.api.running import run_session
from relsmart.api.session import Session
from relsmart.execution import worker
from relsmart.execution.engine import InlineEngine
from toys import assert_same_tables

TRIALS = 512
JOB = {"problem": "thresholds", "n": 5, "m": [2, 3], "trials": TRIALS, "learners": [], "certifiers": []}


class Slow:
    """Both a learner and a certifier, with outputs whose sums depend on the order of adding."""

    seconds = 1e-3

    def __init__(self, rng=None):
        self.rng = rng

    def fit(self, points, labels):
        pass

    def predict(self, points):
        return self.rng.random(len(points))

    def certify(self, points):
        return points.sum() / 13


class Watched(InlineEngine):
    """Counts the trials that each batch adds, and stops the session once a block is some steps in."""

    def __init__(self, session=None):
        super().__init__()
        self.session, self.added = session, []

    def submit(self, ticket, call):
        self.begun = {(key, block): part for key, parts in call.args[2].items() for block, part in parts.items()}
        super().submit(ticket, call)

    def collect(self, timeout):
        results = super().collect(timeout)
        for _, outcome in results:
            (part,) = outcome.tallies + outcome.paused
            before = self.begun.get((part.key, part.first))
            self.added.append(part.sums[0, 0, 0] - (before.sums[0, 0, 0] if before else 0))
            if self.session and outcome.paused and part.sums[0, 0, 0] == 10:
                self.session.stop()
        return results


@pytest.fixture(params=["learners", "certifiers"])
def stopped(request, tmp_path, monkeypatch):
    """A job, its unbroken result, and the trials drawn before a stop in the middle of a block."""
    job = JOB | {request.param: Slow}
    whole = relsmart.run(job, tmp_path / "whole", inline=True)
    monkeypatch.setattr(worker, "PATIENCE_SECONDS", -1)
    with Session(job, tmp_path / "out") as session:
        engine = Watched(session)
        run_session(session, lambda: engine)
    return job, whole, engine.added


def resume(job, folder):
    engine = Watched()
    with Session(job, folder) as session:
        return run_session(session, lambda: engine), engine.added


def test_a_run_stops_inside_a_block_and_goes_on_from_there(stopped, tmp_path):
    job, whole, before = stopped
    assert set(pl.read_parquet(tmp_path / "out/paused.parquet")["trials"]) == {10}
    so_far = relsmart.load(tmp_path / "out")
    assert sum(so_far.errors["trials"]) + sum(so_far.certificates["trials"]) == sum(before) - 10

    resumed, after = resume(job, tmp_path / "out")
    assert set(before + after) == {2}
    assert sum(before + after) == 2 * TRIALS  # none was drawn twice
    assert_same_tables(resumed, whole)
    assert not (tmp_path / "out/paused.parquet").exists()


def test_a_damaged_or_outdated_record_changes_no_result(stopped, tmp_path):
    job, whole, before = stopped
    record = (tmp_path / "out/paused.parquet").read_bytes()
    shutil.copytree(tmp_path / "out", tmp_path / "other seed")

    (tmp_path / "out/paused.parquet").write_bytes(record[:-40])
    resumed, after = resume(job, tmp_path / "out")
    assert sum(before + after) == 2 * TRIALS + 10
    assert_same_tables(resumed, whole)

    (tmp_path / "out/paused.parquet").write_bytes(record)  # as if a kill came just after its block was stored
    for folder, changed in (("out", job | {"trials": 2 * TRIALS}), ("other seed", job | {"seed": 2})):
        fresh = relsmart.run(changed, tmp_path / "fresh" / folder, inline=True)
        assert_same_tables(resume(changed, tmp_path / folder)[0], fresh)
