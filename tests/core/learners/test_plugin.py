"""One contract for every learner, and what the plug-in route promises to a learner."""

from functools import partial
from itertools import product
from math import log, sqrt

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.tree import ExtraTreeClassifier

from relsmart_core.errors import InputError
from relsmart_core.explicit import (
    ERM,
    OIG,
    Majority,
    RandomERM,
    expected_errors,
    explicit_instance,
    intervals,
    thresholds,
)
from relsmart_core.marginals import Marginal
from relsmart_core.protocols import Setting

CLASS = intervals(3)
SKEWED = Marginal("zipf", exponent=1, outside=0.1)


def plugged(learner, sampler="auto", hypotheses=CLASS, marginal=SKEWED):
    return explicit_instance(hypotheses, Setting(marginal=marginal), label="c").plug_learner(learner, sampler)


def slack(trials):
    """Hoeffding, with a false alarm in 1e9 over all targets."""
    return sqrt(log(2e9 * len(CLASS)) / (2 * trials))


class First:
    """Predicts the first label everywhere."""

    deterministic = True

    def fit(self, points, labels):
        self.label = labels[0] if len(labels) else 0

    def predict(self, points):
        return np.full(len(points), self.label)


class Coin(First):
    deterministic = False

    def __init__(self, rng):
        self.rng = rng

    def fit(self, points, labels):
        self.label = self.rng.integers(2)


class Hoarder(First):
    """Wrong: a second fit remembers the first."""

    label = 0

    def fit(self, points, labels):
        self.label = max([self.label, *labels])


def check_contract(build):
    """Predictions are chances, one a point; a fit forgets the last; a seed fixes it; inputs stay as given."""
    points = np.arange(CLASS.points)
    for target, sample in product(CLASS.matrix.astype(int), ([], [1], [2, 0, 2])):
        sample = np.array(sample, int)
        labels, rng = target[sample], np.random.default_rng(0)
        sample.flags.writeable = labels.flags.writeable = False
        fresh, used = build(np.random.default_rng(0)), build(rng)
        used.fit(points, np.ones(CLASS.points, int))
        rng.bit_generator.state = np.random.default_rng(0).bit_generator.state
        fresh.fit(sample, labels)
        used.fit(sample, labels)
        answer = fresh.predict(points)
        assert answer.shape == points.shape and 0 <= answer.min() <= answer.max() <= 1
        assert (used.predict(points) == answer).all()
        assert (fresh.predict(points[::-1]) == answer[::-1]).all()


@pytest.mark.parametrize(
    "build", [lambda rng: Majority(), lambda rng: ERM(CLASS), partial(RandomERM, CLASS), lambda rng: OIG(CLASS), Coin]
)
def test_the_contract_holds(build):
    check_contract(build)


def test_the_contract_rejects_a_wrong_learner():
    with pytest.raises(AssertionError):
        check_contract(lambda rng: Hoarder())


@pytest.mark.parametrize("m", [0, 1, 3])
def test_the_classes_are_the_learners_of_a_sweep(m):
    errors = partial(expected_errors, hypotheses=CLASS, m=m, marginal=SKEWED)
    assert errors(Majority) == pytest.approx(errors("majority"), abs=1e-13)
    assert errors(OIG) == pytest.approx(errors("oig"), abs=1e-13)
    assert (errors(ERM) <= errors("erm") + 1e-13).all()
    losses = plugged(RandomERM).prepare(m).draw(np.random.default_rng(m), 1000)
    assert losses.mean(axis=0) == pytest.approx(errors("erm-random"), abs=slack(1000))


def test_noisy_labels():
    assert ERM(thresholds(3)).fit([0, 1, 1, 1, 2], [0, 1, 0, 1, 1]).predict([0, 1, 2]).tolist() == [0, 1, 1]
    with pytest.raises(InputError, match="realizable"):
        OIG(thresholds(3)).fit([0, 2], [1, 0])
    with pytest.raises(InputError, match="one label a point"):
        ERM(thresholds(3)).fit([0, 2], [1])


