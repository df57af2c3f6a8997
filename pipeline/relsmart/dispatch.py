"""Between the planner and an engine: turn demands into batches, and outcomes into tallies."""

import logging
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache, partial
from itertools import count, groupby

from relsmart.blocks import layout
from relsmart.engine import Engine
from relsmart.ledger import Paused, StreamKey, Tallies
from relsmart.planner import Demand, Planner, Track
from relsmart.shipping import dumps
from relsmart.worker import Fault, Outcome, Piece, run_batch
from relsmart_core.protocols import Curve

ATTEMPTS = 3
_SHORTEST_BATCH_SECONDS = 0.01
_BLOCK_OVERHEAD_SECONDS = 1e-4
_SLOW_SECONDS = 10

log = logging.getLogger("relsmart")


def batch_seconds(slots: int) -> float:
    """Short batches lose little to a kill. A large cluster needs longer ones, or the driver cannot keep up."""
    return min(max(0.4, slots * 3e-4), 1.2)


class Dispatcher:
    """Keeps an engine busy with what the planner asks for.

    Timing decides how blocks are grouped and ordered, and nothing else.

    Attributes
    ----------
    faults
        The streams that raised on every attempt.
    paused
        The blocks that a worker handed back unfinished, in this run or an earlier one.
    """

    def __init__(
        self, planner: Planner, curves: Mapping[str, Curve], demands: Iterable[Demand], paused: Paused
    ) -> None:
        self.faults: dict[StreamKey, Fault] = {}
        self.paused = paused
        self._planner, self._curves = planner, curves
        self._pickled: Callable[[str], bytes] = lru_cache(4096)(lambda id_: dumps(curves[id_]))
        self._queue: deque[tuple[Piece, float]] = deque()
        self._suspects: deque[Piece] = deque()
        self._queued_seconds = 0.0
        self._running: dict[int, tuple[list[Piece], float]] = {}
        self._tickets = count()
        self._modelled, self._measured = 0.1, 0.1
        self._warned = False
        self._attempts = Counter[StreamKey]()
        self._asked: dict[StreamKey, int] = {}
        self._owed: dict[StreamKey, int] = {}
        self._waiting: dict[StreamKey, list[Track]] = defaultdict(list)
        self._blocked = Counter[Track]()
        self._ready: dict[Track, None] = {}
        self._enqueue(demands)

    @property
    def busy(self) -> bool:
        return bool(self._queue or self._suspects or self._running or self._ready)

    def step(self, engine: Engine, timeout: float) -> list[Tallies]:
        """Fill the engine's window, wait for a result, and give the new tallies."""
        slots = engine.slots
        longest = batch_seconds(slots)
        pace = self._measured / self._modelled
        if self._ready and self._queued_seconds * pace < slots * longest / 2:
            ready, self._ready = self._ready, {}
            self._enqueue(self._planner.advance(ready))
        while len(self._running) < slots and (self._queue or self._suspects):
            share = min(longest, max(_SHORTEST_BATCH_SECONDS, self._queued_seconds * pace / slots))
            pieces, seconds = ([self._suspects.popleft()], 0.0) if self._suspects else self._take(share / pace)
            ticket = next(self._tickets)
            self._running[ticket] = pieces, seconds
            curves = {piece.key[1]: self._pickled(piece.key[1]) for piece in pieces}
            begun = {key: dict(self.paused[key]) for key, _, _ in pieces if key in self.paused}
            engine.submit(ticket, partial(run_batch, curves, pieces, begun))
        results = engine.collect(timeout) if self._running else []
        return [tallies for ticket, result in results for tallies in self._receive(ticket, result)]

    def _enqueue(self, demands: Iterable[Demand]) -> None:
        for track, key, trials in demands:
            if key in self.faults:
                continue
            route = self._curves[key[1]].route(key[2])
            stream = self._planner.ledger.get(key)
            first = max(self._asked.get(key, 0), stream.blocks if stream else 0)
            stop = 1 if route.method == "exact" else layout(route).blocks_for(trials)
            if key not in self._owed:
                stop = max(stop, first + 1)
            for piece in self._missing(Piece(key, first, stop)):
                self._push(piece)
                self._owed[key] = self._owed.get(key, 0) + piece.stop - piece.first
            self._asked[key] = max(first, stop)
            self._waiting[key].append(track)
            self._blocked[track] += 1

    def _missing(self, piece: Piece) -> Iterable[Piece]:
        """The parts of a piece that are not stored already, beyond a gap that a kill left."""
        key, first, stop = piece
        stream = self._planner.ledger.get(key)
        if stream is None or not stream.has_gap:
            return [piece] if first < stop else []
        runs = (list(run) for stored, run in groupby(range(first, stop), stream.has) if not stored)
        return [Piece(key, run[0], run[-1] + 1) for run in runs]

    def _push(self, piece: Piece, *, urgent: bool = False) -> None:
        seconds = self._seconds(piece)
        (self._queue.appendleft if urgent else self._queue.append)((piece, seconds))
        self._queued_seconds += seconds

    def _seconds(self, piece: Piece) -> float:
        (_, subject, m), first, stop = piece
        route = self._curves[subject].route(m)
        blocks = layout(route)
        trials = 1 if route.method == "exact" else blocks.end(stop) - blocks.end(first)
        return trials * route.seconds + (stop - first) * _BLOCK_OVERHEAD_SECONDS

    def _take(self, wanted: float) -> tuple[list[Piece], float]:
        """About that many modelled seconds of work. The rest of a long piece goes to the back of the queue."""
        pieces, total = [], 0.0
        while self._queue and total < wanted:
            piece, seconds = self._queue.popleft()
            self._queued_seconds -= seconds
            key, first, stop = piece
            if seconds > 1.5 * wanted and stop - first > 1:
                cut = first + max(1, int((stop - first) * wanted / seconds))
                self._push(Piece(key, cut, stop))
                piece = Piece(key, first, cut)
                seconds = self._seconds(piece)
            pieces.append(piece)
            total += seconds
        return pieces, total

    def _receive(self, ticket: int, result: object) -> list[Tallies]:
        pieces, seconds = self._running.pop(ticket)
        if not isinstance(result, Outcome):
            self._isolate(pieces, result)
            return []
        for piece in result.undone:
            seconds -= self._seconds(piece)
            self._push(piece)
        for part in result.paused:
            self.paused.setdefault(part.key, {})[part.first] = part
            piece = Piece(part.key, part.first, part.first + 1)
            seconds -= self._seconds(piece)
            self._push(piece, urgent=True)  # so that few are paused at once
        if seconds > 0:
            self._modelled = 0.8 * self._modelled + seconds
            self._measured = 0.8 * self._measured + result.seconds
        guessed = (self._curves[subject].route(m).guessed for (_, subject, m), _, _ in pieces)
        if result.seconds > _SLOW_SECONDS and not self._warned and all(guessed):  # else it may be Numba compiling
            self._warned = True
            log.warning(
                "Some work ran for %.0f s with no chance to save it, so a kill can lose that much. If it is a "
                "plug-in's, give the plug-in an attribute `seconds` with the cost of one call.",
                result.seconds,
            )
        for fault in result.faults:
            self._attempts[fault.piece.key] += 1
            if self._attempts[fault.piece.key] < ATTEMPTS:
                self._push(fault.piece)
            else:
                self._give_up(fault)
        for tallies in result.tallies:
            self._planner.ledger.add(tallies)
            self._credit(tallies.key, len(tallies.sums))
            self._unpause(tallies.key)
        return result.tallies

    def _unpause(self, key: StreamKey) -> None:
        stream = self._planner.ledger[key]
        if left := {block: part for block, part in self.paused.pop(key, {}).items() if not stream.has(block)}:
            self.paused[key] = left

    def _isolate(self, pieces: list[Piece], error: object) -> None:
        """A batch killed its worker every time. Run its pieces alone, to find the one that does it."""
        key, first, stop = pieces[0]
        if len(pieces) > 1:
            self._suspects.extend(pieces)
        elif stop - first > 1 and key not in self.faults:
            middle = (first + stop) // 2
            self._suspects.extend([Piece(key, first, middle), Piece(key, middle, stop)])
        else:
            self._give_up(Fault(pieces[0], f"The worker died on every attempt.\n{type(error).__name__}: {error}"))

    def _give_up(self, fault: Fault) -> None:
        key, first, stop = fault.piece
        self.faults[key] = min(fault, self.faults.get(key, fault))
        self._credit(key, stop - first)

    def _credit(self, key: StreamKey, blocks: int) -> None:
        self._owed[key] -= blocks
        if not self._owed[key]:
            del self._owed[key], self._asked[key]
            for track in self._waiting.pop(key):
                self._blocked[track] -= 1
                if not self._blocked[track]:
                    self._ready[track] = None
