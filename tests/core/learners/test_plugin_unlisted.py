"""A user's learner or certifier on classes too large to list, on points and on counts."""

from functools import partial
from itertools import product as combinations

import numpy as np
import pytest
from numpy.random import default_rng
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.semi_supervised import LabelPropagation
from sklearn.tree import DecisionTreeClassifier

from relsmart.plugins.examples import DecisionTree, NearestNeighbour, RememberingMajority
from relsmart_core import OUTSIDE, InputError, Marginal, Setting
from relsmart_core.classes.constructions import Listed
from relsmart_core.classes.hypotheses import thresholds
from relsmart_core.classes.lazy_targets import LazyTargets
from relsmart_core.classes.level_targets import level_targets
from relsmart_core.constructions import by_weight, listed, product, union
from relsmart_core.instances import instance_of
from relsmart_core.learners.majority import Majority
from relsmart_core.learners.plugin_sklearn import as_learner
from tolerances import mean_slack


def instance(construction, **keys):
    return instance_of(construction, Setting(**keys), label="c", horizon=1)


def row(n, **keys):
    return by_weight(n, [0, n // 4, n - n // 4], **keys)


def sampled(curve, m, trials):
    return curve.prepare(m).draw(default_rng(m), trials)


def assert_worst(losses, expected):
    assert abs(losses.mean(axis=0).max() - expected) <= mean_slack(losses).max()


class Vote:
    def predict_unseen(self, profile):
        return 2 * profile.ones.sum(axis=1) >= profile.draws.sum(axis=1) + profile.outside


class Fussy:
    """Reads every field of every part."""

    deterministic = True

    def predict_unseen(self, profile):
        return (profile.ones + profile.repeats) / (1 + profile.draws + profile.repeats + profile.once)


@pytest.mark.parametrize(
    "build",
    [
        row,
        lambda n: by_weight(n, range(n // 5)).under(Marginal("two-level", heavy=0.5, mass=0.8)),
        lambda n: product(by_weight(n, [0, n // 4]), by_weight(n, [n // 8]), masses=[0.7, 0.3]),
        lambda n: union(by_weight(n, [0, n // 4]), by_weight(n, [n // 2])),
    ],
)
def test_a_plug_in_majority_is_the_built_in_in_both_forms(build):
    for plugin, n, trials in ((Majority, 10**18, 400), (Vote, 10**100, 20_000)):
        built = instance(build(n))
        expected = built.learners["majority"]("exact").prepare(5).values.max()
        assert_worst(sampled(built.plug_learner(plugin, "auto"), 5, trials), expected)


@pytest.mark.parametrize("learner", [Fussy, type("Vote", (Vote,), {"deterministic": True})])
@pytest.mark.parametrize("seed", range(3))
def test_counts_give_the_error_that_enumerating_the_samples_gives(learner, seed):
    rng = default_rng(seed)
    parts = by_weight(3, rng.choice(4, 2).tolist(), [(1, 0.5), (2, 0.5)]), listed(rng.integers(2, size=(2, 2)))
    construction = (product, union)[seed % 2](*parts)
    true = construction.under(Marginal("two-level", heavy=2, mass=0.6, outside=0.2))
    built = instance(true, assumed=construction.marginal)
    exact, cell = built.plug_learner(learner, "exact").prepare(2), built.plug_learner(learner, "auto").prepare(2)
    losses, errors = cell.draw(rng, 40_000), dict(zip(exact.targets, exact.values, strict=True))
    assert (abs(losses.mean(axis=0) - [errors[name] for name in cell.targets]) <= mean_slack(losses)).all()
    assert_worst(losses, max(exact.values))


def test_a_row_says_lower_unless_every_target_was_tried():
    n = 10**12
    for construction, learner, bound in [
        (row(n), Vote, "none"),
        (row(n), Majority, "lower"),
        (row(n, levels=[(n // 2, 0.9), (n // 2, 0.1)]), Vote, "lower"),
        (by_weight(n, range(100)), Vote, "lower"),
        (by_weight(10, range(11)), Vote, "none"),
    ]:
        assert instance(construction).plug_learner(learner, "auto").route(3).bound == bound


def test_every_target_of_a_nested_construction_is_a_member():
    n = 10**6
    found = level_targets(union(product(by_weight(n, [0, 7]), listed([[0, 1], [1, 1]])), by_weight(n, [0, 3, n])))
    first = {(weight, *labels, 0) for weight, labels in combinations([0, 7], [(0, 1), (1, 1)])}
    assert set(map(tuple, found.weights)) == first | {(0, 0, 0, weight) for weight in (0, 3, n)}
    assert found.complete


def test_each_arrangement_has_the_target_s_weight():
    n, marginal = 1000, Marginal("empirical", draws=5000, seed=1)
    targets = LazyTargets(by_weight(n, [333]).under(marginal))
    points = np.append(np.tile(np.arange(n), 2), OUTSIDE)
    labels = np.array(list(targets.labels(default_rng(0), points, range(6))))
    assert (labels[:, :n] == labels[:, n:-1]).all() and not labels[:, -1].any()
    first, last, even, _, heaviest, lightest = ones = [np.flatnonzero(target[:n]) for target in labels]
    assert len(set(map(tuple, ones))) == 6 and set(map(len, ones)) == {333}
    assert (first[-1], last[0], set(np.diff(even))) == (332, 667, {3, 4})
    masses = marginal.weights(n)
    assert (sorted(masses[heaviest]), sorted(masses[lightest])) == (sorted(masses)[-333:], sorted(masses)[:333])


def test_ones_are_spread_exactly_on_the_largest_domain():
    n, weight = 4 * 10**18 - 1, 1234567890123456789
    points = default_rng(0).integers(n, size=2000)
    (labels,) = LazyTargets(by_weight(n, [weight])).labels(default_rng(0), points, [2])
    assert labels.tolist() == [point * weight % n < weight for point in points.tolist()]


def test_nearest_neighbour_errs_by_twice_the_variance_of_a_random_label():
    curve = instance(by_weight(10**18, [10**18 // 4])).plug_learner(NearestNeighbour, "auto")
    cell = curve.prepare(50)
    losses = cell.draw_targets(default_rng(0), 1000, np.array([3]))
    assert cell.targets[3].endswith("(ones at random)")
    assert_worst(losses, 2 * 0.25 * 0.75)


@pytest.mark.parametrize("seed", range(5))
def test_a_scikit_learn_tree_tells_neighbours_apart_at_1e18(seed):
    rng, n = default_rng(seed), 10**18
    points, tests = n - 1 - rng.choice(100, 20, replace=False), n - 1 - np.arange(100)
    labels = np.append([0, 1], rng.integers(2, size=18))
    answers = []
    for learner in (as_learner(DecisionTreeClassifier(), n, row(n)), NearestNeighbour(), DecisionTree(depth=20)):
        learner.fit(points, labels)
        answers.append(learner.predict(tests).tolist())
    assert answers[0] == answers[1] == answers[2]


def test_points_that_floats_would_merge_are_refused():
    with pytest.raises(InputError, match="cannot tell apart the 100 points"):
        instance(product(row(10**18), row(100))).plug_learner(LogisticRegression(), "auto")


def test_a_tree_behind_another_step_is_refused_once_a_float32_would_merge_points():
    pipeline = make_pipeline(PolynomialFeatures(), DecisionTreeClassifier())
    instance(row(2**24)).plug_learner(pipeline, "auto")
    with pytest.raises(InputError, match="DecisionTreeClassifier reads 32-bit floats"):
        instance(row(2**24 + 2)).plug_learner(pipeline, "auto")


class Constant:
    def fit(self, points, labels):
        pass

    def predict(self, points):
        return 0 * points


def test_a_constructor_gets_what_it_asks_for_and_keeps_its_own_defaults():
    got = []

    class Asks(Constant):
        def __init__(self, marginal, construction, rng, n=3):
            got.append((marginal, construction, n))

        def certify(self, points):
            return 1

    known = row(10**9)
    built = instance(known.under(Marginal(outside=0.5)), assumed=Marginal())
    for plug in (built.plug_learner, built.plug_certifier):
        got.clear()
        sampled(plug(Asks, "auto"), 1, 1)
        assert set(got) == {(Marginal(), known, 3)}


def test_learners_and_certifiers_see_the_outside_alike():
    seen = []

    class Spy(Constant):
        def fit(self, points, labels):
            self.certify(points)

        def certify(self, points):
            seen.extend(points.tolist())
            return 1

    for n in (4, 10**9):
        built = instance(row(n).under(Marginal(outside=1)))
        assert not sampled(built.plug_learner(Spy, "auto"), 2, 1).any()
        sampled(built.plug_certifier(Spy, "auto"), 2, 1)
    assert seen == [OUTSIDE] * 8


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"fit": lambda self, points: None}, r"Bad.fit\(.*points\) is called with \(points, labels\)"),
        ({"predict": lambda points: None}, "Bad.predict"),
        ({"predict_unseen": lambda self, ones, draws: None}, "Bad.predict_unseen"),
        ({"__init__": lambda self, hypotheses: None}, "too large to list"),
        ({"__init__": lambda self, features: None}, "features"),
    ],
)
def test_a_wrong_signature_is_refused_before_anything_runs(members, message):
    bad = type("Bad", (Constant,), members)
    for given in (bad, partial(bad), *([] if "__init__" in members else [bad(), lambda: bad()])):
        with pytest.raises(InputError, match=message):
            instance(row(10**9)).plug_learner(given, "auto")


@pytest.mark.parametrize("bad", [lambda: 1, lambda points, n: 1, type("Bad", (), {"certify_profile": lambda self: 1})])
def test_so_is_a_certifier_s(bad):
    with pytest.raises(InputError, match="is called with"):
        instance(row(10**9)).plug_certifier(bad, "auto")


class NoRepeat:
    def certify_profile(self, profile):
        assert not hasattr(profile, "ones")
        return (profile.repeats.sum(axis=1) == 0) & (profile.outside == 0)


def test_a_certifier_on_counts_has_the_birthday_rate():
    assert_worst(sampled(instance(row(10**100)).plug_certifier(NoRepeat, "auto"), 10**50, 20_000), np.exp(-0.5))
    small = instance(row(4).under(Marginal("zipf", exponent=0, outside=0.2)))
    assert small.plug_certifier(NoRepeat, "exact").prepare(2).values == pytest.approx([0.8**2 * 0.75])
    assert_worst(sampled(small.plug_certifier(NoRepeat, "auto"), 2, 20_000), 0.8**2 * 0.75)


@pytest.mark.parametrize("toss", [lambda self: self.coin, lambda self: default_rng().random()])
def test_one_coin_does_not_serve_many_trials(toss):
    class Coin:
        def __init__(self):
            self.coin = default_rng().random()

        def certify_profile(self, profile):
            return toss(self)

    curve = instance(row(10**9)).plug_certifier(Coin, "auto")
    outputs = sampled(curve, 3, 50)
    assert len(np.unique(outputs)) == 50 and (outputs == sampled(curve, 3, 50)).all()


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda profile: profile.ones.sum() / (1 + profile.draws.sum()), "sample of its own"),
        (lambda profile: profile.draws, "from 0 to 1"),
        (lambda profile: np.zeros(3), "shape"),
    ],
)
def test_bad_answers_on_counts(answer, message):
    bad = type("Bad", (), {"predict_unseen": staticmethod(answer)})
    with pytest.raises(InputError, match=message):
        instance(row(10**9)).plug_learner(bad, "auto").prepare(9)


def test_a_learner_on_counts_remembers():
    """Half of the points are ones, so either vote is wrong on half of the unseen points."""
    n = 10**40
    losses = sampled(instance(by_weight(n, [n // 2])).plug_learner(RememberingMajority, "auto"), n, 100)
    assert losses == pytest.approx(np.exp(-1) / 2)


@pytest.mark.parametrize("n", [4, 10**9])
@pytest.mark.parametrize(("labels", "sizes"), [(None, (5, 0)), (2, (2, 3)), (0, (0, 5))])
def test_the_draws_past_the_budget_come_unlabelled(n, labels, sizes):
    got = set()

    class Semi(Constant):
        def fit(self, points, labels, unlabelled):
            got.add((len(labels), len(unlabelled)))

    curve = instance(row(n), labels=labels).plug_learner(Semi, "auto")
    sampled(curve, 5, 2)
    assert curve.handles_budget and got == {sizes}


def test_scikit_learn_gets_features_and_minus_one_for_no_label(monkeypatch):
    got = []
    monkeypatch.setattr(LabelPropagation, "fit", lambda self, rows, labels: got.append((rows, labels)))
    monkeypatch.setattr(LabelPropagation, "predict", lambda self, rows: np.zeros(len(rows)))
    features = np.array([[10.0, 0.5], [20, 0.5], [30, 0.5]])
    data = Listed(3, 4, lambda: thresholds(3), Marginal(), features=features)
    sampled(instance(data, labels=4).plug_learner(LabelPropagation(), "auto"), 6, 3)
    assert got and all(rows.shape == (6, 2) and set(rows[:, 0]) <= {10, 20, 30} for rows, _ in got)
    assert all((labels == -1).tolist() == [False] * 4 + [True] * 2 for _, labels in got)


def test_only_the_labelings_of_the_targets_asked_for_are_fitted():
    fits = []

    class Counted(NearestNeighbour):
        def fit(self, points, labels):
            fits.append(labels)
            super().fit(points, labels)

    cell = instance(listed(thresholds(50))).plug_learner(Counted, "literal").prepare(20)
    some = cell.draw_targets(default_rng(0), 3, np.array([7, 40]))
    assert len(fits) == 6 and (some == cell.draw(default_rng(0), 3)[:, [7, 40]]).all()
