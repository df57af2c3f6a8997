"""`leave-most-out`, the semi-supervised OIG of Dughmi and Pour, "Relatively Smart II" (arXiv:2609.10886).

We have only that paper's abstract, so this is our reconstruction. The pool is the m draws and the test point. The
learner minimises the worst member's mean error on the pool's other draws, when a random `labels` of them are labelled.
The test point is a random one of those others, so the mean of that least value bounds the learner's error from above.
Every curve here is that mean or a bound on it. `docs/labels.md` has the proofs.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import combinations_with_replacement
from math import comb, exp

import numpy as np
from numpy.random import Generator
from scipy.special import gammaln

from relsmart_core.classes.constructions import Construction, Listed
from relsmart_core.classes.hypotheses import HypothesisClass
from relsmart_core.classes.set_system import SetSystem, draw_class
from relsmart_core.errors import InputError
from relsmart_core.learners import oig
from relsmart_core.limits import EXACT_SECONDS, check_m, check_sampler, largest_m
from relsmart_core.numerics import EXACT_COUNT
from relsmart_core.protocols import MAX_M, Curve, Exact, Experiment, Floats, Ints, Route, Sampler, Setting
from relsmart_core.routes.drawn_class import curve_on_route, draw_hits, drawing_seconds
from relsmart_core.routes.label_budget import labelled
from relsmart_core.routes.learner import Learner
from relsmart_core.routes.listed import listed_curve
from relsmart_core.routes.switching import switching
from relsmart_core.sampling.counts import draw_counts
from relsmart_core.solvers.densest import listed_density
from relsmart_core.solvers.pool_bounds import construction_bound, set_system_bound
from relsmart_core.solvers.pool_program import pool_values, program_entries

NAME = "leave-most-out"
VERSION = "leave-most-out-1"

MAX_ENTRIES = 10**5
"""The largest program that is solved for one pool."""

_FEW_POOLS = 2000
"""`auto` enumerates up to this many pools, since sampling would solve about as many programs."""

_BY_PROGRAM, _BY_BOUND = ("the worst for each pool",), ("any, by a bound on the program",)


class _AllLabelled(oig._OnListed):
    """With only the test point left out, the program's value is OIG's largest out-degree over the pool's size."""

    def loss(self, hypotheses: HypothesisClass, mass: Floats, counts: Ints, m: int) -> Floats:
        return np.broadcast_to(listed_density(hypotheses, counts)[:, None] / (m + 1), (len(counts), len(hypotheses)))


def _all_labelled_curve(listed: Listed, sampler: Sampler) -> Curve:
    """The listed route gives every target a column. Here they are equal, and one is kept."""
    curve = listed_curve(Learner(NAME, extra_draws=1), _AllLabelled(), listed, sampler)

    def route(m: int) -> Route:
        listed_route = curve.route(m)
        return Route(listed_route.method, listed_route.seconds, "upper")

    def prepare(m: int) -> Experiment | Exact:
        cell = curve.prepare(m)
        if isinstance(cell, Exact):
            return Exact(_BY_PROGRAM, cell.values[:1])
        return Experiment(_BY_PROGRAM, lambda rng, trials: cell.draw(rng, trials)[:, :1])

    return Curve(f"{VERSION}/{curve.version}", curve.reach, route, prepare)


def _pool_seconds(size: int, points: int, labels: int | None, m: int) -> float:
    """The modelled cost of one pool's program, or infinity if it is too large."""
    entries = program_entries(size, points, draws=m + 1, shown=labelled(m, labels))
    return 5e-4 + 1e-6 * entries + 1e-8 * size * points if entries <= MAX_ENTRIES else np.inf


def _too_large(m: int, labels: int | None, reach: int) -> InputError:
    budget = "" if labels is None else f" with labels = {labels}"
    return InputError(
        f"At m = {m}{budget}, {NAME} has too large a program, or too many pools to enumerate. "
        f'Use m up to {reach}, fewer labels, a smaller class, or sampler = "auto".'
    )


