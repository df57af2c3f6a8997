"""The one place that chooses a route for a user's learner."""

from dataclasses import replace
from typing import Any

from relsmart_core.classes.constructions import Construction
from relsmart_core.learners.plugin_counts import count_learner_curve, draws_profiles
from relsmart_core.learners.plugin_factory import offers_of
from relsmart_core.learners.plugin_fits import checked_learner
from relsmart_core.learners.plugin_listed import listed_learner_curve
from relsmart_core.learners.plugin_unlisted import unlisted_learner_curve
from relsmart_core.limits import check_sampler
from relsmart_core.protocols import Curve, Sampler


def plugin_learner_curve(
    construction: Construction,
    learner: Any,
    sampler: Sampler,
    *,
    known: Construction | None = None,
    labels: int | None = None,
) -> Curve:
    """The worst-case error of a learner that follows `contract`. Counts serve where they can, and otherwise points.

    Parameters
    ----------
    known
        What the learner is told, if that is not the true construction: the same class under another marginal.
    labels
        The label budget.
    """
    known, marginal = known or construction, construction.marginal
    checked = checked_learner(learner, offers_of(known, marginal.outside > 0), labels, construction)
    if checked.on_counts and checked.budget is None and draws_profiles(sampler, marginal, construction.n):
        return count_learner_curve(construction, known.levels, checked.factory)
    parts = () if checked.on_points else known.levels
    if construction.size is None:
        check_sampler(sampler, ("literal",), "the learner gets points, and the class is too large to list")
        curve = unlisted_learner_curve(construction, checked, parts)
    else:
        check_sampler(sampler, ("exact", "literal"), "the learner gets points")
        curve = listed_learner_curve(construction.listed("a plug-in learner"), checked, parts, sampler)
    return replace(curve, handles_budget=checked.semi_supervised)
