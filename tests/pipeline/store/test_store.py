"""A folder under damage, crowding and pooling."""

import errno
import json
import os
import shlex
import shutil
import stat
from pathlib import Path

import polars as pl
import pytest

import relsmart
from relsmart.api.running import run_session
from relsmart.api.session import Session
from relsmart.execution.engine import InlineEngine
from relsmart.model import schemas
from relsmart.specs.loading import read_overrides
from relsmart.store import shards
from relsmart.store.file_store import StorageError
from relsmart.store.storage import Storage
from toys import assert_same_tables, spec

GRID = spec(m=[5, 50], trials=2048, certifiers=[])


@pytest.fixture(autouse=True)
def one_shard_a_run(monkeypatch):
    """However slow the machine is."""
    monkeypatch.setattr("relsmart.api.session._FLUSH_SECONDS", float("inf"))


def run(job, folder):
    return relsmart.run(job, folder, inline=True)


def shard_paths(folder):
    return sorted((folder / "shards").glob("*.parquet"))


def test_tables_are_plain_parquet_with_fixed_schemas(tmp_path):
    folder = tmp_path / "odd [name] *"
    results = run(GRID, folder)
    for name in ("errors", "certificates", "crossings", "fits", "history"):
        stored = pl.read_parquet(folder / f"{name}.parquet", glob=False)
        assert stored.schema == getattr(schemas, name.upper())
        assert stored.equals(getattr(results, name))
    assert results.fits.is_empty()


def test_tables_are_rebuilt_from_the_shards_without_the_plug_in(tmp_path):
    plugin = shutil.copy(Path(__file__).parents[2] / "toys.py", tmp_path)
    results = run(spec(problem=f"{plugin}:TOY"), tmp_path / "out")
    Path(plugin).unlink()
    (tmp_path / "out/fits.parquet").unlink()
    assert_same_tables(results, relsmart.fit(tmp_path / "out"))
    assert pl.read_parquet(tmp_path / "out/fits.parquet").equals(results.fits)


@pytest.mark.parametrize("damage", ["truncate", "empty", "flip"])
def test_a_damaged_shard_is_named_set_aside_and_recomputed(tmp_path, caplog, damage):
    run(GRID | {"trials": 1024}, tmp_path)
    (path,) = shard_paths(tmp_path)
    whole = run(GRID, tmp_path)
    data = path.read_bytes()
    total = pl.read_parquet(path)["total"].to_numpy()[-1:].tobytes()
    flipped = data.replace(total[5:], bytes([total[5] ^ 1]) + total[6:])
    assert flipped != data
    path.write_bytes({"truncate": data[:-40], "empty": b"", "flip": flipped}[damage])
    assert relsmart.load(tmp_path).cells_left == 6
    assert_same_tables(whole, run(GRID, tmp_path))
    assert path.name in caplog.text
    assert (tmp_path / "damaged" / path.name).exists()
    assert len(pl.read_parquet(shard_paths(tmp_path))) == 6 * 2 * 3  # the blocks past the gap were kept


def test_a_full_disk_is_explained_at_any_write_and_loses_nothing(tmp_path, monkeypatch):
    whole, sync = run(GRID, tmp_path / "whole"), os.fsync
    for room in range(100):
        writes = iter(range(room))

        def filling(descriptor, writes=writes):
            if next(writes, None) is None:
                raise OSError(errno.ENOSPC, "No space left on device")
            sync(descriptor)

        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", filling)
            try:
                run(GRID, tmp_path / str(room))
                break
            except StorageError as error:
                assert "No space left on device. The folder is still valid" in str(error)
        assert not list((tmp_path / str(room)).rglob("*.tmp"))
        assert_same_tables(whole, run(GRID, tmp_path / str(room)))
    assert 10 < room < 99


def test_a_run_killed_before_it_wrote_its_spec_writes_it_on_resuming(tmp_path):
    whole = run(GRID, tmp_path)
    (tmp_path / "spec.toml").unlink()
    run(GRID, tmp_path)
    assert_same_tables(whole, relsmart.run(tmp_path, inline=True))


