"""What the crossings at several sizes allow one to say of the blowup.

`blowup.fit_exponent` chooses the sizes and draws the line. This module says whether its slope is an exponent.
"""

from collections.abc import Sequence
from itertools import pairwise
from math import ceil, isfinite, log, log10
from typing import NamedTuple

from relsmart.model.blowup import ROUNDING, Fit, Point, ends, rises
from relsmart.model.brackets import CrossingRange
from relsmart.values.display import size
from relsmart_core.claims.theorems import LARGEST_EXPONENT, OIGS
from relsmart_core.exponents import Slope, bracketed_slope
from relsmart_core.protocols import MAX_N

_REAL_FACTOR, _REAL_RISE = 3, 30
"""A crossing spans a real range if it grows by this factor, and by this many samples."""

_CLEAR_OF_ROUNDING = 1000
"""From this `m_certified` on, a few samples more or less hardly move a slope."""

_LEAST_FACTOR_IN_N = 4
"""Over sizes closer than this, a crossing that stays the same shows nothing."""

_PROVED_DRIFT, _APPARENT_DRIFT = 0.03, 0.25
"""Slopes have not settled if their intervals are further apart than the first, or their values than the second."""

_LOGARITHMS = 0.01
"""How far factors of ln n may lift the slope of a lower bound on OIG's need above its limit."""


class Verdict(NamedTuple):
    """A fit's status, and a sentence on why it is not ``ok`` and what would help."""

    status: str
    detail: str | None = None


def judge_fit(points: Sequence[Point], fit: Fit, *, bound_learner: str | None = None) -> Verdict:
    """The verdict on a fit to these points. `bound_learner` names the learner if Theorem 3.2 binds it here."""
    if not fit.used:
        return Verdict("too-few-sizes")
    fitted = [points[i] for i in fit.used]
    if fit.slope is None:
        return _without_slope(fitted, points[fit.used[-1] + 1 :], bound_learner)
    if doubt := _narrow(fitted) or _unsettled(fitted, fit.slope):
        return Verdict("drifting", f"{doubt}. {_advice(fitted)}")
    excess = fit.slope.lo - LARGEST_EXPONENT
    if bound_learner and excess > 1e-9:
        limit = f"against a sound certifier, Theorem 3.2 allows {bound_learner} at most {LARGEST_EXPONENT} in the limit"
        if bound_learner in OIGS or excess > _LOGARITHMS:
            return Verdict("drifting", f"The slope cannot last: {limit}. {_advice(fitted)}")
        return Verdict("ok", f"The excess over {LARGEST_EXPONENT} belongs to these sizes: {limit}.")
    return Verdict("ok")


def _narrow(fitted: list[Point]) -> str | None:
    first, last = fitted[0].certified, fitted[-1].certified
    if _spans_a_range(first, last):
        return None
    return f"m_certified goes only from {_shown(first)} to {_shown(last)}"


def _unsettled(fitted: list[Point], whole: Slope) -> str | None:
    """Compare the fit's two halves with each other, and each step between neighbours with the whole."""
    if any(rises(later.certified, earlier.certified) for earlier, later in pairwise(fitted)):
        return "m_certified rises and falls"
    logs = [log(point.certified.lo) for point in fitted]
    middle = min(range(1, len(fitted) - 1), key=lambda i: abs(2 * logs[i] - logs[0] - logs[-1]))
    halves = fitted[: middle + 1], fitted[middle:]
    if not all(rises(half[0].certified, half[-1].certified) for half in halves):
        return "m_certified rises in one step only"
    early, late = map(_unrounded_slope, halves)
    if not isfinite(early.hi + late.hi + whole.hi):
        return "The brackets are too wide to compare the local slopes"
    if _gap(early, late) > _PROVED_DRIFT or abs(early.value - late.value) > _APPARENT_DRIFT:
        return f"The local slope moves from {early.value:z.2f} to {late.value:z.2f}"
    for step in pairwise(fitted):
        if rises(step[0].certified, step[1].certified) and _gap(local := _unrounded_slope(step), whole) > _PROVED_DRIFT:
            return f"The local slope is {local.value:z.2f} at n = {size(float(step[1].n))}"
    return None


