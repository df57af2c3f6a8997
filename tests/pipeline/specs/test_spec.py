import json
import subprocess
import sys
import tomllib

import numpy as np
import pytest

import relsmart
import toys
from relsmart.specs.loading import json_schema, load_spec, presets, read_overrides

MINORITY = {"problem": "minority", "n": 1000, "beta": 0.5}


def test_sizes_are_exact(tmp_path):
    (tmp_path / "a.toml").write_text(
        'problem = "minority"\nn = [1e40, "1e23", 12, 1.00000000000000000001e30]\nm = {from=1, to=1e90, points=10}'
    )
    (sweep,) = load_spec(tmp_path / "a.toml").sweeps
    assert sweep.n == (12, 10**23, 10**30 + 10**10, 10**40)
    assert sweep.m == tuple(10 ** (10 * k) for k in range(10))
    assert load_spec(MINORITY | {"n": 1e23}).sweeps[0].n == (10**23,)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"learner": "erm"}, "Unknown key 'learner'. Did you mean 'learners'"),
        ({"blowup": {"lvel": 0.1}}, "Did you mean 'level'"),
        ({"learners": ["orig"]}, "Unknown learner 'orig'. Did you mean 'oig'"),
        ({"certifiers": "repaet"}, "Did you mean 'repeat'"),
        ({"problem": "minorty"}, "Did you mean 'minority'"),
        ({"problem": None}, "has no problem"),
        ({"beta": [0.1, 1.5]}, r"beta = 1.5: use a number strictly between 0 and 1"),
        ({"beta": None}, "needs beta"),
        ({"beta": []}, "beta = .*empty"),
        ({"problem": "cube"}, "has no beta"),
        ({"n": 1e101}, r"n = 1e\+101: .*use 1 to 1e100"),
        ({"n": 2.5}, "not a whole number"),
        ({"n": True}, "not a whole number"),
        ({"n": float("inf")}, "out of range"),
        ({"n": "1e999999999"}, "out of range"),
        ({"m": -1}, "m = -1: .*out of range"),
        ({"m": {"from": 1, "to": 10}}, "from, to and points"),
        ({"seed": -1}, "seed = -1"),
        ({"precision": float("nan")}, "precision = nan"),
        ({"precision": 0.01, "trials": 5}, "keep only one"),
        ({"sampler": "fast"}, "'profile'"),
        ({"n": 1e40, "sampler": "literal"}, "Cannot run learner majority"),
        ({"blowup": {"level": 0.2}}, "a coin meets"),
        ({"m": {"from": 1e3, "to": 1e50, "points": 50000}, "seed": list(range(9))}, "limit is 1,000,000"),
        ({"m": 5, "blowup": dict.fromkeys(("level", "alpha", "eta"), np.arange(1, 401) / 1e4)}, "64,000,000 combin"),
        ({"m": range(1, 5000), "blowup": {"eta": np.arange(9000) / 1e5}}, "mostly for its goals"),
        ({"problem": "intervals", "beta": None, "n": 400, "m": range(1, 500)}, "mostly for its tallies"),
        ({"name": "../up"}, "names a folder"),
        ({"marginal": {"kind": "zipf"}}, 'kind = "zipf", exponent = '),
        ({"eta": 0.1}, "write blowup.eta"),
        ({"blowup": {"trials": 5}}, "move it above"),
        ({"learners": "mine.py"}, "mine.py:MyLearner"),
        ({"marginal": {"kind": "zipf", "exponnt": 1}}, "Did you mean 'exponent'"),
        ({"learners": "missing.py:Mine"}, "no plug-in file .*missing.py"),
        ({"learners": [], "certifiers": []}, "both empty"),
        ({"sweep": [{}, {"sampler": "literal"}]}, "two different versions"),
    ],
)
def test_bad_input_is_named_before_anything_is_written(tmp_path, change, words):
    with pytest.raises(relsmart.InputError, match=words):
        relsmart.run(MINORITY | change, tmp_path / "out", inline=True)
    assert not (tmp_path / "out").exists()


