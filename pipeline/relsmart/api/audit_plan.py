"""What an audit measures: one certifier, its learner, some values of m, and the marginals to start from."""

from dataclasses import replace
from math import isqrt
from typing import Any, NamedTuple

from relsmart.model.manifest import CurveRecord, InstanceRecord
from relsmart.planning.catalog import build_catalog, first_instance
from relsmart.plugins.loading import is_plugin
from relsmart.specs.spec import Spec, SweepSpec
from relsmart_core.audit.best_pair import BestCertifier, BestLearner
from relsmart_core.audit.suspects import suspects
from relsmart_core.claims.theorems import FLOOR
from relsmart_core.errors import InputError
from relsmart_core.marginals import MAX_LISTED, Marginal
from relsmart_core.protocols import Instance
from relsmart_core.registry import PROBLEMS
from relsmart_core.solvers.sufficient import ALL

_LARGEST_LITERAL_ROOT = isqrt(MAX_LISTED)


class AuditPlan(NamedTuple):
    """`sweep` has its one learner, its one certifier and its values of m filled in. The class has `points` points."""

    sweep: SweepSpec
    certifier: CurveRecord
    marginals: list[Marginal]
    points: int


def plan_audit(spec: Spec, *, learner_given: bool) -> AuditPlan:
    """Raises `InputError` on a spec that cannot be audited."""
    base = _one_instance(spec)
    base = base.model_copy(update={"certifiers": (_one_certifier(base),)})
    instance = first_instance(base)
    plugged = tuple(filter(is_plugin, base.learners or ()))
    record = _record(base, plugged)
    (audited,) = record.certifiers
    by_name = {curve.name: given for curve, given in zip(record.learners, plugged, strict=False)}
    learners = base.learners if learner_given else (by_name.get(audited.certifies or "", audited.certifies),)
    if learners is None or len(learners) != 1:
        raise InputError(f"An audit takes one learner, and got {len(learners or ())}; pick one with --learner.")
    if base.certifiers == ("best",):
        if base.family != ALL:
            raise InputError('`best` is sound only on its family; to audit it on every marginal, set family = "all".')
        learners = learners if learner_given else (BestLearner,)
        base = base.model_copy(update={"certifiers": (BestCertifier,), "family": None})
        curves = (audited, *_record(base, (*learners, BestLearner)).learners)
    else:
        curves = (audited, *_record(base, (*learners, *plugged)).learners[:1])
    points = instance.points or instance.n
    ms = base.m or _sample_sizes(instance, reach=min(curve.reach for curve in curves))
    from_function = instance.points is not None and base.problem not in PROBLEMS
    own = list(base.marginal or ())
    if from_function and instance.marginal and not own:
        own.append(replace(instance.marginal, name="its own"))
    tried = suspects(points, landmarks=instance.landmarks, ms=ms, by_levels=from_function)
    sweep = base.model_copy(update={"learners": learners, "m": ms, "rounds": 0}).assuming(instance.marginal)
    return AuditPlan(sweep, audited, [*own, *tried], points)


def _one_instance(spec: Spec) -> SweepSpec:
    base = spec.sweeps[0]
    for key, given in (
        ("sweep", spec.sweeps),
        ("n", base.n),
        ("beta", base.beta),
        *((f"parameters.{name}", values) for name, values in base.parameters.items()),
    ):
        if given is not None and len(given) != 1:
            raise InputError(f"An audit takes one value of {key}, and got {len(given)}; pick one with --set {key}=…")
    if base.labels is not None:
        raise InputError(
            "An audit checks a certifier against its learner with every draw labelled; remove labels from the spec."
        )
    return base


def _one_certifier(base: SweepSpec) -> Any:
    """The spec's, or else the problem's default. `floor` may stand beside it."""
    named = base.certifiers
    if named is None:
        named = tuple(curve.name for curve in _record(base, ("majority",)).certifiers)
    certifiers = [given for given in named if is_plugin(given) or given != FLOOR]
    if named and not certifiers:
        raise InputError(f"{FLOOR} is a lower bound on all sound certifiers, and not one itself; audit another.")
    if not certifiers:
        raise InputError("The spec names no certifier; give one with --certifier.")
    if len(certifiers) > 1:
        raise InputError(f"An audit takes one certifier, and got {len(certifiers)}; pick one with --certifier.")
    return certifiers[0]


def _record(base: SweepSpec, learners: tuple[Any, ...]) -> InstanceRecord:
    """The curves of those learners and of the sweep's certifiers, under its first marginal."""
    changes = {"learners": learners, "marginal": base.marginal and base.marginal[:1], "m": base.m or (1,)}
    return build_catalog(Spec("audit", (base.model_copy(update=changes),))).manifest.sweeps[0].instances[0]


def _sample_sizes(instance: Instance, *, reach: int) -> tuple[int, ...]:
    """A few around √n, where repeats begin. On a large class, also where they begin among its rarer label's points.

    A plug-in on points cannot go so far, and keeps to sizes at which a search is affordable.
    """
    points = instance.points or instance.n
    root = isqrt(points) if 4 * isqrt(points) <= reach else min(isqrt(points), _LARGEST_LITERAL_ROOT)
    sizes = {2, max(root // 4, 1), root, 4 * root}
    if root > _LARGEST_LITERAL_ROOT:
        sizes |= {2 * isqrt(landmark) for landmark in instance.landmarks[:1]}
    return tuple(sorted({min(m, reach) for m in sizes}))