def _without_slope(fitted: list[Point], larger: Sequence[Point], bound_learner: str | None) -> Verdict:
    """The verdict where `m_certified` ends no higher than it began. `larger` are sizes that lack a crossing."""
    first, last = fitted[0], fitted[-1]
    certified, learned = [point.certified for point in fitted], [point.learned for point in fitted]
    if lower := [bracket for bracket in certified if rises(bracket, first.certified)]:
        return Verdict("undecided", f"m_certified falls from {_shown(first.certified)} to {_shown(lower[-1])}.")
    flat = _does_not_grow(certified, [point.certified for point in larger])
    if flat and last.n >= _LEAST_FACTOR_IN_N * first.n:
        if _does_not_grow(learned, [point.learned for point in larger]):
            return Verdict("bounded")
        grows = last.learned.lo >= _REAL_FACTOR * ends(first.learned)[1] and rises(learned[-2], learned[-1])
        if grows and bound_learner:
            reason = (
                f"m_certified has yet to rise: against a sound certifier, Theorem 3.2 bounds {bound_learner}'s need"
            )
            return Verdict("undecided", f"{reason}. {_advice(fitted)}")
        if grows:
            return Verdict("unbounded")
    return Verdict("undecided", _advice(fitted))


def _spans_a_range(first: CrossingRange, last: CrossingRange) -> bool:
    return ends(last)[1] >= max(_REAL_FACTOR * first.lo, first.lo + _REAL_RISE)


def _does_not_grow(brackets: list[CrossingRange], later: list[CrossingRange]) -> bool:
    """The brackets prove no rise from the first, and are too narrow to hide a notable one.

    Of the `later` ones, which may have no upper end, only the lower ends count.
    """
    lo, hi = ends(brackets[0])
    return all(bracket.lo <= hi for bracket in (*brackets, *later)) and all(
        ends(bracket)[1] <= lo + lo // 4 + ROUNDING for bracket in brackets
    )


def _unrounded_slope(points: Sequence[Point]) -> Slope:
    """The slope with each bracket one sample lower too, since a crossing is rounded up to a whole number."""
    certified, learned = zip(*((point.certified, point.learned) for point in points), strict=True)
    xs, ys = ([(max(1, lo - 1), hi) for lo, hi in map(ends, brackets)] for brackets in (certified, learned))
    return bracketed_slope(xs, ys)


def _gap(first: Slope, second: Slope) -> float:
    return max(first.lo - second.hi, second.lo - first.hi)


def _advice(fitted: list[Point]) -> str:
    """Three larger sizes, as powers of ten. By the trend so far each triples `m_certified`, and all make it large."""
    first, last = fitted[0], fitted[-1]
    top, limit = ceil(log10(last.n)), round(log10(MAX_N))
    if limit - top < 3:
        if _spans_a_range(first.certified, last.certified):
            return f"Add sizes between n = {size(float(fitted[-2].n))} and {size(float(last.n))}."
        return f"Spread the sizes further apart, up to n = {size(float(MAX_N))}."
    step = lead = max(top, 1)
    if rises(first.certified, last.certified):
        pace = log(last.n / first.n) / log(last.certified.lo / first.certified.lo)  # decades of n for one of m
        step = max(1, ceil(pace * log10(_REAL_FACTOR)))
        lead = max(step, ceil(pace * log10(_CLEAR_OF_ROUNDING / last.certified.lo)))
    if top + lead + 2 * step > limit:
        step = lead = (limit - top) // 3
    return f"Add larger sizes, such as n = {', '.join(f'1e{top + lead + k * step}' for k in range(3))}."


def _shown(bracket: CrossingRange) -> str:
    return size(float(bracket.middle or bracket.lo))
