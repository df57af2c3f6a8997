"""The one-inclusion graph of a sample, and its best fractional orientation (Definition A.3, Remark A.4)."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike, NDArray

from relsmart_core.classes.hypotheses import Hypotheses, HypothesisClass, check_points, pack
from relsmart_core.errors import InputError
from relsmart_core.protocols import Bools, Ints


@dataclass(frozen=True, eq=False)
class Orientation:
    """The orientation with the least sum of squared out-degrees, which also has the least largest one.

    Its out-degrees are unique, and all its numbers are exact.

    Attributes
    ----------
    points, draws
        The distinct points of the sample in rising order, and the sample's size.
    vertex
        For each hypothesis, its vertex: the labelling that it gives the sample.
    representative
        For each vertex, the first hypothesis with that labelling.
    edges
        Pairs of vertices that differ on one point, drawn once. The first labels it 0, the second 1.
    toward_one
        For each edge, the numerator and denominator of the share that points to its second vertex. That
        is the chance of predicting 1 there, and it counts towards the first vertex's out-degree.
    out_degrees
        For each vertex, the numerator and denominator of its out-degree.
    """

    hypotheses: HypothesisClass
    points: Ints
    draws: int
    vertex: NDArray[np.int32]
    representative: NDArray[np.int32]
    edges: NDArray[np.int32]
    toward_one: Ints
    out_degrees: Ints

    def __repr__(self) -> str:
        return f"Orientation({len(self.out_degrees):,} vertices, {len(self.edges):,} edges, error {self.error})"

    @property
    def vertices(self) -> Bools:
        """Each vertex's labels on `points`."""
        return self.hypotheses.matrix[self.representative][:, self.points]

    def out_degree(self, vertex: int) -> Fraction:
        return Fraction(*self.out_degrees[vertex].tolist())

    @property
    def densest(self) -> Ints:
        """The vertices of the largest densest subgraph.

        They span `density` edges per vertex, so every orientation gives one of them that out-degree.
        """
        units, scale = self.out_degrees.T
        top = (units / scale).argmax()  # Fractions with denominators up to 2^20 differ by 2^-40 or more.
        return np.flatnonzero(units * scale[top] == units[top] * scale)

    @property
    def density(self) -> Fraction:
        """The largest out-degree."""
        return self.out_degree(int(self.densest[0]))

    @property
    def error(self) -> Fraction:
        """The worst-case transductive error (Definition A.2). No learner has a smaller one on this sample."""
        return self.density / self.draws


def orient(hypotheses: Hypotheses, points: ArrayLike | None = None) -> Orientation:
    """Orient the one-inclusion graph on a sample of `points`, by default each point once.

    The result depends on how often each point occurs, and not on their order.

    >>> orient([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1]])
    Orientation(4 vertices, 3 edges, error 1/4)
    """
    from relsmart_core.kernels.cells import one_inclusion_graph
    from relsmart_core.kernels.density import balance

    hypotheses = HypothesisClass.of(hypotheses)
    sample = np.arange(hypotheses.points) if points is None else check_points(points, hypotheses.matrix)
    if not len(sample):
        raise InputError("Got no points; a one-inclusion graph needs at least one.")
    counts = np.bincount(sample, minlength=hypotheses.points)
    vertex, first, ends = one_inclusion_graph(hypotheses.bits, pack(counts > 0), pack(counts > 1))
    units, scale, share = balance(len(first), ends)
    return Orientation(
        hypotheses,
        np.flatnonzero(counts),
        len(sample),
        vertex,
        first,
        ends.reshape(-1, 2),
        np.column_stack([share[::2], scale[ends[::2]]]),
        np.column_stack([units, scale]),
    )
