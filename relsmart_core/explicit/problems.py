"""Classes given as a matrix, as problems for the pipeline."""

from collections.abc import Callable, Sequence
from functools import partial
from hashlib import sha256
from typing import Any

from relsmart_core.errors import InputError
from relsmart_core.explicit.classes import Hypotheses, HypothesisClass, intervals, thresholds
from relsmart_core.explicit.curves import learner_curve
from relsmart_core.explicit.losses import LOSSES
from relsmart_core.explicit.plugin import plugin_learner_curve
from relsmart_core.explicit.programs import best_curve, optimal_curve
from relsmart_core.explicit.samples import masses
from relsmart_core.explicit.sufficient import Family, family_masses, family_members
from relsmart_core.protocols import Curve, Instance, Problem, Sampler, Setting


def _family_label(family: Family) -> str:
    if isinstance(family, str):
        return family
    labels = ", ".join(marginal.label for marginal in family or ())
    return f"[{labels}]" if len(labels) <= 100 else sha256(labels.encode()).hexdigest()[:8]


def explicit_instance(
    hypotheses: Hypotheses, setting: Setting, *, label: str, names: Sequence[str] | None = None
) -> Instance:
    """The instance of a listed class, under the marginal and family of `setting`.

    `label` names the class; the marginal and the family are appended to it. Every hypothesis is a target.
    """
    found = HypothesisClass.of(hypotheses) if names is None else HypothesisClass(hypotheses, names)
    n, marginal, family = found.points, setting.marginal, setting.family
    mass = masses(marginal, n)
    family_masses(family_members(family, n), n)  # Refuses a family that does not fit the class.

    def plug_certifier(certifier: Any, sampler: Sampler) -> Curve:
        from relsmart_core.certifiers.plugin import plugin_curve

        return plugin_curve(certifier, n, marginal, sampler)

    learners: dict[str, Callable[[Sampler], Curve]]
    learners = {name: partial(learner_curve, name, found, mass) for name in LOSSES}
    return Instance(
        label=f"{label}, {marginal.label}" + (f", family {_family_label(family)}" if family else ""),
        n=n,
        horizon=max(4 * n, 32),
        learners=learners | {"optimal": partial(optimal_curve, found, marginal)},
        certifiers={"best": partial(best_curve, found, marginal, family)},
        plug_learner=partial(plugin_learner_curve, found, mass),
        plug_certifier=plug_certifier,
    )


def _given(setting: Setting) -> Instance:
    if setting.hypotheses is None:
        raise InputError("The problem 'explicit' needs hypotheses: a 0/1 matrix with a hypothesis in each row.")
    hypotheses = HypothesisClass(setting.hypotheses, setting.names)
    return explicit_instance(hypotheses, setting, label="explicit")


def _built_in(build: Callable[[int], HypothesisClass], setting: Setting) -> Instance:
    if setting.n is None:
        raise InputError(f"The problem {build.__name__!r} needs n, the number of points.")
    return explicit_instance(build(setting.n), setting, label=build.__name__)


_problem = partial(Problem, allows=("marginal", "family"), learners=("majority", "erm", "oig"))

EXPLICIT = _problem(_given, needs=("hypotheses",))
THRESHOLDS = _problem(partial(_built_in, thresholds))
INTERVALS = _problem(partial(_built_in, intervals))
