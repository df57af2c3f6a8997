"""What makes a plug-in the same one, or another."""

import shutil

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

import relsmart
from relsmart.plugins.loading import load_plugin
from relsmart.plugins.shipping import dumps

LEARNER = """
import numpy as np
from guesses import GUESS

class Mine:
    deterministic = True

    def fit(self, points, labels):
        self.seen = dict(zip(points, labels))

    def predict(self, points):
        return np.array([self.seen.get(point, GUESS) for point in points])
"""
NOTEBOOK = """
import dataclasses, functools, numpy as np
from relsmart.plugins.loading import load_plugin
TABLE, WORDS = np.arange(3), {"a", "b", "c"}

@functools.cache
def helper(x):
    return x + TABLE[0] + (x in {"p", "q"})

@dataclasses.dataclass
class Mine:
    k: int = 1
    def fit(self, points, labels):
        return helper(self.k), WORDS

print(load_plugin(Mine(2)).fingerprint)
"""


def test_an_edit_supersedes_the_tallies_and_undoing_it_brings_them_back(sandbox):
    """On the cube a learner that guesses g errs on the unseen points with chance max(g, 1 − g)."""
    (sandbox.work / "mine.py").write_text(LEARNER)
    (sandbox.work / "a.toml").write_text('problem="cube"\nn=3\nm=2\nsampler="exact"\nlearners="mine.py:Mine"')
    code = "import relsmart; print(relsmart.run('a.toml', inline=True).errors['error'][0])"
    for guess, superseded, shards in ((0.5, False, 1), (0.25, True, 2), (0.5, True, 2)):
        (sandbox.work / "guesses.py").write_text(f"GUESS = {guess}")
        done = sandbox.python(code)
        assert float(done.stdout) == pytest.approx((1 - guess) * (2 / 3) ** 2)
        assert ("superseded" in done.stderr) == superseded
        assert len(list(sandbox.work.glob("results/a/shards/*"))) == shards


def test_a_notebook_s_object_is_the_same_in_every_process_until_anything_it_uses_changes(sandbox):
    def fingerprint(code, **env):
        return sandbox.python(code, **env).stdout

    original = fingerprint(NOTEBOOK, PYTHONHASHSEED="1")
    assert fingerprint("unrelated = k = 1\n" + NOTEBOOK, PYTHONHASHSEED="2") == original
    for old, new in (("arange(3)", "arange(4)"), ("x + TABLE", "x - TABLE"), ("Mine(2)", "Mine(3)")):
        assert fingerprint(NOTEBOOK.replace(old, new)) != original


def test_a_classifier_is_known_by_its_parameters():
    shallow, again, deep = (load_plugin(DecisionTreeClassifier(max_depth=depth)) for depth in (1, 1, 2))
    assert shallow.name == "DecisionTreeClassifier(max_depth=1)"
    assert shallow.fingerprint == again.fingerprint != deep.fingerprint


def test_classes_come_from_files_arrays_and_functions_and_are_known_by_their_content(tmp_path):
    def thresholds(n):
        return np.triu(np.ones((n + 1, n), int))

    job = {"problem": "explicit", "m": 2, "sampler": "exact", "learners": "erm"}
    np.savetxt(tmp_path / "class.csv", thresholds(4), fmt="%d", delimiter=";")
    for keys in (
        {"hypotheses": tmp_path / "class.csv"},
        {"hypotheses": thresholds(4)},
        {"hypotheses": thresholds, "n": 4},
    ):
        assert relsmart.run(job | keys, tmp_path / "out", inline=True).errors["error"][0] == pytest.approx(0.34375)
    np.savetxt(tmp_path / "class.csv", np.eye(5, 4), fmt="%d", delimiter=";")
    edited = relsmart.run(job | {"hypotheses": tmp_path / "class.csv"}, tmp_path / "out", inline=True)
    assert edited.errors["error"][0] == pytest.approx(0.28125)  # the singletons' value in the reference table


def test_a_function_s_classes_are_fitted_together(tmp_path):
    def steps(n):
        return np.triu(np.ones((n + 1, n), int))

    job = {"problem": "explicit", "hypotheses": steps, "n": [3, 4, 5], "learners": "oig", "certifiers": "best"}
    assert relsmart.run(job, tmp_path, inline=True).fits.select("instance", "sizes").rows() == [("steps, uniform", 3)]


