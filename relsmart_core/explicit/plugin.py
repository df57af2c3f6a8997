"""The learning curve of a user's learner.

The contract
------------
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
- `seconds`, the cost of one fit with its predictions, sizes the blocks of trials.
- Its exceptions pass through untouched.

A scikit-learn classifier is cloned for every fit, with each `random_state` drawn from the trial's
generator. Its one feature is the point's number, as a float, and its `predict` is used. It is fitted only
on samples with both labels: with one, that label is predicted everywhere, and with none, a fair coin.
"""

from collections.abc import Callable
from copy import deepcopy
from functools import lru_cache, partial
from inspect import isclass, signature
from itertools import product
from math import inf
from typing import Any

import numpy as np
from numpy.random import Generator, default_rng

from relsmart_core.errors import InputError
from relsmart_core.explicit.classes import HypothesisClass, pack
from relsmart_core.explicit.curves import AUTO_SECONDS, EXACT_SECONDS, VERSION, check_m, check_sampler, largest_m
from relsmart_core.explicit.samples import Counts
from relsmart_core.protocols import Curve, Exact, Experiment, Floats, Route, Sampler

MAX_PLUGIN_DRAWS = 10**6
"""A plug-in sees every draw, so its cost grows with m."""

_GOLDEN = (5**0.5 - 1) / 2

Factory = Callable[[Counts, Generator], Any]


class _Classifier:
    """A scikit-learn classifier as a learner."""

    def __init__(self, classifier: Any, hypotheses: Counts, rng: Generator) -> None:
        from sklearn.base import clone

        self.model = clone(classifier)
        seeded = [key for key in self.model.get_params() if key.split("__")[-1] == "random_state"]
        self.model.set_params(**{key: int(rng.integers(2**32)) for key in seeded})

    def fit(self, points: Counts, labels: Counts) -> None:
        self.seen = np.unique(labels)
        if len(self.seen) == 2:
            self.model.fit(points[:, None].astype(float), labels)

    def predict(self, points: Counts) -> Any:
        if len(self.seen) == 2:
            return self.model.predict(points[:, None].astype(float))
        return np.full(len(points), self.seen[0] if len(self.seen) else 0.5)


def _copy(learner: Any, hypotheses: Counts, rng: Generator) -> Any:
    attributes = getattr(learner, "__dict__", {}).values()
    return deepcopy(learner, {id(value): rng for value in attributes if isinstance(value, Generator)})


def _check_methods(learner: Any) -> Any:
    for method in ("fit", "predict"):
        if not callable(getattr(learner, method, None)):
            raise InputError(
                f"The learner {learner!r} has no {method}; it needs fit(points, labels) and predict(points)."
            )
    return learner


def _factory(learner: Any) -> Factory:
    """How to get a fresh learner for each fit."""
    if isclass(learner) or hasattr(learner, "fit") or not callable(learner):
        _check_methods(learner)
        if hasattr(learner, "__sklearn_tags__"):
            return partial(_Classifier, learner() if isclass(learner) else learner)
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

    def build(hypotheses: Counts, rng: Generator) -> Any:
        given = {"hypotheses": hypotheses, "rng": rng}
        built = _check_methods(learner(**{key: given[key] for key in wanted}))
        attributes = getattr(built, "__dict__", {})
        attributes.update({key: rng for key, value in attributes.items() if isinstance(value, Generator)})
        return built

    return build


def _predictions(learner: Any, points: int) -> Floats:
    answer = np.asarray(learner.predict(np.arange(points)))
    if answer.shape != (points,) or answer.dtype.kind not in "biuf":
        raise InputError(
            f"{type(learner).__name__}.predict returned {answer.dtype} of shape {answer.shape} for {points} "
            "points; return one number for each."
        )
    wrong = ~((answer >= 0) & (answer <= 1))
    if wrong.any():
        raise InputError(
            f"{type(learner).__name__}.predict returned {answer[wrong][0]} for point {wrong.argmax()}; "
            "return 0, 1 or the chance of a 1."
        )
    return answer.astype(float)


def _losses(fresh: Factory, matrix: Counts, mass: Floats, sample: Counts, rng: Generator) -> Floats:
    """The loss on each target, from one fit for each distinct labelling of the sample."""
    cells: dict[bytes, list[int]] = {}
    for row, labelling in enumerate(np.packbits(matrix[:, np.unique(sample)], axis=1)):
        cells.setdefault(labelling.tobytes(), []).append(row)
    losses = np.empty(len(matrix))
    for rows in cells.values():
        learner = fresh(matrix, rng)
        learner.fit(sample.copy(), matrix[rows[0], sample].copy())
        losses[rows] = abs(matrix[rows] - _predictions(learner, len(mass))) @ mass
    return np.minimum(losses, 1)


