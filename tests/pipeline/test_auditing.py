import polars as pl
import pytest

import relsmart
from relsmart_core.certifiers.repeat import Repeat

REPEAT = Repeat(n=10_000, heavy=100)


def halved(points):
    value = REPEAT(points)
    return value if value == 1 else value / 2


def constant(points):
    return 0.4


def test_repeat_survives_and_the_report_claims_no_proof(tmp_path):
    found = relsmart.audit(out=tmp_path, inline=True)
    assert found.violation is None
    assert "not a proof" in repr(found)
    assert set(found.slacks["kind"]) == {"uniform", "two-level", "zipf", "off-support", "empirical"}
    assert pl.read_parquet(tmp_path / "audit.parquet").equals(found.slacks)
    seeds = [set(pl.read_parquet(tmp_path / stage / "shards/*")["seed"]) for stage in ("screen", "closer", "confirm")]
    assert seeds == [{1}, {1}, {2}]


@pytest.mark.parametrize(("certifier", "m"), [(constant, 100), (halved, 25)])
def test_an_unsound_certifier_is_caught_on_a_marginal_that_really_breaks_it(tmp_path, certifier, m):
    found = relsmart.audit(out=tmp_path / "audit", certifier=certifier, overrides={"m": m}, inline=True)
    assert "UNSOUND" in repr(found)
    spec = {"problem": "minority", "n": 10_000, "beta": 0.5, "m": m, "seed": 99, "precision": 0.01}
    cast = {"learners": "majority", "certifiers": certifier, "marginal": found.violation}
    again = relsmart.run(spec | cast, tmp_path / "again", inline=True)
    assert again.certificates["hi"][0] < again.errors["lo"][0]


def nothing(points):
    return 0.0


def test_a_spec_s_learners_are_rivals_and_only_a_chosen_one_replaces_the_certified(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    spec = {"problem": "minority", "n": 400, "beta": 0.5, "m": 20, "learners": "erm", "certifiers": "repeat"}
    found = relsmart.audit(spec, inline=True)
    assert (found.learner, found.violation, found.folder) == ("majority", None, str(tmp_path / "results/audit-repeat"))
    other = relsmart.audit(spec, "other", learner="erm", inline=True)
    assert "UNSOUND for erm" in repr(other) and "names the learner majority" in repr(other)


@pytest.mark.parametrize(("m", "verdict"), [(40, "UNSOUND"), (400, "UNDECIDED")])
def test_a_small_violation_is_pursued_whatever_the_spec_s_precision(tmp_path, m, verdict):
    """The certificate is 0, and ERM errs by about 1/m on the thresholds."""
    spec = {"problem": "thresholds", "n": 200, "m": m, "precision": 0.05}
    assert repr(relsmart.audit(spec, tmp_path, certifier=nothing, learner="erm", inline=True)).startswith(verdict)


def test_a_certifier_vouches_for_a_learner_that_exists(tmp_path):
    class Zeros:
        deterministic = True

        def fit(self, points, labels):
            pass

        def predict(self, points):
            return 0 * points

    class Half:
        learner = "Zeros"

        def certify(self, points):
            return 0.5

    spec = {"problem": "thresholds", "n": 3, "m": 1, "learners": ["oig", Zeros], "certifiers": Half}
    found = relsmart.audit(spec, tmp_path, inline=True)
    assert (found.learner, found.slacks["error"].max()) == ("Zeros", pytest.approx(1))
    with pytest.raises(relsmart.InputError, match=r"certifier Half: .*learner 'Zeros'"):
        relsmart.plan(spec | {"learners": "oig"})
    Half.learner = "mine.py:Zeros"  # never looked for in the working folder, which may hold a namesake
    with pytest.raises(relsmart.InputError, match="among the spec's learners"):
        relsmart.audit(spec, tmp_path, inline=True)
