"""The tables of crossings and fits."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import groupby, pairwise, product
from math import e
from typing import Any, NamedTuple

import polars as pl

from relsmart import schemas
from relsmart.blowup import Point, fit_exponent, local_slope
from relsmart.estimates import Estimates
from relsmart.manifest import Manifest, Site, Subject
from relsmart.search import ABOVE, BELOW, Bracket, bracket
from relsmart.spec import Goal
from relsmart.stopping import TIE, sides

_UNFINISHED = ("failed", "partial")
_FLIPPED = {"none": "none", "lower": "upper", "upper": "lower"}


class Crossing(NamedTuple):
    """Where one curve comes down to a threshold. `bounds` says which way its cells can be off."""

    bracket: Bracket
    status: str
    methods: set[str]
    bounds: set[str]
    trials: int


class _Size(NamedTuple):
    site: Site
    certified: Crossing | None
    learned: Crossing
    has_ceiling: bool


def fit_tables(
    manifest: Manifest, estimates: Estimates, *, incomplete: Collection[str], failed: Collection[str]
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Crossings and fits. `incomplete` and `failed` hold the ids of subjects whose work is not done."""
    groups: dict[tuple[Any, ...], dict[int, _Size]] = defaultdict(dict)
    finder: _Finder | None = None
    for site, goal, learner, certifier in _pairs(manifest):
        finder = finder or _Finder(estimates, dict.fromkeys(incomplete, "partial") | dict.fromkeys(failed, "failed"))
        key = (site.problem, site.instance, site.beta, learner.name, certifier and certifier.name, *goal)
        certified = finder.crossing(certifier, goal.level) if certifier else None
        # Theorem 3.2 is for alpha = e, and a certifier that is sound on every marginal.
        has_ceiling = bool(certifier and not certifier.restricted) and goal.eta > 0 and goal.alpha >= e - 1e-9
        groups[key][site.n] = _Size(site, certified, finder.crossing(learner, goal.threshold), has_ceiling)
    crossings, fits = [], []
    for key, by_size in groups.items():
        labels = dict(zip(schemas.FIT_KEY, key, strict=True))
        sizes = [by_size[n] for n in sorted(by_size)]
        rows = [labels | _crossing_row(size, Goal(*key[-3:])) for size in sizes]
        crossings += rows
        if labels["certifier"] is not None:
            fits.append(labels | _fit_row(sizes, rows, labels))
    return (
        pl.DataFrame(crossings, schema=schemas.CROSSINGS).sort(*schemas.FIT_KEY, maintain_order=True),
        pl.DataFrame(fits, schema=schemas.FITS).sort(schemas.FIT_KEY),
    )


def _pairs(manifest: Manifest) -> Iterator[tuple[Site, Goal, Subject, Subject | None]]:
    """Every learner against every certifier. A search without a certifier still finds `m_learned`."""
    for sweep in manifest.sweeps:
        for site in sweep.sites:
            certifiers: list[Subject | None] = [*site.playing("certifier")]
            if certifiers or sweep.m is None:
                yield from product([site], sweep.goals, site.playing("learner"), certifiers or [None])


class _Finder:
    def __init__(self, estimates: Estimates, unfinished: dict[str, str]) -> None:
        self._unfinished = unfinished
        self._ms = [m for _, m in estimates.cells]
        frame = estimates.frame
        self._bounds = [frame[name].to_numpy() for name in ("strict_lo", "strict_hi", "ripple")]
        self._columns = [frame[name].to_list() for name in ("method", "bound", "trials")]
        self._rows: dict[str, slice] = {}
        self._found: dict[tuple[str, float], Crossing] = {}
        start = 0
        for subject, cells in groupby(estimates.cells, lambda cell: cell[0]):
            self._rows[subject] = slice(start, start := start + len(list(cells)))

    def crossing(self, subject: Subject, threshold: float) -> Crossing:
        if (subject.id, threshold) not in self._found:
            self._found[subject.id, threshold] = self._find(subject, threshold)
        return self._found[subject.id, threshold]

    def _find(self, subject: Subject, threshold: float) -> Crossing:
        rows = self._rows.get(subject.id, slice(0))
        lo, hi, ripple = (column[rows] for column in self._bounds)
        probes = dict(zip(self._ms[rows], sides(lo, hi, ripple, threshold).tolist(), strict=True))
        probes.pop(0, None)
        found, status = bracket(probes), "ok"
        if found.hi is None:
            missed = "not-learned" if subject.role == "learner" else "not-certified"
            status = missed if not probes or probes[max(probes)] == ABOVE else "undecided"
        elif found.hi > 1 and set(probes.values()) == {BELOW}:
            status = "below-grid"
        elif lo[-1] >= threshold * (1 - TIE) and ABOVE in probes.values():  # perhaps a limit that it never reaches
            found, status = Bracket(found.lo, None), "undecided"
        methods, bounds, trials = (column[rows] for column in self._columns)
        return Crossing(found, self._unfinished.get(subject.id, status), set(methods), set(bounds), sum(trials))


