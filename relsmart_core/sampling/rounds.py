"""Exact occupancy of equally likely points, at a cost that does not grow with the number of draws."""

from math import ceil, log, sqrt

import numpy as np
from numpy.random import Generator

from relsmart_core.protocols import Floats, Ints

SPARSE = 8
"""While draws² is at most this many times the points, following each repeat is the cheaper method."""

_MARGIN = 2.0


def is_saturated(points: int, draws: int) -> bool:
    """Whether every point is hit at least twice, but for a chance below 1e-19."""
    return draws >= points * (log(points) + 50)


def exact_occupancy(rng: Generator, points: int, draws: Ints) -> tuple[Ints, Ints]:
    """For each number of draws, how many points are never hit, and how many are hit once.

    One round of Poisson hits places all but about √draws of them. Given its total, a round is that many
    uniform draws, so redoing those that overshoot leaves the law exact. The draws left over split among
    the unseen, the once-seen and the other points, and seldom collide there.

    The numbers of draws should differ by no more than a few times their square root, or the cost grows.
    """
    fewest, typical = int(draws.min()), float(draws.mean())
    if is_saturated(points, fewest):
        return np.zeros_like(draws), np.zeros_like(draws)
    placed = min(fewest, typical - _MARGIN * sqrt(typical + float(draws.var())))
    if typical**2 <= SPARSE * points or placed <= 0:
        distinct, once = _follow_repeats(rng, points, draws)
        return points - distinct, once

    steps = _poisson_steps(placed / points)
    unseen, once, total = _poisson_round(rng, points, steps, len(draws))
    while len(redo := np.flatnonzero(total > draws)):
        unseen[redo], once[redo], total[redo] = _poisson_round(rng, points, steps, len(redo))

    left = draws - total
    on_seen = rng.binomial(left, (points - unseen) / points)
    on_once = rng.binomial(on_seen, once / np.maximum(points - unseen, 1))
    found, found_once = _follow_repeats(rng, unseen, left - on_seen)
    lost, _ = _follow_repeats(rng, once, on_once)
    return unseen - found, once - lost + found_once


def _poisson_steps(rate: float) -> list[tuple[float, float]]:
    """For k = 0, 1, …: the chances that a Poisson count of at least k stops at k, and that it goes on."""
    counts = np.arange(1, ceil(rate + 15 * sqrt(rate)) + 30)
    mass = np.append(1.0, np.cumprod(rate / counts))
    tail = np.cumsum(mass[::-1])[::-1]
    useful = tail > 1e-60 * tail[0]
    mass, tail = mass[useful], tail[useful]
    return list(zip((mass / tail).tolist(), (np.append(tail[1:], 0) / tail).tolist(), strict=True))


def _poisson_round(
    rng: Generator, points: int, steps: list[tuple[float, float]], trials: int
) -> tuple[Ints, Ints, Ints]:
    """Give every point a Poisson number of hits. Returns the points with none, with one, and all hits."""
    reached, total = np.full(trials, points), np.zeros(trials, np.int64)
    stopped: list[Ints] = []
    for stop, go_on in steps:
        # Passing the smaller chance keeps its digits.
        onward = rng.binomial(reached, go_on) if go_on < stop else reached - rng.binomial(reached, stop)
        if len(stopped) < 2:
            stopped.append(reached - onward)
        elif not onward.any():
            break
        total += onward
        reached = onward
    return stopped[0], stopped[1], total


def _follow_repeats(rng: Generator, points: int | Ints, draws: Ints) -> tuple[Ints, Ints]:
    """The distinct and the once-seen points, at a cost in proportion to draws²/points.

    Number the points so that those seen twice come first, then those seen once. Only a draw that lands
    among the first draws − 1 can be a repeat, so skip geometrically from one such draw to the next.
    """
    repeats, twice = np.zeros_like(draws), np.zeros_like(draws)
    front = np.minimum(draws - 1, points)
    active = np.flatnonzero(front > 0)
    with np.errstate(divide="ignore"):
        spacing = -1 / np.log1p(-(front / np.maximum(points, 1))[active])
    position: Floats = np.zeros(len(active))
    while len(active):
        position += np.floor(rng.standard_exponential(len(active)) * spacing) + 1
        inside = np.flatnonzero(position < draws[active])
        active, position, spacing = active[inside], position[inside], spacing[inside]
        point = rng.random(len(active)) * front[active]
        repeat = point < position - repeats[active]
        repeats[active] += repeat
        twice[active] += repeat & (point >= twice[active])
    distinct = draws - repeats
    return distinct, distinct - twice
