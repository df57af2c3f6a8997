"""`optimal`: the distribution-fixed learner (Definition 2.2) with the least worst-case error."""

from relsmart_core.classes.constructions import Construction
from relsmart_core.protocols import Curve, Exact, Sampler, Setting
from relsmart_core.routes.learner import Learner
from relsmart_core.routes.program import program_curve


def _curve(construction: Construction, setting: Setting, sampler: Sampler) -> Curve:
    listed = construction.listed("optimal")
    return program_curve(listed, listed.mass[None], sampler, lambda best: Exact(listed.hypotheses.names, best.errors))


LEARNER = Learner("optimal", own_curve=_curve)
