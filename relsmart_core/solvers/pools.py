"""What a hidden pool of points costs a learner, and how likely a certifier is to notice it. See docs/floor.md."""

from typing import NamedTuple

import numpy as np

from relsmart_core.protocols import Floats

SCALES = np.r_[0.0, np.geomspace(0.2, 2.5, 47)]
"""The pools tried: one of h points gets the mass scale·h/(m(m − 1)), if it can. The best scale is about 1 to 2."""

TINY = float(np.finfo(float).tiny)
_PRICES = np.maximum(SCALES, SCALES[1])


class Hardness(NamedTuple):
    """A random marginal and target for each of `SCALES`. Over the parts of a product, the fields add.

    Attributes
    ----------
    error
        At most the mean error of any learner.
    pairs
        The expected number of pairs of draws that use the same point of a pool.
    variance
        Bounds the variance, over samples, of the chance that no pair does so.
    """

    error: Floats
    pairs: Floats
    variance: Floats


def pool_masses(points: Floats | float, m: int) -> Floats:
    """The mass wanted for pools of these sizes, with a row for each scale."""
    return np.asarray(SCALES[:, None] * (points / float(max(m, 1)) / float(max(m - 1, 1))))


def with_pools(error: Floats, m: int, *, mass: Floats, points: Floats | float, source: Floats | float) -> Hardness:
    """An error, with the collisions of the pools that cause it: a column for each, and a row for each scale.

    A pool has so many `points`, and takes its `mass` evenly from a part of the marginal that weighs `source`.
    """
    others = float(max(m - 1, 0))
    pairs = mass * (mass * float(m) / points * others) / 2  # in this order, nothing overflows
    uneven = pairs / np.maximum(source, TINY) * np.maximum(1 - source, 0)
    variance = 4 / float(max(m, 1)) * uneven * (pairs + uneven / max(others, 1.0))
    return Hardness(error, pairs.sum(axis=1), variance.sum(axis=1))


def missed(mass: Floats, m: int) -> Floats:
    """The chance that m draws all miss a set of this mass."""
    with np.errstate(divide="ignore"):
        return np.exp(float(m) * np.log1p(-np.minimum(mass, 1.0))) if m else np.ones_like(mass)


def unpooled(error: float) -> Hardness:
    """A prior under the marginal itself, which no certifier can notice."""
    return Hardness(np.full(len(SCALES), error), *np.zeros((2, len(SCALES))))


def hardest(options: list[Hardness]) -> Hardness:
    """At each scale, the option with the most error net of what its collisions cost there. Any choice is valid."""
    fields = np.array(options).swapaxes(0, 1)
    best = (fields[0] - fields[1] / _PRICES).argmax(axis=0)
    return Hardness(*fields[:, best, np.arange(len(SCALES))])


def least_certificate(hardness: Hardness, m: int) -> float:
    """The most that any scale proves of a sound certifier's mean."""
    error, pairs, variance = hardness
    crowding = 8 * pairs / float(max(m, 1))
    step = (1 + np.sqrt(1 - crowding.clip(max=1))) / 2
    noticed = np.minimum(pairs, np.where(crowding <= 1, -np.expm1(-pairs / step**2), 1.0))  # 1 − π, from above
    scaled = (error - noticed - np.sqrt(variance) / 2) / np.maximum(1 - noticed, 0.5)  # below 0 where the ½ acts
    return float(np.maximum(error - noticed, scaled).max(initial=0.0))
