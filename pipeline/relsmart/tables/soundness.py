"""What is known of each certifier's soundness: from a proof, or from the folder's own numbers."""

from collections import defaultdict
from collections.abc import Iterator
from math import isinf
from typing import NamedTuple

import numpy as np

from relsmart.model.manifest import CurveRecord, InstanceRecord, Manifest
from relsmart.tables.estimates import Estimates
from relsmart.values.display import size
from relsmart_core.claims import theorems
from relsmart_core.protocols import Floats

_ROUNDING = 1e-6
"""An exact value can be off by this much, as a linear program's is."""


class Soundness(NamedTuple):
    """One of `schemas.SOUNDNESS`, and a sentence with its grounds where the word alone does not give them."""

    word: str
    detail: str | None = None


def judge_soundness(manifest: Manifest, estimates: Estimates) -> dict[str, Soundness]:
    """The soundness of every certifier, by its curve's id."""
    learners: dict[object, set[CurveRecord]] = defaultdict(set)
    for sweep in manifest.sweeps:
        for instance in sweep.instances:
            learners[instance.series, instance.n].update(instance.learners)
    found: dict[str, Soundness] = {}
    for sweep in manifest.sweeps:
        certifiers = [(instance, curve) for instance, curve in sweep.curves() if curve.role == "certifier"]
        refuted: dict[object, Soundness] = {}
        for instance, curve in certifiers:
            stated = _stated(instance, curve)
            found.setdefault(curve.id, stated)
            rivals = sorted(learners[instance.series, instance.n], key=lambda learner: learner.name)
            if proof := next(_refutations(estimates, curve, rivals, family=stated.word == "family-only"), None):
                where = f"{curve.name} is unsound: on {instance.label} at n = {size(float(instance.n))}"
                refuted.setdefault(_on_every_marginal(instance, curve), Soundness("unsound", f"{where}, {proof}."))
        for instance, curve in certifiers:
            found[curve.id] = refuted.get(_on_every_marginal(instance, curve), found[curve.id])
    return found


def _on_every_marginal(instance: InstanceRecord, certifier: CurveRecord) -> object:
    """Within a sweep, these share a class and differ only in the marginal. Soundness is for all of them."""
    return instance.n, instance.beta, instance.parameters, certifier.name


def _stated(instance: InstanceRecord, certifier: CurveRecord) -> Soundness:
    """What is known before anything is measured."""
    if certifier.restricted or (certifier.built_in and certifier.name in theorems.SOUND_ON_A_FAMILY):
        return Soundness("family-only")
    if certifier.built_in and certifier.name in theorems.ALWAYS_SOUND:
        return Soundness("proved")
    if certifier.built_in and certifier.name == "paper" and instance.beta is not None:
        start = theorems.paper_sound_from(instance.problem, instance.beta)
        if instance.n >= start:
            return Soundness("proved")
        extent = "at any n" if isinf(start) else f"below n = {size(start)}"
        return Soundness("unproved", f"At β = {size(instance.beta)}, paper is not proved sound {extent}.")
    return Soundness("assumed")


def _refutations(
    estimates: Estimates, certifier: CurveRecord, learners: list[CurveRecord], *, family: bool
) -> Iterator[str]:
    """Each way in which the measured errors show that the certifier is unsound. The intervals must be apart."""
    ms, rates = estimates.at_most(certifier.id)
    for learner in learners:
        vouched = learner.name == certifier.certifies and (learner.built_in or not certifier.built_in)
        if vouched or (learner.built_in and learner.name == theorems.OPTIMAL):
            samples, errors = estimates.at_least(learner.id)
            error_at = dict(zip(samples, errors.tolist(), strict=True))
            gaps = np.array([error_at.get(m, 0) for m in ms]) - rates
            if len(gaps) and gaps[i := int(gaps.argmax())] > _ROUNDING:
                error = _at_least(error_at[ms[i]])
                yield f"{_certificate(ms[i], rates[i])}, where {learner.name} errs {error}"
    for learner in learners:
        if learner.built_in and learner.name in theorems.AT_MOST_OIG and not family and ms:
            samples, errors = estimates.at_least(learner.id)
            if past := _past_the_ceiling(ms, rates, samples, errors):
                i, j = past
                yield (
                    f"{_certificate(ms[i], rates[i])}, yet {learner.name} errs {_at_least(errors[j])} at "
                    f"m = {size(float(samples[j]))}, which Theorem 3.2 rules out"
                )


def _past_the_ceiling(ms: list[int], rates: Floats, samples: list[int], errors: Floats) -> tuple[int, int] | None:
    """The certificate and the error that contradict Theorem 3.2 by the most, if any do."""
    # A certificate can do so only if it is below all those from fewer samples. Trying 256 keeps the cost linear.
    lows = np.flatnonzero(rates < np.minimum.accumulate(np.r_[1.0, rates[:-1]]))
    lows = lows[:: len(lows) // 256 + 1]
    bounds = theorems.oig_error_bound(rates[lows, None], np.array(ms, float)[lows, None], np.array(samples, float))
    excess = errors - bounds
    if not excess.size or excess.max() <= _ROUNDING:
        return None
    i, j = np.unravel_index(excess.argmax(), excess.shape)
    return int(lows[i]), int(j)


def _certificate(m: int, rate: float) -> str:
    return f"it certifies at most {size(np.ceil(round(rate * 1e6, 3)) / 1e6)} at m = {size(float(m))}"


def _at_least(error: float) -> str:
    return f"at least {size(np.floor(round(error * 1e6, 3)) / 1e6)}"
