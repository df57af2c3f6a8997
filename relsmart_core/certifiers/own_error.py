"""`known` and `support`, the certifiers of Section 5 that are sound only on a family of marginals.

Each outputs its learner's error bound on every sample from S, so no sampler can change its rate.
"""

from dataclasses import replace

from relsmart_core.classes.set_system import SetSystem
from relsmart_core.learners.validate import ErrorBound, bound_curve
from relsmart_core.protocols import CERTIFICATE, Curve, Sampler


def own_error_curve(learner: str, bound: ErrorBound, system: SetSystem, sampler: Sampler) -> Curve:
    return replace(bound_curve(bound, system, CERTIFICATE), certifies=learner, restricted=True)
