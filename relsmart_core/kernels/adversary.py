"""The worst consistent hypothesis, with the indexes that make finding it quick."""

from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from relsmart_core.classes.hypotheses import HypothesisClass
from relsmart_core.kernels.cells import Words
from relsmart_core.kernels.erm import LEAF, SMALL_CELL, distances_from, farthest_consistent, summary_tree
from relsmart_core.kernels.erm_targets import first_consistent, neighbours, rival_table, search_targets
from relsmart_core.kernels.tiny_work import for_work
from relsmart_core.limits import BATCH_ENTRIES
from relsmart_core.protocols import Floats, Ints

_UNIT = 2.0**-60
_RIVALS = 256
_STRIDE = 16
_FEW_OF = 5  # a search for more than one in so many targets costs more than one for all
_TABLE_BYTES = 2**27
_MOST_TABLE_POINTS = 32  # seen in a sample, up to which tables beat the tree


@lru_cache(maxsize=2)
def as_metric(masses: bytes) -> tuple[Ints, float]:
    """The kernels' metric for these masses, and its unit. Unequal masses are rounded to multiples of 2^−60."""
    weights = np.frombuffer(masses)
    if (weights == weights[0]).all():
        return np.empty((0, 256), np.int64), float(weights[0])
    units = np.rint(np.pad(weights, (0, -len(weights) % 64)) / _UNIT).astype(np.int64)
    bits_of_byte = np.arange(256) >> np.arange(8)[:, None] & 1
    return units.reshape(-1, 8) @ bits_of_byte, _UNIT


class Adversary:
    """Worst-case ERM for one class under one marginal.

    It lists a hypothesis's farthest rivals once searching for them has cost as much as the list would.
    That changes its speed, and never its answers.
    """

    def __init__(self, hypotheses: HypothesisClass, masses: bytes) -> None:
        self.metric, self.unit = as_metric(masses)
        size = len(hypotheses.bits)
        order = _similar_together(hypotheses.bits, self.metric) if size > SMALL_CELL else np.arange(size)
        self.bits, self.place = hypotheses.bits[order], np.argsort(order)
        self.columns = self.bits.T.copy()
        self.far = np.zeros((len(order), _RIVALS), np.int32)  # takes memory only where a list is made
        self.has_list = np.zeros(len(order), bool)
        self.effort = np.zeros(len(order), np.int64)
        self._points = hypotheses.points
        self._tables: dict[int, tuple[Words, Ints]] = {}
        self._searched: tuple[Ints, ...] = (np.empty(0, np.int64),)

    def losses(self, masks: Words) -> Floats:
        """The loss on each target, with a row for each set of seen points."""
        distances = np.empty((len(masks), len(self.bits)), np.int64)
        search = for_work(farthest_consistent, hypotheses=len(self.bits), samples=len(masks))
        for seen, out in zip(masks, distances, strict=True):
            before = self.effort.sum()
            search(self.bits, seen, self.metric, self.far, self.has_list, self.effort, out)
            if len(self.bits) > 2 * _RIVALS:
                self._list_rivals(2 * int(self.effort.sum() - before) // len(self.bits))
        return np.asarray(np.minimum(distances.take(self.place, axis=1) * self.unit, 1.0))

    def losses_on(self, masks: Words, targets: Ints) -> Floats:
        """These columns of `losses`, by the quickest of three ways."""
        places = self.place[targets]
        distances = self._from_tables(masks, places)
        if distances is None:
            distances = self._from_tree(masks, places)
        if distances is None:
            batches = np.array_split(masks, min(len(masks), 1 + len(masks) * len(self.bits) // BATCH_ENTRIES))
            return np.concatenate([self.losses(batch)[:, targets] for batch in batches])
        return np.asarray(np.minimum(distances * self.unit, 1.0, order="C"))

    def _from_tables(self, masks: Words, places: Ints) -> Ints | None:
        """None if the tables would be too large, or the samples are."""
        sample, point = np.unpackbits(masks.view(np.uint8), axis=1, bitorder="little").nonzero()
        most_tables = _TABLE_BYTES // (len(self.bits) * (self._points // 8 + 8))
        if len(places) > most_tables or len(point) > _MOST_TABLE_POINTS * len(masks):
            return None
        if len(self._tables.keys() | set(places.tolist())) > most_tables:
            self._tables.clear()
        starts, points = sample.searchsorted(np.arange(len(masks) + 1)), point.astype(np.uint64)
        distances = np.empty((len(places), len(masks)), np.int64)
        for h, out in zip(places.tolist(), distances, strict=True):
            first_consistent(*self._table(h), starts, points, out)
        return distances.T

    def _from_tree(self, masks: Words, places: Ints) -> Ints | None:
        """None if the search does not pay."""
        if len(places) > len(self.bits) // _FEW_OF:
            return None
        if not np.array_equal(places, self._searched[0]):
            ordered = np.sort(places)
            self._searched = places, ordered, ordered.searchsorted(places), neighbours(self.bits[ordered], self.metric)
        _, ordered, column, near = self._searched
        distances = np.empty((len(masks), len(places)), np.int64)
        found = search_targets(self.bits, *self._tree, masks, self.metric, ordered, near, distances)
        return distances.take(column, axis=1) if found else None

    @cached_property
    def _tree(self) -> tuple[Words, Words]:
        return summary_tree(self.bits, self.metric)[1:3]

    def _table(self, h: int) -> tuple[Words, Ints]:
        """The `rival_table` of a target, and its rivals' distances."""
        if h not in self._tables:
            distances = distances_from(self.columns, h, self.metric)
            rivals = np.argsort(-distances)
            self._tables[h] = rival_table(self.bits, h, rivals, self._points), distances[rivals]
        return self._tables[h]

    def _list_rivals(self, most: int) -> None:
        """The lists fall due together, so a trial makes only so many, in proportion to its own cost."""
        for h in np.flatnonzero((self.effort > 2 * len(self.bits)) & ~self.has_list)[:most].tolist():
            distances = distances_from(self.columns, h, self.metric)
            place = -3 * _RIVALS // (2 * _STRIDE)  # a cut-off that about one and a half lists of rivals reach
            rivals = np.flatnonzero(distances >= np.partition(distances[::_STRIDE], place)[place])
            self.far[h] = np.resize(rivals[np.argsort(-distances[rivals])], _RIVALS)
            self.has_list[h] = True


def _similar_together(bits: Words, metric: Ints) -> NDArray[np.intp]:
    """An order of the rows, from parting them again and again between two rows that are far apart.

    Each cut is at a power of two, as in `summary_tree`.
    """
    if len(bits) <= LEAF:
        return np.arange(len(bits))
    columns = bits.T.copy()
    from_pole = distances_from(columns, int(distances_from(columns, 0, metric).argmax()), metric)
    order = np.argsort(from_pole - distances_from(columns, int(from_pole.argmax()), metric))
    cut = 1 << ((len(order) - 1).bit_length() - 1)
    return np.concatenate([half[_similar_together(bits[half], metric)] for half in np.split(order, [cut])])


@lru_cache(maxsize=2)
def adversary(hypotheses: HypothesisClass, masses: bytes) -> Adversary:
    """One adversary serves every m of a learning curve."""
    return Adversary(hypotheses, masses)