def _crossing_row(size: _Size, goal: Goal) -> dict[str, Any]:
    statuses = [crossing.status for crossing in (size.certified, size.learned) if crossing]
    status = next((s for s in (*_UNFINISHED, *statuses) if s in statuses and s != "ok"), "ok")
    row: dict[str, Any] = {"n": float(size.site.n), "fitted": False, "status": status, **_quality([size])}
    for name, crossing in (("m_certified", size.certified), ("m_learned", size.learned)):
        if crossing:
            values = (_usable(crossing).middle, *crossing.bracket)
            row |= {name + end: m and float(m) for end, m in zip(("", "_lo", "_hi"), values, strict=True)}
    if row.get("m_certified") and size.has_ceiling:
        row["ceiling"] = e * row["m_certified"] * row["m_certified"] / goal.eta
        row["slack"] = row["m_learned"] and row["ceiling"] / row["m_learned"]
    return row


def _fit_row(sizes: list[_Size], rows: list[dict[str, Any]], labels: dict[str, Any]) -> dict[str, Any]:
    """The fit of one group. Also fills in its crossings' local slopes, and which of them it rests on."""
    points = [Point(size.site.n, _usable(size.certified), _usable(size.learned)) for size in sizes]
    usable = [i for i, point in enumerate(points) if point.usable]
    for earlier, later in pairwise(usable):
        rows[later]["local_slope"] = local_slope(points[earlier], points[later])
    fit = fit_exponent(points)
    for i in fit.used:
        rows[i]["fitted"] = True
    site = sizes[-1].site
    pair = (labels["learner"], labels["certifier"])
    predicted = next((entry[2] for entry in site.predicted if entry[:2] == pair), None)
    return {
        **dict(zip(("exponent", "lo", "hi"), fit.slope or (), strict=False)),
        "predicted": predicted,
        "paper_bound": site.paper_bound if predicted else None,
        "n_min": rows[fit.used[0]]["n"] if fit.used else None,
        "n_max": rows[fit.used[-1]]["n"] if fit.used else None,
        "sizes": len(fit.used),
        "trials": sum(c.trials for size in sizes for c in (size.certified, size.learned) if c),
        **_quality([sizes[i] for i in fit.used] or sizes),
        "status": next((s for s in _UNFINISHED if any(row["status"] == s for row in rows)), fit.status),
    }


def _usable(crossing: Crossing | None) -> Bracket:
    if crossing is None or crossing.status in ("failed", "below-grid"):
        return Bracket(1, None)
    return crossing.bracket


def _quality(sizes: Iterable[_Size]) -> dict[str, str | None]:
    """The weakest method among the inputs, and the way in which the blowup is only bounded."""
    methods, bounds = set[str](), set[str]()
    for _, certified, learned, _ in sizes:
        methods |= learned.methods | (certified.methods if certified else set())
        bounds |= learned.bounds | {_FLIPPED[bound] for bound in (certified.bounds if certified else ())}
    bounds -= {"none"}
    bound = "mixed" if len(bounds) > 1 else next(iter(bounds), "none")
    return {"method": max(methods, key=schemas.METHODS.index, default=None), "bound": bound}
