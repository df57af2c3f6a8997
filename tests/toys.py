"""A plug-in problem whose every answer is known in closed form."""

import os
from functools import partial
from pathlib import Path

import numpy as np

from relsmart_core.protocols import Curve, Exact, Experiment, Instance, Problem, Route

SHARES = np.array([1.0, 0.9, 0.5])


def falling(scale, m):
    """Crosses t at m = scale·(1 − t)/t."""
    return scale / (scale + m)


def alternating(scale, m):
    """Four times slower at odd m."""
    return falling(scale * (4 if m % 2 else 1), m)


def curve(mean, sampler, *, seconds=1e-7, noise=1.0, certifies=None, hook=None):
    def prepare(m):
        means = mean(m) * SHARES
        if sampler == "exact":
            return Exact(["a", "b", "c"], means)

        def draw(rng, trials):
            losses = (1 - noise) * means + noise * (rng.random((trials, 3)) < means)
            if hook:
                hook(m, trials)
            return losses

        return Experiment(["a", "b", "c"], draw)

    route = Route("exact" if sampler == "exact" else "literal", seconds)
    return Curve("1", 10**60, lambda m: route, prepare, certifies)


def raise_at_seven(m, trials):
    """Raises in the first block of 2,048 trials, while the file that RELSMART_TOY_FAULT names exists."""
    if m == 7 and trials == 2048 and Path(os.environ["RELSMART_TOY_FAULT"]).exists():
        raise ZeroDivisionError("toy fault")


def build(setting):
    n = setting.n
    learners = {
        "square": partial(curve, partial(falling, n * n)),
        "steady": partial(curve, partial(falling, n * n), noise=0.1),
        "constant": partial(curve, partial(falling, 10)),
        "odd": partial(curve, partial(alternating, n * n)),
        "never": partial(curve, lambda m: 0.45),
        "level": partial(curve, lambda m: 0.3),
        "faulty": partial(curve, partial(falling, 10), hook=raise_at_seven),
        "invalid": partial(curve, lambda m: 3.0, noise=0.0),
        "costly": partial(curve, partial(falling, 10), seconds=0.01),
    }
    certifiers = {
        "linear": partial(curve, partial(falling, n), certifies="ideal"),
        "flat": partial(curve, partial(falling, 3), certifies="ideal"),
    }
    return Instance("toy", n, 16 * n * n, learners, certifiers, predicted={("square", "linear"): 2.0})


TOY = Problem(build, learners=("square",), certifiers=("linear",))


def spec(**keys):
    """Certify 0.2 and learn 0.3: m_certified is 4n, and the learner `square` needs ⌈7n²/3⌉."""
    blowup = {"level": 0.2, "alpha": 1, "eta": 0.1} | keys.pop("blowup", {})
    stopping = {} if "trials" in keys else {"precision": 0.02}
    return {"problem": f"{__file__}:TOY", "n": [10, 100, 1000], "blowup": blowup} | stopping | keys


def assert_same_tables(first, second):
    for name in ("errors", "certificates", "crossings", "fits"):
        assert getattr(first, name).equals(getattr(second, name)), name
