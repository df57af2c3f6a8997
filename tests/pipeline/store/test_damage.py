"""Any file of a folder, damaged in any way, under any command. And what a refused command leaves behind."""

import json
import os
import random
import shutil
from itertools import count

import polars as pl
import pytest

import relsmart
from processes import silent_port
from relsmart.store import shard_format
from relsmart.tables.results import TABLES
from toys import assert_same_tables, spec

JOB = spec(n=[10], m=[5, 50], trials=2048)
FRESH_SEEDS = count(2)


def run(job, folder):
    return relsmart.run(job, folder, inline=True)


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture(scope="module")
def healthy(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("relsmart.api.session._FLUSH_SECONDS", float("inf"))  # one shard, however slow the machine is
        return run(JOB, tmp_path_factory.mktemp("healthy") / "folder")


@pytest.fixture
def folder(healthy, tmp_path):
    return shutil.copytree(healthy.folder, tmp_path / "folder")


def remove(path):
    shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)


def replace(path, content):
    remove(path)
    if content == "folder":
        path.mkdir()
    elif content == "pipe":
        os.mkfifo(path)
    else:
        path.write_bytes(content)


# Each file, and a command that needs it.
FILES = {
    "relsmart.json": relsmart.status,
    "runs.json": lambda folder: run(JOB, folder),
    "failures.json": relsmart.status,
    "stalled.json": relsmart.status,
    "history.parquet": relsmart.load,
    "errors.parquet": relsmart.fit,
    "paused.parquet": lambda folder: run(JOB | {"seed": next(FRESH_SEEDS)}, folder),
    "locks/a.json": relsmart.status,
    "shards/*": relsmart.load,
}


def said(command, folder, caplog):
    """The warnings and the refusal of a command, which then must have changed nothing."""
    caplog.clear()
    before = snapshot(folder.parent)
    try:
        command(folder)
    except relsmart.InputError as error:
        assert snapshot(folder.parent) == before
        return f"{caplog.text}{error}"
    return caplog.text


@pytest.mark.parametrize("name", FILES)
def test_a_damaged_file_is_named_and_the_folder_recovers_without_it(healthy, folder, caplog, name):
    path = next(folder.glob(name), folder / name)
    swapped = (folder / "fits.parquet").read_bytes()
    for content in (b"", swapped[:-40], swapped, b"null", b"[{}]", b"[" * 10**5, "pipe", "folder"):
        replace(path, content)
        assert f"{path} is damaged" in said(FILES[name], folder, caplog), content[:20]
    said(lambda folder: relsmart.merge([folder], folder.parent / "pooled"), folder, caplog)
    said(lambda folder: relsmart.merge([healthy], folder), folder, caplog)
    said(lambda folder: run(JOB, folder), folder, caplog)
    remove(path)
    assert_same_tables(healthy, run(JOB, folder))


@pytest.mark.parametrize("name", ["shards", "locks", "damaged"])
def test_a_file_in_the_place_of_a_subfolder_is_named(folder, caplog, name):
    replace(folder / name, b"")
    assert f"{folder / name} is damaged (it should be a folder)" in said(lambda out: run(JOB, out), folder, caplog)


def test_a_manifest_with_any_value_replaced_is_read_or_refused(folder):
    text, rng = (folder / "relsmart.json").read_text(), random.Random(1)
    for _ in range(40):
        node = manifest = json.loads(text)
        while True:
            key = rng.choice(list(node) if isinstance(node, dict) else range(len(node)))
            if not (isinstance(node[key], dict | list) and node[key]) or (key != "sweeps" and rng.random() < 0.2):
                break
            node = node[key]
        node[key] = rng.choice([None, -1, 0, "x", [], {}])
        (folder / "relsmart.json").write_text(json.dumps(manifest))
        try:
            assert relsmart.load(folder).name == manifest["name"]
        except relsmart.InputError as error:
            assert "relsmart.json is damaged" in str(error)


