"""Classes small enough to list: exact learners, the one-inclusion graph, and linear programs."""

from relsmart_core.classes.hypotheses import HypothesisClass, hamming_ball, intervals, thresholds
from relsmart_core.explicit.comparison import Excess, excess, expected_errors, least_excess
from relsmart_core.explicit.problems import explicit_instance
from relsmart_core.learners.erm import ERM
from relsmart_core.learners.erm_random import RandomERM
from relsmart_core.learners.majority import Majority
from relsmart_core.learners.oig import OIG
from relsmart_core.solvers.dimension import Bracket, cover_size, vc_dimension
from relsmart_core.solvers.orientation import Orientation, orient
from relsmart_core.solvers.programs import Solution, best_certifiable, optimal

__all__ = [
    "ERM",
    "OIG",
    "Bracket",
    "Excess",
    "HypothesisClass",
    "Majority",
    "Orientation",
    "RandomERM",
    "Solution",
    "best_certifiable",
    "cover_size",
    "excess",
    "expected_errors",
    "explicit_instance",
    "hamming_ball",
    "intervals",
    "least_excess",
    "optimal",
    "orient",
    "thresholds",
    "vc_dimension",
]
