"""The classes on a user's examples, as problems for the pipeline."""

from dataclasses import replace
from functools import lru_cache, partial

import numpy as np

from relsmart_core.classes.constructions import Listed
from relsmart_core.classes.on_points import FEATURE_CLASSES, pooled
from relsmart_core.errors import InputError
from relsmart_core.explicit.problems import listed_instance
from relsmart_core.marginals import Marginal
from relsmart_core.protocols import Instance, Problem, Setting


@lru_cache(maxsize=1)  # the instances that differ in a parameter follow each other
def _listed(name: str, data: bytes, columns: tuple[str, ...]) -> Listed:
    """The class on the distinct rows, each with the share of the rows that equal it."""
    rows = np.frombuffer(data).reshape(-1, len(columns))
    hypotheses = FEATURE_CLASSES[name].on(rows, columns)
    features, point = pooled(rows)
    features.flags.writeable = False
    counts = np.bincount(point)
    marginal = Marginal("weights", values=tuple(counts.tolist())) if np.ptp(counts) else Marginal()
    return replace(Listed.of(hypotheses, marginal), features=features)


def _build(name: str, setting: Setting) -> Instance:
    if setting.points is None or setting.columns is None:
        raise InputError(f"The problem {name!r} needs the key points, above any [parameters].")
    listed = _listed(name, np.asarray(setting.points, np.float64).tobytes(), setting.columns)
    instance = listed_instance(replace(listed, marginal=replace(listed.marginal, name="by row")), setting, label=name)
    return replace(instance, n=setting.n or listed.n, points=listed.n)


def _problem(name: str) -> Problem:
    return Problem(partial(_build, name), ("points",), ("columns", "family"), ("erm", "oig"), ("transductive",))


STUMPS, HALFSPACES, BOXES, CONJUNCTIONS = map(_problem, ("stumps", "halfspaces", "boxes", "conjunctions"))
