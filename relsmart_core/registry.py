"""The built-in problems, learners and certifiers. Each is imported on first use, so a sweep loads only its own."""

from functools import cache
from pkgutil import resolve_name
from typing import Any

from relsmart_core.errors import unknown
from relsmart_core.protocols import Problem

PROBLEMS = {
    "minority": "relsmart_core.weights.problems:MINORITY",
    "sparse": "relsmart_core.weights.problems:SPARSE",
    "singletons": "relsmart_core.weights.problems:SINGLETONS",
    "parity": "relsmart_core.weights.problems:PARITY",
    "cube": "relsmart_core.weights.problems:CUBE",
    "explicit": "relsmart_core.explicit.problems:EXPLICIT",
    "thresholds": "relsmart_core.explicit.problems:THRESHOLDS",
    "intervals": "relsmart_core.explicit.problems:INTERVALS",
    "stumps": "relsmart_core.explicit.on_points:STUMPS",
    "halfspaces": "relsmart_core.explicit.on_points:HALFSPACES",
    "boxes": "relsmart_core.explicit.on_points:BOXES",
    "conjunctions": "relsmart_core.explicit.on_points:CONJUNCTIONS",
    "set-system": "relsmart_core.set_system.problems:SET_SYSTEM",
    "tagged": "relsmart_core.set_system.problems:TAGGED",
}

LEARNERS = {
    "majority": "relsmart_core.learners.majority:LEARNER",
    "erm": "relsmart_core.learners.erm:LEARNER",
    "erm-random": "relsmart_core.learners.erm_random:LEARNER",
    "oig": "relsmart_core.learners.oig:LEARNER",
    "oig-worst": "relsmart_core.learners.oig_worst:LEARNER",
    "cover": "relsmart_core.learners.cover:LEARNER",
    "optimal": "relsmart_core.learners.optimal:LEARNER",
    "leave-most-out": "relsmart_core.learners.leave_most_out:LEARNER",
    "certified": "relsmart_core.certifiers.sound:LEARNER",
}
"""Each is a `Learner`, and is offered on every construction. A problem may add learners of its own."""

CERTIFIERS = {
    "best": "relsmart_core.certifiers.best:best_curve",
    "transductive": "relsmart_core.certifiers.transductive:transductive_curve",
    "sound": "relsmart_core.certifiers.sound:sound_curve",
    "floor": "relsmart_core.certifiers.floor:floor_curve",
}
"""Each is a `CurveBuilder`, and is offered on every construction. A problem may add certifiers of its own."""


@cache
def load(address: str) -> Any:
    """The object at an address in one of these tables."""
    return resolve_name(address)


def find_problem(name: str) -> Problem:
    """The built-in problem of that name."""
    if name not in PROBLEMS:
        raise unknown("problem", name, PROBLEMS)
    problem: Problem = load(PROBLEMS[name])
    return problem
