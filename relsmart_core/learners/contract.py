"""What a user's learner must offer, and how it is called.

A learner has ``fit(points, labels)`` and ``predict(points)``.

- `points` is a vector of column numbers of the class, from 0, in the order drawn and with repeats. It may
  be empty. `labels` holds 0 and 1. If the marginal has mass outside the n points, that mass is one more
  point, numbered n, which every hypothesis labels 0.
- `predict` returns, for each point, 0, 1 or the chance of answering 1.
- A class, or any function that returns a learner, is called anew for every fit. If it has a parameter
  `hypotheses` it receives the read-only matrix of integers 0 and 1, and if it has `rng`, the generator from which
  all its randomness must come. It never receives the target.
- An object is deep-copied for every fit. Generators among a learner's attributes are replaced by the
  trial's, since a copy, or one with a fixed seed, would repeat the same numbers in every fit.
- ``deterministic = True`` declares that the predictions depend on the sample alone. Only then can the
  error be exact: all ordered samples are enumerated, and each is fitted twice to check the claim.
- `seconds`, the cost of one fit with its predictions, feeds the modelled cost of a cell.
- Its exceptions pass through untouched.

A scikit-learn classifier is cloned for every fit, with each `random_state` drawn from the trial's
generator. Its one feature is the point's number, as a float, and its `predict` is used. It is fitted only
on samples with both labels: with one, that label is predicted everywhere, and with none, a fair coin.
"""

from collections.abc import Callable
from copy import deepcopy
from functools import partial
from inspect import isclass, signature
from math import inf
from typing import Any

import numpy as np
from numpy.random import Generator

from relsmart_core.errors import InputError
from relsmart_core.protocols import Bools, Floats, Ints

VERSION = "plugin-2"
MAX_PLUGIN_DRAWS = 10**6
"""A plug-in sees every draw, so its cost grows with m."""

Factory = Callable[[Ints, Generator], Any]


class _Classifier:
    """A scikit-learn classifier as a learner."""

    def __init__(self, unfitted: Any, seeded: list[str], hypotheses: Ints, rng: Generator) -> None:
        self.model = deepcopy(unfitted)
        self.model.set_params(**{key: int(rng.integers(2**32)) for key in seeded})

    def fit(self, points: Ints, labels: Ints) -> None:
        self.seen = np.unique(labels)
        if len(self.seen) == 2:
            self.model.fit(points[:, None].astype(float), labels)

    def predict(self, points: Ints) -> Any:
        if len(self.seen) == 2:
            return self.model.predict(points[:, None].astype(float))
        return np.full(len(points), self.seen[0] if len(self.seen) else 0.5)


def _classifiers(classifier: Any) -> Factory:
    from sklearn.base import clone

    unfitted = clone(classifier)
    return partial(
        _Classifier, unfitted, [key for key in unfitted.get_params() if key.split("__")[-1] == "random_state"]
    )


def _copy(learner: Any, hypotheses: Ints, rng: Generator) -> Any:
    attributes = getattr(learner, "__dict__", {}).values()
    return deepcopy(learner, {id(value): rng for value in attributes if isinstance(value, Generator)})


def _check_methods(learner: Any) -> Any:
    for method in ("fit", "predict"):
        if not callable(getattr(learner, method, None)):
            raise InputError(
                f"The learner {learner!r} has no {method}; it needs fit(points, labels) and predict(points)."
            )
    return learner


def factory(learner: Any) -> Factory:
    """How to get a fresh learner for each fit."""
    if isclass(learner) or hasattr(learner, "fit") or not callable(learner):
        _check_methods(learner)
        if hasattr(learner, "__sklearn_tags__"):
            return _classifiers(learner() if isclass(learner) else learner)
        if not isclass(learner):
            return partial(_copy, learner)
    parameters = signature(learner)
    wanted = [key for key in ("hypotheses", "rng") if key in parameters.parameters]
    try:
        parameters.bind(**dict.fromkeys(wanted))
    except TypeError as error:
        raise InputError(
            f"Cannot build the learner {learner!r}: {error}. Only `hypotheses` and `rng` are supplied."
        ) from error

    def build(hypotheses: Ints, rng: Generator) -> Any:
        given = {"hypotheses": hypotheses, "rng": rng}
        built = _check_methods(learner(**{key: given[key] for key in wanted}))
        attributes = getattr(built, "__dict__", {})
        attributes.update({key: rng for key, value in attributes.items() if isinstance(value, Generator)})
        return built

    return build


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
