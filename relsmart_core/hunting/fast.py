"""`erm`, `oig`, `oig-worst` and `transductive` on many classes of up to 5 points, at several m at once.

A loss depends only on which points were drawn once and which again, and m changes only the chances of those 3^n
samples. So each loss is computed once for all m. The one-inclusion graph of a sample falls into subgraphs of a cube,
which nearly always have at most 4 dimensions; there are only 65,536 of those, and each is oriented once.
"""

from collections.abc import Collection
from functools import cache, lru_cache

import numpy as np

from relsmart_core.certifiers.transductive import COIN
from relsmart_core.hunting.labelings import MASK_POINTS, labels, masks_of, points_of
from relsmart_core.marginals import Marginal
from relsmart_core.protocols import Bools, Floats, Ints
from relsmart_core.sampling.counts import list_samples, masses

_FROM_GRAPHS = ("oig", "oig-worst", "transductive")
FAST = ("erm", *_FROM_GRAPHS)


def fast_values(names: Collection[str], members: Bools, marginal: Marginal, ms: tuple[int, ...]) -> dict[str, Floats]:
    """Those of the quantities that have a fast path here, each with a row for each class and a column for each m."""
    points = points_of(members)
    if points > MASK_POINTS or not set(names) & set(FAST):
        return {}
    from relsmart_core.hunting import kernel  # Numba is slow to import

    masks, values = masks_of(members), {}
    if "erm" in names:
        values["erm"] = kernel.worst_erm(masks, *_erm_tables(marginal, points, ms))
    if set(names) & set(_FROM_GRAPHS):
        samples, weights = _graph_tables(marginal, points, ms)
        sums = kernel.graph_errors(masks, samples, weights, *_shared(kernel.SHARED_GRAPHS))
        sums[2][:, np.array(ms) == 0] = COIN
        values |= dict(zip(_FROM_GRAPHS, sums, strict=True))
    return {name: values[name] for name in names if name in values}


def _chances(mass: Floats, draws: int, cap: int) -> Floats:
    """Entry [once, again] is the chance that those sets of points are drawn once, and again. Cap 1 has only `once`."""
    bits = 1 << np.arange(len(mass) - 1)
    chances = np.zeros((2 * bits[-1], 2 * bits[-1]))
    for counts, chance in list_samples(mass, draws, cap, batch=2**12):
        capped = counts[:, :-1].clip(0, cap)
        np.add.at(chances, ((capped == 1) @ bits, (capped == 2) @ bits), chance)
    return chances


@lru_cache(maxsize=16)
def _erm_tables(marginal: Marginal, points: int, ms: tuple[int, ...]) -> tuple[Floats, Floats]:
    mass = masses(marginal, points)
    return (labels(points) * mass[:-1]).sum(axis=1), np.array([_chances(mass, m, 1)[:, 0] for m in ms])


@lru_cache(maxsize=16)
def _graph_tables(marginal: Marginal, points: int, ms: tuple[int, ...]) -> tuple[Ints, Floats]:
    """The samples and their weights. Samples that differ by swapping points of equal mass share a column."""
    mass = masses(marginal, points)
    per_draw = {draws: _chances(mass, draws, 2) / max(draws, 1) for draws in {*ms, *(m + 1 for m in ms)}}
    with_test_point = [per_draw[m + 1] for m in ms]
    weights = np.array([with_test_point, with_test_point, [per_draw[m] for m in ms]])
    once, again = np.nonzero(weights.any(axis=(0, 1)))
    level = np.unique(mass[:-1], return_inverse=True)[1]
    per_level = labels(points) @ (points + 1) ** level
    shape = per_level[once] * (points + 1) ** points + per_level[again]
    _, first, column = np.unique(shape, return_index=True, return_inverse=True)
    return np.column_stack([once, again, column]), np.ascontiguousarray(weights[:, :, once[first], again[first]])


@cache
def _shared(graphs: int) -> tuple[Ints, Floats, Bools]:
    """The last three arguments of `kernel.graph_errors`, which last as long as the process."""
    bits = labels(MASK_POINTS)
    places = bits << (bits.cumsum(axis=1) - bits)
    return places @ bits.T, np.zeros((graphs + 1, 2**MASK_POINTS, 3)), np.zeros(graphs + 1, bool)
