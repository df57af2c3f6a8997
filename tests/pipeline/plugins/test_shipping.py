import pickle

from numpy.random import default_rng

from relsmart.plugins.examples import RememberingMajority
from relsmart.plugins.shipping import dumps
from relsmart_core import Setting
from relsmart_core.weights.problems import MINORITY


def test_our_own_closures_travel_without_their_globals():
    curve = MINORITY.build(Setting(n=10**4, beta=0.5)).plug_learner(RememberingMajority, "auto")
    copy = pickle.loads(dumps(curve))
    assert copy.prepare is not curve.prepare
    assert copy.prepare.__globals__ is curve.prepare.__globals__
    ours, theirs = (each.prepare(30).draw(default_rng(0), 64) for each in (curve, copy))
    assert (ours == theirs).all()
