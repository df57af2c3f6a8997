"""Between the planner and an engine: turn demands into calls, and outcomes into tallies."""

import logging
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import count, groupby
from math import inf
from time import monotonic

from relsmart.execution.batching import Batcher
from relsmart.execution.engine import Engine, Started
from relsmart.execution.stalls import STALL_SECONDS, Rank, Stalls
from relsmart.execution.worker import PATIENCE_SECONDS, BatchResult, BlockRange, Fault, Races, load_curves, run_batch
from relsmart.model.ledger import Paused, SeededCell, Tallies
from relsmart.planning.blocks import contenders_of, layout
from relsmart.planning.planner import CurveJob, Demand, Planner
from relsmart.plugins.shipping import dumps
from relsmart_core.protocols import Curve
from relsmart_core.registry import PROBLEMS

ATTEMPTS = 3
_SLOW_SECONDS = 30

log = logging.getLogger("relsmart")


@dataclass(slots=True)
class _Call:
    """A batch that the engine has. Only a watched one gets a `started`, and it has stalled `patience` after that."""

    ranges: list[BlockRange]
    submitted: float
    patience: float = inf
    started: float = inf

    @property
    def key(self) -> SeededCell:
        return self.ranges[0].key


class Dispatcher:
    """Keeps an engine busy with what the planner asks for, during the next `seconds`.

    Attributes
    ----------
    faults
        The cells that raised on every attempt.
    paused
        The blocks that a worker handed back unfinished, in this run or an earlier one.
    stalled
        The cells that give no answer, and the longest that a call on each has run.
    """

    def __init__(
        self,
        planner: Planner,
        curves: Mapping[str, Curve],
        demands: Iterable[Demand],
        paused: Paused,
        seconds: float = inf,
    ) -> None:
        self._names = {job.curve.id: f"{job.curve.role} {job.curve.name}" for job in planner.jobs}
        self._in_users_problem = {job.curve.id for job in planner.jobs if job.instance.problem not in PROBLEMS}
        self._stalls = Stalls(self._names)
        self._batcher = Batcher(curves, planner.ledger, self._stalls, paused, seconds)
        self._backlog = self._batcher.backlog
        self.faults: dict[SeededCell, Fault] = {}
        self.paused = paused
        self.stalled = self._stalls.silent
        self._planner = planner
        self._pickled: Callable[[str], bytes] = lru_cache(4096)(lambda id_: dumps(curves[id_]))
        self._suspects: deque[BlockRange] = deque()
        self._calls: dict[int, _Call] = {}
        self._under_way = Counter[SeededCell]()
        self._tickets = count()
        self._checked = -inf
        self._warned: set[str] = set()
        self._attempts = Counter[SeededCell]()
        self._asked: dict[SeededCell, int] = {}
        self._owed: dict[SeededCell, int] = {}
        self._waiting: dict[SeededCell, list[CurveJob]] = defaultdict(list)
        self._blocked = Counter[CurveJob]()
        self._ready: dict[CurveJob, None] = {}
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
            elif self._follows_fault(block_range := self._backlog.peek()):
                self._backlog.pop()
                self._credit(block_range.key, block_range.stop - block_range.first)
            elif ranges := self._batcher.take(slots, self._under_way, crowded=len(self._calls) >= engine.workers):
                self._submit(engine, ranges)
        if monotonic() - self._checked > STALL_SECONDS / 20:
            self._checked = monotonic()
            self._check_stalls(engine)
        results = engine.collect(timeout) if self._calls else []
        return [tallies for ticket, result in results for tallies in self._receive(ticket, result)]

    def _enqueue(self, demands: Iterable[Demand]) -> None:
        for job, key, trials in demands:
            if key in self.faults and key not in self._owed:
                continue
            route = self._batcher.route(key)
            cell_tallies = self._planner.ledger.get(key)
            first = max(self._asked.get(key, 0), cell_tallies.blocks if cell_tallies else 0)
            stop = 1 if route.method == "exact" else self._ready_blocks(key, trials)
            if key not in self._owed:
                stop = max(stop, first + 1)
            for block_range in self._missing(BlockRange(key, first, stop)):
                self._backlog.push(block_range)
                self._owed[key] = self._owed.get(key, 0) + block_range.stop - block_range.first
            self._asked[key] = max(first, stop)
            self._waiting[key].append(job)
            self._blocked[job] += 1

    def _ready_blocks(self, key: SeededCell, trials: int) -> int:
        """The blocks that hold so many trials, up to the first checkpoint whose contenders are not known yet."""
        blocks, cell_tallies = self._batcher.layout(key), self._planner.ledger.get(key)
        return min(blocks.blocks_for(trials), blocks.stage(cell_tallies.blocks if cell_tallies else 0).stop)

    def _races(self, ranges: list[BlockRange]) -> Races:
        layouts = ((key, first, self._batcher.layout(key)) for key, first, _ in ranges)
        ledger = self._planner.ledger
        return {
            key: contenders_of(blocks, first, ledger.get(key)) for key, first, blocks in layouts if blocks.checkpoints
        }

    def _missing(self, block_range: BlockRange) -> Iterable[BlockRange]:
        """The parts of a range that are not stored already, beyond a gap that a kill left."""
        key, first, stop = block_range
        cell_tallies = self._planner.ledger.get(key)
        if cell_tallies is None or not cell_tallies.has_gap:
            return [block_range] if first < stop else []
        runs = (list(run) for stored, run in groupby(range(first, stop), cell_tallies.has) if not stored)
        return [BlockRange(key, run[0], run[-1] + 1) for run in runs]

    def _follows_fault(self, block_range: BlockRange) -> bool:
        return block_range.key in self.faults and block_range.first > self.faults[block_range.key].block_range.first

    def _may_start(self) -> bool:
        """Work that has stalled waits until all that ranks before it has answered, or is overdue itself."""
        if not self._backlog:
            return False
        rank = self._stalls.rank(self._backlog.peek().key)
        return rank == Rank() or all(
            self._stalls.rank(call.key) >= rank or self._overdue(call) for call in self._calls.values()
        )

    def _submit(self, engine: Engine, ranges: list[BlockRange]) -> None:
        ticket = next(self._tickets)
        self._calls[ticket] = call = _Call(ranges, monotonic())
        self._under_way[call.key] += 1
        curves = {block_range.key[1]: self._pickled(block_range.key[1]) for block_range in ranges}
        begun = {key: dict(self.paused[key]) for key, _, _ in ranges if key in self.paused}
        batch = partial(run_batch, curves, ranges, begun, self._races(ranges))
        if self._batcher.route(call.key).guessed or not self._in_users_problem.isdisjoint(curves):
            routes = (self._batcher.route(block_range.key) for block_range in ranges)
            step = max(route.seconds * (1 if route.method == "exact" else layout(route).step) for route in routes)
            call.patience = max(STALL_SECONDS, 4 * step)
            engine.watch(ticket, partial(load_curves, curves), batch)
        else:
            engine.submit(ticket, batch)

    def _forget(self, ticket: int) -> list[BlockRange]:
        call = self._calls.pop(ticket)
        self._under_way[call.key] -= 1
        if not self._under_way[call.key]:
            del self._under_way[call.key]
        self._backlog.release()
        return call.ranges

    def _overdue(self, call: _Call) -> bool:
        return monotonic() - call.started > max(call.patience, self._stalls.rank(call.key).allowance)

    def _check_stalls(self, engine: Engine) -> None:
        """Note the calls that have stalled, and stop the overdue ones that keep other work waiting."""
        now = monotonic()
        stalled = {ticket: call for ticket, call in self._calls.items() if now - call.started > call.patience}
        overdue = {}
        for ticket, call in stalled.items():
            keys = {block_range.key for block_range in call.ranges}
            if len(keys) > 1:  # run its cells apart, to find the one that does it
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
        for block_range in self._forget(ticket):
            self._backlog.push(block_range, urgent=True)

    def _warn_of_silence(self, key: SeededCell, seconds: float) -> None:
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
        ranges = self._forget(ticket)
        if self._stalls.note_answer(call.key):
            self._backlog.rerank()
        if not isinstance(result, BatchResult):
            self._isolate(ranges, result)
            return []
        self._batcher.time(ranges, result)
        if result.seconds > max(_SLOW_SECONDS, call.patience):
            self._warn_of_silence(call.key, result.seconds)
        for block_range in result.undone:
            self._backlog.push(block_range)
        for part in result.paused:
            self.paused.setdefault(part.key, {})[part.first] = part
            self._backlog.push(BlockRange(part.key, part.first, part.first + 1), urgent=True)  # so that few are paused
        for fault in result.faults:
            self._attempts[fault.block_range.key] += 1
            if self._attempts[fault.block_range.key] < ATTEMPTS:
                self._backlog.push(fault.block_range)
            else:
                self._give_up(fault)
        for tallies in result.tallies:
            self._planner.ledger.add(tallies)
            self._credit(tallies.key, len(tallies.sums))
            self._unpause(tallies.key)
        return result.tallies

    def _unpause(self, key: SeededCell) -> None:
        cell_tallies = self._planner.ledger[key]
        if left := {block: part for block, part in self.paused.pop(key, {}).items() if not cell_tallies.has(block)}:
            self.paused[key] = left

    def _isolate(self, ranges: list[BlockRange], error: object) -> None:
        """A batch killed its worker every time. Run its ranges alone, to find the one that does it."""
        key, first, stop = ranges[0]
        if len(ranges) > 1:
            self._suspects.extend(ranges)
        elif stop - first > 1 and key not in self.faults:
            middle = (first + stop) // 2
            self._suspects.extend([BlockRange(key, first, middle), BlockRange(key, middle, stop)])
        else:
            self._give_up(Fault(ranges[0], f"The worker died on every attempt.\n{type(error).__name__}: {error}"))

    def _give_up(self, fault: Fault) -> None:
        key, first, stop = fault.block_range
        self.faults[key] = min(fault, self.faults.get(key, fault))
        self._planner.failed[key] = self.faults[key].block_range.first
        self._credit(key, stop - first)

    def _credit(self, key: SeededCell, blocks: int) -> None:
        self._owed[key] -= blocks
        if not self._owed[key]:
            del self._owed[key], self._asked[key]
            for job in self._waiting.pop(key):
                self._blocked[job] -= 1
                if not self._blocked[job]:
                    self._ready[job] = None
