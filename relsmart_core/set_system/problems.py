"""The set system of Theorem 4.1 and its tagged form, under the uniform marginal on one of the sets, S."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from relsmart_core.certifiers.paper import Paper, paper_bound, paper_curve
from relsmart_core.certifiers.plugin import TARGETS, plugin_curve
from relsmart_core.certifiers.repeat import Repeat, repeat_curve
from relsmart_core.errors import InputError
from relsmart_core.marginals import Marginal
from relsmart_core.protocols import MAX_M, Curve, Exact, Instance, Problem, Route, Sampler, Setting
from relsmart_core.set_system.bayes import bayes_curve
from relsmart_core.set_system.listed import listed_curve, plugin_learner_curve
from relsmart_core.set_system.occam import occam_bound
from relsmart_core.set_system.posterior import step
from relsmart_core.set_system.system import SetSystem
from relsmart_core.set_system.validate import SEAMS, any_marginal_bound, error_bound, guessing_bound

_VERSION = "validate-1"
_ANY_TARGET = ("any",)

Bound = Callable[[SetSystem, int], float]


def paper_certifier(system: SetSystem) -> Paper:
    """The paper's C_S, as a function of a sample. Points of S are numbered from 0 to n − 1."""
    return Paper(system.n, system.xi, system.tester_start, min(1.0, 6 * system.xi), "validate")


def repeat_certifier(system: SetSystem) -> Repeat:
    """The `repeat` certifier of `validate`, as a function of a sample."""
    return Repeat(system.n, system.zeros, any_marginal_bound, "validate")


def _bound_curve(bound: Bound, system: SetSystem, targets: tuple[str, ...], certifies: str | None) -> Curve:
    def prepare(m: int) -> Exact:
        return Exact(targets, [bound(system, m)])

    return Curve(_VERSION, MAX_M, lambda m: Route("exact", 2e-3, "upper"), prepare, certifies, SEAMS)


def _learner(name: str, bound: Bound, system: SetSystem, sampler: Sampler) -> Curve:
    """A learner that knows S: its upper bound, or on request its runs on a drawn class."""
    if sampler == "literal":
        return listed_curve(name, system, sampler)
    if sampler == "profile":
        raise InputError(f'Got sampler = "profile", but a formula bounds the error of {name}; use "auto".')
    return _bound_curve(bound, system, _ANY_TARGET, None)


def _occam(system: SetSystem, sampler: Sampler) -> Curve:
    if sampler not in ("auto", "exact"):
        raise InputError(f'Got sampler = "{sampler}", but a formula bounds the error of occam; use "auto".')
    return _bound_curve(occam_bound, system, _ANY_TARGET, None)


def _own_error(learner: str, bound: Bound, system: SetSystem, sampler: Sampler) -> Curve:
    """A certifier that outputs its learner's error on every sample from S. No sampler can change that."""
    return replace(_bound_curve(bound, system, TARGETS, learner), restricted=True)


def _versioned(build: Callable[[Sampler], Curve], sampler: Sampler) -> Curve:
    """A shared certifier, whose values here also depend on this package's bounds."""
    curve = build(sampler)
    return replace(curve, version=f"{curve.version}/{_VERSION}")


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
            "occam": partial(_occam, system),
            "validate": partial(_learner, "validate", error_bound, system),
            "guessing": partial(_learner, "guessing", guessing_bound, system),
            **{name: partial(listed_curve, name, system) for name in ("vote", "erm", "oig")},
        },
        certifiers={
            "paper": partial(_versioned, partial(paper_curve, paper_certifier(system), Marginal())),
            "repeat": partial(_versioned, partial(repeat_curve, repeat_certifier(system), Marginal())),
            "support": partial(_own_error, "guessing", guessing_bound, system),
            "known": partial(_own_error, "validate", error_bound, system),
        },
        plug_learner=partial(plugin_learner_curve, system),
        plug_certifier=partial(_plug_certifier, system, "validate"),
        predicted={
            (learner, certifier): exponent if learner in ("bayes", "occam") else 0.0
            for learner in ("bayes", "occam", "validate", "guessing")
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
            "tag": partial(_learner, "validate", error_bound, system),
            "blind": partial(bayes_curve, system),
            **{name: partial(listed_curve, name, system) for name in ("erm", "oig")},
        },
        certifiers={"known": partial(_own_error, "tag", error_bound, system)},
        plug_certifier=partial(_plug_certifier, system, "tag"),
        landmarks=(system.zeros,),
    )


SET_SYSTEM = Problem(_set_system, ("n", "beta"), (), ("bayes", "validate"), ("paper", "repeat"))
TAGGED = Problem(_tagged, ("n", "beta"), (), ("tag", "blind"), ("known",))
