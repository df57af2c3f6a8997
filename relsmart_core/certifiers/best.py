"""`best`: the least certifiable error (Definition 2.4), where soundness is asked only on a family of marginals."""

from dataclasses import replace

from relsmart_core.classes.constructions import Construction
from relsmart_core.protocols import CERTIFICATE, Curve, Exact, Sampler, Setting
from relsmart_core.routes.program import program_curve
from relsmart_core.solvers.programs import with_marginal


def best_curve(construction: Construction, setting: Setting, sampler: Sampler) -> Curve:
    listed = construction.listed("best")
    family = with_marginal(listed.marginal, setting.family, listed.n)
    curve = program_curve(listed, family, sampler, lambda best: Exact(CERTIFICATE, (best.error,)))
    return replace(curve, certifies="best", restricted=setting.family != "subsets")  # those stand in for all marginals
