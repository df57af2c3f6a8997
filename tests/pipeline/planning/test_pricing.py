"""The price of a spec, on a problem whose trials take a known time on a clock of its own."""

import numpy as np
import pytest

import relsmart
from relsmart.planning import pilot
from relsmart_core.protocols import Curve, Experiment, Instance, Problem, Route

TRIAL_SECONDS = 1e-4  # a thousand times the modelled cost


def build(setting):
    def prepare(m):
        def draw(rng, trials):
            pilot.process_time.now += trials * TRIAL_SECONDS
            return (rng.random((trials, 1)) < 100 / (100 + m)).astype(float)

        return Experiment(["a"], draw)

    def fails(m):
        raise ZeroDivisionError

    route = Route("literal", TRIAL_SECONDS / 1000)
    curves = {"coin": Curve("1", 10**9, lambda m: route, prepare), "fails": Curve("1", 99, lambda m: route, fails)}
    return Instance("coin", 1, 4096, {name: lambda sampler, curve=curve: curve for name, curve in curves.items()})


COIN = Problem(build, learners=("coin",))
SPEC = {"problem": f"{__file__}:COIN", "n": 1}


class Clock:
    now = 0.0

    def __call__(self):
        return self.now


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr(pilot, "process_time", Clock())
    return pilot.process_time


@pytest.mark.parametrize(
    "keys",
    [
        {"m": [30, 100, 3000], "precision": 0.002},
        {"m": 100, "precision": 0.02, "rounds": 3},
        {"m": 100, "trials": 5000, "rounds": 4},
        {"precision": 0.003},
    ],
)
def test_the_price_is_within_a_factor_of_three_and_its_range_holds(keys, clock):
    price = relsmart.plan(SPEC | keys).row(0, named=True)
    clock.now = 0.0
    relsmart.evaluate(SPEC | keys)
    assert price["cpu_lo"] < clock.now < price["cpu_hi"]
    assert abs(np.log(price["cpu_seconds"] / clock.now)) < np.log(3)


def test_a_curve_that_fails_gets_its_modelled_price(clock):
    price = relsmart.plan(SPEC | {"learners": "fails", "m": 5}).row(0, named=True)
    assert 0 < price["cpu_lo"] < price["cpu_seconds"] < price["cpu_hi"]


def test_a_certifier_that_crosses_early_gets_no_dear_probe():
    def falling(points):
        return 0.5 if len(points) < 10 else 0.0

    results = relsmart.evaluate(
        {"problem": "cube", "n": 10**7, "learners": [], "certifiers": [falling], "precision": 0.02}
    )
    rates = results.certificates
    assert rates["m"].max() <= 2**14 and {9, 10} <= set(rates["m"])