def test_history_outlives_the_record_of_runs(tmp_path):
    first = run(spec(), tmp_path).history
    (tmp_path / "runs.json").unlink()
    history = run(spec(), tmp_path).history
    assert len(history) == 2
    assert history.head(1).equals(first)


def test_a_busy_folder_is_refused_but_can_be_read(tmp_path):
    done = run(GRID, tmp_path)
    with Session(GRID, tmp_path):
        with pytest.raises(relsmart.InputError, match=f"busy: process {os.getpid()}"):
            run(GRID, tmp_path)
        assert str(os.getpid()) in relsmart.status(tmp_path).running
        assert_same_tables(done, relsmart.fit(tmp_path))
    assert relsmart.status(tmp_path).running is None


def test_a_mount_that_cannot_sync_a_folder_is_written_all_the_same(tmp_path, monkeypatch):
    def sync(descriptor):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            raise OSError(errno.EINVAL, "Invalid argument")

    monkeypatch.setattr(os, "fsync", sync)
    assert_same_tables(run(GRID, tmp_path), relsmart.load(tmp_path))


def test_history_takes_a_column_more_or_fewer(tmp_path):
    run(spec(n=10), tmp_path)
    path = tmp_path / "history.parquet"
    pl.read_parquet(path).drop("sizes").with_columns(remark=pl.lit("kept")).write_parquet(path)
    run(spec(n=10), tmp_path)
    history = pl.read_parquet(path)
    assert history["remark"].to_list() == ["kept", None]
    assert history["sizes"].is_null().to_list() == [True, False]


def test_shards_with_a_column_more_or_fewer_are_used_and_compacted_whole(tmp_path, monkeypatch):
    changes = [
        lambda rows: rows.with_columns(remark=pl.format("{}/{}", "m", "block"), pair=pl.concat_list("seed", "block")),
        lambda rows: rows.drop("beta", "instance"),
        lambda rows: rows.select(reversed(rows.columns)),
        lambda rows: rows.with_columns(remark=1.5),  # cannot share a file with the first
    ]
    for blocks, change in enumerate(changes, 1):
        earlier = set(shard_paths(tmp_path))
        whole = run(GRID | {"trials": 1024 * blocks}, tmp_path)
        (path,) = set(shard_paths(tmp_path)) - earlier
        change(pl.read_parquet(path)).write_parquet(path)

    def content():
        rows = (row for path in shard_paths(tmp_path) for row in pl.read_parquet(path).to_dicts())
        return sorted(repr(sorted((key, value) for key, value in row.items() if value is not None)) for row in rows)

    before = content()
    monkeypatch.setattr(shards, "MAX_SMALL_SHARDS", 2)
    assert_same_tables(whole, run(GRID | {"trials": 4096}, tmp_path))
    assert len(shard_paths(tmp_path)) == 2
    assert content() == before
    assert not (tmp_path / "damaged").exists()


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"m": [5]}, "errors.parquet: 3 row(s) dropped"),
        ({"n": [10]}, "errors.parquet: 4 row(s) dropped"),
        ({"trials": 1024}, "errors.parquet: 6 row(s) left unfinished or on fewer trials"),
        ({"certifiers": []}, "certificates.parquet: 6 row(s) dropped"),
        ({"blowup": GRID["blowup"] | {"eta": 0.2}}, "crossings.parquet: 3 row(s) dropped; fits.parquet: 1 row(s)"),
        ({"m": [5, 50, 500], "trials": 4096, "seed": [1, 2]}, None),
    ],
)
def test_a_run_that_drops_rows_says_so_whichever_key_changed(tmp_path, caplog, change, words):
    job = GRID | {"certifiers": ["linear"]}
    run(job, tmp_path)
    run(job | change, tmp_path)
    assert words in caplog.text if words else not caplog.text


def pretend_other_numpy(folder, version):
    """As if that release had drawn every block differently."""
    runs = json.loads((folder / "runs.json").read_text())
    runs[0]["versions"]["numpy"] = version
    (folder / "runs.json").write_text(json.dumps(runs))
    for path in shard_paths(folder):
        pl.read_parquet(path).with_columns(pl.col("total", "squares", "half") * 0.5).write_parquet(path)


