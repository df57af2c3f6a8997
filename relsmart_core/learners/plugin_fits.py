"""A user's learner, checked against the contract, and fitted on points."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator, default_rng

from relsmart_core.classes.constructions import Construction
from relsmart_core.coins import is_deterministic
from relsmart_core.errors import InputError
from relsmart_core.learners.plugin_counts import OnPoints
from relsmart_core.learners.plugin_factory import (
    Factory,
    Offers,
    chances,
    check_method,
    class_of,
    declared_seconds,
    has_method,
    name_of,
    signature_of,
)
from relsmart_core.learners.plugin_sklearn import as_learner, is_estimator
from relsmart_core.levels import Level
from relsmart_core.protocols import Floats, Ints
from relsmart_core.routes.label_budget import labelled
from relsmart_core.sampling.parts import PartCounter

MAX_PLUGIN_DRAWS = 10**6
"""A learner on points sees every draw, so its cost grows with m."""

Fit = Callable[[Generator, Ints, Ints, Ints], Floats]
"""``fit(rng, sample, labels, tests)`` fits a fresh learner, and gives its chance of a 1 at each test point.

The labels are those of the first points of the sample. Call it within ``coins.drawn_from(rng)``.
"""


@dataclass(frozen=True)
class PluginLearner:
    """What planning knows of a user's learner.

    Attributes
    ----------
    on_points, on_counts
        The forms that it has.
    budget
        The label budget, if it takes unlabelled points. Other learners are never given a draw past the budget.
    seconds
        The modelled cost of one fit on points.
    """

    factory: Factory
    on_points: bool
    on_counts: bool
    semi_supervised: bool
    budget: int | None
    deterministic: bool
    seconds: float

    def labelled(self, m: int) -> int:
        return labelled(m, self.budget)

    def fits(self, parts: Sequence[Level], **given: Any) -> Fit:
        """A learner on counts alone is told the counts on `parts`. `given` is as in `Factory.supplied`."""
        fresh, counter = self.factory.supplied(**given), PartCounter(parts)

        def fit(rng: Generator, sample: Ints, labels: Ints, tests: Ints) -> Floats:
            learner = fresh(rng) if self.on_points else OnPoints(fresh(rng), counter)
            extra = {"unlabelled": sample[len(labels) :].copy()} if self.semi_supervised else {}
            learner.fit(sample[: len(labels)].copy(), labels, **extra)
            source, answer = f"{type(learner).__name__}.predict", np.asarray(learner.predict(tests.copy()))
            if answer.shape != tests.shape:
                raise InputError(
                    f"{source} returned the shape {answer.shape} for {len(tests)} points; return one number for each."
                )
            return chances(answer, source)

        return fit


def checked_learner(learner: Any, offers: Offers, budget: int | None, known: Construction | None) -> PluginLearner:
    """Refuses a learner whose constructor or methods cannot be called as the contract says."""
    deterministic, estimator = is_deterministic(learner), is_estimator(learner)
    seconds = declared_seconds(learner, 5e-4 if estimator else 2e-5)
    if estimator and has_method(learner, "fit") and has_method(learner, "predict"):
        learner = as_learner(learner, offers["n"](), known)
    holder = class_of(learner)
    if holder is None and (not callable(learner) or hasattr(learner, "fit") or hasattr(learner, "predict_unseen")):
        forms, factory = _forms(learner), Factory.of_object(learner, deterministic)
    elif holder is not None:
        forms, factory = _forms(holder), Factory.of_constructor(learner, offers)
    else:
        factory = Factory.of_constructor(learner, offers)
        forms = _forms_built_by(factory)
    on_points, on_counts, semi_supervised = forms
    budget = budget if semi_supervised else None
    return PluginLearner(factory, on_points, on_counts, semi_supervised, budget, deterministic, seconds)


def _forms(holder: Any) -> tuple[bool, bool, bool]:
    """Whether a learner or its class works on points, on counts, and with unlabelled points."""
    missing = [method for method in ("fit", "predict") if not has_method(holder, method)]
    on_counts, semi_supervised = has_method(holder, "predict_unseen"), False
    if on_counts:
        check_method(holder, "predict_unseen", "profile")
    if missing and (len(missing) == 1 or not on_counts):
        raise InputError(
            f"The learner {name_of(holder)} has no {missing[0]}; it needs fit(points, labels) and predict(points), "
            "or else predict_unseen(profile) alone."
        )
    if not missing:
        found = signature_of(holder.fit)
        semi_supervised = found is not None and "unlabelled" in found.parameters
        check_method(holder, "fit", "points", "labels", **({"unlabelled": None} if semi_supervised else {}))
        check_method(holder, "predict", "points")
    return not missing, on_counts, semi_supervised


def _forms_built_by(factory: Factory) -> tuple[bool, bool, bool]:
    """A function shows what it returns only when it is called."""
    probe = default_rng(0)  # No result depends on it.
    try:
        with factory.coins.drawn_from(probe):
            built = factory.supplied()(probe)
    except Exception:  # It will raise again in its cells, which then fail with the traceback.
        return True, False, False
    return _forms(built)
