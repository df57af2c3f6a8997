"""Out-degrees in graphs that are glued at one vertex: the one-inclusion graph of a union.

Each graph is a run of layers of a cube, or a Cartesian product of such. The zero vertex aside, all its vertices
have one out-degree, which falls as the zero vertex takes more of the edges that they share.
"""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from relsmart_core.protocols import Floats
from relsmart_core.solvers.layers import out_degree

_MANY = 1e150
"""More vertices than this change no out-degree, and could overflow."""

_HALVINGS = 44
_APART = 2.0


class Graph(NamedTuple):
    """In each trial, the component at or nearest the zero vertex.

    Attributes
    ----------
    degree
        Its edges per vertex.
    distance
        0 if it holds the zero vertex, 1 if it is next to it, and more otherwise.
    spokes
        Its vertices next to the zero vertex.
    """

    degree: Floats
    vertices: Floats
    distance: Floats
    spokes: Floats

    @classmethod
    def of_layers(cls, s: Floats, low: Floats, high: Floats) -> "Graph":
        """The layers `low` to `high` of the s-cube, or none if `low` is the greater."""
        near = (low <= 1) & (low <= high)
        low, high = low * near, high * near
        layer, vertices = np.ones_like(s), 1 - low
        for weight in range(1, 65):  # Past 1e18 vertices for each spoke, the rest make no difference.
            if not ((weight <= high) & (vertices < 1e18 * s)).any():
                break
            layer = np.minimum(layer * (s + 1 - weight) / weight, _MANY) * (weight <= high)
            vertices = np.minimum(vertices + layer, _MANY)
        return cls(out_degree(s, low, high), vertices, np.where(near, low, _APART), s * (high >= 1))

    @classmethod
    def product(cls, graphs: Sequence["Graph"]) -> "Graph":
        distance = reduce(np.add, (graph.distance for graph in graphs))
        return cls(
            reduce(np.add, (graph.degree for graph in graphs)),
            reduce(lambda left, right: np.minimum(left * right, _MANY), (graph.vertices for graph in graphs)),
            distance,
            reduce(np.add, (graph.spokes * (graph.distance == distance) for graph in graphs)) * (distance <= 1),
        )


def glue(graphs: Sequence[Graph]) -> tuple[Floats, Floats]:
    """The out-degree of the zero vertex, and of each graph's other vertices, supposing that there is a zero vertex.

    At out-degree λ, the zero vertex takes as many of a graph's spokes as brings the graph's other vertices down to λ.
    What it takes in all is λ.

    >>> star = Graph.of_layers(np.array([2.0]), np.zeros(1), np.ones(1))
    >>> glue([star, star])[0].round(9)
    array([0.8])
    """
    degree, vertices, distance, spokes = np.array(graphs).transpose(1, 0, 2)
    others = np.maximum(vertices - (distance == 0), 1)
    highest = degree * (vertices / others) + spokes * (distance > 0) / others
    level = step = (highest * (spokes > 0)).max(axis=0) / 2
    for _ in range(_HALVINGS):
        taken = np.minimum(np.maximum((highest - level) * others, 0), spokes).sum(axis=0)
        step = step / 2
        level = level + np.copysign(step, taken - level)
    return level, np.clip(level, highest - spokes / others, highest)
