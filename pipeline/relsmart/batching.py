"""Which waiting blocks make up the next batch. Timing decides that, and never what a block holds."""

from collections.abc import Container, Mapping
from time import monotonic

from relsmart.backlog import Backlog
from relsmart.blocks import layout
from relsmart.ledger import Paused, StreamKey
from relsmart.stalls import Rank, Stalls
from relsmart.worker import Outcome, Piece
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

    Streams of modelled cost share batches, and one measured pace corrects all their models. A stream of guessed cost
    gets batches of its own, and is timed by itself. One of its blocks can take minutes and hold a third of its
    trials, so none is begun that would still be unfinished after `seconds`.
    """

    def __init__(self, curves: Mapping[str, Curve], stalls: Stalls, paused: Paused, seconds: float) -> None:
        self.backlog = Backlog(self._modelled_seconds, stalls.rank)
        self._curves, self._stalls, self._paused = curves, stalls, paused
        self._deadline = monotonic() + seconds
        self._modelled, self._measured = 0.1, 0.1
        self._trial_seconds: dict[StreamKey, float] = {}

    def route(self, key: StreamKey) -> Route:
        return self._curves[key[1]].route(key[2])

    def runs_low(self, slots: int) -> bool:
        """Whether the work that has never stalled is too little to fill the slots."""
        return self.backlog.seconds.get(Rank(), 0) * self._pace < slots * batch_seconds(slots) / 2

    def take(self, slots: int, under_way: Container[StreamKey], *, crowded: bool) -> list[Piece]:
        """The next batch, or nothing if the piece whose turn it was has to be held.

        The streams `under_way` have unanswered calls. `crowded` says that a new call has to share a worker.
        """
        key = self.backlog.peek().key
        if self.route(key).guessed:
            return self._take_guessed(batch_seconds(slots), under_way=key in under_way, crowded=crowded)
        waiting = self.backlog.seconds[self._stalls.rank(key)] * self._pace
        wanted = min(batch_seconds(slots), max(_SHORTEST_BATCH_SECONDS, waiting / slots)) / self._pace
        pieces, total = [], 0.0
        while True:
            piece, seconds = self.backlog.pop()
            blocks = piece.stop - piece.first
            if seconds > 1.5 * wanted and blocks > 1:
                piece = self._cut(piece, piece.first + int(blocks * wanted / seconds))
                seconds = self._modelled_seconds(piece)
            pieces.append(piece)
            total += seconds
            if total >= wanted or not self.backlog or not (self._shares(key) and self._shares(self.backlog.peek().key)):
                return pieces

    def time(self, pieces: list[Piece], outcome: Outcome) -> None:
        """Learn from a batch how long work takes. Call this before its paused blocks are noted."""
        key, first, _ = pieces[0]
        if self.route(key).guessed:
            parts = outcome.tallies + outcome.paused
            reached = max((part.first + len(part.sums) for part in parts), default=first)
            before = [part for block, part in self._paused.get(key, {}).items() if first <= block < reached]
            trials = sum(p.sums[:, 0, TRIALS].sum() for p in parts) - sum(p.sums[0, 0, TRIALS] for p in before)
            if trials > 0:
                self._trial_seconds[key] = outcome.seconds / trials
        elif (done := sum(map(self._modelled_seconds, pieces)) - sum(map(self._modelled_seconds, outcome.undone))) > 0:
            self._modelled = 0.8 * self._modelled + done
            self._measured = 0.8 * self._measured + outcome.seconds

    @property
    def _pace(self) -> float:
        return self._measured / self._modelled

    def _shares(self, key: StreamKey) -> bool:
        return self._stalls.trusts(key) and not self.route(key).guessed

    def _take_guessed(self, wanted: float, *, under_way: bool, crowded: bool) -> list[Piece]:
        key, first, _ = self.backlog.peek()
        trial_seconds = None if key in self._stalls.silent else self._trial_seconds.get(key)
        if trial_seconds is None:
            if not under_way:
                return [self.backlog.pop()[0]]  # the worker takes its blocks in order, and soon hands back the rest
        else:
            blocks = layout(self.route(key))
            needed = blocks.size(first) * trial_seconds * _MARGIN * (2 if crowded else 1)
            if first in self._paused.get(key, {}) or monotonic() + needed < self._deadline:
                too_far = blocks.blocks_for(blocks.end(first) + int(wanted / trial_seconds) + 1)
                return [self._cut(self.backlog.pop()[0], too_far - 1)]
        self.backlog.hold()
        return []

    def _cut(self, piece: Piece, stop: int) -> Piece:
        """The piece up to `stop`, but at least its first block. The rest returns to the backlog."""
        stop = max(stop, piece.first + 1)
        if stop >= piece.stop:
            return piece
        self.backlog.push(piece._replace(first=stop))
        return piece._replace(stop=stop)

    def _modelled_seconds(self, piece: Piece) -> float:
        key, first, stop = piece
        route = self.route(key)
        blocks = layout(route)
        trials = 1 if route.method == "exact" else blocks.end(stop) - blocks.end(first)
        return trials * route.seconds + (stop - first) * _BLOCK_OVERHEAD_SECONDS
