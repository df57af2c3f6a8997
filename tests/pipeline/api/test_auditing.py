import numpy as np
import polars as pl
import pytest
from scipy.linalg import block_diag

import relsmart
from relsmart.api import auditing
from relsmart_core import OUTSIDE
from relsmart_core.audit import other_rows
from relsmart_core.audit.suspects import suspects
from relsmart_core.certifiers.repeat import Repeat
from relsmart_core.classes.weights import FewWeights, members
from relsmart_core.constructions import by_weight, product
from relsmart_core.explicit import expected_errors

REPEAT = Repeat(n=10_000, heavy=100)


def halved(points):
    value = REPEAT(points)
    return value if value == 1 else value / 2


def constant(points):
    return 0.4


def test_repeat_survives_and_the_report_claims_no_proof(tmp_path):
    found = relsmart.audit(out=tmp_path, inline=True)
    assert found.violation is None
    assert repr(found).startswith("No violation") and "not a proof" in repr(found)
    assert set(found.slacks["kind"]) == {"uniform", "two-level", "zipf", "off-support", "empirical"}
    assert pl.read_parquet(tmp_path / "audit.parquet").equals(found.slacks)
    assert [path.name for path in tmp_path.iterdir()] == ["audit.parquet"]


def test_the_confirmation_has_a_seed_of_its_own(tmp_path, monkeypatch):
    seeds, analyse = [], auditing.analyse

    def watched(spec, *rest):
        seeds.append(spec.sweeps[0].seed)
        return analyse(spec, *rest)

    monkeypatch.setattr(auditing, "analyse", watched)
    spec = {"problem": "minority", "n": 2, "beta": 0.9, "m": 1, "seed": [3, 5], "precision": 0.05}
    relsmart.audit(spec, tmp_path, certifier="repeat", inline=True)
    assert seeds[:3] == [(3, 5), (3, 5), (6,)]


@pytest.mark.parametrize(("certifier", "m"), [(constant, 100), (halved, 25)])
def test_an_unsound_certifier_is_caught_on_a_marginal_that_really_breaks_it(tmp_path, certifier, m):
    found = relsmart.audit(
        out=tmp_path / "audit", certifier=certifier, overrides={"m": m, "precision": 0.02}, inline=True
    )
    assert "UNSOUND" in repr(found)
    spec = {"problem": "minority", "n": 10_000, "beta": 0.5, "m": m, "seed": 99, "precision": 0.01}
    cast = {"learners": "majority", "certifiers": certifier, "marginal": found.violation}
    again = relsmart.evaluate(spec | cast)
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


@pytest.mark.parametrize(("m", "verdict"), [(20, "UNSOUND"), (200, "UNDECIDED")])
def test_a_small_violation_is_pursued_whatever_the_spec_s_precision(tmp_path, m, verdict):
    """The certificate is 0, and ERM errs by less than 1/m on the thresholds."""
    spec = {"problem": "thresholds", "n": 4, "m": m, "precision": 0.05}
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


def test_a_violation_on_one_subset_is_found(tmp_path):
    """Three draws from points 1 and 4 miss one with chance 1/8, on which the worst ERM then errs."""

    def blind_spot(points):
        return 0.0 if set(points) <= {1, 4} else 1.0

    spec = {"problem": "thresholds", "n": 6, "m": 3, "precision": 0.05}
    found = relsmart.audit(spec, tmp_path, certifier=blind_spot, learner="erm", inline=True)
    assert found.violation.weights(6).tolist() == [0, 0.5, 0, 0, 0.5, 0]
    row = found.slacks.filter(stage="confirm", marginal="uniform on {1, 4}")
    assert row.select("certificate", "error").row(0) == pytest.approx((0, 0.125))
    assert "every set of up to 6 points" in repr(found)


@pytest.mark.parametrize(("n", "size", "count"), [(1, 1, 1), (12, 12, 2**12 - 1), (40, 2, 40 + 780), (200, 1, 200)])
def test_every_small_subset_is_a_suspect(n, size, count):
    weights = (marginal.weights(n) for marginal in suspects(n, landmarks=(), ms=[2]) if not marginal.outside)
    supports = {tuple(np.flatnonzero(mass)) for mass in weights if np.ptp(mass[mass > 0]) < 1e-12}
    assert sum(len(support) <= size for support in supports) == count


def trusts_the_outside(points):
    return 0.0 if (points == OUTSIDE).all() else 1.0


