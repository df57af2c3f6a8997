"""Exact one-inclusion-graph orientations beside NetworkX and HiGHS, and growth with the class.

The peers are handed the finished graph, while our time includes finding its edges. HiGHS has only to find
the largest out-degree, and NetworkX the same decomposition as we do. Numba's compilation is left out.
"""

from collections.abc import Iterator
from fractions import Fraction
from functools import partial
from time import perf_counter

import networkx as nx
import numpy as np
from scipy.optimize import linprog
from scipy.sparse import coo_array, hstack

from commands import run_inline
from harness import Row, seconds
from relsmart_core.explicit import HypothesisClass, Orientation, hamming_ball, intervals, orient, thresholds

PATIENCE = 20.0
CURVE = [1, 2, 3, 4, 6, 8, 11, 16, 22, 32, 45, 64, 90, 128, 180, 256, 360, 512, 720, 1024]


def random_subset(vertices: int, points: int) -> HypothesisClass:
    """Random vertices of a cube, which make a graph with many levels of density."""
    codes = np.random.default_rng(vertices).choice(2**points, vertices, replace=False)
    return HypothesisClass(codes[:, None] >> np.arange(points) & 1)


def highs_seconds(graph: Orientation, patience: float) -> float:
    """The faster of interior point and dual simplex at minimising the largest out-degree, up to `patience`."""
    size, (zero, one) = len(graph.out_degrees), graph.edges.T
    edges = np.arange(len(zero))
    entries = np.repeat([1.0, -1.0], len(edges)), (np.r_[zero, one], np.r_[edges, edges])
    matrix = hstack([coo_array(entries, (size, len(edges))), -np.ones((size, 1))], "csc")
    cost, limit = np.r_[np.zeros(len(edges)), 1], -np.bincount(one, minlength=size)
    bounds = np.column_stack([0 * cost, 1 + size * cost])
    best = patience
    for method in ("highs-ipm", "highs-ds") * (3 if size < 2000 else 1):
        start = perf_counter()
        result = linprog(cost, matrix, limit, bounds=bounds, method=method, options={"time_limit": best})
        if result.success:
            best = min(best, perf_counter() - start)
            assert abs(result.fun - graph.density) < 1e-6
    return best


def networkx_degrees(graph: nx.Graph, load: dict[int, int]) -> dict[int, Fraction]:
    """Out-degrees by the same splitting at minimum cuts. `load` counts the edges already cut."""
    degrees = {}
    for piece in nx.connected_components(graph):
        inside = graph.subgraph(piece).copy()
        size, edges = len(piece), inside.number_of_edges() + sum(load[v] for v in piece)
        network = nx.DiGraph()
        network.add_nodes_from(["source", "sink"])
        network.add_edges_from((pair for u, v in inside.edges for pair in ((u, v), (v, u))), capacity=size)
        excess = {v: size * (inside.degree[v] + 2 * load[v]) - 2 * edges for v in piece}
        for v, amount in excess.items():
            network.add_edge(*(("source", v) if amount > 0 else (v, "sink")), capacity=abs(amount))
        flow, (dense, _) = nx.minimum_cut(network, "source", "sink")
        if flow == sum(amount for amount in excess.values() if amount > 0):
            degrees |= dict.fromkeys(piece, Fraction(edges, size))
            continue
        for u, v in list(nx.edge_boundary(inside, piece - dense)):
            load[u] += 1
            inside.remove_edge(u, v)
        degrees |= networkx_degrees(inside, load)
    return degrees


def networkx_seconds(graph: Orientation) -> float:
    size = len(graph.out_degrees)
    peer = nx.empty_graph(size)
    peer.add_edges_from(graph.edges.tolist())
    start = perf_counter()
    degrees = networkx_degrees(peer, dict.fromkeys(range(size), 0))
    elapsed = perf_counter() - start
    assert degrees == {v: graph.out_degree(v) for v in range(size)}
    return elapsed


def orientations() -> Iterator[Row]:
    classes = {
        "random subset of a cube": [random_subset(10**3, 11), random_subset(10**4, 14), random_subset(10**5, 18)],
        "Hamming ball": [hamming_ball(points, 3) for points in (18, 39, 85)],
        "intervals": [intervals(points) for points in (44, 141, 447)],
        "thresholds": [thresholds(points) for points in (999, 9_999)],
    }
    for name, sizes in classes.items():
        for hypotheses in sizes:
            graph, work = orient(hypotheses), f"Exact OIG, {name}, {len(hypotheses):,} vertices"
            ours = seconds(partial(orient, hypotheses), repeats=5)
            theirs = highs_seconds(graph, PATIENCE)
            yield Row(work, "HiGHS" + (", stopped unfinished" if theirs == PATIENCE else ""), ours, theirs, 20)
            if len(hypotheses) <= 10**3:
                yield Row(work, "NetworkX", ours, networkx_seconds(graph), 20)


def growth() -> Iterator[Row]:
    """The same cells, in this process, on ten times the hypotheses."""
    for learner in ("erm", "erm-random", "oig"):
        costs = []
        for size in (10_000, 100_000):
            matrix = np.random.default_rng(0).random((size, 200)) < 0.5
            spec = {"problem": "explicit", "hypotheses": matrix, "learners": learner, "m": [8, 16, 64], "trials": 256}
            costs.append(seconds(partial(run_inline, spec), repeats=2))
        yield Row(f"{learner} on 100,000 random hypotheses", "ten times 10,000", costs[1], 10 * costs[0], 0.8)


def rows() -> Iterator[Row]:
    yield from orientations()
    yield from growth()
