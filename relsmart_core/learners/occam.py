"""`occam`: an upper bound on the error of a learner that does not know S: any ERM, by Occam's razor.

A hypothesis that errs more than ε survives m draws with chance at most exp(−εm). So some one of the k does
with chance at most k·exp(−εm), and integrating over ε bounds the mean error by (ln k + 1)/m. That holds for
every draw of the class, every marginal and every target.
"""

from relsmart_core.classes.set_system import SetSystem
from relsmart_core.learners.validate import bound_curve
from relsmart_core.limits import check_sampler
from relsmart_core.protocols import Curve, Sampler


def occam_curve(system: SetSystem, sampler: Sampler) -> Curve:
    check_sampler(sampler, ("exact",), "a formula bounds the error of occam")
    return bound_curve(occam_bound, system, ("any",))


def occam_bound(system: SetSystem, m: int) -> float:
    """Bound the worst-case error of every consistent learner with m samples.

    >>> round(occam_bound(SetSystem(40, 0.1), 100), 4)  # k = 4088
    0.0932
    """
    return min(1.0, (system.log_sets + 1) / m) if m else 1.0
