"""A folder of each released format opens whole. Never regenerate one: add the next beside it.

`format-1-mixed` also holds tallies that its tables do not use, from a tighter spec with other goals.
"""

import json
import shutil
from itertools import count

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import relsmart
from processes import ROOT
from relsmart.model.manifest import FORMAT
from relsmart.planning import planner
from relsmart.store.disk import Disk

STORED = ROOT / "tests/stored"
FOLDERS = [*(f"format-{version}" for version in range(1, FORMAT + 1)), "format-1-mixed"]
TABLES = ("errors", "certificates", "crossings", "fits")
VERDICTS = {"fits": ["status"]}  # these may be corrected


def assert_whole(results, name):
    assert results.cells_left == 0
    for table in TABLES:
        expected = pl.read_parquet(STORED / name / f"{table}.parquet", glob=False).drop(VERDICTS.get(table, []))
        assert len(expected)
        assert_frame_equal(getattr(results, table).select(expected.columns), expected, rel_tol=1e-12, abs_tol=0)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def copy(name, tmp_path):
    return shutil.copytree(STORED / name, tmp_path / "copy")


@pytest.fixture
def another_search(monkeypatch):
    """A search that shares next to no probe with the one that filled the folders."""
    monkeypatch.setattr(planner, "first_probes", lambda instance, curve: [7, 77])
    monkeypatch.setattr(planner, "next_probes", lambda sides, **_: [max(sides) * 7])


@pytest.mark.parametrize("name", FOLDERS)
def test_its_tables_come_out_unchanged_whatever_the_search(name, copy, tmp_path, another_search):
    before = contents(copy)
    assert_whole(relsmart.load(copy), name)
    assert_whole(relsmart.merge([copy], tmp_path / "merged"), name)
    assert contents(copy) == before  # so it may be read-only
    assert_whole(relsmart.fit(copy), name)
    assert json.loads((copy / "relsmart.json").read_text())["format"] == FORMAT
    for table in TABLES:
        (copy / f"{table}.parquet").unlink()
    for results in (relsmart.fit(copy), relsmart.load(tmp_path / "merged")):
        assert_whole(results, name)
    assert pl.read_parquet(copy / "shards/*.parquet")["parameters"].null_count() == 0
    assert len(relsmart.load(copy).history) == len(pl.read_parquet(STORED / name / "history.parquet"))


@pytest.mark.parametrize("name", FOLDERS)
def test_resuming_reuses_every_tally(name, copy):
    trials = []
    assert_whole(relsmart.run(copy, inline=True, progress=lambda progress: trials.append(progress.trials)), name)
    assert not any(trials)
    history = pl.read_parquet(copy / "history.parquet")
    assert history["parameters"].null_count() == 0
    assert history["run"].max() == len(json.loads((copy / "runs.json").read_text()))


@pytest.mark.parametrize("name", FOLDERS[1:])  # an exact curve of the first is of a version before the release
def test_a_fresh_run_of_its_spec_has_the_same_ids_and_draws_the_same_numbers(name, copy):
    shutil.rmtree(copy / "shards")
    assert_whole(relsmart.run(copy, inline=True), name)
    ids = [set(pl.read_parquet(folder / "shards/*.parquet")["subject"]) for folder in (copy, STORED / name)]
    assert ids[0] <= ids[1]


@pytest.mark.parametrize("name", ["format-1"])
def test_a_top_up_equals_a_fresh_run(name, copy):
    tighter = {"precision": 0.03}
    fresh = relsmart.evaluate(copy, overrides=tighter)
    assert_frame_equal(relsmart.run(copy, inline=True, overrides=tighter).errors, fresh.errors)


@pytest.mark.parametrize("name", ["format-1"])
def test_without_its_tables_the_planner_finds_them(name, copy):
    for table in TABLES:
        (copy / f"{table}.parquet").unlink()
    assert_whole(relsmart.fit(copy), name)


class Killed(BaseException):
    pass


@pytest.mark.parametrize("name", ["format-1-mixed"])
def test_an_upgrade_may_be_killed_after_any_write(name, tmp_path, monkeypatch, another_search):
    write = Disk.write
    for fatal in count():
        copy, writes = shutil.copytree(STORED / name, tmp_path / str(fatal)), count()

        def dying(self, *arguments, writes=writes, fatal=fatal):
            write(self, *arguments)
            if "locks" not in str(arguments[0]) and next(writes) == fatal:
                raise Killed

        with monkeypatch.context() as patch:
            patch.setattr(Disk, "write", dying)
            try:
                relsmart.fit(copy)
                break
            except Killed:
                pass
        assert_whole(relsmart.fit(copy), name)
    assert fatal > 5
