"""Polynomials in a marginal, and proved lower bounds on them over every marginal.

A polynomial is written as the mean of a function of the counts in d draws. The values of that function are its
Bernstein coefficients. A mean is at least the least value, and halving the simplex brings the two together
quadratically (Leroy, Reliable Computing 17, 2012).
"""

from dataclasses import dataclass
from itertools import chain, combinations, combinations_with_replacement, permutations
from math import comb

import numpy as np
from scipy.sparse import csr_array
from scipy.special import gammaln, xlogy

from relsmart_core.protocols import Floats, Ints

ROUNDING = 1e-10
"""Covers floating point: each halving takes convex combinations of numbers of size at most 1."""

_FEW_POINTS = 4

_SETTLED = 0.75
"""A piece is left whole once a corner shows this share of the negative value that its coefficients allow."""


@dataclass(frozen=True, eq=False)
class Search:
    """What a search of the simplex found.

    Attributes
    ----------
    least
        No polynomial is below this, on any marginal.
    polynomials, marginals
        Where a negative value was found, lowest first: which polynomial, and the masses.
    work
        How many coefficients were computed.
    """

    least: float
    polynomials: Ints
    marginals: Floats
    work: int


class Basis:
    """The multisets of `degree` draws from `points` points, as rows of `counts`."""

    def __init__(self, points: int, degree: int) -> None:
        draws = combinations_with_replacement(range(points), degree)
        self.counts: Ints = np.array([np.bincount(np.array(row, np.int64), minlength=points) for row in draws])
        self.points, self.degree = points, degree
        self._rows = {tuple(row): number for number, row in enumerate(self.counts.tolist())}
        self._halves = {edge: self._half(*edge) for edge in permutations(range(points), 2)}

    def row(self, counts: Ints) -> int:
        return self._rows[tuple(counts.tolist())]

    def chances(self, marginals: Floats) -> Floats:
        """The chance of each multiset (column) under each marginal (row)."""
        orders = gammaln(self.degree + 1) - gammaln(self.counts + 1).sum(axis=1)
        return np.asarray(np.exp(orders + xlogy(self.counts, marginals[:, None]).sum(axis=2)))

    def _half(self, moved: int, toward: int) -> csr_array:
        """Maps coefficients to those on the half in which corner `moved` has gone halfway to `toward`.

        A draw from the new corner is a draw from either old one, by a fair coin.
        """
        terms = []
        for row, counts in enumerate(self.counts.tolist()):
            draws = counts[moved]
            for turned in range(draws + 1):
                terms.append((comb(draws, turned) / 2**draws, row, self._rows[tuple(counts)]))
                counts[moved] -= 1
                counts[toward] += 1
        entries, rows, columns = zip(*terms, strict=True)
        return csr_array((entries, (rows, columns)))

    def search(self, coefficients: Floats, *, tolerance: float, effort: int) -> Search:
        """Bound polynomials, one in each row, from below.

        Pieces of the simplex are halved along their longest edge until each is proved above −`tolerance`, or shows
        a negative value. After `effort` coefficients the search stops, and its bound is looser but still proved.
        On many points each polynomial gets that effort to itself, which keeps the pieces few enough to hold.
        """
        rows = np.arange(len(coefficients))
        groups = rows[:, None] if self.points > _FEW_POINTS else [rows]
        bounds, works, found = zip(
            *(self._halve(coefficients, group, tolerance, effort) for group in groups), strict=True
        )
        values, polynomials, marginals = map(np.concatenate, zip(*chain(*found), strict=True))
        order = values.argsort(kind="stable")
        return Search(min(bounds) - ROUNDING, polynomials[order], marginals[order], sum(works))

    def _halve(
        self, coefficients: Floats, owner: Ints, tolerance: float, effort: int
    ) -> tuple[float, int, list[tuple[Floats, Ints, Floats]]]:
        """Search the rows `owner`. Gives the bound, the work, and the negative values with their rows and marginals."""
        edges = np.array(list(combinations(range(self.points), 2)), np.int64).reshape(-1, 2)
        at_corners = [self.row(self.degree * corner) for corner in np.eye(self.points, dtype=np.int64)]
        pieces = coefficients[owner].T
        corners = np.tile(np.eye(self.points), (len(owner), 1, 1))
        least, work, found = 0.0, 0, []
        while True:
            work += pieces.size
            bound, shown = pieces.min(axis=0), pieces[at_corners].min(axis=0)
            split = (bound < -tolerance) & (shown > _SETTLED * bound)
            if work + 2 * len(pieces) * split.sum() > effort:
                split[:] = False
            least = min(least, bound[~split].min(initial=0))
            negative = np.flatnonzero(~split & (shown < -tolerance / 2))
            lowest = pieces[at_corners][:, negative].argmin(axis=0)
            found.append((shown[negative], owner[negative], corners[negative, lowest]))
            if not split.any():
                return float(least), work, found

            kept = np.flatnonzero(split)
            products = corners[kept] @ corners[kept].transpose(0, 2, 1)
            first, second = edges.T
            longest = (products[:, first, first] + products[:, second, second] - 2 * products[:, first, second]).argmax(
                1
            )
            halves = []
            for edge in np.unique(longest):
                chosen = kept[longest == edge]
                whole = pieces.take(chosen, axis=1)
                for moved, toward in permutations(edges[edge].tolist()):
                    half = corners[chosen]
                    half[:, moved] = (half[:, moved] + half[:, toward]) / 2
                    halves.append((self._halves[moved, toward] @ whole, owner[chosen], half))
            parts, owners, cornered = zip(*halves, strict=True)
            pieces, owner, corners = np.hstack(parts), np.concatenate(owners), np.concatenate(cornered)
