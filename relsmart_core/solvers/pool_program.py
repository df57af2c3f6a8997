"""The leave-most-out program on one pool of draws, for a listed class.

A random `shown` of the pool's draws are labelled. A learner answers each other draw with some chance of a 1, and the
program's value is the least, over learners, of the worst member's mean error on those. Only the set of points that
get a label matters, so there is an unknown for each such set, labeling of it, and point that this leaves open.
"""

from collections.abc import Iterator
from functools import lru_cache
from itertools import combinations
from math import comb
from typing import NamedTuple

import numpy as np
from scipy.sparse import block_diag, coo_array

from relsmart_core.protocols import Bools, Floats, Ints
from relsmart_core.solvers.highs import minimise

_BATCH_ENTRIES = 5000
"""Small programs are solved side by side, up to about this many entries, since a call to HiGHS costs more than one."""

_NEGLIGIBLE = 70
"""A chance below exp(−70) is taken as 0."""


class _Errors(NamedTuple):
    """Each labeling of the pool errs ``constant + slopes @ x``, if the learner answers 1 with the chances x."""

    constant: Floats
    slopes: coo_array


def program_entries(size: int, points: int, *, draws: int, shown: int) -> int:
    """At most how many entries the program has, for a class of `size` members. It never falls as the pool grows."""
    distinct = min(points, draws)
    sets = sum(comb(distinct, count) for count in range(min(shown, draws - shown, distinct, 40) + 1))
    return sets * distinct * min(size, 2 ** min(distinct, 40))


def pool_values(matrix: Bools, pools: Ints, shown: int) -> Floats:
    """The program's value on each pool, given as the number of draws of each point. `matrix` has a member in each row.

    Each value is the worst error of the learner that was found, and is within `highs.TOLERANCE` of the least.

    >>> singletons = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1]], bool)
    >>> pool_values(singletons, np.array([[1, 1, 1], [3, 0, 0]]), 2).round(6)
    array([0.25, 0.  ])
    """
    distinct, where = np.unique(pools, axis=0, return_inverse=True)
    programs = (_errors(_labelings(matrix[:, pool > 0]), pool[pool > 0], shown) for pool in distinct)
    return np.concatenate([_solve(batch) for batch in _batches(programs)])[where.ravel()]


def shown_sets(counts: Ints, shown: int) -> tuple[Bools, Floats]:
    """The sets of points that can be the ones with a label, as rows, and the chance of each.

    The chance that the labelled draws avoid some points is a product, and inclusion and exclusion does the rest.
    It runs over the points with a label or over those without, whichever are fewer.

    >>> sets, chances = shown_sets(np.array([2, 1]), 2)
    >>> sets.astype(int).tolist(), chances.round(3)
    ([[1, 1], [1, 0]], array([0.667, 0.333]))
    """
    draws, points = int(counts.sum()), len(counts)
    few_shown = 2 * shown <= draws
    subsets, steps = _subsets(points, min(shown, draws - shown, points))
    sets = subsets if few_shown else ~subsets
    others, where = np.unique(~sets @ counts, return_inverse=True)
    chances = np.array([_avoids(draws, shown, count) for count in others.tolist()])[where]
    for larger, smaller in steps:
        whole, part = (larger, smaller) if few_shown else (smaller, larger)
        chances[whole] -= chances[part]
    possible = (sets.sum(axis=1) <= shown) & (sets @ counts >= shown) & (chances > 0)
    return sets[possible], chances[possible]


@lru_cache(maxsize=64)
def _subsets(points: int, most: int) -> tuple[Bools, list[Ints]]:
    """The sets of up to `most` points, as rows. For each point, the rows that hold it, above those without it."""
    subsets = (frozenset(subset) for size in range(most + 1) for subset in combinations(range(points), size))
    rows = {subset: row for row, subset in enumerate(subsets)}
    pairs = ([(rows[subset], rows[subset - {point}]) for subset in rows if point in subset] for point in range(points))
    members = np.array([[point in subset for point in range(points)] for subset in rows])
    return members, [np.array(step, np.int64).reshape(-1, 2).T for step in pairs]


def _avoids(draws: int, shown: int, others: int) -> float:
    """The chance that a random `shown` of the draws include none of `others` given ones."""
    if shown + others > draws or shown * others > _NEGLIGIBLE * draws:
        return 0.0
    return float(np.prod(1 - max(shown, others) / (draws - np.arange(min(shown, others)))))


def _errors(labelings: Bools, counts: Ints, shown: int) -> _Errors:
    """A view is what the learner sees: a set of points, and their labels."""
    sets, chances = shown_sets(counts, shown)
    seen = np.broadcast_to(sets[:, None], (len(sets), *labelings.shape))
    view = _kinds(np.concatenate([seen, seen & labelings], axis=2))
    shape = view.max() + 1, len(counts)
    says = np.zeros((2, *shape), np.bool_)
    says[labelings.astype(np.intp), view[:, :, None], np.arange(len(counts))] = True
    is_open = says[0] & says[1]
    unknown = is_open.cumsum().reshape(shape) - 1
    shown_set, row, point = np.nonzero(is_open[view])
    weight, label = chances[shown_set] * counts[point] / (counts.sum() - shown), labelings[row, point]
    slopes = np.where(label, -weight, weight), (row, unknown[view[shown_set, row], point])
    constant = np.bincount(row, weight * label, len(labelings)).astype(np.float64)
    return _Errors(constant, coo_array(slopes, (len(labelings), is_open.sum())))


def _kinds(rows: Bools) -> Ints:
    """A number for each row along the last axis, the same for equal rows."""
    packed = np.ascontiguousarray(np.packbits(rows, axis=-1))
    return np.unique(packed.view(f"V{packed.shape[-1]}").ravel(), return_inverse=True)[1].reshape(rows.shape[:-1])


def _labelings(matrix: Bools) -> Bools:
    return matrix[np.unique(_kinds(matrix), return_index=True)[1]]


def _batches(programs: Iterator[_Errors]) -> Iterator[list[_Errors]]:
    batch, entries = list[_Errors](), 0
    for program in programs:
        if entries >= _BATCH_ENTRIES:
            yield batch
            batch, entries = [], 0
        batch.append(program)
        entries += program.slopes.nnz + len(program.constant)
    yield batch


def _solve(programs: list[_Errors]) -> Floats:
    """Each program gets one more unknown, which is at least all its errors. The sum of those is minimised."""
    constant = np.concatenate([program.constant for program in programs])
    slopes = coo_array(block_diag([program.slopes for program in programs]))
    owner = np.repeat(np.arange(len(programs)), [len(program.constant) for program in programs])
    answers = slopes.shape[1]
    rows, columns = np.r_[slopes.coords[0], np.arange(len(owner))], np.r_[slopes.coords[1], answers + owner]
    matrix = coo_array((np.r_[slopes.data, -np.ones(len(owner))], (rows, columns)))
    cost = np.r_[np.zeros(answers), np.ones(len(programs))]
    x = minimise(cost, matrix, -constant, np.ones(len(cost)), unit=1.0)
    values = np.zeros(len(programs))
    np.maximum.at(values, owner, constant + slopes.tocsr() @ x[:answers])
    return values.clip(0, 1)
