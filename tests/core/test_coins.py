"""Whatever a plug-in draws from, its coins are fresh in each fit and the same in each run."""

import pickle
import random
from copy import deepcopy
from functools import partial
from math import log, sqrt
from types import SimpleNamespace

import cloudpickle
import numpy as np
import pytest
from numpy.random import MT19937, PCG64, Generator, RandomState, SeedSequence, default_rng
from scipy import stats
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import GridSearchCV, ShuffleSplit
from sklearn.tree import DecisionTreeClassifier

from relsmart_core import InputError, Marginal
from relsmart_core.certifiers.plugin import plugin_curve
from relsmart_core.coins import Coins
from relsmart_core.constructions import listed
from relsmart_core.explicit import expected_errors, thresholds
from relsmart_core.learners.plugin import plugin_learner_curve

TRIALS = 64
SLACK = sqrt(log(2 / 1e-9) / (2 * TRIALS))  # Hoeffding; a coin that is stuck is off by 0.5
IN_THE_FILE = default_rng(3)


def dummy_toss(model):
    return model.fit([[0], [0]], [0, 1]).predict([[0]])[0]


def reseeded(module):
    module.seed(0)
    return module


# How to make a source, and how to draw from it a number that is below 1/2 with chance 1/2.
SOURCES = {
    "generator": (default_rng, lambda source: source.random()),
    "seeded generator": (partial(default_rng, 1), lambda source: source.random()),
    "twister": (lambda: Generator(MT19937(1)), lambda source: source.random()),
    "legacy": (partial(RandomState, 1), lambda source: source.normal(0.5)),
    "legacy on another stream": (lambda: RandomState(PCG64(1)), lambda source: source.normal(0.5)),
    "python": (partial(random.Random, 1), lambda source: source.gauss(0.5)),
    "nested": (lambda: {"a": [(RandomState(1),)]}, lambda source: source["a"][0][0].rand()),
    "bound method": (lambda: random.Random(1).random, lambda source: source()),
    "closure": (lambda: (lambda rng: lambda: rng.random())(default_rng(1)), lambda source: source()),
    "copied": (partial(default_rng, 1), lambda source: deepcopy(source).random()),
    "spawned": (partial(default_rng, 1), lambda source: source.spawn(1)[0].random()),
    "seed sequence": (partial(SeedSequence, 1), lambda source: default_rng(source).random()),
    "seed": (partial(SimpleNamespace, seed=1), lambda source: default_rng(source.seed).random()),
    "in the file": (tuple, lambda source: IN_THE_FILE.random()),
    "global numpy": (tuple, lambda source: np.random.rand()),  # noqa: NPY002
    "global python": (tuple, lambda source: random.random()),
    "global numpy, seeded": (lambda: reseeded(np.random).rand, lambda source: source()),
    "global python, seeded": (lambda: reseeded(random).random, lambda source: source()),
    "new generator": (tuple, lambda source: default_rng().random()),
    "new legacy": (tuple, lambda source: RandomState().rand()),
    "new python": (tuple, lambda source: random.Random().random()),
    "scipy": (tuple, lambda source: stats.uniform.rvs()),
    "scipy, frozen": (lambda frozen=stats.uniform(): frozen, lambda source: source.rvs()),  # noqa: B008
    "random_state": (partial(DummyClassifier, strategy="uniform", random_state=0), dummy_toss),
}


class Answering:
    """Answers one toss everywhere, as a learner or as a certifier."""

    def fit(self, points, labels):
        pass

    def predict(self, points):
        return np.full(len(points), self.certify(points))


def coin(make, toss):
    class Coin(Answering):
        def __init__(self):
            self.source = make()

        def certify(self, points):
            return bool(toss(self.source) < 0.5)

    return Coin


def as_learner(plugin):
    return plugin_learner_curve(listed([[0]]), plugin, "literal")


def as_certifier(plugin):
    return plugin_curve(plugin, 2, Marginal(), "literal")


def users_state():
    return pickle.dumps((np.random.get_state(), random.getstate(), IN_THE_FILE))  # noqa: NPY002


@pytest.mark.parametrize(
    ("form", "curve"),
    [("class", as_learner), ("pickled object", as_learner), ("class", as_certifier), ("object", as_certifier)],
)
@pytest.mark.parametrize("source", SOURCES)
def test_coins_are_fair_and_repeat_and_the_user_s_state_is_kept(source, form, curve):
    def cell():
        plugin = coin(*SOURCES[source])
        built = curve(plugin if form == "class" else plugin())
        return (pickle.loads(cloudpickle.dumps(built)) if form == "pickled object" else built).prepare(1)

    first, second = cell(), cell()
    before = users_state()
    tosses = first.draw(default_rng(0), TRIALS)
    assert users_state() == before
    assert abs(tosses.mean() - 0.5) < SLACK
    second.draw(default_rng(1), 3)  # What a worker did earlier does not matter.
    assert (second.draw(default_rng(0), TRIALS) == tosses).all()


@pytest.mark.parametrize("curve", [as_learner, as_certifier])
@pytest.mark.parametrize("make", [random.random, lambda: default_rng().random(), lambda: IN_THE_FILE.random()])
def test_a_coin_tossed_by_the_constructor_is_fresh(make, curve):
    assert abs(curve(coin(make, float)).prepare(1).draw(default_rng(0), TRIALS).mean() - 0.5) < SLACK


def test_a_certifier_with_no_coins_is_built_once():
    built = []
    as_certifier(coin(lambda: built.append(1), lambda source: 0)).prepare(1).draw(default_rng(0), 5)
    assert built == [1]


def test_an_error_leaves_the_user_s_state_and_unseeded_generators_as_they_were():
    before = users_state()
    for _ in range(2):
        with pytest.raises(ZeroDivisionError):
            as_certifier(lambda points: random.random() / 0).prepare(1).draw(default_rng(0), 2)
    assert users_state() == before
    assert np.random.bit_generator.randbits.__module__ == random.Random.seed.__module__ == "random"


def test_an_unseeded_split_repeats():
    tuned = GridSearchCV(DecisionTreeClassifier(), {"max_depth": [1, 2]}, cv=ShuffleSplit(1, test_size=0.5))
    cell = plugin_learner_curve(listed([[0, 1, 1, 0]]), tuned, "auto").prepare(6)
    assert (cell.draw(default_rng(0), 8) == cell.draw(default_rng(0), 8)).all()
    assert tuned.cv.random_state is None


@pytest.mark.parametrize("source", ["global python", "new generator", "legacy"])
def test_coins_never_give_an_exact_value(source):
    tossing = coin(*SOURCES[source])
    tossing.deterministic = True
    with pytest.raises(InputError, match="Two calls"):
        plugin_curve(tossing, 4, Marginal(), "exact").prepare(3)
    with pytest.raises(InputError, match="two fits"):
        expected_errors(tossing, thresholds(4), m=3)


def test_a_deterministic_learner_keeps_its_random_state():
    fixed = coin(*SOURCES["random_state"])
    fixed.deterministic = True
    assert expected_errors(fixed, [[0, 0, 0]], m=3) == pytest.approx([float(fixed().certify([]))])


@pytest.mark.parametrize("action", [random.random, np.random.random, np.random.normal, partial(random.getrandbits, 1)])
def test_one_draw_from_a_global_generator_is_noticed(action):
    assert Coins(None).are_tossed_by(action)
    assert not Coins(None).are_tossed_by(int)