def test_a_top_up_under_another_numpy_says_so(tmp_path, caplog):
    run(GRID, tmp_path)
    pretend_other_numpy(tmp_path, "1.0.0")
    relsmart.merge([tmp_path], tmp_path / "merged")
    run(GRID, tmp_path / "merged")
    assert not caplog.text
    run(GRID | {"trials": 4096}, tmp_path / "merged")
    assert "tallies from NumPy 1.0.0" in caplog.text


def test_a_merge_keeps_one_copy_of_a_block_that_another_numpy_drew(tmp_path, caplog, monkeypatch):
    new, old = tmp_path / "new", tmp_path / "old"
    run(GRID, new)
    run(GRID | {"trials": 4096}, old)
    pretend_other_numpy(old, "1.0.0")
    order = ("subject", "m", "block", "target_index")

    def rows(folder):
        return pl.read_parquet(shard_paths(folder)).sort(order)

    own, expected = rows(old), pl.concat([rows(new), rows(old).filter(pl.col("block") >= 2)]).sort(order)
    monkeypatch.setattr(shards, "MAX_SMALL_SHARDS", 1)
    for number, folders in enumerate(([new, old], [old, new])):
        merged = relsmart.merge(folders, tmp_path / str(number))
        assert rows(tmp_path / str(number)).equals(expected)
        assert_same_tables(merged, relsmart.load(merged))
    assert "One copy of each is kept" in caplog.text
    relsmart.merge([new], old)
    assert rows(old).equals(own)


@pytest.mark.parametrize("from_spec", [False, True])
def test_replaying_a_built_in_loads_no_plug_in(tmp_path, from_spec):
    plugin, mark = tmp_path / "mine.py", tmp_path / "loaded"
    plugin.write_text(f"open({str(mark)!r}, 'w').close()\ndef certify(sample):\n    return 1.0\n")
    job = {"problem": "minority", "n": 100, "beta": 0.5, "m": 5, "trials": 2, "learners": "majority"}
    job |= {"certifiers": ["repeat", f"{plugin}:certify"]}
    run(job, tmp_path / "out")
    mark.unlink()
    cells = pl.read_parquet(shard_paths(tmp_path / "out"))
    for name in ("majority", "repeat", "mine.py:certify"):
        assert not mark.exists()
        cell = f"{cells.filter(name=name)['subject'][0]}/5"
        means = relsmart.replay(tmp_path / "out", cell, spec=job if from_spec else None)
        assert means["mean"].to_list() == means["stored_mean"].to_list()
    assert mark.exists()


def test_shards_stay_few_over_a_year_of_nights(tmp_path):
    storage, job = Storage(tmp_path), spec(m=list(range(365)), n=10, trials=1, certifiers=[])
    with Session(job, tmp_path) as session:
        whole = run_session(session, InlineEngine)
    ledger = shards.read_ledger(storage)
    shutil.rmtree(tmp_path / "shards")
    for key, stream in ledger.items():
        shards.write_shard(
            storage, [shards.Tallies(key, 0, stream.sums, stream.provenance, stream.targets)], session._titles
        )
        shards.compact(storage)
        assert len(shard_paths(tmp_path)) <= shards.MAX_SMALL_SHARDS
    assert_same_tables(whole, relsmart.load(tmp_path))


def test_a_compaction_cut_short_or_under_a_reader_changes_no_result(tmp_path, monkeypatch):
    for blocks in (1, 2, 3, 4):
        whole = run(GRID | {"trials": 1024 * blocks}, tmp_path)
    storage, read = Storage(tmp_path), Storage.read
    monkeypatch.setattr(shards, "MAX_SMALL_SHARDS", 2)
    with monkeypatch.context() as killed, pytest.raises(ZeroDivisionError):
        killed.setattr(Storage, "delete", lambda *_: 1 / 0)
        shards.compact(storage)
    assert len(shard_paths(tmp_path)) == 5
    assert_same_tables(whole, relsmart.load(tmp_path))

    def compacting_read(self, name):
        if name.startswith("shards/"):
            monkeypatch.setattr(Storage, "read", read)
            shards.compact(storage)
        return read(self, name)

    monkeypatch.setattr(Storage, "read", compacting_read)
    assert_same_tables(whole, relsmart.load(tmp_path))
    assert len(shard_paths(tmp_path)) <= 2


