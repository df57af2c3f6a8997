"""The density of a sample's one-inclusion graph: its least largest out-degree, over all its components.

docs/certifiers.md has the proofs.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from relsmart_core.classes.hypotheses import HypothesisClass, pack
from relsmart_core.classes.weights import WeightClass, WeightRuns
from relsmart_core.numerics import Counts
from relsmart_core.protocols import Bools, Floats, Ints
from relsmart_core.solvers.layers import out_degree


def listed_out_degrees(hypotheses: HypothesisClass, counts: Ints) -> Floats:
    """Each member's out-degree, of shape (samples, members). `counts` ends in a column for the outside."""
    from relsmart_core.kernels.oig import out_degrees  # Numba is slow to import
    from relsmart_core.kernels.tiny_work import for_work

    inside = counts[:, :-1]
    solve = for_work(out_degrees, hypotheses=len(hypotheses), samples=len(counts))
    return solve(hypotheses.bits, pack(inside > 0), pack(inside > 1))


def listed_density(hypotheses: HypothesisClass, counts: Ints) -> Floats:
    """The orientation of least squares also has the least largest out-degree."""
    return np.asarray(listed_out_degrees(hypotheses, counts).max(axis=1))


def weight_density(weight_class: WeightClass, once: Floats, unseen: Counts) -> Floats:
    """On a class defined by its weights, from the numbers of points drawn once and never.

    A component is a run of layers of the cube on the points drawn once. The labels of the repeated points shift
    that run, and it is densest when nearest the middle layer.

    >>> from relsmart_core.classes.weights import FewWeights
    >>> weight_density(FewWeights(9, (0, 1)), np.array([3.0]), Counts(5, np.zeros(1)))
    array([0.75])
    """
    n, density = weight_class.n, np.zeros_like(once)
    for least, most, trials in _bridged(WeightRuns(n, weight_class.runs), unseen):
        s, width = once[trials], unseen.values[trials] + float(most - least)
        high = np.minimum(float(min(most, n - least)), (s + width) // 2)
        degree = out_degree(s, np.maximum(high - width, 0), np.minimum(high, s))
        density[trials] = np.maximum(density[trials], degree)
    return density


def _bridged(allowed: WeightRuns, unseen: Counts) -> Iterator[tuple[int, int, Bools]]:
    """Each longest stretch of allowed weights whose gaps the unseen points bridge, with the trials in which they do.

    Where a run with a step falls apart, only its ends and its weights nearest n/2 can be the densest.
    """
    middle = allowed.around(allowed.n // 2)
    marks = [(weight, run) for run in allowed.runs for weight in sorted({run[0], run[-1], *middle}) if weight in run]
    gaps = [(run.step if high in run else high - low) - 1 for (low, run), (high, _) in pairwise(marks)]
    stretches = [(0, len(gaps), np.ones(len(unseen.offset), np.bool_))]
    while stretches:
        first, last, trials = stretches.pop()
        widest = max(gaps[first:last], default=0)
        whole = trials & unseen.at_least(widest) if widest else trials
        if whole.any():
            yield marks[first][0], marks[last][0], whole
        if (broken := trials & ~whole).any():
            cuts = [first - 1, *(place for place in range(first, last) if gaps[place] == widest), last]
            stretches += [(low + 1, high, broken) for low, high in pairwise(cuts)]
