"""The built-in problems. Each is imported on first use, so a sweep loads only the solvers that it needs."""

from pkgutil import resolve_name

from relsmart_core.errors import unknown
from relsmart_core.protocols import Problem

PROBLEMS = {
    "minority": "relsmart_core.weights.problems:MINORITY",
    "singletons": "relsmart_core.weights.problems:SINGLETONS",
    "parity": "relsmart_core.weights.problems:PARITY",
    "cube": "relsmart_core.weights.problems:CUBE",
    "explicit": "relsmart_core.explicit.problems:EXPLICIT",
    "thresholds": "relsmart_core.explicit.problems:THRESHOLDS",
    "intervals": "relsmart_core.explicit.problems:INTERVALS",
    "set-system": "relsmart_core.set_system.problems:SET_SYSTEM",
    "tagged": "relsmart_core.set_system.problems:TAGGED",
}


def find_problem(name: str) -> Problem:
    """The built-in problem of that name."""
    if name not in PROBLEMS:
        raise unknown("problem", name, PROBLEMS)
    problem: Problem = resolve_name(PROBLEMS[name])
    return problem
