from math import sqrt

import cloudpickle
import numpy as np
import pytest
from scipy.stats import hypergeom

from relsmart_core.classes.set_system import SetSystem, draw_class
from relsmart_core.errors import InputError
from relsmart_core.explicit import expected_errors
from relsmart_core.protocols import MAX_M, Exact, Setting
from relsmart_core.registry import find_problem


def build(n, beta=0.1, problem="set-system"):
    return find_problem(problem).build(Setting(n, beta))


def estimate(curve, m, trials=1000):
    """A cell's mean, and five standard errors: a false-alarm rate of about 6e-7."""
    cell = curve.prepare(m)
    if isinstance(cell, Exact):
        return cell.values[0], 0.0
    losses = cell.draw(np.random.default_rng(5), trials)
    assert losses.shape == (trials, 1)
    return losses.mean(), 5 * losses.std(ddof=1) / sqrt(trials)


def test_the_drawn_class_has_the_stated_law():
    holds, labels = draw_class(np.random.default_rng(0), SetSystem(40, 0.1))
    assert holds.shape == (4088, 40)
    assert holds[0].all()
    assert labels[~holds].all()
    shared = hypergeom(58, 40, 40)
    assert abs(holds[1:].sum(axis=1).mean() - shared.mean()) < 6 * shared.std() / sqrt(4087)  # 2e-9 if normal
    assert abs(labels[holds].mean() - 0.5) < 6 * 0.5 / sqrt(holds.sum())


@pytest.mark.parametrize(("m", "expected"), [(2, 0.454580), (6, 0.287607)])
def test_the_vote_on_listed_classes_gives_the_known_values(m, expected):
    mean, radius = estimate(build(40).learners["vote"]("auto"), m, 800)
    assert abs(mean - expected) < radius < 0.035


@pytest.mark.parametrize("m", [0, 1, 3])
def test_the_lazy_model_matches_listed_classes(m):
    learners = build(12, 0.2).learners
    mean, radius = estimate(learners["vote"]("auto"), m, 10_000)
    assert abs(mean - estimate(learners["bayes"]("exact"), m)[0]) < radius
    assert abs(mean - estimate(learners["bayes"]("exact"), m + 1)[0]) > radius  # an off-by-one is caught


@pytest.mark.parametrize("learner", ["erm", "oig"])
def test_erm_and_oig_match_enumeration_and_lose_to_bayes(learner):
    rng, classes, m = np.random.default_rng(1), 1000, 1
    exact = [expected_errors(learner, draw_class(rng, SetSystem(8, 0.1))[1], m=m)[0] for _ in range(classes)]
    mean, radius = estimate(build(8).learners[learner]("auto"), m, 5000)
    assert abs(mean - np.mean(exact)) < radius + 6 * np.std(exact) / sqrt(classes)
    assert mean - radius > estimate(build(8).learners["bayes"]("auto"), m)[0]


@pytest.mark.parametrize("learner", ["validate", "guessing"])
def test_runs_on_listed_classes_stay_below_the_bound(learner):
    curves = build(60, 0.9).learners[learner]
    for m in (1, 6, 40):
        mean, radius = estimate(curves("literal"), m)
        assert 0 < mean < estimate(curves("auto"), m)[0] - radius
    assert (curves("literal").route(1).bound, curves("auto").route(1).bound) == ("lower", "upper")


@pytest.mark.parametrize("problem", ["set-system", "tagged"])
@pytest.mark.parametrize("n", [2, 1000, 10**13, 10**100])
@pytest.mark.parametrize("beta", [0.001, 0.1, 0.99])
def test_the_bounds_and_certifiers_run_at_every_size(problem, n, beta):
    instance = build(n, beta, problem)
    unlisted = {name: make for name, make in instance.learners.items() if name not in ("vote", "erm", "oig")}
    for make in [*unlisted.values(), *instance.certifiers.values()]:
        curve = cloudpickle.loads(cloudpickle.dumps(make("auto")))
        assert curve.certifies in (None, *instance.learners)
        for m in (0, 1, instance.horizon, MAX_M):
            assert 0 <= estimate(curve, m, 4)[0] <= 1


@pytest.mark.parametrize("name", ["paper", "repeat", "support", "known"])
def test_each_certificate_covers_its_learner_on_the_set(name):
    instance = build(10**60)
    certifier = instance.certifiers[name]("auto")
    learner = instance.learners[certifier.certifies]("auto")
    for m in (0, 1, 2, 9, 1000, 10**29, 10**48):
        assert estimate(certifier, m)[0] >= min(estimate(learner, m)[0], 1) - 1e-8
    assert estimate(certifier, 10**48)[0] < 0.01


def test_tag_matches_validate_and_blind_matches_bayes():
    plain, tagged = build(10**8), build(10**8, problem="tagged")
    for ours, theirs in (("tag", "validate"), ("blind", "bayes")):
        for m in (0, 5, 10**7):
            assert estimate(tagged.learners[ours]("auto"), m) == estimate(plain.learners[theirs]("auto"), m)


class Memorise:
    """Recalls its sample, and elsewhere follows the class's first row."""

    def __init__(self, hypotheses):
        self.answer = hypotheses[0].copy()

    def fit(self, points, labels):
        self.answer[points] = labels

    def predict(self, points):
        return self.answer[points]


@pytest.mark.parametrize("m", [0, 5])
def test_a_plug_in_learner_cannot_tell_the_target_by_its_row(m):
    """That row is the target's once in k times. Otherwise the target's coins are new to it."""
    sets = 18  # ⌈exp(13^0.95/4)⌉
    mean, radius = estimate(build(13).plug_learner(Memorise, "auto"), m, 8000)
    assert abs(mean - (1 - 1 / sets) * (1 - 1 / 13) ** m / 2) < radius < 0.011


def test_a_plug_in_learner_cannot_tell_the_set_by_its_columns():
    seen = []

    class Spy(Memorise):
        def fit(self, points, labels):
            seen.append(np.isin(np.arange(len(self.answer)), points))

    curve = build(13).plug_learner(Spy, "auto")
    estimate(curve, 2000, 2000)
    assert curve.route(1).bound == "lower"
    assert np.shape(seen) == (2000, 17) and set(np.sum(seen, axis=1)) == {13}
    assert abs(np.mean(seen, axis=0) - 13 / 17).max() < sqrt(np.log(2 * 17 / 1e-9) / 4000)  # Hoeffding
    with pytest.raises(InputError, match=r"a plug-in learner .* use n up to 49"):
        build(50).plug_learner(Spy, "auto")


def test_a_plug_in_certifier_sees_points_of_the_set():
    curve = build(10).plug_certifier(lambda points: len(set(points)) / 2, "exact")
    assert curve.certifies == "validate"
    assert estimate(curve, 2)[0] == pytest.approx(0.95)


@pytest.mark.parametrize(
    ("n", "learner", "sampler", "advice"),
    [
        (10**100, "erm", "auto", "use n up to 49"),
        (50, "oig", "auto", "use n up to 49"),
        (1000, "validate", "literal", "use n up to 49"),
        (20, "oig", "exact", "drawn class"),
        (20, "validate", "profile", "a formula"),
        (10**20, "bayes", "literal", "one by one"),
    ],
)
def test_impossible_routes_are_refused_before_any_work(n, learner, sampler, advice):
    with pytest.raises(InputError, match=advice):
        build(n).learners[learner](sampler)
