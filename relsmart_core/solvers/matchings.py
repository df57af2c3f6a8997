"""Hard priors on a listed class, from pairs of members that a sample cannot tell apart (Assouad, 1983).

The pairs are found once. The bounds are then closed forms in m. The proofs are in docs/floor.md.
"""

from collections.abc import Iterator
from functools import lru_cache
from math import isqrt
from typing import NamedTuple

import numpy as np

from relsmart_core.classes.constructions import Listed
from relsmart_core.classes.hypotheses import HypothesisClass
from relsmart_core.protocols import Bools, Floats, Ints
from relsmart_core.solvers.pools import Hardness, missed, pool_masses, unpooled, with_pools

_MOST_MEMBERS = 512
_MOST_PRODUCTS = 10**9
"""A subclass has at most so many members, and finding its distances takes at most so many multiplications."""

_LABELS_AT_ONCE = 2**22


class _Matching(NamedTuple):
    """Under a uniform prior on some members, the Bayes error is at least Σ weight·(1 − distance)^m."""

    weights: Floats
    distances: Floats


class _Pairs(NamedTuple):
    """`closest` is, for each point, the distance of the closest two members found that differ there, or else 0."""

    matchings: list[_Matching]
    closest: Floats


def listed_hardness(listed: Listed, share: float, m: int) -> Iterator[Hardness]:
    """Some hard priors, if the class's masses are multiplied by `share`."""
    mass = listed.mass[:-1]
    matchings, closest = _pairs(listed.hypotheses, mass.tobytes())
    yield unpooled(max(share * float(weights @ missed(share * distances, m)) for weights, distances in matchings))
    if (open_mass := float(mass[closest > 0].sum())) * share > 0:
        distances, places = np.unique(closest[closest > 0], return_inverse=True)
        chances = np.bincount(places, mass[closest > 0]) / open_mass
        pool = pool_masses(0.5, m).clip(max=share * open_mass)
        apart = pool + (share - pool / open_mass) * distances
        error = apart * missed(apart, m) @ chances / 2
        yield with_pools(error, m, mass=pool, points=1.0, source=share * open_mass)


@lru_cache(maxsize=16)
def _pairs(hypotheses: HypothesisClass, masses: bytes) -> _Pairs:
    mass, matchings = np.frombuffer(masses), []
    closest = np.full(len(mass), np.inf)
    for rows in _subclasses(hypotheses, mass):
        labels = _labels(hypotheses, rows)
        one_way = (labels * mass) @ ~labels.T
        distances = one_way + one_way.T
        order = _farthest_first(distances)
        for size in _sizes(len(order)):
            chosen = order[:size]
            matchings.append(_match(labels[chosen], distances[np.ix_(chosen, chosen)], mass, closest))
    return _Pairs(matchings, np.where(np.isinf(closest), 0.0, closest))


def _labels(hypotheses: HypothesisClass, rows: Ints) -> Bools:
    packed = hypotheses.bits[rows].view(np.uint8)
    return np.unpackbits(packed, axis=1, count=hypotheses.points, bitorder="little").view(bool)


def _subclasses(hypotheses: HypothesisClass, mass: Floats) -> Iterator[Ints]:
    """The whole class if it is small. Otherwise members from all over it, and those nearest to its middle one."""
    size, most = len(hypotheses), min(_MOST_MEMBERS, isqrt(_MOST_PRODUCTS // hypotheses.points))
    if size <= most:
        yield np.arange(size)
        return
    yield np.arange(most) * size // most
    centre = _labels(hypotheses, np.array([size // 2]))
    batches = np.array_split(np.arange(size), size * hypotheses.points // _LABELS_AT_ONCE + 1)
    away = np.concatenate([(_labels(hypotheses, rows) != centre) @ mass for rows in batches])
    yield np.argsort(away, kind="stable")[:most]


def _farthest_first(distances: Floats) -> Ints:
    """An order in which each start is spread out under the marginal. Members at distance 0 count as one."""
    order = [int(distances[0].argmax())]
    gaps = distances[order[0]]
    while gaps.max() > 0:
        order.append(int(gaps.argmax()))
        gaps = np.minimum(gaps, distances[order[-1]])
    return np.array(order)


def _sizes(most: int) -> list[int]:
    return sorted({most, *(2**power for power in range(1, most.bit_length()))})


def _match(labels: Bools, distances: Floats, mass: Floats, closest: Floats) -> _Matching:
    """For each point, pair members that differ on it, closest pairs first, using each member once.

    A set of points is held as the bits of an integer. `closest` is lowered in place.
    """
    size, points = labels.shape
    ones = [int.from_bytes(row.tobytes(), "little") for row in np.packbits(labels, axis=1, bitorder="little")]
    fresh = (1 << points) - 1
    unpaired = [fresh] * size
    firsts, seconds = np.triu_indices(size, 1)
    order = np.argsort(distances[firsts, seconds], kind="stable")
    weights, apart = [], []
    for first, second in zip(firsts[order].tolist(), seconds[order].tolist(), strict=True):
        if paired := (ones[first] ^ ones[second]) & unpaired[first] & unpaired[second]:
            unpaired[first] ^= paired
            unpaired[second] ^= paired
            packed = np.frombuffer(paired.to_bytes((points + 7) // 8, "little"), np.uint8)
            where = np.unpackbits(packed, count=points, bitorder="little")
            weights.append(mass.dot(where))
            apart.append(distances[first, second])
            if paired & fresh:
                fresh &= ~paired
                np.minimum(closest, apart[-1], out=closest, where=where.view(bool))
    return _Matching(np.array(weights) / size, np.array(apart))
