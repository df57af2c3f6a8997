"""`best`: the least certifiable error (Definition 2.4), with soundness on a family of marginals or on all of them."""

from dataclasses import replace

from relsmart_core.classes.constructions import Construction, Listed
from relsmart_core.limits import check_sampler
from relsmart_core.protocols import CERTIFICATE, Curve, Exact, Route, Sampler, Setting
from relsmart_core.routes.program import program_curve
from relsmart_core.solvers.programs import best_on_all, checked_seconds_on_all, reach_on_all, with_marginal
from relsmart_core.solvers.sufficient import ALL

VERSION_ON_ALL = "every-marginal-1"


def best_curve(construction: Construction, setting: Setting, sampler: Sampler) -> Curve:
    listed = construction.listed("best")
    if setting.family == ALL:
        return _curve_on_all(listed, sampler)
    family = with_marginal(listed.marginal, setting.family, listed.n)
    curve = program_curve(listed, family, sampler, lambda best: Exact(CERTIFICATE, (best.error,)))
    return replace(curve, certifies="best", restricted=setting.family != "subsets")  # those stand in for all marginals


def _curve_on_all(listed: Listed, sampler: Sampler) -> Curve:
    """A cell's value is the rate of a sound certifier, and none has a rate below its `at_least`."""
    check_sampler(sampler, ("exact",), "this is a linear program")
    checked_seconds_on_all(listed.size, listed.mass, 0)

    def route(m: int) -> Route:
        return Route("exact", checked_seconds_on_all(listed.size, listed.mass, m), "upper")

    def prepare(m: int) -> Exact:
        best = best_on_all(listed.hypotheses, listed.mass, m)
        return Exact(CERTIFICATE, (best.hi,), at_least=best.lo)

    return Curve(VERSION_ON_ALL, reach_on_all(listed.size, listed.mass), route, prepare, certifies="best")
