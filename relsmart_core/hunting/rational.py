"""The quantities of `fast` as fractions, by another method: every multiset of draws, in integer arithmetic."""

from collections import Counter
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import combinations_with_replacement
from math import comb, factorial, lcm, prod

import numpy as np

from relsmart_core.classes.hypotheses import HypothesisClass
from relsmart_core.hunting.fast import FAST
from relsmart_core.protocols import Floats, Ints
from relsmart_core.solvers.orientation import orient

_MOST_STEPS = 50_000  # a step is one target on one multiset
_LARGEST_DENOMINATOR = 10**6


def as_fraction(name: str, matrix: Ints, weights: Floats, m: int) -> Fraction | None:
    """A quantity in exact arithmetic, or None if it has no such form here, or that would be slow.

    `weights` are the masses of the points, and must be plain fractions that sum to 1.

    >>> as_fraction("erm", np.array([[0, 0], [0, 1], [1, 1]]), np.array([0.5, 0.5]), 1)
    Fraction(1, 2)
    """
    mass = [Fraction(weight).limit_denominator(_LARGEST_DENOMINATOR) for weight in weights]
    plain = sum(mass) == 1 and np.allclose(np.array(mass, float), weights, rtol=1e-14, atol=0)
    if name not in FAST or not plain or not 0 < m < 100 or comb(len(mass) + m, m + 1) * len(matrix) > _MOST_STEPS:
        return None
    hypotheses, errors = HypothesisClass(matrix), [Fraction(0)] * len(matrix)
    for sample, chance in _samples(mass, m + name.startswith("oig")):
        losses = _erm_losses(matrix, mass, sample) if name == "erm" else _graph_losses(name, hypotheses, sample)
        errors = [error + chance * loss for error, loss in zip(errors, losses, strict=True)]
    return max(errors)


def _samples(mass: Sequence[Fraction], draws: int) -> Iterator[tuple[list[int], Fraction]]:
    for sample in combinations_with_replacement(range(len(mass)), draws):
        orders = factorial(draws) // prod(map(factorial, Counter(sample).values()))
        yield list(sample), prod((mass[point] for point in sample), start=Fraction(orders))


def _erm_losses(matrix: Ints, mass: Sequence[Fraction], sample: list[int]) -> Iterator[Fraction]:
    scale = lcm(*(weight.denominator for weight in mass))
    units = np.array([int(weight * scale) for weight in mass], object)
    for target in matrix:
        differ = matrix != target
        yield Fraction(max(differ[~differ[:, sample].any(axis=1)] @ units), scale)


def _graph_losses(name: str, hypotheses: HypothesisClass, sample: list[int]) -> Iterator[Fraction]:
    graph = orient(hypotheses, sample)
    density, degrees = graph.density, Counter(graph.edges.ravel().tolist())
    for vertex in graph.vertex.tolist():
        if name == "oig":
            yield graph.out_degree(vertex) / len(sample)
        else:
            yield (min(Fraction(degrees[vertex]), density) if name == "oig-worst" else density) / len(sample)
