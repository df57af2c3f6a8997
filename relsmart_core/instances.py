"""From a construction to an instance, with every learner and certifier of the registry."""

from collections.abc import Callable, Mapping
from functools import partial
from hashlib import sha256
from typing import Any

from relsmart_core.certifiers.plugin import plugin_curve
from relsmart_core.classes.constructions import Construction, Listed
from relsmart_core.learners.plugin import plugin_learner_curve
from relsmart_core.protocols import Curve, Family, Instance, Sampler, Setting
from relsmart_core.registry import CERTIFIERS, LEARNERS, load
from relsmart_core.routes.choose import learner_curve

_LONGEST_FAMILY = 100


def instance_of(
    construction: Construction,
    setting: Setting,
    *,
    label: str,
    horizon: int,
    certifiers: Mapping[str, Callable[[Sampler], Curve]] | None = None,
) -> Instance:
    """`label` names the class and its marginal, and `certifiers` are the problem's own."""
    known = construction if setting.assumed is None else construction.under(setting.assumed)

    def learner(address: str, sampler: Sampler) -> Curve:
        return learner_curve(load(address), construction, setting, sampler)

    def certifier(address: str, sampler: Sampler) -> Curve:
        curve: Curve = load(address)(construction, setting, sampler)
        return curve

    def plug_learner(plugin: Any, sampler: Sampler) -> Curve:
        return plugin_learner_curve(construction, plugin, sampler, known=known, labels=setting.labels)

    def plug_certifier(plugin: Any, sampler: Sampler) -> Curve:
        return plugin_curve(plugin, construction.n, construction.marginal, sampler, known=known)

    return Instance(
        f"{label}, family {_family_label(setting.family)}" if setting.family else label,
        construction.n,
        horizon,
        learners={name: partial(learner, address) for name, address in LEARNERS.items()},
        certifiers={
            **(certifiers or {}),
            **{name: partial(certifier, address) for name, address in CERTIFIERS.items()},
        },
        plug_learner=plug_learner,
        plug_certifier=plug_certifier,
        targets=construction.size if isinstance(construction, Listed) else None,
        marginal=construction.marginal,
    )


def _family_label(family: Family) -> str:
    if isinstance(family, str):
        return family
    labels = ", ".join(marginal.label for marginal in family or ())
    return f"[{labels}]" if len(labels) <= _LONGEST_FAMILY else sha256(labels.encode()).hexdigest()[:8]
