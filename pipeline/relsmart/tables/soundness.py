"""What is known of each certifier's soundness: from a proof, or from the folder's own numbers."""

from collections import defaultdict
from collections.abc import Iterator
from math import isinf
from typing import NamedTuple

import numpy as np

from relsmart.model.manifest import CurveRecord, InstanceRecord, Manifest, Sweep
from relsmart.plugins.loading import is_plugin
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


class _Learner(NamedTuple):
    curve: CurveRecord
    built_in: bool


def is_built_in(sweep: Sweep, instance: InstanceRecord, curve: CurveRecord) -> bool:
    """Whether the name means what it does in the manual. A plug-in may call itself `oig` or `repeat` too."""
    named = sweep.source.get(f"{curve.role}s")
    as_given = sweep.source["problem"] == instance.problem and (named is None or curve.name in named)
    return as_given and not is_plugin(instance.problem) and not is_plugin(curve.name)


def judge_soundness(manifest: Manifest, estimates: Estimates) -> dict[str, Soundness]:
    """The soundness of every certifier, by its curve's id."""
    learners: dict[object, set[_Learner]] = defaultdict(set)
    for sweep in manifest.sweeps:
        for instance, curve in sweep.curves():
            if curve.role == "learner":
                learners[_setting(instance)].add(_Learner(curve, is_built_in(sweep, instance, curve)))
    found: dict[str, Soundness] = {}
    for sweep in manifest.sweeps:
        certifiers = [(instance, curve) for instance, curve in sweep.curves() if curve.role == "certifier"]
        # The instances of one sweep with the same n and β differ only in the marginal, and soundness is for all of them.
        refuted: dict[object, Soundness] = {}
        for instance, curve in certifiers:
            built_in = is_built_in(sweep, instance, curve)
            stated = _stated(instance, curve, built_in=built_in)
            found.setdefault(curve.id, stated)
            rivals = sorted(learners[_setting(instance)], key=lambda learner: learner.curve.name)
            proofs = _refutations(estimates, curve, rivals, built_in=built_in, family=stated.word == "family-only")
            if proof := next(proofs, None):
                where = f"{curve.name} is unsound: on {instance.label} at n = {size(float(instance.n))}"
                refuted.setdefault((instance.n, instance.beta, curve.name), Soundness("unsound", f"{where}, {proof}."))
        for instance, curve in certifiers:
            found[curve.id] = refuted.get((instance.n, instance.beta, curve.name), found[curve.id])
    return found


def _setting(instance: InstanceRecord) -> object:
    return instance.problem, instance.label, instance.n, instance.beta


def _stated(instance: InstanceRecord, certifier: CurveRecord, *, built_in: bool) -> Soundness:
    """What is known before anything is measured."""
    if certifier.restricted or (built_in and certifier.name in theorems.SOUND_ON_A_FAMILY):
        return Soundness("family-only")
    if built_in and certifier.name in theorems.ALWAYS_SOUND:
        return Soundness("proved")
    if built_in and certifier.name == "paper" and instance.beta is not None:
        start = theorems.paper_sound_from(instance.problem, instance.beta)
        if instance.n >= start:
            return Soundness("proved")
        extent = "at any n" if isinf(start) else f"below n = {size(start)}"
        return Soundness("unproved", f"At β = {size(instance.beta)}, paper is not proved sound {extent}.")
    return Soundness("assumed")


def _refutations(
    estimates: Estimates, certifier: CurveRecord, learners: list[_Learner], *, built_in: bool, family: bool
) -> Iterator[str]:
    """Each way in which the measured errors show that the certifier is unsound. The intervals must be apart."""
    ms, rates = estimates.at_most(certifier.id)
    for learner, learner_built_in in learners:
        vouched = learner.name == certifier.certifies and (learner_built_in or not built_in)
        if vouched or (learner_built_in and learner.name == theorems.OPTIMAL):
            samples, errors = estimates.at_least(learner.id)
            error_at = dict(zip(samples, errors.tolist(), strict=True))
            gaps = np.array([error_at.get(m, 0) for m in ms]) - rates
            if len(gaps) and gaps[i := int(gaps.argmax())] > _ROUNDING:
                error = _at_least(error_at[ms[i]])
                yield f"{_certificate(ms[i], rates[i])}, where {learner.name} errs {error}"
    for learner, learner_built_in in learners:
        if learner_built_in and learner.name in theorems.AT_MOST_OIG and not family and ms:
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
