"""What is known of each certifier's soundness: from a proof, or from the folder's own numbers."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from math import isinf
from typing import NamedTuple

import numpy as np

from relsmart.model.manifest import CurveRecord, InstanceRecord, Manifest
from relsmart.model.schemas import NOT_A_CERTIFIER
from relsmart.tables.estimates import Estimates
from relsmart.values.display import size
from relsmart_core.claims import theorems
from relsmart_core.protocols import Family, Floats

_ROUNDING = 1e-6
"""An exact value can be off by this much, as a linear program's is."""


class Soundness(NamedTuple):
    """One of `schemas.SOUNDNESS`, and a sentence with its grounds where the word alone does not give them."""

    word: str
    detail: str | None = None


def is_floor(curve: CurveRecord) -> bool:
    """Whether it is the lower bound on all certifiers. A plug-in of that name vouches for a learner, and is not."""
    return curve.role == "certifier" and curve.name == theorems.FLOOR and curve.certifies is None


def judge_soundness(manifest: Manifest, estimates: Estimates) -> dict[str, Soundness]:
    """The soundness of every certifier, by its curve's id."""
    witnesses: dict[object, set[CurveRecord]] = defaultdict(set)
    for sweep in manifest.sweeps:
        for instance in sweep.instances:
            witnesses[instance.series, instance.n].update(instance.learners, filter(is_floor, instance.certifiers))
    found: dict[str, Soundness] = {}
    for sweep in manifest.sweeps:
        certifiers = [(instance, curve) for instance, curve in sweep.curves() if curve.role == "certifier"]
        refuted: dict[object, Soundness] = {}
        for instance, curve in certifiers:
            stated = _stated(instance, curve, sweep.source.get("family"))
            found.setdefault(curve.id, _under_a_budget(stated, instance.labels))
            if is_floor(curve):
                continue
            rivals = sorted(witnesses[instance.series, instance.n], key=lambda witness: witness.name)
            proofs = _refutations(estimates, curve, rivals, family=stated.word == "family-only", labels=instance.labels)
            if proof := next(proofs, None):
                where = f"{curve.name} is unsound: on {instance.label} at n = {size(float(instance.n))}"
                refuted.setdefault(_on_every_marginal(instance, curve), Soundness("unsound", f"{where}, {proof}."))
        for instance, curve in certifiers:
            found[curve.id] = refuted.get(_on_every_marginal(instance, curve), found[curve.id])
    return found


def _on_every_marginal(instance: InstanceRecord, certifier: CurveRecord) -> object:
    """Within a sweep, these share a class and differ only in the marginal. Soundness is for all of them."""
    return instance.n, instance.beta, instance.parameters, certifier.name


def _stated(instance: InstanceRecord, certifier: CurveRecord, family: Family) -> Soundness:
    """What is known before anything is measured."""
    if is_floor(certifier):
        return Soundness(NOT_A_CERTIFIER)
    if certifier.built_in and theorems.sound_on_every_marginal(certifier.name, family):
        return Soundness("proved")
    if certifier.restricted or (certifier.built_in and certifier.name in theorems.SOUND_ON_A_FAMILY):
        return Soundness("family-only")
    if certifier.built_in and certifier.name == "paper" and instance.beta is not None:
        start = theorems.paper_sound_from(instance.problem, instance.beta)
        if instance.n >= start:
            return Soundness("proved")
        extent = "at any n" if isinf(start) else f"below n = {size(start)}"
        return Soundness("unproved", f"At β = {size(instance.beta)}, paper is not proved sound {extent}.")
    return Soundness("assumed")


def _under_a_budget(stated: Soundness, labels: int | None) -> Soundness:
    if labels is None or stated.word == NOT_A_CERTIFIER:
        return stated
    note = "The certifier vouches for its learner with all m draws labelled, and not with fewer labels."
    return stated._replace(detail=f"{stated.detail} {note}" if stated.detail else note)


def _fully_labelled(estimates: Estimates, learner: CurveRecord, labels: int | None) -> tuple[list[int], Floats]:
    """Each m within the label budget, and what the learner's error is at least there."""
    samples, errors = estimates.at_least(learner.id)
    count = len(samples) if labels is None else bisect_right(samples, labels)
    return samples[:count], errors[:count]


def _refutations(
    estimates: Estimates, certifier: CurveRecord, witnesses: list[CurveRecord], *, family: bool, labels: int | None
) -> Iterator[str]:
    """Each way in which the errors or `floor` show that the certifier is unsound. The intervals must be apart."""
    ms, rates = estimates.at_most(certifier.id)
    learners = [witness for witness in witnesses if witness.role == "learner"]
    for learner in learners:
        vouched = learner.name == certifier.certifies and (learner.built_in or not certifier.built_in)
        if vouched or (learner.built_in and learner.name == theorems.OPTIMAL):
            samples, errors = _fully_labelled(estimates, learner, labels)
            error_at = dict(zip(samples, errors.tolist(), strict=True))
            gaps = np.array([error_at.get(m, 0) for m in ms]) - rates
            if len(gaps) and gaps[i := int(gaps.argmax())] > _ROUNDING:
                error = _at_least(error_at[ms[i]])
                yield f"{_certificate(ms[i], rates[i])}, where {learner.name} errs {error}"
    for learner in learners:
        if learner.built_in and learner.name in theorems.AT_MOST_OIG and not family and ms:
            samples, errors = _fully_labelled(estimates, learner, labels)
            if past := _past_the_ceiling(ms, rates, samples, errors):
                i, j = past
                yield (
                    f"{_certificate(ms[i], rates[i])}, yet {learner.name} errs {_at_least(errors[j])} at "
                    f"m = {size(float(samples[j]))}, which Theorem 3.2 rules out"
                )
    for witness in witnesses:
        if is_floor(witness) and witness.built_in and not family:
            yield from _below_the_floor(ms, rates, *estimates.at_least(witness.id))


def _below_the_floor(ms: list[int], rates: Floats, samples: list[int], floors: Floats) -> Iterator[str]:
    """A certifier may ignore draws, so a floor at one m holds at every smaller m too."""
    from_here_on = np.maximum.accumulate(np.r_[floors, 0.0][::-1])[::-1]
    least = from_here_on[[bisect_left(samples, m) for m in ms]]
    if ms and least[i := int((least - rates).argmax())] - rates[i] > _ROUNDING:
        yield f"{_certificate(ms[i], rates[i])}, where floor proves that a sound certifier gives {_at_least(least[i])}"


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
