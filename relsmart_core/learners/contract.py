"""What a user's learner must offer, and how it is called.

A learner has ``fit(points, labels)`` and ``predict(points)``.

- `points` is a vector of column numbers of the class, from 0, in the order drawn and with repeats. It may
  be empty. `labels` holds 0 and 1. If the marginal has mass outside the n points, that mass is one more
  point, numbered n, which every hypothesis labels 0.
- `predict` returns, for each point, 0, 1 or the chance of answering 1.
- A class, or any function that returns a learner, is called anew for every fit. If it has a parameter
  `hypotheses` it receives the read-only matrix of integers 0 and 1, and if it has `rng`, the trial's generator.
  It never receives the target.
- An object is deep-copied for every fit.
- Its other sources of randomness are seeded for every fit, as `relsmart_core.coins` describes. A copy of a
  generator, or one with a fixed seed, would repeat the same numbers in every fit.
- ``deterministic = True`` declares that the predictions depend on the sample alone. Only then can the
  error be exact: all ordered samples are enumerated, and each is fitted twice to check the claim.
- `seconds`, the cost of one fit with its predictions, feeds the modelled cost of a cell.
- Its exceptions pass through untouched.

A scikit-learn classifier is cloned for every fit. Its one feature is the point's number, as a float, and its
`predict` is used. It is fitted only on samples with both labels: with one, that label is predicted everywhere,
and with none, a fair coin.
"""

from copy import deepcopy
from dataclasses import dataclass
from inspect import isclass, signature
from math import inf
from typing import Any

import numpy as np
from numpy.random import Generator

from relsmart_core.coins import Coins, is_deterministic
from relsmart_core.errors import InputError
from relsmart_core.protocols import Bools, Floats, Ints

VERSION = "plugin-3"
MAX_PLUGIN_DRAWS = 10**6
"""A plug-in sees every draw, so its cost grows with m."""


class _Classifier:
    """A scikit-learn classifier as a learner."""

    def __init__(self, classifier: Any) -> None:
        from sklearn.base import clone

        self.model = clone(classifier)

    def fit(self, points: Ints, labels: Ints) -> None:
        self.seen = np.unique(labels)
        if len(self.seen) == 2:
            self.model.fit(points[:, None].astype(float), labels)

    def predict(self, points: Ints) -> Any:
        if len(self.seen) == 2:
            return self.model.predict(points[:, None].astype(float))
        return np.full(len(points), self.seen[0] if len(self.seen) else 0.5)


@dataclass(frozen=True)
class Factory:
    """Gives a fresh learner for each fit. Build, fit and predict within ``coins.drawn_from(rng)``.

    Attributes
    ----------
    parameters
        Those of `hypotheses` and `rng` that `learner` is called with, or None if it is an object to copy.
    """

    learner: Any
    parameters: tuple[str, ...] | None
    coins: Coins

    def __call__(self, hypotheses: Ints, rng: Generator) -> Any:
        if self.parameters is None:
            self.coins.renew(rng)
            return deepcopy(self.learner, self.coins.shared())
        given = {"hypotheses": hypotheses, "rng": rng}
        arguments = {key: given[key] for key in self.parameters}
        return _check_methods(self.coins.build(lambda: self.learner(**arguments), rng))


def factory(learner: Any) -> Factory:
    """How to get a fresh learner for each fit."""
    keep_seeds = is_deterministic(learner)
    if isclass(learner) or hasattr(learner, "fit") or not callable(learner):
        _check_methods(learner)
        if hasattr(learner, "__sklearn_tags__"):
            learner = _Classifier(learner() if isclass(learner) else learner)
        if not isclass(learner):
            return Factory(learner, None, Coins(learner, keep_seeds))
    parameters = signature(learner)
    wanted = tuple(key for key in ("hypotheses", "rng") if key in parameters.parameters)
    try:
        parameters.bind(**dict.fromkeys(wanted))
    except TypeError as error:
        raise InputError(
            f"Cannot build the learner {learner!r}: {error}. Only `hypotheses` and `rng` are supplied."
        ) from error
    return Factory(learner, wanted, Coins(learner, keep_seeds))


def _check_methods(learner: Any) -> Any:
    for method in ("fit", "predict"):
        if not callable(getattr(learner, method, None)):
            raise InputError(
                f"The learner {learner!r} has no {method}; it needs fit(points, labels) and predict(points)."
            )
    return learner


def predictions(learner: Any, points: int) -> Floats:
    """A fitted learner's chance of answering 1 at every point."""
    answer = np.asarray(learner.predict(np.arange(points)))
    if answer.shape != (points,) or answer.dtype.kind not in "biuf":
        raise InputError(
            f"{type(learner).__name__}.predict returned {answer.dtype} of shape {answer.shape} for {points} "
            "points; return one number for each."
        )
    if answer.dtype.kind != "b" and not (answer.min() >= 0 and answer.max() <= 1):
        wrong = ~((answer >= 0) & (answer <= 1))
        raise InputError(
            f"{type(learner).__name__}.predict returned {answer[wrong][0]} for point {wrong.argmax()}; "
            "return 0, 1 or the chance of a 1."
        )
    return answer.astype(float)


def seconds_per_fit(learner: Any) -> float:
    seconds = getattr(learner, "seconds", 5e-4 if hasattr(learner, "__sklearn_tags__") else 2e-5)
    if not isinstance(seconds, int | float) or not 0 < seconds < inf:
        raise InputError(f"The learner has seconds = {seconds!r}; use the positive cost of one fit.")
    return seconds


def read_only(labels: Bools) -> Ints:
    """A class as learners get it: integers, over a buffer that they cannot make writeable."""
    return np.frombuffer(labels.astype(np.int64).tobytes(), np.int64).reshape(labels.shape)
