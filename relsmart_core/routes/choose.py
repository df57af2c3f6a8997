"""The one place that chooses a route for a built-in learner."""

from dataclasses import replace

from relsmart_core.classes.constructions import ByWeight, Construction, Listed
from relsmart_core.classes.weights import WeightRuns
from relsmart_core.errors import InputError
from relsmart_core.limits import check_sampler
from relsmart_core.protocols import Bound, Curve, Route, Sampler, Setting
from relsmart_core.routes.learner import Learner
from relsmart_core.routes.listed import listed_curve
from relsmart_core.routes.parts import curve as parts
from relsmart_core.routes.parts import labels as part_labels
from relsmart_core.routes.weights import labels
from relsmart_core.routes.weights.exact import exact_curve
from relsmart_core.routes.weights.literal import literal_curve
from relsmart_core.routes.weights.profile import profile_curve
from relsmart_core.routes.weights.ranked import ranked_curve

_FROM_PROFILES = {"auto": profile_curve, "profile": profile_curve, "literal": literal_curve, "exact": exact_curve}
_FROM_LABELS = {
    "auto": labels.profile_curve,
    "profile": labels.profile_curve,
    "literal": labels.literal_curve,
    "exact": labels.exact_curve,
}
_FROM_RANKED_LABELS = {
    "auto": labels.ranked_exact_curve,
    "exact": labels.ranked_exact_curve,
    "literal": labels.ranked_literal_curve,
}
_FROM_PARTS = {"auto": parts.profile_curve, "profile": parts.profile_curve, "literal": parts.literal_curve}
_FROM_PART_LABELS = {
    "auto": part_labels.exact_curve,
    "exact": part_labels.exact_curve,
    "profile": part_labels.profile_curve,
    "literal": part_labels.literal_curve,
}


def learner_curve(learner: Learner, construction: Construction, setting: Setting, sampler: Sampler) -> Curve:
    """A learner's worst-case error. Formulas in the weights serve where they apply; otherwise the class is listed."""
    if learner.own_curve is not None:
        return learner.own_curve(construction, setting, sampler)
    if curve := _from_formulas(learner, construction, sampler):
        return curve
    if learner.on_listed is None:
        raise InputError(f"{learner.name} runs only on a class defined by its weights, under the uniform marginal.")
    listed = construction.listed(learner.name)
    check_sampler(sampler, ("exact", "literal"), "the class is listed")
    return listed_curve(learner, learner.on_listed, listed, sampler)


def _from_formulas(learner: Learner, construction: Construction, sampler: Sampler) -> Curve | None:
    if isinstance(construction, ByWeight) and construction.marginal.is_uniform:
        return _uniform(learner, construction, sampler)
    if isinstance(construction, Listed) or (construction.size is not None and sampler != "profile"):
        return None  # a listed class has every member for a target
    if isinstance(construction, ByWeight) and not construction.marginal.has_levels:
        return _ranked(learner, construction, sampler)
    if learner.on_labels is not None:
        return _FROM_PART_LABELS[sampler](construction, learner.on_labels)
    if learner.on_parts is not None:
        check_sampler(sampler, ("profile", "literal"), "the class is too large to list")
        return _FROM_PARTS[sampler](construction, learner, learner.on_parts)
    return None


def _uniform(learner: Learner, construction: ByWeight, sampler: Sampler) -> Curve | None:
    weight_class = construction.weight_class
    if learner.on_labels is not None:
        return _FROM_LABELS[sampler](weight_class, learner.on_labels)
    if learner.on_profiles is None:
        return None
    curve = _FROM_PROFILES[sampler](weight_class, learner, learner.on_profiles)
    if not isinstance(weight_class, WeightRuns):
        return curve
    bound: Bound = "none" if learner.worst_weights(weight_class, True) else "lower"

    def route(m: int) -> Route:
        """The losses go through the runs one by one."""
        plain = curve.route(m)
        return Route(plain.method, plain.seconds * len(weight_class.runs), bound)

    return replace(curve, route=route)


def _ranked(learner: Learner, construction: ByWeight, sampler: Sampler) -> Curve | None:
    reason = "the marginal lists the mass of each point"
    if learner.on_labels is not None:
        check_sampler(sampler, ("exact", "literal"), reason)
        return _FROM_RANKED_LABELS[sampler](construction.weight_class, construction.ranked, learner.on_labels)
    if learner.on_ranked is not None:
        check_sampler(sampler, ("literal",), reason)
        return ranked_curve(construction.weight_class, construction.ranked, learner, learner.on_ranked)
    return None