def test_order_is_respected():
    """The first label is 1 with the chance p of a 1, whatever m is. Sorting the sample would change that."""
    p = CLASS.matrix @ SKEWED.weights(3)
    assert plugged(First, "exact").prepare(3).values == pytest.approx(2 * p * (1 - p))
    losses = plugged(First, "literal").prepare(20).draw(np.random.default_rng(0), 2000)
    assert losses.mean(axis=0) == pytest.approx(2 * p * (1 - p), abs=slack(2000))


def test_no_state_passes_between_fits():
    original = Hoarder()
    assert expected_errors(original, CLASS, m=1) == pytest.approx(expected_errors(First, CLASS, m=1))
    assert vars(original) == {}


def test_an_object_does_not_repeat_its_own_random_numbers():
    cell = plugged(Coin(np.random.default_rng(5))).prepare(0)
    losses = cell.draw(np.random.default_rng(0), 2000)
    assert losses.mean(axis=0) == pytest.approx(0.5, abs=slack(2000))
    assert (cell.draw(np.random.default_rng(0), 50) == losses[:50]).all()


def test_only_a_deterministic_learner_is_enumerated():
    class Liar(Coin):
        deterministic = True

    assert plugged(Coin).route(1).method == "literal" and plugged(First).route(1).method == "exact"
    with pytest.raises(InputError, match="deterministic = True"):
        plugged(Coin, "exact")
    with pytest.raises(InputError, match="two fits"):
        plugged(Liar, "exact").prepare(3)
    exact = plugged(First, "exact")
    with pytest.raises(InputError, match="literal"):
        exact.route(exact.reach + 1)


def test_one_fit_for_each_labelling_and_a_matrix_that_cannot_change():
    fits = []

    class Spy(First):
        def __init__(self, hypotheses):
            with pytest.raises(ValueError):
                hypotheses.flags.writeable = True

        def fit(self, points, labels):
            fits.append((set(points.tolist()), tuple(labels)))
            points[:] = self.label = 0

    plugged(Spy, "literal", thresholds(50), Marginal()).prepare(4).draw(np.random.default_rng(0), 1)
    assert len(fits) == len({labels for _, labels in fits}) == len(fits[-1][0]) + 1


@pytest.mark.parametrize("answer", [[0, 1], [0, 1, 0, -1], [0, 1, 0, np.nan], None, ["0"] * 4, [[0]] * 4])
def test_bad_predictions(answer):
    class Bad(First):
        def predict(self, points):
            return answer

    with pytest.raises(InputError, match=r"Bad\.predict returned"):
        plugged(Bad).prepare(1)


def test_exceptions_pass_through():
    class Broken(First):
        def fit(self, points, labels):
            raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        plugged(Broken).prepare(1)
    with pytest.raises(ValueError, match="n_neighbors"):
        plugged(KNeighborsClassifier(5)).prepare(2).draw(np.random.default_rng(0), 20)


def test_things_that_are_not_learners():
    class Peeker(First):
        def __init__(self, target):
            pass

    for learner, message in [(object(), "no fit"), (dict, "no fit"), (Peeker, "target")]:
        with pytest.raises(InputError, match=message):
            plugged(learner)


def test_seconds_feed_the_route():
    class Slow(First):
        seconds = 0.5

    assert plugged(Slow).route(1).seconds == pytest.approx(1, rel=0.01)


def test_a_scikit_learn_classifier():
    class Nearest(First):
        def fit(self, points, labels):
            self.points, self.labels = points, labels

        def predict(self, points):
            return self.labels[abs(points[:, None] - self.points).argmin(axis=1)]

    def losses(learner, m, hypotheses=CLASS, marginal=SKEWED):
        return plugged(learner, "literal", hypotheses, marginal).prepare(m).draw(np.random.default_rng(3), 12)

    # Points 0 and 3 alone have mass, so no nearest neighbour is tied.
    ends = thresholds(4), Marginal("weights", values=(1, 0, 0, 1))
    assert (losses(KNeighborsClassifier(1), 2, *ends) == losses(Nearest, 2, *ends)).all()
    tree = make_pipeline(ExtraTreeClassifier())
    assert losses(tree, 0) == pytest.approx(0.5)
    assert (losses(tree, 3, thresholds(40)) == losses(tree, 3, thresholds(40))).all()
    assert not hasattr(tree[-1], "tree_")