def _program_curve(listed: Listed, labels: int, sampler: Sampler) -> Curve:
    """For m past the budget. The mass outside counts as one more point, which every member labels 0."""
    support = np.flatnonzero(listed.mass)
    mass, points = listed.mass[support], len(support)

    def route_or_none(m: int) -> Route | None:
        seconds = _pool_seconds(listed.size, points, labels, m)
        if seconds == np.inf:
            return None
        pools = min(comb(m + points, min(m + 1, points - 1)), EXACT_COUNT)
        if sampler != "literal" and pools * seconds <= EXACT_SECONDS and (sampler == "exact" or pools <= _FEW_POOLS):
            return Route("exact", pools * seconds, "upper")
        return None if sampler == "exact" else Route("literal", seconds, "upper")

    def route(m: int) -> Route:
        check_m(m)
        if found := route_or_none(m):
            return found
        raise _too_large(m, labels, reach)

    def prepare(m: int) -> Experiment | Exact:
        values = partial(pool_values, np.pad(listed.hypotheses.matrix, ((0, 0), (0, 1)))[:, support], shown=labels)
        if route(m).method == "literal":
            return Experiment(_BY_PROGRAM, lambda rng, trials: values(draw_counts(rng, mass, m + 1, trials))[:, None])
        ends = combinations_with_replacement(range(m + 2), points - 1) if points > 1 else [()]
        pools = np.diff([(0, *cuts, m + 1) for cuts in ends])
        chances = np.exp(gammaln(m + 2) - gammaln(pools + 1).sum(axis=1) + pools @ np.log(mass))
        return Exact(_BY_PROGRAM, [float(chances @ values(pools))])

    reach = largest_m(lambda m: m <= labels or route_or_none(m) is not None)
    return Curve(VERSION, reach, route, prepare)


def _bound_curve(bound: Callable[[int, int], float], labels: int | None, seconds: float) -> Curve:
    def route(m: int) -> Route:
        check_m(m, MAX_M)
        return Route("exact", seconds, "upper")

    return Curve(VERSION, MAX_M, route, lambda m: Exact(_BY_BOUND, [bound(m, labelled(m, labels))]))


def _joined(first: Curve, last: int, second: Curve) -> Curve:
    """One curve up to m = `last`, and another after it."""

    def at(m: int) -> Curve:
        return first if m <= last else second

    reach = first.reach if first.reach < last else max(last, second.reach)
    return switching(Curve(first.version, reach, first.route, first.prepare), at)


def _listed_curve(listed: Listed, labels: int | None, sampler: Sampler) -> Curve:
    check_sampler(sampler, ("exact", "literal"), "the class is listed")
    curve = _all_labelled_curve(listed, sampler)
    return curve if labels is None else _joined(curve, labels, _program_curve(listed, labels, sampler))


def _curve(construction: Construction, setting: Setting, sampler: Sampler) -> Curve:
    """The program as far as it goes. After that a construction has the bound, and an explicit class nothing."""
    if isinstance(construction, Listed) or sampler == "literal":
        return replace(_listed_curve(construction.listed(NAME), setting.labels, sampler), handles_budget=True)
    marginal = construction.marginal
    seconds = 2e-3 * len(construction.levels) if marginal.has_levels else 0.3 + 1e-7 * construction.n
    curve = _bound_curve(partial(construction_bound, construction), setting.labels, seconds)
    if construction.size is not None and sampler != "profile":
        program = _listed_curve(construction.listed(NAME), setting.labels, sampler)
        seams = (program.reach + 1,) if program.reach < EXACT_COUNT else ()
        curve = replace(_joined(program, program.reach, curve), seams=seams)
    return replace(curve, handles_budget=True)


def set_system_curve(system: SetSystem, labels: int | None, sampler: Sampler) -> Curve:
    """The bound, or on request the program on a drawn class."""
    check_sampler(sampler, ("exact", "literal"), f"a formula bounds the error of {NAME}")
    if sampler != "literal":
        return replace(_bound_curve(partial(set_system_bound, system), labels, 2e-3), handles_budget=True)
    drawing = drawing_seconds(NAME, system, sampler)
    solving = partial(_pool_seconds, round(exp(system.log_sets)), system.n, labels)
    reach = largest_m(lambda m: solving(m) < np.inf)

    def route(m: int) -> Route:
        check_m(m)
        if m > reach:
            raise _too_large(m, labels, reach)
        return Route("literal", drawing + solving(m), "upper")

    def loss(rng: Generator, system: SetSystem, m: int) -> float:
        _, matrix = draw_class(rng, system)
        return float(pool_values(matrix, draw_hits(rng, system.n, m + 1)[None], labelled(m, labels))[0])

    curve = curve_on_route(loss, _BY_PROGRAM, system, route(0), VERSION, reach)
    return replace(curve, route=route, handles_budget=True)


LEARNER = Learner(NAME, own_curve=_curve)