def test_named_weights_follow_the_class_s_header(tmp_path):
    """With no sample, ERM errs on the mass of the one point on which the two hypotheses differ."""
    (tmp_path / "class.csv").write_text("a,b,c\n0,0,0\n1,0,0\n")
    (tmp_path / "weights.csv").write_text("C,5\nb,3\nA,2\n")
    files = {"hypotheses": tmp_path / "class.csv", "marginal": tmp_path / "weights.csv"}
    errors = relsmart.run(
        {"problem": "explicit", "m": 0, "learners": "erm"} | files, tmp_path / "out", inline=True
    ).errors
    assert errors.select("instance", "error").rows() == [("class.csv, weights.csv", pytest.approx(0.2))]
    (tmp_path / "weights.csv").write_text("c,5\nb,3\naa,2\n")
    with pytest.raises(relsmart.InputError, match="header differ"):
        relsmart.plan({"problem": "explicit"} | files)


def test_a_classifier_runs_in_a_sweep(tmp_path):
    """After one draw, the nearest neighbour predicts that label everywhere, as majority does."""
    job = {"problem": "thresholds", "n": 4, "m": 1, "precision": 0.05, "learners": KNeighborsClassifier(1)}
    row = relsmart.run(job, tmp_path, inline=True).errors.row(0, named=True)
    assert row["lo"] <= 0.5 <= row["hi"]


STYLES = """
from functools import cache, cached_property
import numpy as np

@cache
def depth(k):
    return 0 if k == 0 else 1 + depth(k - 1)

class Cached:
    def fit(self, points, labels): ...
    def predict(self, points):
        return np.full(len(points), self.guess)
    @cached_property
    def guess(self):
        return depth(1) / 4

class Coin:
    def __init__(self):
        self.coins = np.random.default_rng(0)
    def fit(self, points, labels): ...
    def predict(self, points):
        return self.coins.integers(2, size=len(points))

class Mean:
    def __init__(self, hypotheses):
        self.share = np.ones(len(hypotheses), bool) @ hypotheses / len(hypotheses)
    def fit(self, points, labels): ...
    def predict(self, points):
        return self.share[points]

class Broken(Cached):
    def predict(self, points):
        return 1 / 0
"""


def test_natural_styles_are_measured_as_their_authors_mean_them(tmp_path):
    (tmp_path / "styles.py").write_text(STYLES)
    learners = [f"{tmp_path}/styles.py:{name}" for name in ("Broken", "Cached", "Coin", "Mean")]
    with pytest.raises(relsmart.SweepFailedError, match=r'styles.py", line \d+, in predict\n +return 1 / 0') as caught:
        relsmart.run(
            {"problem": "cube", "n": 2, "m": 0, "trials": 512, "learners": learners}, tmp_path / "out", inline=True
        )
    rows = caught.value.results.errors.drop_nulls("error").select("lo", "hi").rows()
    assert all(lo <= truth <= hi for (lo, hi), truth in zip(rows, (0.75, 0.5, 0.5), strict=True))


def test_cached_helpers_reach_a_process_that_lacks_the_file(sandbox, tmp_path):
    (tmp_path / "styles.py").write_text(STYLES)
    shipped = dumps(load_plugin(f"{tmp_path}/styles.py:Cached").value)
    assert sandbox.python(f"import pickle; print(pickle.loads({shipped!r})().guess)").stdout == "0.25\n"


def test_a_moved_project_resumes_in_place_with_its_own_files(tmp_path):
    (tmp_path / "a").mkdir()
    (tmp_path / "a/class.csv").write_text("a,b\n0,0\n1,0\n")
    (tmp_path / "a/my.toml").write_text('problem="explicit"\nhypotheses="class.csv"\nm=0\nlearners="erm"')
    relsmart.run(tmp_path / "a/my.toml", tmp_path / "a/out", inline=True)
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    (tmp_path / "b/class.csv").write_text("a,b\n0,0\n1,1\n")
    results = relsmart.run(tmp_path / "b/out", inline=True)
    assert (results.folder, results.errors["error"][0]) == (str(tmp_path / "b/out"), 1)
    merged = relsmart.merge([results], tmp_path / "elsewhere/deeper")
    assert relsmart.run(merged.folder, inline=True).errors.equals(results.errors)