def test_a_newer_format_is_refused_by_name(tmp_path):
    (tmp_path / "relsmart.json").write_text(json.dumps({"format": 7}))
    for call in (relsmart.load, lambda folder: run(GRID, folder)):
        with pytest.raises(relsmart.InputError, match="format version 7"):
            call(tmp_path)


def test_merging_adds_seeds_and_counts_a_block_once(tmp_path):
    for name, change in {"a": {}, "a-longer": {"trials": 4096}, "b": {"seed": 2, "m": [50, 500]}}.items():
        run(GRID | change, tmp_path / name)
    folders = [tmp_path / name for name in ("a", "a-longer", "b", "a")]
    merged = relsmart.merge(folders, tmp_path / "all")
    assert merged.errors.filter(n=10.0)["trials"].to_list() == [4096, 4096 + 2048, 2048]
    assert_same_tables(merged, relsmart.merge(folders[::-1], tmp_path / "all"))
    assert_same_tables(merged, run(tmp_path / "all/spec.toml", tmp_path / "again"))


def test_merged_searches_equal_one_run_with_both_seeds(tmp_path):
    for seed in (1, 2):
        run(spec(seed=seed), tmp_path / str(seed))
    merged = relsmart.merge([tmp_path / "2"], tmp_path / "1")
    assert_same_tables(merged, run(spec(seed=[1, 2]), tmp_path / "both"))


def test_merging_refuses_a_conflict_and_writes_nothing(tmp_path):
    run(GRID, tmp_path / "a")
    run(GRID | {"sampler": "exact"}, tmp_path / "other")
    shutil.copytree(tmp_path / "a", tmp_path / "drifted")
    (path,) = shard_paths(tmp_path / "drifted")
    pl.read_parquet(path).with_columns(pl.col("total") * 0.9).write_parquet(path)
    for rival, words in (("other", "learner square on toy"), ("drifted", "different tallies")):
        with pytest.raises(relsmart.InputError, match=words):
            relsmart.merge([tmp_path / "a", tmp_path / rival], tmp_path / "all")
    assert not (tmp_path / "all").exists()


def test_a_refit_answers_from_the_stored_cells_or_says_what_to_run(tmp_path, caplog):
    job = spec(blowup={"eta": [0.1, 0.2]})
    stored = run(job, tmp_path / "a")
    assert relsmart.fit(tmp_path / "a", eta=0.2).fits.drop("trials").equals(stored.fits.filter(eta=0.2).drop("trials"))
    assert not caplog.text
    rough = relsmart.fit(tmp_path / "a", level=0.02, eta=0.1)
    assert set(rough.crossings["status"]) == {"partial"}
    assert (rough.crossings["m_certified_lo"] <= [490, 4900, 49000]).all()
    assert pl.read_parquet(tmp_path / "a/fits.parquet").equals(stored.fits)
    with pytest.raises(relsmart.InputError, match="coin"):
        relsmart.fit(tmp_path / "a", alpha=3)
    _, _, folder, *options = shlex.split(caplog.text.splitlines()[-1])
    completed = relsmart.run(folder, inline=True, overrides=read_overrides([word[len("--set=") :] for word in options]))
    assert completed.fits.filter(level=0.2)["exponent"].equals(stored.fits["exponent"])  # the advice drops nothing
    assert relsmart.fit(tmp_path / "a", level=0.02, eta=0.1).cells_left == 0


def test_pooled_seeds_give_the_same_bits_fresh_and_stored(tmp_path):
    """Many blocks of fractions, whose sum depends on the order of adding."""
    job = {"problem": "minority", "n": 400, "beta": 0.5, "m": range(2, 22), "learners": [], "certifiers": "repeat"}
    job |= {"marginal": {"kind": "zipf", "exponent": 1}, "trials": 20_000, "seed": [1, 2]}
    assert_same_tables(run(job, tmp_path), relsmart.load(tmp_path))
