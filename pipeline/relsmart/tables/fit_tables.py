"""The tables of crossings and fits."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from itertools import pairwise
from math import e
from typing import Any, NamedTuple

import polars as pl

from relsmart.model import schemas
from relsmart.model.blowup import Fit, Point, fit_exponent, local_slope
from relsmart.model.brackets import ABOVE, BELOW, TIE, CrossingRange, bracket, sides, with_failures
from relsmart.model.ledger import Cell
from relsmart.model.manifest import Comparison, CurveRecord, InstanceRecord, Manifest, group_into_fits
from relsmart.specs.spec import Goal
from relsmart.tables.estimates import Estimates
from relsmart.tables.ordering import sorted_rows
from relsmart.tables.soundness import Soundness, is_floor
from relsmart.tables.verdicts import Verdict, judge_fit
from relsmart.values.display import size as show
from relsmart_core.claims import theorems
from relsmart_core.protocols import MAX_M

_UNFINISHED = ("failed", "partial")
_FLIPPED = {"none": "none", "lower": "upper", "upper": "lower"}
_FAR_ENOUGH = 10**5
"""A search that ends this many times past the problem's horizon was not cut short by its method."""


class Crossing(NamedTuple):
    """Where one curve comes down to a threshold. `bounds` says which way its cells can be off."""

    bracket: CrossingRange
    status: str
    methods: set[str]
    bounds: set[str]
    trials: int
    detail: str | None


class _Size(NamedTuple):
    """One learner and one certifier at one n.

    Attributes
    ----------
    has_ceiling
        The goal has the form of Theorem 3.2, so its ceiling is shown, for any learner.
    is_bound
        Theorem 3.2 binds this learner, unless the certifier is unsound.
    """

    instance: InstanceRecord
    certified: Crossing | None
    learned: Crossing
    soundness: Soundness | None
    has_ceiling: bool
    is_bound: bool


