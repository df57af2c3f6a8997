"""One contract for every curve of every built-in problem, and the random streams that stored tallies rest on."""

import json
from dataclasses import replace
from itertools import product
from pathlib import Path

import cloudpickle
import numpy as np
import pytest
from numpy.random import default_rng

from relsmart_core import Curve, Exact, Experiment, InputError, Marginal, Route, Setting
from relsmart_core.classes.on_points import FEATURE_CLASSES
from relsmart_core.registry import CERTIFIERS, LEARNERS, PROBLEMS, find_problem
from tolerances import mean_slack

SMALL = {
    "minority": Setting(n=5, beta=0.6),
    "sparse": Setting(n=5, beta=0.6),
    "explicit": Setting(hypotheses=default_rng(0).random((6, 4)) < 0.5),
    **dict.fromkeys(FEATURE_CLASSES, Setting(points=np.array([[0.0, 0], [0, 1], [1, 0], [0, 1]]), columns=("a", "b"))),
    "set-system": Setting(n=12, beta=0.1),
    "tagged": Setting(n=12, beta=0.1),
}
"""A small setting of each problem. The others take n = 4."""

PINNED = json.loads((Path(__file__).parents[1] / "reference" / "streams.json").read_text())


def builders(problem, setting=None):
    instance = find_problem(problem).build(setting or SMALL.get(problem, Setting(n=4)))
    return {**instance.learners, **instance.certifiers}


def losses(curve, m, trials):
    cell = curve.prepare(m)
    return np.array([cell.values]) if isinstance(cell, Exact) else cell.draw(default_rng(1), trials)


def check_contract(build, m=2):
    """Every sampler is refused, or gives a curve that travels, repeats itself and agrees with the exact value."""
    means = []
    for sampler in ("auto", "exact", "literal", "profile"):
        try:
            curve = build(sampler)
        except InputError:
            assert sampler != "auto"
            continue
        route, cell = curve.route(m), curve.prepare(m)
        trials = 4 if route.seconds > 1e-4 else 1000
        values = losses(curve, m, trials)
        assert curve.reach >= m and route.seconds > 0
        assert isinstance(cell, Exact) == (route.method == "exact")
        assert values.shape == (1 if route.method == "exact" else trials, len(cell.targets))
        assert values.min() >= 0 and values.max() <= 1
        assert (losses(cloudpickle.loads(cloudpickle.dumps(curve)), m, trials) == values).all()
        assert losses(curve, 0, 2).max() <= 1
        slack = 1e-7 if route.method == "exact" else mean_slack(values).max()
        means.append((route.bound, values.mean(axis=0).max(), slack))
    for (bound, mean, slack), (other_bound, other, other_slack) in product(means, repeat=2):
        if bound != "upper" and other_bound != "lower":
            assert mean <= other + slack + other_slack


def curves(problem):
    """The classes on a user's rows are listed, so `explicit` stands for their other curves."""
    return ["oig"] if problem in FEATURE_CLASSES else builders(problem)


@pytest.mark.parametrize(("problem", "name"), [(problem, name) for problem in PROBLEMS for name in curves(problem)])
def test_every_curve_keeps_the_contract(problem, name):
    check_contract(builders(problem)[name])


def coin(sampler, draw=lambda rng, trials: rng.integers(2, size=(trials, 1)) * 1.0, exact=0.5):
    if sampler == "exact":
        return Curve("1", 9, lambda m: Route("exact", 1e-6), lambda m: Exact(["h"], [exact]))
    return Curve("1", 9, lambda m: Route("literal", 1e-6), lambda m: Experiment(["h"], draw))


@pytest.mark.parametrize(
    "broken",
    [
        lambda sampler: coin(sampler, exact=0.8),
        lambda sampler: coin(sampler, draw=lambda rng, trials: rng.normal(0.5, 1, (trials, 1))),
        lambda sampler: coin(sampler, draw=lambda rng, trials: rng.random((trials, 2))),
        lambda sampler: replace(coin(sampler), route=lambda m: Route("exact", 1e-6)),
    ],
)
def test_the_contract_rejects_a_wrong_curve(broken):
    check_contract(coin)
    with pytest.raises(AssertionError):
        check_contract(broken)


def test_a_construction_offers_the_whole_registry():
    assert {*LEARNERS, *CERTIFIERS} <= builders("thresholds").keys() & builders("cube").keys()


@pytest.mark.parametrize("pin", PINNED, ids=lambda pin: "-".join(str(value) for value in pin["cell"].values()))
def test_streams_and_costs_are_those_of_the_stored_version(pin):
    """A change here mixes two streams in users' folders, unless the curve's version changes with it."""
    problem, n, beta, marginal, name, sampler, m = pin["cell"].values()
    setting = Setting(n=n, beta=beta, marginal=Marginal("zipf", exponent=1) if marginal == "zipf" else Marginal())
    curve = builders(problem, setting)[name](sampler)
    assert (curve.version, curve.route(m).seconds) == (pin["version"], pytest.approx(pin["seconds"], rel=1e-12))
    assert losses(curve, m, 64).sum() == pytest.approx(pin["total"], rel=1e-9)