def _fit_seconds(learner: Any) -> float:
    seconds = getattr(learner, "seconds", 5e-4 if hasattr(learner, "__sklearn_tags__") else 2e-5)
    if not isinstance(seconds, int | float) or not 0 < seconds < inf:
        raise InputError(f"The learner has seconds = {seconds!r}; use the positive cost of one fit.")
    return seconds


@lru_cache(maxsize=256)
def _labellings(hypotheses: HypothesisClass, points: bytes) -> int:
    """How many ways the class labels some typical points: the number of fits that a trial will take."""
    mask = pack(np.isin(np.arange(hypotheses.points), np.frombuffer(points, np.intp)))
    return len({row.tobytes() for row in hypotheses.bits & mask})


def plugin_learner_curve(hypotheses: HypothesisClass, mass: Floats, learner: Any, sampler: Sampler) -> Curve:
    """The worst-case error of a learner that follows this module's contract."""
    check_sampler(sampler)
    fresh, fit_seconds = _factory(learner), _fit_seconds(learner)
    deterministic = getattr(learner, "deterministic", False) is True
    if sampler == "exact" and not deterministic:
        raise InputError(
            "An exact error needs a learner whose predictions depend on the sample alone. If they do, give it "
            "the attribute deterministic = True; otherwise use sampler = 'literal' or 'auto'."
        )
    mass = mass if mass[-1] else mass[:-1]
    support, size = np.flatnonzero(mass), len(hypotheses)

    scattered = support[np.argsort(np.arange(len(support)) * _GOLDEN % 1)]

    def labels() -> Counts:
        """The matrix, over a buffer that a learner cannot make writeable."""
        matrix = np.pad(hypotheses.matrix, ((0, 0), (0, len(mass) - hypotheses.points)))
        return np.frombuffer(matrix.astype(np.int64).tobytes(), np.int64).reshape(matrix.shape)

    def trial_seconds(m: int) -> float:
        fits = _labellings(hypotheses, scattered[:m].tobytes())
        return 2e-5 + 3e-8 * m + size * (5e-7 + 3e-9 * len(mass)) + fits * (fit_seconds + 1e-5 + 5e-9 * m)

    def exact_seconds(m: int) -> float:
        return 2 * float(len(support)) ** min(m, 40) * trial_seconds(m) if deterministic else inf

    def route(m: int) -> Route:
        check_m(m, MAX_PLUGIN_DRAWS)
        if sampler == "literal" or (sampler == "auto" and exact_seconds(m) > AUTO_SECONDS):
            return Route("literal", trial_seconds(m))
        if exact_seconds(m) > EXACT_SECONDS:
            raise InputError(
                f"At m = {m} there are {len(support)}^{m} ordered samples, too many to fit a learner on. "
                f"Use sampler = 'literal' or 'auto', or m up to {reach}."
            )
        return Route("exact", exact_seconds(m))

    def draw(matrix: Counts, m: int, rng: Generator, trials: int) -> Floats:
        losses = np.empty((trials, size))
        for row in losses:
            row[:] = _losses(fresh, matrix, mass, rng.choice(len(mass), m, p=mass), rng)
        return losses

    def prepare(m: int) -> Experiment | Exact:
        matrix = labels()
        if route(m).method == "literal":
            return Experiment(hypotheses.names, partial(draw, matrix, m))
        errors, probe = np.zeros(size), default_rng(0)  # The result never depends on it, or is refused.
        for points in product(support, repeat=m):
            sample = np.array(points, np.int64)
            losses = _losses(fresh, matrix, mass, sample, probe)
            if not np.allclose(losses, _losses(fresh, matrix, mass, sample, probe), rtol=0, atol=1e-12):
                raise InputError(
                    f"The learner says that it is deterministic, but two fits on the points {sample.tolist()} "
                    "differ. Remove deterministic = True."
                )
            errors += mass[sample].prod() * losses
        return Exact(hypotheses.names, errors.clip(0, 1))

    reach = MAX_PLUGIN_DRAWS
    if sampler == "exact":
        reach = largest_m(lambda m: exact_seconds(m) <= EXACT_SECONDS, reach)
    return Curve(VERSION, reach, route, prepare)