@pytest.mark.parametrize(
    "change",
    [
        lambda rows: rows.reverse(),
        lambda rows: rows.head(-1),
        lambda rows: rows.tail(-1),
        lambda rows: rows.drop("bias"),
        lambda rows: rows.with_columns(total=None),
        lambda rows: rows.with_columns(total=float("nan")),
        lambda rows: rows.with_columns(total=pl.col("trials") + 1),
        lambda rows: rows.with_columns(pl.col("total").cast(pl.Float32)),
        lambda rows: rows.with_columns(m=pl.lit("many")),
        lambda rows: rows.with_columns(method=pl.lit("guess")),
        lambda rows: rows.with_columns(block=pl.lit("first")),
    ],
)
def test_a_shard_that_no_run_wrote_is_not_believed(folder, change):
    (path,) = folder.glob("shards/*")
    change(pl.read_parquet(path)).write_parquet(path)
    with pytest.raises(shard_format.DamagedShardError):
        shard_format.decode(path.read_bytes(), whole=False)


@pytest.mark.parametrize("harm", [shutil.rmtree, lambda shards: next(shards.iterdir()).write_bytes(b"PAR1")])
def test_reading_or_merging_never_replaces_tables_by_poorer_ones(healthy, folder, caplog, harm):
    harm(folder / "shards")
    before = snapshot(folder)
    for command in (relsmart.fit, relsmart.status, lambda out: relsmart.merge([healthy, out], out)):
        assert "hold more than its shards give" in said(command, folder, caplog)
        assert snapshot(folder) == before


def test_fit_writes_the_tables_of_a_run_that_was_killed_before_it_did(healthy, folder):
    old = {name: (folder / f"{name}.parquet").read_bytes() for name in TABLES}
    richer = run(JOB | {"trials": 4096}, folder)
    for name, data in old.items():
        (folder / f"{name}.parquet").write_bytes(data)
    (folder / "spec.toml").unlink()
    relsmart.fit(folder)
    assert pl.read_parquet(folder / "errors.parquet").equals(richer.errors)
    assert_same_tables(richer, relsmart.run(folder, inline=True))


def test_the_advice_for_a_lost_manifest_rebuilds_that_folder_alone(healthy, folder, monkeypatch):
    monkeypatch.chdir(folder.parent)
    for name in ("relsmart.json", "runs.json"):
        (folder / name).unlink()
    with pytest.raises(relsmart.InputError, match=f"`relsmart run {folder}`"):
        relsmart.status(folder)
    shards = snapshot(folder / "shards")
    assert_same_tables(healthy, relsmart.run(folder, inline=True))
    assert snapshot(folder / "shards") == shards
    assert list(folder.parent.iterdir()) == [folder]
    assert relsmart.load(folder).history["run"].to_list() == [1, 2]


def test_a_refused_command_writes_nothing_not_even_a_folder(folder, tmp_path):
    other = run(JOB | {"sampler": "exact"}, tmp_path / "other")
    shutil.rmtree(folder / "locks")
    (tmp_path / "project").mkdir()
    (tmp_path / "project/notes.txt").touch()
    shutil.copy(folder / "spec.toml", tmp_path / "project")
    before, nowhere = snapshot(tmp_path), f"127.0.0.1:{silent_port()}"
    for out in (folder, tmp_path / "new/deep"):
        with pytest.raises(relsmart.InputError, match="Nothing answers"):
            relsmart.run(JOB | {"seed": 2}, out, address=nowhere)
        with pytest.raises(relsmart.InputError, match="conflicts"):
            relsmart.merge([folder, other], out)
        with pytest.raises(relsmart.InputError, match="not a results folder"):
            relsmart.merge([folder, tmp_path / "absent"], out)
        with pytest.raises(relsmart.InputError):
            relsmart.fit(out, learner="nobody")
    with pytest.raises(relsmart.InputError, match="something else"):
        run(JOB, tmp_path / "project")
    assert snapshot(tmp_path) == before
