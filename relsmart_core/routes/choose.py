"""The one place that chooses a route for a built-in learner."""

from relsmart_core.classes.constructions import ByWeight, Construction
from relsmart_core.errors import InputError
from relsmart_core.limits import check_sampler
from relsmart_core.protocols import Curve, Sampler, Setting
from relsmart_core.routes.learner import Learner
from relsmart_core.routes.listed import listed_curve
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


def learner_curve(learner: Learner, construction: Construction, setting: Setting, sampler: Sampler) -> Curve:
    """A learner's worst-case error. Formulas in the weights serve where they apply; otherwise the class is listed."""
    if learner.own_curve is not None:
        return learner.own_curve(construction, setting, sampler)
    if isinstance(construction, ByWeight) and (curve := _by_weight(learner, construction, sampler)):
        return curve
    if learner.on_listed is None:
        raise InputError(f"{learner.name} runs only on a class defined by its weights, under the uniform marginal.")
    check_sampler(sampler, ("exact", "literal"), "the class is listed")
    return listed_curve(learner, learner.on_listed, construction.listed(learner.name), sampler)


def _by_weight(learner: Learner, construction: ByWeight, sampler: Sampler) -> Curve | None:
    weight_class = construction.weight_class
    if construction.marginal.is_uniform:
        if learner.on_labels is not None:
            return _FROM_LABELS[sampler](weight_class, learner.on_labels)
        if learner.on_profiles is not None:
            return _FROM_PROFILES[sampler](weight_class, learner, learner.on_profiles)
    elif construction.size is None:  # a class that can be listed has every member for a target
        reason = "the marginal is not uniform and the class is large"
        if learner.on_labels is not None:
            check_sampler(sampler, ("exact", "literal"), reason)
            return _FROM_RANKED_LABELS[sampler](weight_class, construction.ranked, learner.on_labels)
        if learner.on_ranked is not None:
            check_sampler(sampler, ("literal",), reason)
            return ranked_curve(weight_class, construction.ranked, learner, learner.on_ranked)
    return None
