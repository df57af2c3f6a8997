"""`run DIR` does what the original spec would, and writes to DIR alone."""

import logging
import shutil
import tomllib
from pathlib import Path

import pytest
import tomli_w

import relsmart
from relsmart.specs.loading import load_spec

SPEC = {"problem": "explicit", "hypotheses": "c.csv", "marginal": "w.csv", "m": 3, "learners": "erm"}
# ERM errs on the one point in dispute, of mass p, if no draw shows it: p (1 - p)^3.
LIGHT, HEAVY, EVEN = (pytest.approx(p * (1 - p) ** 3) for p in (0.1, 0.9, 0.5))


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    write("c.csv", "a,b\n0,0\n0,1\n")
    write("w.csv", "a,9\nb,1\n")


def write(name, text):
    Path(name).write_text(text)


def error(spec, out=None):
    return relsmart.run(spec, out, inline=True).errors["error"].item()


def test_a_folder_follows_its_input_files(tmp_path, caplog):
    caplog.set_level(logging.INFO, "relsmart")
    assert error(SPEC, "out") == LIGHT
    assert [record.message[:10] for record in caplog.records] == ["Read c.csv", "Read w.csv"]
    write("c.csv", "b,a\n0,0\n1,0\n")
    assert error("out") == LIGHT
    write("w.csv", "a,1\nb,1\n")
    assert error("out") == EVEN
    shutil.copytree(".", tmp_path / "copy")
    write(tmp_path / "copy/w.csv", "a,1\nb,9\n")
    assert error(tmp_path / "copy/out") == HEAVY


def test_a_folder_keeps_the_keys_of_its_files_and_the_files_of_its_family():
    write("two.csv", "point,old,new\na,9,1\nb,1,1\n")
    files = {"hypotheses": {"file": "c.csv", "header": True}, "marginal": {"file": "two.csv", "column": "new"}}
    assert error(SPEC | files | {"family": ["w.csv"]}, "out") == EVEN
    write("two.csv", "point,old,new\na,9,1\nb,1,9\n")
    write("w.csv", "b,2\na,3\n")
    assert error("out") == HEAVY
    assert load_spec("out").sweeps[0].family[0].values == (3, 2)


def test_a_copy_of_the_weights_in_a_stored_spec_never_hides_an_edit(tmp_path, caplog):
    stored = tmp_path / "project/out/spec.toml"

    def store_a_copy():
        copy = {"kind": "weights", "values": [9.0, 1.0], "outside": 0.0, "name": "w.csv"}
        stored.write_text(tomli_w.dumps(tomllib.loads(stored.read_text()) | {"marginal": [copy]}))

    error(SPEC, "out")
    store_a_copy()
    assert error("out") == LIGHT
    assert tomllib.loads(stored.read_text())["marginal"] == ["../w.csv"]
    store_a_copy()
    write("c.csv", "b,a\n0,0\n1,0\n")
    with pytest.raises(relsmart.InputError, match=r"holds a copy of the weights in w\.csv"):
        error("out")
    write("c.csv", "a,b\n0,0\n0,1\n")
    (tmp_path / "project/w.csv").unlink()
    assert error("out") == LIGHT
    assert "the copy is used" in caplog.text


def test_a_damaged_folder_is_still_the_folder(tmp_path):
    error(SPEC, "out")
    out = tmp_path / "project/out"
    (out / "relsmart.json").unlink()
    (out / "spec.toml").rename(tmp_path / "linked.toml")
    (out / "spec.toml").symlink_to(tmp_path / "linked.toml")
    assert load_spec("out").folder == load_spec("out/spec.toml").folder == out
    with pytest.raises(relsmart.InputError, match=r"^m = -1"):
        load_spec("out", {"m": -1})
    for damage in (lambda path: path.write_text(""), lambda path: path.write_text("["), lambda path: path.unlink()):
        damage(out / "spec.toml")
        with pytest.raises(relsmart.InputError, match=r"(?s)out/spec\.toml.*writes it again"):
            load_spec("out")
