"""A finite class of 0/1 hypotheses on the points 0, …, n − 1."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from hashlib import sha256
from math import comb
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from relsmart_core.classes.weights import FewWeights, members
from relsmart_core.errors import InputError
from relsmart_core.marginals import OUTSIDE
from relsmart_core.protocols import Bools, Floats

MAX_HYPOTHESES = 2**20
MAX_POINTS = 10**5
MAX_ENTRIES = 2 * 10**8
_SPELLED_OUT = 40


def check_size(hypotheses: int, points: int) -> None:
    """Refuse a class that is empty or past the limits, before it is built."""
    if hypotheses < 1 or points < 1:
        raise InputError(f"Got {hypotheses} hypotheses on {points} points; give at least one of each.")
    if hypotheses > MAX_HYPOTHESES or points > MAX_POINTS or hypotheses * points > MAX_ENTRIES:
        raise InputError(
            f"Got {hypotheses:,} hypotheses on {points:,} points; an explicit class has at most "
            f"{MAX_HYPOTHESES:,} hypotheses, {MAX_POINTS:,} points and {MAX_ENTRIES:,} labels in all."
        )


def label_matrix(labels: ArrayLike) -> Bools:
    """Check a matrix of booleans, of 0 and 1, or of −1 and +1, and return it as booleans.

    >>> label_matrix([[-1, 1]])
    array([[False,  True]])
    """
    try:
        array = np.asarray(labels)
    except ValueError as error:
        raise InputError("The hypotheses differ in length; give each one a label for every point.") from error
    if array.ndim != 2:
        raise InputError(f"Got hypotheses of shape {array.shape}; use a row each, with a column a point.")
    check_size(*array.shape)
    if array.dtype == bool:
        return array
    if array.dtype.kind not in "iufO":
        raise InputError(f"Got labels of type {array.dtype}; use 0 and 1, -1 and +1, or booleans.")
    ones: Bools = array == 1
    minus = array == -1
    wrong = ~(ones | (minus if minus.any() else array == 0))
    if wrong.any():
        row, column = np.unravel_index(wrong.argmax(), wrong.shape)
        raise InputError(
            f"Row {row + 1}, column {column + 1} holds {array[row, column]}; "
            "use 0 and 1 throughout, or -1 and +1 throughout."
        )
    return ones


def check_points(points: ArrayLike, matrix: Bools) -> NDArray[np.int64]:
    """Check a list of points, which are column numbers of a class, from 0.

    `OUTSIDE` stands for the last column if every hypothesis labels that 0, as it does the mass outside.
    """
    n: int = matrix.shape[1]
    array = np.asarray(points)
    if array.ndim != 1 or (array.size and array.dtype.kind not in "iu"):
        raise InputError(f"Got points of shape {array.shape} and type {array.dtype}; use a list of integers.")
    if array.size and not ((array.min() >= 0 or not matrix[:, -1].any()) and OUTSIDE <= array.min() <= array.max() < n):
        raise InputError(f"Got points from {array.min()} to {array.max()}; use 0 to {n - 1}.")
    return array.astype(np.int64) % n


def pack(sets: Bools) -> NDArray[np.uint64]:
    """Rows of booleans as rows of 64-bit words, with point 0 in the lowest bit."""
    packed = np.zeros((*sets.shape[:-1], (sets.shape[-1] + 63) // 64 * 8), np.uint8)
    packed[..., : (sets.shape[-1] + 7) // 8] = np.packbits(sets, axis=-1, bitorder="little")
    return packed.view("<u8")


class HypothesisClass:
    """A set of hypotheses. Of equal rows the first is kept, so duplicates change nothing.

    Parameters
    ----------
    labels
        A hypothesis in each row and a point in each column: booleans, 0 and 1, or −1 and +1.
    names
        A name for each row. The default spells out the labels or, past 40 points, is the row's number.

    >>> thresholds = HypothesisClass.from_function(lambda t, x: x >= t, range(4), range(3))
    >>> thresholds
    HypothesisClass(4 hypotheses on 3 points)
    >>> HypothesisClass([[0, 1], [0, 1], [1, 1]]).names
    ('01', '11')
    """

    def __init__(self, labels: ArrayLike, names: Sequence[str] | None = None) -> None:
        matrix = label_matrix(labels)
        if names is not None and len(names) != len(matrix):
            raise InputError(f"Got {len(names)} names for {len(matrix)} hypotheses; give one each.")
        bits = pack(matrix)
        self._rows = np.sort(np.unique(bits.view(f"V{bits[0].nbytes}"), return_index=True)[1])
        self._names = None if names is None else tuple(str(names[row]) for row in self._rows)
        if self._names is not None and len(set(self._names)) < len(self._names):
            values, counts = np.unique(self._names, return_counts=True)
            raise InputError(f"Different hypotheses are named {str(values[counts.argmax()])!r}; rename one.")
        self.points: int = matrix.shape[1]
        self.bits: NDArray[np.uint64] = bits[self._rows]
        self.digest = sha256(b"%d:" % self.points + self.bits.tobytes()).hexdigest()

    @classmethod
    def of(cls, hypotheses: "Hypotheses") -> "HypothesisClass":
        """The class itself, or the class of a matrix."""
        return hypotheses if isinstance(hypotheses, HypothesisClass) else cls(hypotheses)

    @classmethod
    def from_function(cls, label: Callable[[Any, Any], Any], parameters: Iterable[Any], points: Iterable[Any]) -> Self:
        """The hypotheses x ↦ ``label(parameter, x)``, named by parameter. Points are numbered in order."""
        rows, columns = list(parameters), list(points)
        check_size(len(rows), len(columns))
        return cls([[label(row, x) for x in columns] for row in rows], [str(row) for row in rows])

    @cached_property
    def matrix(self) -> Bools:
        """The read-only labels, of shape (hypotheses, points)."""
        matrix = np.unpackbits(self.bits.view(np.uint8), axis=1, count=self.points, bitorder="little")
        matrix.flags.writeable = False
        return matrix.view(bool)

    @cached_property
    def names(self) -> tuple[str, ...]:
        if self._names is not None:
            return self._names
        if self.points > _SPELLED_OUT:
            return tuple(f"row {row + 1}" for row in self._rows)
        return tuple((self.matrix + np.uint8(ord("0"))).view(f"S{self.points}").ravel().astype(str).tolist())

    def label_masses(self, mass: Floats) -> tuple[Floats, Floats]:
        """The mass that each hypothesis labels 0, and 1, given that of each point and then that outside.

        Each is summed by itself, as either may be tiny.
        """
        zeros = np.einsum("hx,x->h", ~self.matrix, mass[:-1]) + mass[-1]
        ones = np.einsum("hx,x->h", self.matrix, mass[:-1])
        return zeros / (zeros + ones), ones / (zeros + ones)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.matrix, dtype, copy=copy)

    def __len__(self) -> int:
        return len(self.bits)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, HypothesisClass) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    def __repr__(self) -> str:
        return f"HypothesisClass({len(self):,} hypotheses on {self.points:,} points)"

    def __getstate__(self) -> dict[str, Any]:
        """Only the packed labels travel to workers."""
        return {key: value for key, value in vars(self).items() if key not in ("matrix", "names")}


Hypotheses = HypothesisClass | ArrayLike


def thresholds(n: int) -> HypothesisClass:
    """The n + 1 hypotheses 1[x ≥ t], for t from 0 to n."""
    check_size(n + 1, n)
    return HypothesisClass(np.arange(n) >= np.arange(n + 1)[:, None], [f"x >= {t}" for t in range(n + 1)])


def intervals(n: int) -> HypothesisClass:
    """The indicators of the intervals of n points, the empty one included."""
    check_size(n * (n + 1) // 2 + 1, n)
    low, high = np.triu_indices(n)
    inside = (low[:, None] <= np.arange(n)) & (np.arange(n) <= high[:, None])
    names = ["empty", *(f"[{a}, {b}]" for a, b in zip(low.tolist(), high.tolist(), strict=True))]
    return HypothesisClass(np.vstack([np.zeros(n, bool), inside]), names)


def hamming_ball(n: int, radius: int) -> HypothesisClass:
    """The labelings of n points with at most `radius` ones."""
    size = 0
    for weight in range(min(radius, n) + 1):
        size += comb(n, weight)
        check_size(size, n)
    check_size(size, n)
    return HypothesisClass(members(FewWeights(n, tuple(range(min(radius, n) + 1)))))