def fit_tables(
    manifest: Manifest,
    estimates: Estimates,
    soundness: Mapping[str, Soundness],
    *,
    incomplete: Collection[str],
    failed: Collection[Cell],
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Crossings and fits. `incomplete` holds the ids of curves whose work is not done."""
    groups = group_into_fits(manifest.sweeps)
    if not groups:
        return schemas.NO_CROSSINGS.clone(), schemas.NO_FITS.clone()
    finder = _Finder(estimates, incomplete, failed)
    crossings, fits = [], []
    for key, comparisons in groups.items():
        labels = dict(zip(schemas.FIT_KEY, key, strict=True))
        sizes = [_size(comparison, finder, soundness) for comparison in comparisons]
        rows = [labels | _crossing_row(size, Goal(*key[-3:])) for size in sizes]
        crossings += rows
        if labels["certifier"] is not None:
            fits.append(labels | _fit_row(sizes, rows, labels))
    return (
        sorted_rows(pl.DataFrame(crossings, schema=schemas.CROSSINGS), schemas.FIT_KEY),
        sorted_rows(pl.DataFrame(fits, schema=schemas.FITS), schemas.FIT_KEY),
    )


def _size(comparison: Comparison, finder: "_Finder", soundness: Mapping[str, Soundness]) -> _Size:
    instance, learner, certifier, goal = comparison
    unrestricted = certifier is not None and not certifier.restricted and not is_floor(certifier)
    applies = unrestricted and instance.labels is None
    at_most_oig = learner.built_in and learner.name in theorems.AT_MOST_OIG
    return _Size(
        instance,
        finder.crossing(instance, certifier, goal.level) if certifier else None,
        finder.crossing(instance, learner, goal.threshold),
        soundness[certifier.id] if certifier else None,
        has_ceiling=applies and goal.eta > 0 and goal.alpha >= e - 1e-9,
        is_bound=applies and at_most_oig and theorems.ceiling_binds(level=goal.level, threshold=goal.threshold),
    )


class _Finder:
    def __init__(self, estimates: Estimates, incomplete: Collection[str], failed: Collection[Cell]) -> None:
        self._incomplete = incomplete
        self._failed: dict[str, set[int]] = defaultdict(set)
        for id_, m in failed:
            self._failed[id_].add(m)
        self._estimates = estimates
        frame = estimates.frame
        self._bounds = [frame[name].to_numpy() for name in ("strict_lo", "strict_hi", "ripple")]
        self._columns = [frame[name].to_list() for name in ("method", "bound", "trials")]
        self._found: dict[tuple[str, float], Crossing] = {}

    def crossing(self, instance: InstanceRecord, curve: CurveRecord, threshold: float) -> Crossing:
        if (curve.id, threshold) not in self._found:
            self._found[curve.id, threshold] = self._find(instance, curve, threshold)
        return self._found[curve.id, threshold]

    def _find(self, instance: InstanceRecord, curve: CurveRecord, threshold: float) -> Crossing:
        rows = self._estimates.rows(curve.id)
        lo, hi, ripple = (column[rows] for column in self._bounds)
        probes = dict(zip(self._estimates.ms(curve.id), sides(lo, hi, ripple, threshold).tolist(), strict=True))
        probes.pop(0, None)
        counted = with_failures(probes, self._failed[curve.id] - {0})
        probes = counted or probes
        found, status = bracket(probes), "ok"
        if found.hi is None:
            last = max(probes, default=0)
            status = _missed(instance, curve, last) if probes.get(last, ABOVE) == ABOVE else "undecided"
        elif found.hi > 1 and set(probes.values()) == {BELOW}:
            status = "below-grid"
        elif lo[-1] >= threshold * (1 - TIE) and ABOVE in probes.values() and not curve.constant_past_reach:
            found, status = CrossingRange(found.lo, None), "undecided"  # perhaps a limit that it never reaches
        methods, bounds, trials = (column[rows] for column in self._columns)
        status = "failed" if counted is None else "partial" if curve.id in self._incomplete else status
        detail = None
        if status == "out-of-reach":
            detail = (
                f"At n = {show(float(instance.n))}, the method for {curve.name} ran out at m = {show(curve.reach)}."
            )
        elif status == "not-learned" and curve.constant_past_reach and curve.reach in probes:
            detail = (
                f"The curve of {curve.name} never comes down: it is constant from m = {show(curve.reach)} on, "
                "where the labels end."
            )
        return Crossing(found, status, set(methods), set(bounds), sum(trials), detail)


def _missed(instance: InstanceRecord, curve: CurveRecord, last: int) -> str:
    """The status of a curve that is still above its threshold at the last m tried."""
    if not curve.constant_past_reach and curve.reach <= last < min(_FAR_ENOUGH * instance.horizon, MAX_M):
        return "out-of-reach"
    return "not-learned" if curve.role == "learner" else "not-certified"


def _crossing_row(size: _Size, goal: Goal) -> dict[str, Any]:
    statuses = [crossing.status for crossing in (size.certified, size.learned) if crossing]
    status = next((s for s in (*_UNFINISHED, *statuses) if s in statuses and s != "ok"), "ok")
    row: dict[str, Any] = {"n": float(size.instance.n), "fitted": False, "status": status, **_quality([size])}
    row |= _grounds(size.soundness, *(crossing.detail for crossing in (size.certified, size.learned) if crossing))
    for name, crossing in (("m_certified", size.certified), ("m_learned", size.learned)):
        if crossing:
            values = (_usable(crossing).middle, *crossing.bracket)
            row |= {name + end: m and float(m) for end, m in zip(("", "_lo", "_hi"), values, strict=True)}
    if row.get("m_certified") and size.has_ceiling:
        row["ceiling"] = theorems.ceiling(row["m_certified"], goal.eta)
        row["slack"] = row["m_learned"] and row["ceiling"] / row["m_learned"]
    return row


def _fit_row(sizes: list[_Size], rows: list[dict[str, Any]], labels: dict[str, Any]) -> dict[str, Any]:
    """The fit of one group. Also fills in its crossings' local slopes, and which of them it rests on."""
    points = [Point(size.instance.n, _usable(size.certified), _usable(size.learned)) for size in sizes]
    usable = [i for i, point in enumerate(points) if point.usable]
    for earlier, later in pairwise(usable):
        rows[later]["local_slope"] = local_slope(points[earlier], points[later])
    fit = fit_exponent(points)
    for i in fit.used:
        rows[i]["fitted"] = True
    instance = sizes[-1].instance
    pair = (labels["learner"], labels["certifier"])
    predicted = next((entry[2] for entry in instance.predicted if entry[:2] == pair), None)
    fitted = [sizes[i] for i in fit.used] or sizes
    soundness = _weakest_soundness(sizes)
    slope = fit.slope
    if soundness.word == "unsound":  # at any size, fitted or not
        verdict, slope = Verdict("unsound"), None
    else:
        soundness, verdict = _weakest_soundness(fitted), _verdict(sizes, rows, points, fit)
    return {
        **dict(zip(("exponent", "lo", "hi"), slope or (), strict=False)),
        "predicted": predicted,
        "paper_bound": instance.paper_bound if predicted and soundness.word != schemas.NOT_A_CERTIFIER else None,
        "n_min": rows[fit.used[0]]["n"] if fit.used else None,
        "n_max": rows[fit.used[-1]]["n"] if fit.used else None,
        "sizes": len(fit.used),
        "trials": sum(c.trials for size in sizes for c in (size.certified, size.learned) if c),
        **_quality(fitted),
        "status": verdict.status,
        **_grounds(soundness, verdict.detail),
    }


def _verdict(sizes: list[_Size], rows: list[dict[str, Any]], points: list[Point], fit: Fit) -> Verdict:
    if unfinished := next((s for s in _UNFINISHED if any(row["status"] == s for row in rows)), None):
        return Verdict(unfinished)
    verdict = judge_fit(points, fit, bound_learner=rows[-1]["learner"] if sizes[-1].is_bound else None)
    ran_out = next((c.detail for size in sizes for c in (size.certified, size.learned) if c and c.detail), None)
    return verdict._replace(detail=_sentences(verdict.detail, ran_out))


def _weakest_soundness(sizes: list[_Size]) -> Soundness:
    known = [size.soundness for size in reversed(sizes) if size.soundness]
    return max(known, key=lambda soundness: schemas.SOUNDNESS.index(soundness.word))


def _grounds(soundness: Soundness | None, *details: str | None) -> dict[str, str | None]:
    word, detail = soundness or (None, None)
    return {"soundness": word, "detail": _sentences(*details, detail)}


def _sentences(*sentences: str | None) -> str | None:
    return " ".join(filter(None, sentences)) or None


def _usable(crossing: Crossing | None) -> CrossingRange:
    if crossing is None or crossing.status in ("failed", "below-grid"):
        return CrossingRange(1, None)
    return crossing.bracket


def _quality(sizes: Iterable[_Size]) -> dict[str, str | None]:
    """The weakest method among the inputs, and the way in which the blowup is only bounded."""
    methods, bounds = set[str](), set[str]()
    for _, certified, learned, *_ in sizes:
        methods |= learned.methods | (certified.methods if certified else set())
        bounds |= learned.bounds | {_FLIPPED[bound] for bound in (certified.bounds if certified else ())}
    bounds -= {"none"}
    bound = "mixed" if len(bounds) > 1 else next(iter(bounds), "none")
    return {"method": max(methods, key=schemas.METHODS.index, default=None), "bound": bound}
