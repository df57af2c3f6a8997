"""The set system of Theorem 4.1 and its tagged form, under the uniform marginal on one of the sets, S."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from relsmart_core.certifiers.own_error import own_error_curve
from relsmart_core.certifiers.paper import Paper, paper_bound, paper_curve
from relsmart_core.certifiers.plugin import plugin_curve
from relsmart_core.certifiers.repeat import Repeat, repeat_curve
from relsmart_core.classes.set_system import SetSystem
from relsmart_core.errors import InputError
from relsmart_core.learners import erm, leave_most_out, oig
from relsmart_core.learners.bayes import bayes_curve
from relsmart_core.learners.guessing import guessing_bound, guessing_curve
from relsmart_core.learners.occam import occam_curve
from relsmart_core.learners.plugin_set_system import plugin_set_system_curve
from relsmart_core.learners.validate import VERSION, any_marginal_bound, error_bound, validate_curve
from relsmart_core.learners.vote import vote_curve
from relsmart_core.marginals import Marginal
from relsmart_core.protocols import Curve, Instance, Problem, Sampler, Setting
from relsmart_core.solvers.posterior import step


def paper_certifier(system: SetSystem) -> Paper:
    """The paper's C_S, as a function of a sample. Points of S are numbered from 0 to n − 1."""
    return Paper(system.n, system.xi, system.tester_start, min(1.0, 6 * system.xi), "validate")


def repeat_certifier(system: SetSystem) -> Repeat:
    """The `repeat` certifier of `validate`, as a function of a sample."""
    return Repeat(system.n, system.zeros, any_marginal_bound, "validate")


def _versioned(build: Callable[[Sampler], Curve], sampler: Sampler) -> Curve:
    """A shared certifier, whose values here also depend on the bounds on `validate`."""
    curve = build(sampler)
    return replace(curve, version=f"{curve.version}/{VERSION}")


def _plug_certifier(system: SetSystem, learner: str, certifier: Any, sampler: Sampler) -> Curve:
    curve = plugin_curve(certifier, system.n, Marginal(), sampler)
    return replace(curve, certifies=getattr(certifier, "learner", learner))


def _system(setting: Setting) -> SetSystem:
    if setting.n is None or setting.beta is None:
        raise InputError(f"Got n = {setting.n} and beta = {setting.beta}; a set system needs both.")
    return SetSystem(setting.n, setting.beta)


def _horizon(system: SetSystem) -> int:
    return max(32, 4 * step(system).middle)


def _set_system(setting: Setting) -> Instance:
    system = _system(setting)
    exponents = {"paper": (1 - system.beta / 2) / (0.5 + 3 * system.beta), "repeat": 2.0}
    return Instance(
        label="set system, mean over its draw",
        n=system.n,
        horizon=_horizon(system),
        learners={
            "bayes": partial(bayes_curve, system),
            "occam": partial(occam_curve, system),
            "validate": partial(validate_curve, system),
            "guessing": partial(guessing_curve, system),
            "vote": partial(vote_curve, system),
            "erm": partial(erm.set_system_curve, system),
            "oig": partial(oig.set_system_curve, system),
            "leave-most-out": partial(leave_most_out.set_system_curve, system, setting.labels),
        },
        certifiers={
            "paper": partial(_versioned, partial(paper_curve, paper_certifier(system), Marginal())),
            "repeat": partial(_versioned, partial(repeat_curve, repeat_certifier(system), Marginal())),
            "support": partial(own_error_curve, "guessing", guessing_bound, system),
            "known": partial(own_error_curve, "validate", error_bound, system),
        },
        plug_learner=partial(plugin_set_system_curve, system, labels=setting.labels),
        plug_certifier=partial(_plug_certifier, system, "validate"),
        predicted={
            (learner, certifier): 0.0 if learner in ("validate", "guessing") else exponent
            for learner in ("bayes", "occam", "leave-most-out", "validate", "guessing")
            for certifier, exponent in exponents.items()
        },
        paper_bound=paper_bound(system.beta),
        landmarks=(system.zeros,),
    )


def _tagged(setting: Setting) -> Instance:
    """Every point names its set, the test point too. So reading the tag is knowing S."""
    system = _system(setting)
    return Instance(
        label="tagged set system, mean over its draw",
        n=system.n,
        horizon=_horizon(system),
        learners={
            "tag": partial(validate_curve, system),
            "blind": partial(bayes_curve, system),
            "erm": partial(erm.set_system_curve, system),
            "oig": partial(oig.set_system_curve, system),
            "leave-most-out": partial(leave_most_out.set_system_curve, system, setting.labels),
        },
        certifiers={"known": partial(own_error_curve, "tag", error_bound, system)},
        plug_certifier=partial(_plug_certifier, system, "tag"),
        landmarks=(system.zeros,),
    )


SET_SYSTEM = Problem(_set_system, ("n", "beta"), (), ("bayes", "validate"), ("paper", "repeat"))
TAGGED = Problem(_tagged, ("n", "beta"), (), ("tag", "blind"), ("known",))
