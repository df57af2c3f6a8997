"""A scikit-learn classifier as a learner on points."""

from collections.abc import Callable
from inspect import isclass
from typing import Any

import numpy as np

from relsmart_core.classes.constructions import Construction
from relsmart_core.errors import InputError
from relsmart_core.marginals import OUTSIDE
from relsmart_core.protocols import Floats, Ints

_FLOAT32_POINTS, _FLOAT64_POINTS = 2**24, 2**53
_LEAST_FLOATS = 10**12
"""A level that spans so many floats has two of 1e6 draws on one float about once."""

_NO_LABEL = -1
_TREES = ("sklearn.tree", "sklearn.ensemble")
_SCALERS = ("MaxAbsScaler", "MinMaxScaler", "RobustScaler", "StandardScaler")
"""They keep the order of the points and the midpoints between them, so a tree behind one is still a tree."""


def is_estimator(plugin: Any) -> bool:
    return hasattr(plugin, "__sklearn_tags__")


def as_learner(estimator: Any, n: int, construction: Construction | None) -> "_Classifier":
    """It gets the features of the points, or else one feature: the point's number, which for the outside is n."""
    from sklearn.base import clone

    model = clone(estimator() if isclass(estimator) else estimator)
    members = [model, *filter(is_estimator, model.get_params().values())]
    kind = _SemiSupervised if any(_comes_from(member, "sklearn.semi_supervised") for member in members) else _Classifier
    if construction is not None and (features := getattr(construction, "features", None)) is not None:
        if construction.marginal.outside:
            raise InputError("A point outside the rows has no features to give to scikit-learn; remove `outside`.")
        return kind(model, n, _rows_of(features))
    if construction is not None and n > _FLOAT32_POINTS:
        leaves = [member for member in members if not any(map(is_estimator, member.get_params().values()))]
        if all(_comes_from(leaf, *_TREES) or type(leaf).__name__ in _SCALERS for leaf in leaves):
            return kind(model, n, _nearest_ranks)
        if trees := [leaf for leaf in leaves if _comes_from(leaf, *_TREES)]:
            raise InputError(
                f"{type(trees[0]).__name__} reads 32-bit floats, which cannot tell apart n = {n:.4g} points if "
                "another step needs their numbers. Use trees alone or behind a scaler, or use n up to 1.6e7."
            )
        _check_resolution(construction)
    return kind(model, n, _numbers)


def _comes_from(estimator: Any, *packages: str) -> bool:
    return any(base.__module__.startswith(packages) for base in type(estimator).__mro__)


def _check_resolution(construction: Construction) -> None:
    for level in construction.levels if construction.n > _FLOAT64_POINTS else ():
        if level.mass and level.stop > _FLOAT64_POINTS and level.points < _LEAST_FLOATS * np.spacing(float(level.stop)):
            raise InputError(
                f"scikit-learn reads points as floats, which cannot tell apart the {level.points:.4g} points from "
                f"{level.first:.4g} on. Put the small parts first, or use n up to 9e15."
            )


Encoding = Callable[[Ints, Ints], Floats]
"""``encoding(points, drawn)`` gives a row of features for each point, given the points of the fit."""


def _rows_of(features: Floats) -> Encoding:
    return lambda points, drawn: features[points]


def _numbers(points: Ints, drawn: Ints) -> Floats:
    return points[:, None].astype(float)


def _nearest_ranks(points: Ints, drawn: Ints) -> Floats:
    """The rank of the nearest drawn point, or of the lower of two. Unlike a large number, it is exact in a float32.

    A decision tree cuts midway between neighbouring draws, so it predicts as it would from the exact numbers.
    """
    distinct = np.unique(drawn)
    return ((distinct[:-1] + distinct[1:]) // 2).searchsorted(points)[:, None].astype(float)


class _Classifier:
    """It is fitted only on samples with both labels. One label is predicted everywhere, and with none, a coin."""

    def __init__(self, model: Any, n: int, encoding: Encoding) -> None:
        self.model, self._n, self._encoding = model, n, encoding

    def fit(self, points: Ints, labels: Ints) -> None:
        self._drawn, self._seen = self._numbered(points), np.unique(labels[labels != _NO_LABEL])
        if len(self._seen) == 2:
            self.model.fit(self._encoding(self._drawn, self._drawn), labels)

    def predict(self, points: Ints) -> Any:
        if len(self._seen) == 2:
            return self.model.predict(self._encoding(self._numbered(points), self._drawn))
        return np.full(len(points), self._seen[0] if len(self._seen) else 0.5)

    def _numbered(self, points: Ints) -> Ints:
        return np.where(points == OUTSIDE, self._n, points)


class _SemiSupervised(_Classifier):
    def fit(self, points: Ints, labels: Ints, unlabelled: Ints) -> None:  # type: ignore[override]
        super().fit(np.append(points, unlabelled), np.append(labels, np.full(len(unlabelled), _NO_LABEL)))
