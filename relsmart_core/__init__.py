"""Classes, marginals, samplers, learners, certifiers, intervals and solvers. No I/O."""

from relsmart_core.errors import InputError
from relsmart_core.marginals import OUTSIDE, Marginal
from relsmart_core.protocols import Curve, Exact, Experiment, Instance, Problem, Route, Setting
from relsmart_core.sampling.profile import Profile, draw_profile

__all__ = [
    "OUTSIDE",
    "Curve",
    "Exact",
    "Experiment",
    "InputError",
    "Instance",
    "Marginal",
    "Problem",
    "Profile",
    "Route",
    "Setting",
    "draw_profile",
]