def test_a_folder_that_holds_something_else_is_left_alone(tmp_path):
    (tmp_path / "thesis.tex").write_text("mine")
    for out in (tmp_path, tmp_path / "thesis.tex"):
        with pytest.raises(relsmart.InputError, match="thesis"):
            relsmart.run(toys.spec(), out, inline=True)
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.tex"]


def test_a_spec_saved_on_windows_reads_the_same(tmp_path):
    text = relsmart.init("small").replace('"erm"', '"ERM"').replace("\n", "\r\n")
    (tmp_path / "small.toml").write_bytes(text.encode("utf-8-sig"))
    assert load_spec(tmp_path / "small.toml") == load_spec("small")


def test_overrides_reach_every_sweep_and_replace_the_stopping_rule():
    spec = MINORITY | {"precision": 0.1, "blowup": {"level": 0.05}, "sweep": [{}, {"n": 50, "m": 3}]}
    sweeps = load_spec(spec, read_overrides(["trials=1e3", "blowup.eta=0.1,0.2", "m="])).sweeps
    assert [(s.n, s.m, s.trials, s.precision) for s in sweeps] == [((n,), None, 1000, None) for n in (1000, 50)]
    assert (sweeps[1].blowup.level, sweeps[1].blowup.eta) == ((0.05,), (0.1, 0.2))


@pytest.mark.parametrize("name", presets())
def test_a_stored_spec_is_the_same_spec(name):
    for sweep in load_spec(name).sweeps:
        assert load_spec(json.loads(json.dumps(sweep.stored()))).sweeps == (sweep,)


def test_the_json_schema_takes_every_preset_and_no_typo(tmp_path):
    (tmp_path / "schema.json").write_text(json.dumps(json_schema()))
    (tmp_path / "typo.toml").write_text('problem = "cube"\nlearner = "erm"')
    assert all(tomllib.loads(path.read_text()) for path in presets().values())

    def check(*files):
        command = [sys.executable, "-m", "check_jsonschema", "--schemafile", tmp_path / "schema.json", *files]
        return subprocess.run(command, capture_output=True, text=True)

    assert check(*presets().values()).returncode == 0
    assert "'learner' was unexpected" in check(tmp_path / "typo.toml").stdout


def test_sizes_from_numpy_lose_their_rounding_error():
    assert load_spec(MINORITY | {"m": np.geomspace(1, 64, 7)}).sweeps[0].m == (1, 2, 4, 8, 16, 32, 64)
    with pytest.raises(relsmart.InputError, match="not a whole number"):
        load_spec(MINORITY | {"m": 7.9999})


ABSURD = ["[" * 3000 + "]" * 3000, "[" * 99 + "]" * 99, "1e" + "9" * 20, "9" * 5000, "0x" + "f" * 5000, "2024-01-01"]
ABSURD += ['"~no-such-user/a.csv"', r'"a\u0000.csv"', f'"{"a" * 5000}.py:b"', "{file=1}"]


@pytest.mark.parametrize("key", ["problem", "n", "beta", "seed", "marginal", "learners", "rounds", "blowup.eta"])
def test_absurd_values_get_a_message(tmp_path, key):
    for value in ABSURD:
        keys = {"problem": '"minority"', "n": 1000, "beta": 0.5, key: value}
        (tmp_path / "a.toml").write_text("\n".join(f"{name} = {text}" for name, text in keys.items()))
        with pytest.raises(relsmart.InputError):
            relsmart.plan(tmp_path / "a.toml")
        with pytest.raises(relsmart.InputError):
            relsmart.plan(MINORITY, overrides=read_overrides([f"{key}={value}"]))


def test_many_large_classes_are_refused_after_building_one():
    built = []

    def large(n):
        built.append(n)
        return np.zeros((50_000, n), bool)

    with pytest.raises(relsmart.InputError, match="mostly for its classes, and the limit is 4 GiB"):
        relsmart.plan({"problem": "explicit", "hypotheses": large, "n": range(20, 2000), "m": 1, "learners": "erm"})
    assert built == [20]
