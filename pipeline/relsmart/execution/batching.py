"""Which waiting blocks make up the next batch. Timing decides that, and never what a block holds."""

from collections.abc import Container, Mapping
from time import monotonic

from relsmart.execution.backlog import Backlog
from relsmart.execution.stalls import Rank, Stalls
from relsmart.execution.worker import BatchResult, BlockRange
from relsmart.model.ledger import Ledger, Paused, SeededCell
from relsmart.planning.blocks import Layout, layout_of, races
from relsmart_core.intervals import TRIALS
from relsmart_core.protocols import Curve, Route

_SHORTEST_BATCH_SECONDS = 0.01
_BLOCK_OVERHEAD_SECONDS = 1e-4
_MARGIN = 1.1  # on the time that a block is expected to take


def batch_seconds(slots: int) -> float:
    """Short batches lose little to a kill. A large cluster needs longer ones, or the driver cannot keep up."""
    return min(max(0.4, slots * 3e-4), 1.2)


class Batcher:
    """Cuts a backlog into batches of about `batch_seconds`.

    Streams of modelled cost share batches, and one measured pace corrects all their models. A cell of guessed cost,
    or one that races, gets batches of its own and is timed by itself. One of its blocks can take minutes and hold a
    third of its trials, so none is begun that would still be unfinished after `seconds`.
    """

    def __init__(
        self, curves: Mapping[str, Curve], ledger: Ledger, stalls: Stalls, paused: Paused, seconds: float
    ) -> None:
        self.backlog = Backlog(self._modelled_seconds, stalls.rank)
        self._curves, self._ledger, self._stalls, self._paused = curves, ledger, stalls, paused
        self._deadline = monotonic() + seconds
        self._modelled, self._measured = 0.1, 0.1
        self._trial_seconds: dict[SeededCell, float] = {}

    def route(self, key: SeededCell) -> Route:
        return self._curves[key[1]].route(key[2])

    def layout(self, key: SeededCell) -> Layout:
        return layout_of(self.route(key), self._ledger.get(key))

    def runs_low(self, slots: int) -> bool:
        """Whether the work that has never stalled is too little to fill the slots."""
        return self.backlog.seconds.get(Rank(), 0) * self._pace < slots * batch_seconds(slots) / 2

    def take(self, slots: int, under_way: Container[SeededCell], *, crowded: bool) -> list[BlockRange]:
        """The next batch, or nothing if the range whose turn it was has to be held.

        The cells `under_way` have unanswered calls. `crowded` says that a new call has to share a worker.
        """
        key = self.backlog.peek().key
        if self._timed_alone(key):
            return self._take_alone(batch_seconds(slots), under_way=key in under_way, crowded=crowded)
        waiting = self.backlog.seconds[self._stalls.rank(key)] * self._pace
        wanted = min(batch_seconds(slots), max(_SHORTEST_BATCH_SECONDS, waiting / slots)) / self._pace
        ranges, total = [], 0.0
        while True:
            block_range, seconds = self.backlog.pop()
            blocks = block_range.stop - block_range.first
            if seconds > 1.5 * wanted and blocks > 1:
                block_range = self._cut(block_range, block_range.first + int(blocks * wanted / seconds))
                seconds = self._modelled_seconds(block_range)
            ranges.append(block_range)
            total += seconds
            if total >= wanted or not self.backlog or not (self._shares(key) and self._shares(self.backlog.peek().key)):
                return ranges

    def time(self, ranges: list[BlockRange], outcome: BatchResult) -> None:
        """Learn from a batch how long work takes. Call this before its paused blocks are noted."""
        key, first, _ = ranges[0]
        if self._timed_alone(key):
            parts = outcome.tallies + outcome.paused
            reached = max((part.first + len(part.sums) for part in parts), default=first)
            before = [part for block, part in self._paused.get(key, {}).items() if first <= block < reached]
            trials = sum(p.sums[:, 0, TRIALS].sum() for p in parts) - sum(p.sums[0, 0, TRIALS] for p in before)
            if trials > 0:
                self._trial_seconds[key] = outcome.seconds / trials
        elif (done := sum(map(self._modelled_seconds, ranges)) - sum(map(self._modelled_seconds, outcome.undone))) > 0:
            self._modelled = 0.8 * self._modelled + done
            self._measured = 0.8 * self._measured + outcome.seconds

    @property
    def _pace(self) -> float:
        return self._measured / self._modelled

    def _shares(self, key: SeededCell) -> bool:
        return self._stalls.trusts(key) and not self._timed_alone(key)

    def _timed_alone(self, key: SeededCell) -> bool:
        route = self.route(key)
        return route.guessed or races(route, self._ledger.get(key))

    def _take_alone(self, wanted: float, *, under_way: bool, crowded: bool) -> list[BlockRange]:
        key, first, _ = self.backlog.peek()
        trial_seconds = None if key in self._stalls.silent else self._trial_seconds.get(key)
        if trial_seconds is None:
            if not under_way:
                return [self.backlog.pop()[0]]  # the worker takes its blocks in order, and soon hands back the rest
        else:
            blocks = self.layout(key)
            needed = blocks.size(first) * trial_seconds * _MARGIN * (2 if crowded else 1)
            if first in self._paused.get(key, {}) or monotonic() + needed < self._deadline:
                too_far = blocks.blocks_for(blocks.end(first) + int(wanted / trial_seconds) + 1)
                return [self._cut(self.backlog.pop()[0], too_far - 1)]
        self.backlog.hold()
        return []

    def _cut(self, block_range: BlockRange, stop: int) -> BlockRange:
        """The range up to `stop`, but at least its first block. The rest returns to the backlog."""
        stop = max(stop, block_range.first + 1)
        if stop >= block_range.stop:
            return block_range
        self.backlog.push(block_range._replace(first=stop))
        return block_range._replace(stop=stop)

    def _modelled_seconds(self, block_range: BlockRange) -> float:
        key, first, stop = block_range
        route = self.route(key)
        blocks = layout_of(route, self._ledger.get(key))
        trials = 1 if route.method == "exact" else blocks.end(stop) - blocks.end(first)
        return trials * route.seconds + (stop - first) * _BLOCK_OVERHEAD_SECONDS
