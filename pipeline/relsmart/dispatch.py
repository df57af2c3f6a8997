"""Between the planner and an engine: turn demands into calls, and outcomes into tallies."""

import logging
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import count, groupby
from math import inf
from time import monotonic

from relsmart.batching import Batcher
from relsmart.blocks import layout
from relsmart.engine import Engine, Started
from relsmart.ledger import Paused, StreamKey, Tallies
from relsmart.planner import Demand, Planner, Track
from relsmart.shipping import dumps
from relsmart.stalls import STALL_SECONDS, Rank, Stalls
from relsmart.stopping import trials_to_prove_below
from relsmart.worker import PATIENCE_SECONDS, Fault, Outcome, Piece, load_curves, run_batch
from relsmart_core.protocols import Curve
from relsmart_core.registry import PROBLEMS

ATTEMPTS = 3
_SLOW_SECONDS = 30

log = logging.getLogger("relsmart")


@dataclass(slots=True)
class _Call:
    """A batch that the engine has. Only a watched one gets a `started`, and it has stalled `patience` after that."""

    pieces: list[Piece]
    submitted: float
    patience: float = inf
    started: float = inf

    @property
    def key(self) -> StreamKey:
        return self.pieces[0].key


class Dispatcher:
    """Keeps an engine busy with what the planner asks for, during the next `seconds`.

    Attributes
    ----------
    faults
        The streams that raised on every attempt.
    paused
        The blocks that a worker handed back unfinished, in this run or an earlier one.
    stalled
        The streams that give no answer, and the longest that a call on each has run.
    """

    def __init__(
        self,
        planner: Planner,
        curves: Mapping[str, Curve],
        demands: Iterable[Demand],
        paused: Paused,
        seconds: float = inf,
    ) -> None:
        self._names = {track.subject.id: f"{track.subject.role} {track.subject.name}" for track in planner.tracks}
        self._in_users_problem = {track.subject.id for track in planner.tracks if track.site.problem not in PROBLEMS}
        self._stalls = Stalls(self._names)
        self._batcher = Batcher(curves, self._stalls, paused, seconds)
        self._backlog = self._batcher.backlog
        self.faults: dict[StreamKey, Fault] = {}
        self.paused = paused
        self.stalled = self._stalls.silent
        self._planner = planner
        self._pickled: Callable[[str], bytes] = lru_cache(4096)(lambda id_: dumps(curves[id_]))
        self._suspects: deque[Piece] = deque()
        self._calls: dict[int, _Call] = {}
        self._under_way = Counter[StreamKey]()
        self._tickets = count()
        self._checked = -inf
        self._warned: set[str] = set()
        self._warned_of_trials = False
        self._attempts = Counter[StreamKey]()
        self._asked: dict[StreamKey, int] = {}
        self._owed: dict[StreamKey, int] = {}
        self._waiting: dict[StreamKey, list[Track]] = defaultdict(list)
        self._blocked = Counter[Track]()
        self._ready: dict[Track, None] = {}
        self._enqueue(demands)

    @property
    def busy(self) -> bool:
        """Whether any work is left that can be done in time."""
        return bool(self._backlog or self._suspects or self._calls or self._ready)

    def step(self, engine: Engine, timeout: float) -> list[Tallies]:
        """Fill the engine's window, wait for a result, and give the new tallies."""
        slots = engine.slots
        if self._ready and self._batcher.runs_low(slots):
            ready, self._ready = self._ready, {}
            self._enqueue(self._planner.advance(ready))
        while len(self._calls) < slots and (self._suspects or self._may_start()):
            if self._suspects:
                self._submit(engine, [self._suspects.popleft()])
            elif self._follows_fault(piece := self._backlog.peek()):
                self._backlog.pop()
                self._credit(piece.key, piece.stop - piece.first)
            elif pieces := self._batcher.take(slots, self._under_way, crowded=len(self._calls) >= engine.workers):
                self._submit(engine, pieces)
        if monotonic() - self._checked > STALL_SECONDS / 20:
            self._checked = monotonic()
            self._check_stalls(engine)
        results = engine.collect(timeout) if self._calls else []
        return [tallies for ticket, result in results for tallies in self._receive(ticket, result)]

    def _enqueue(self, demands: Iterable[Demand]) -> None:
        for track, key, trials in demands:
            if key in self.faults and key not in self._owed:
                continue
            route = self._batcher.route(key)
            if track.sweep.m is None and track.sweep.trials and route.method != "exact":
                self._check_trials(track, layout(route).end(layout(route).blocks_for(trials)))
            stream = self._planner.ledger.get(key)
            first = max(self._asked.get(key, 0), stream.blocks if stream else 0)
            stop = 1 if route.method == "exact" else layout(route).blocks_for(trials)
            if key not in self._owed:
                stop = max(stop, first + 1)
            for piece in self._missing(Piece(key, first, stop)):
                self._backlog.push(piece)
                self._owed[key] = self._owed.get(key, 0) + piece.stop - piece.first
            self._asked[key] = max(first, stop)
            self._waiting[key].append(track)
            self._blocked[track] += 1

    def _check_trials(self, track: Track, trials: int) -> None:
        """Warn of a search that has so few trials that it must climb to the largest m in vain."""
        if self._warned_of_trials or track.threshold is None:
            return
        needed = trials_to_prove_below(track.threshold, track.delta)
        if trials <= needed // 2:
            self._warned_of_trials = True
            log.warning(
                "With trials = %d, sampling cannot prove the %s to be below %.3g at any m, so its search can find no "
                "crossing. Use trials = %d or more, or a precision.",
                *(track.sweep.trials, self._names[track.subject.id], track.threshold, 2 * needed),
            )

    def _missing(self, piece: Piece) -> Iterable[Piece]:
        """The parts of a piece that are not stored already, beyond a gap that a kill left."""
        key, first, stop = piece
        stream = self._planner.ledger.get(key)
        if stream is None or not stream.has_gap:
            return [piece] if first < stop else []
        runs = (list(run) for stored, run in groupby(range(first, stop), stream.has) if not stored)
        return [Piece(key, run[0], run[-1] + 1) for run in runs]

    def _follows_fault(self, piece: Piece) -> bool:
        return piece.key in self.faults and piece.first > self.faults[piece.key].piece.first

    def _may_start(self) -> bool:
        """Work that has stalled waits until all that ranks before it has answered, or is overdue itself."""
        if not self._backlog:
            return False
        rank = self._stalls.rank(self._backlog.peek().key)
        return rank == Rank() or all(
            self._stalls.rank(call.key) >= rank or self._overdue(call) for call in self._calls.values()
        )

    def _submit(self, engine: Engine, pieces: list[Piece]) -> None:
        ticket = next(self._tickets)
        self._calls[ticket] = call = _Call(pieces, monotonic())
        self._under_way[call.key] += 1
        curves = {piece.key[1]: self._pickled(piece.key[1]) for piece in pieces}
        begun = {key: dict(self.paused[key]) for key, _, _ in pieces if key in self.paused}
        batch = partial(run_batch, curves, pieces, begun)
        if self._batcher.route(call.key).guessed or not self._in_users_problem.isdisjoint(curves):
            routes = (self._batcher.route(piece.key) for piece in pieces)
            step = max(route.seconds * (1 if route.method == "exact" else layout(route).step) for route in routes)
            call.patience = max(STALL_SECONDS, 4 * step)
            engine.watch(ticket, partial(load_curves, curves), batch)
        else:
            engine.submit(ticket, batch)

    def _forget(self, ticket: int) -> list[Piece]:
        call = self._calls.pop(ticket)
        self._under_way[call.key] -= 1
        if not self._under_way[call.key]:
            del self._under_way[call.key]
        self._backlog.release()
        return call.pieces

    def _overdue(self, call: _Call) -> bool:
        return monotonic() - call.started > max(call.patience, self._stalls.rank(call.key).allowance)

    def _check_stalls(self, engine: Engine) -> None:
        """Note the calls that have stalled, and stop the overdue ones that keep other work waiting."""
        now = monotonic()
        stalled = {ticket: call for ticket, call in self._calls.items() if now - call.started > call.patience}
        overdue = {}
        for ticket, call in stalled.items():
            keys = {piece.key for piece in call.pieces}
            if len(keys) > 1:  # run its streams apart, to find the one that does it
                self._stalls.suspect(keys)
                self._withdraw(engine, ticket)
                continue
            self._stalls.note_silence(call.key, now - call.started)
            if now - call.started > _SLOW_SECONDS:
                self._warn_of_silence(call.key, now - call.started)
            if self._overdue(call):
                overdue[ticket] = call
        if not overdue:
            return
        unstarted = {ticket: call for ticket, call in self._calls.items() if call.started == inf}
        window_full = len(self._calls) >= engine.slots and bool(self._backlog or self._suspects)
        if window_full or any(now - call.submitted > PATIENCE_SECONDS for call in unstarted.values()):
            for call in overdue.values():
                self._stalls.note_stop(call.key, now - call.started)
            self._backlog.rerank()
            # The same plug-in's next calls would take the workers that are freed.
            names = {self._names[call.key[1]] for call in overdue.values()}
            next_calls = [ticket for ticket, call in unstarted.items() if self._names[call.key[1]] in names]
            for ticket in (*next_calls, *overdue):
                self._withdraw(engine, ticket)

    def _withdraw(self, engine: Engine, ticket: int) -> None:
        engine.cancel(ticket)
        for piece in self._forget(ticket):
            self._backlog.push(piece, urgent=True)

    def _warn_of_silence(self, key: StreamKey, seconds: float) -> None:
        if (name := self._names[key[1]]) not in self._warned:
            self._warned.add(name)
            log.warning(
                "The %s went %.0f s without an answer at m = %d, and a kill can lose that much of its work. If it "
                "is a plug-in that is meant to be slow, give it an attribute `seconds` with the cost of one call.",
                *(name, seconds, key[2]),
            )

    def _receive(self, ticket: int, result: object) -> list[Tallies]:
        if ticket not in self._calls:  # withdrawn
            return []
        call = self._calls[ticket]
        if isinstance(result, Started):
            call.started = monotonic()
            return []
        pieces = self._forget(ticket)
        if self._stalls.note_answer(call.key):
            self._backlog.rerank()
        if not isinstance(result, Outcome):
            self._isolate(pieces, result)
            return []
        self._batcher.time(pieces, result)
        if result.seconds > max(_SLOW_SECONDS, call.patience):
            self._warn_of_silence(call.key, result.seconds)
        for piece in result.undone:
            self._backlog.push(piece)
        for part in result.paused:
            self.paused.setdefault(part.key, {})[part.first] = part
            self._backlog.push(Piece(part.key, part.first, part.first + 1), urgent=True)  # so that few are paused
        for fault in result.faults:
            self._attempts[fault.piece.key] += 1
            if self._attempts[fault.piece.key] < ATTEMPTS:
                self._backlog.push(fault.piece)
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
        self._planner.failed[key] = self.faults[key].piece.first
        self._credit(key, stop - first)

    def _credit(self, key: StreamKey, blocks: int) -> None:
        self._owed[key] -= blocks
        if not self._owed[key]:
            del self._owed[key], self._asked[key]
            for track in self._waiting.pop(key):
                self._blocked[track] -= 1
                if not self._blocked[track]:
                    self._ready[track] = None
