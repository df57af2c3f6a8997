"""Where a local search over classes starts, and how it steps."""

import numpy as np
from numpy.random import Generator

from relsmart_core.hunting.labelings import labels, points_of
from relsmart_core.protocols import Bools

EVEN_WEIGHT, MOST_WEIGHT = 100, 1000
"""A search over marginals gives each point a whole weight from 1 to the most, and starts with them even."""


def random_class(rng: Generator, points: int) -> Bools:
    """A class whose size is spread over all scales: scattered, or the labelings that are nearest to one."""
    count = 2**points
    size = min(int((count + 1) ** rng.random()), count) if rng.random() < 0.5 else int(rng.integers(1, count + 1))
    distance = rng.random(count)
    if rng.random() < 0.5:
        distance += labels(points)[np.arange(count) ^ rng.integers(count)] @ rng.choice([0, 1, 1, 2], points)
    members = np.zeros(count, bool)
    members[np.argsort(distance, kind="stable")[:size]] = True
    return members


def neighbour(rng: Generator, members: Bools) -> Bools:
    """The class after one move, or less often after several. It is never empty."""
    for _ in range(rng.geometric(0.6)):
        moved = _MOVES[rng.integers(len(_MOVES))](rng, members.copy())
        members = moved if moved.any() else members
    return members


def reweighted(rng: Generator, weights: tuple[int, ...]) -> tuple[int, ...]:
    """The weights, with one or more of them scaled by a small or a large factor."""
    chosen = rng.random(len(weights)) < rng.random() ** 2
    chosen[rng.integers(len(weights))] = True
    factor = np.exp(rng.normal() * rng.choice([0.05, 0.3, 1.0]) * chosen)
    return tuple(np.rint(np.array(weights) * factor).clip(1, MOST_WEIGHT).astype(int).tolist())


def _member(rng: Generator, members: Bools) -> int:
    listed = np.flatnonzero(members)
    return int(listed[rng.integers(len(listed))])


def _point(rng: Generator, members: Bools) -> int:
    return 1 << int(rng.integers(points_of(members)))


def _toggle(rng: Generator, members: Bools) -> Bools:
    members[rng.integers(len(members))] ^= True
    return members


def _remove(rng: Generator, members: Bools) -> Bools:
    members[_member(rng, members)] = False
    return members


def _add_beside(rng: Generator, members: Bools) -> Bools:
    members[_member(rng, members) ^ _point(rng, members)] = True
    return members


def _relabel(rng: Generator, members: Bools) -> Bools:
    """One member changes its label on one point."""
    member = _member(rng, members)
    members[member], members[member ^ _point(rng, members)] = False, True
    return members


def _fill_subcube(rng: Generator, members: Bools) -> Bools:
    """Add, or remove, all that agree with a member on some points."""
    differ = np.arange(len(members)) ^ _member(rng, members)
    members[differ & rng.integers(len(members)) == 0] = rng.random() < 0.5
    return members


def _rework_point(rng: Generator, members: Bools) -> Bools:
    """One point's label becomes free, fixed, pushed to one side where there is room, or tied to another point's."""
    labelings, point = np.arange(len(members)), _point(rng, members)
    across, way = members[labelings ^ point], rng.integers(4)
    side = (labelings & point > 0) == rng.integers(2)
    if way == 3:
        side ^= labelings & _point(rng, members) > 0
    either, both = members | across, members & across
    return np.where(side, either, (either, both, False, False)[way])


_MOVES = (_toggle, _toggle, _remove, _add_beside, _relabel, _fill_subcube, _rework_point)