@pytest.mark.parametrize(("learner", "error"), [("majority", 0.5), ("erm", 1), ("oig", 0.5)])
def test_mass_off_a_minority_row_carries_both_labels(tmp_path, learner, error):
    spec = {"problem": "minority", "n": 3, "beta": 0.9, "m": 3, "precision": 0.05}
    found = relsmart.audit(spec, tmp_path, certifier=trusts_the_outside, learner=learner, inline=True)
    worst = found.slacks.filter(stage="confirm").sort("slack").row(0, named=True)
    assert (found.violation.outside, worst["certificate"], worst["error"]) == (1, 0, error)
    assert "another row" in repr(found)


def test_mass_off_any_other_class_has_the_label_0(tmp_path):
    spec = {"problem": "thresholds", "n": 3, "m": 3, "precision": 0.05}
    assert relsmart.audit(spec, tmp_path, certifier=trusts_the_outside, learner="erm", inline=True).violation is None


@pytest.mark.parametrize("learner", ["majority", "erm", "oig"])
@pytest.mark.parametrize("outside", [0.3, 1])
def test_another_row_s_error_is_approached_on_a_listed_union(learner, outside):
    """The other row is a cube on 8 points. Two draws repeat the test point with chance at most 1/4."""
    union = block_diag(members(FewWeights(2, (0, 1))), (np.arange(256)[:, None] >> np.arange(8)) & 1)
    weights = [(1 - outside) / 2] * 2 + [outside / 8] * 8
    errors = expected_errors(learner, union, m=2, marginal=weights)[3:]
    limit, _ = other_rows.worst_error(learner, outside, 2)
    assert errors.max() >= limit * (1 - outside / 8) ** 2 - 1e-12
    if learner == "majority":
        assert errors.max() == pytest.approx(limit, abs=1e-3)


def test_an_audit_takes_one_learner(tmp_path):
    with pytest.raises(relsmart.InputError, match="one learner"):
        relsmart.audit(out=tmp_path, learner=["erm", "oig"], inline=True)


class Trusting:
    """Ignores repeats, so it misses a marginal that is heavy on the rare labels."""

    def certify_profile(self, profile):
        assert profile.draws.shape[1] == 1
        return 0.1


def test_a_certifier_on_counts_is_caught_at_any_n(tmp_path):
    spec = {"problem": "minority", "n": 1e100, "beta": 0.5, "m": 10**30 + 1, "precision": 0.05}
    found = relsmart.audit(spec, tmp_path, certifier=Trusting, inline=True)
    worst = found.slacks.filter(stage="confirm").sort("slack").row(0, named=True)
    assert found.violation is not None and (worst["certificate"], worst["error"]) == pytest.approx((0.1, 0.5))


def lopsided(n):
    return product(by_weight(1, [0, 1]), by_weight(1, [0, 1]), masses=[0.75, 0.25])


def test_a_learner_keeps_the_construction_s_marginal_while_the_true_one_varies(tmp_path):
    class Heaviest:
        """Learns only the point that it is told is heaviest."""

        deterministic = True

        def __init__(self, marginal, n):
            self.point = marginal.weights(n).argmax()

        def fit(self, points, labels):
            self.label = labels[points == self.point].max(initial=0)

        def predict(self, points):
            return self.label * (points == self.point)

    spec = {"problem": lopsided, "n": 1000, "m": 1, "sampler": "exact"}
    found = relsmart.audit(spec, tmp_path, certifier=constant, learner=Heaviest, inline=True)
    errors = dict(found.slacks.filter(stage="screen").select("marginal", "error").rows())
    assert [errors[label] for label in ("its own", "uniform on {0}", "uniform on {1}")] == pytest.approx([7 / 16, 0, 1])


def test_what_cannot_be_audited_is_refused(tmp_path):
    spec = {"problem": "thresholds", "n": 2, "m": 1}
    for keys, message in [
        ({"certifiers": "floor"}, "not one itself"),
        ({"certifiers": "best", "family": "subsets"}, 'family = "all"'),
        ({"certifiers": constant, "labels": 1}, "remove labels"),
    ]:
        with pytest.raises(relsmart.InputError, match=message):
            relsmart.audit(spec | keys, tmp_path, inline=True)


def test_the_best_pair_on_every_marginal_survives(tmp_path):
    spec = {"problem": "thresholds", "n": 2, "m": 1, "family": "all", "sampler": "exact"}
    found = relsmart.audit(spec, tmp_path, certifier="best", inline=True)
    assert (found.certifier, found.learner, found.violation) == ("best", "best", None)
    assert found.slacks.filter(stage="screen", marginal="uniform")["certificate"].item() < 0.5
