"""The label budget: of the m draws, only the first `labels` are labelled."""

from dataclasses import replace
from functools import partial

from relsmart_core.protocols import Curve, Exact, Experiment, Route


def labelled(m: int, labels: int | None) -> int:
    """How many of m draws carry a label.

    >>> labelled(100, 8), labelled(5, 8), labelled(100, None)
    (8, 5, 100)
    """
    return m if labels is None else min(m, labels)


def within_budget(curve: Curve, labels: int | None) -> Curve:
    """A learner's curve under the budget. Unless it handles the budget itself, it learns from the labelled draws alone.

    Those are independent draws from the marginal, so the error at m is the error at min(m, `labels`). Any m may
    be asked for, but a search stops at the budget. A certifier reads no labels, and its curve does not come here.
    """
    if labels is None or curve.handles_budget:
        return curve
    return replace(
        curve,
        reach=min(curve.reach, max(labels, 1)),
        route=partial(_route, curve, labels),
        prepare=partial(_prepare, curve, labels),
        seams=tuple(m for m in curve.seams if m <= labels),
        constant_past_reach=curve.constant_past_reach or labels <= curve.reach,
    )


def _route(curve: Curve, labels: int, m: int) -> Route:
    return curve.route(labelled(m, labels))


def _prepare(curve: Curve, labels: int, m: int) -> Experiment | Exact:
    cell = curve.prepare(labelled(m, labels))
    return cell if m < labels else replace(cell, ripple=0.0)  # a constant curve cannot rise again
