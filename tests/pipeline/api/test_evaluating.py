import subprocess
import sys

import pytest
from polars.testing import assert_frame_equal

import relsmart

EXACT = {"problem": "thresholds", "n": 4, "m": [1, 2], "learners": ["erm", "oig"]}
SEARCH = {"problem": "minority", "n": [1e4, 1e6], "beta": 0.5, "learners": "oig", "certifiers": "repeat"}
SEARCH |= {"seed": [1, 2], "precision": 0.02, "rounds": 1, "blowup": {"tolerance": 0.2}}


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def assert_same(evaluated, stored):
    for table in ("errors", "certificates", "crossings", "fits"):
        assert_frame_equal(getattr(evaluated, table), getattr(stored, table), check_exact=True)
    assert evaluated.history.schema == stored.history.schema
    assert evaluated.history.drop("finished").equals(stored.history.drop("finished"))
    for field in ("name", "cells_left", "rounds", "spec"):
        assert getattr(evaluated, field) == getattr(stored, field)
    assert [failure[:4] for failure in evaluated.failures] == [failure[:4] for failure in stored.failures]


@pytest.mark.parametrize("spec", [EXACT, SEARCH])
def test_it_gives_what_run_gives_and_writes_nothing(tmp_path, spec):
    evaluated = relsmart.evaluate(spec, overrides={"name": "other"})
    assert not list(tmp_path.iterdir())
    stored = relsmart.run(spec, overrides={"name": "other"}, inline=True)
    assert_same(evaluated, stored)
    assert evaluated.markdown() == stored.markdown()


def fails_on_two_points(points):
    return 1 / (len(points) - 2) ** 2


def test_failed_cells_raise_as_in_run():
    spec = EXACT | {"certifiers": fails_on_two_points, "trials": 8}
    with pytest.raises(relsmart.SweepFailedError, match="ZeroDivisionError") as evaluated:
        relsmart.evaluate(spec)
    with pytest.raises(relsmart.SweepFailedError) as stored:
        relsmart.run(spec, inline=True)
    assert_same(evaluated.value.results, stored.value.results)
    assert evaluated.value.results.certificates["status"].to_list() == ["ok", "failed"]


def test_bad_input_is_refused():
    with pytest.raises(relsmart.InputError, match="oig"):
        relsmart.evaluate(EXACT, overrides={"learners": "orig"})


def test_it_imports_no_ray():
    spec = {"problem": "cube", "n": 2, "m": 1, "learners": "erm"}
    script = f"import sys, relsmart; relsmart.evaluate({spec}); sys.exit('ray' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True, timeout=120)
