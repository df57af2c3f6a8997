"""The blocks that wait to be run."""

from collections import defaultdict, deque
from collections.abc import Callable
from heapq import heappop, heappush

from relsmart.execution.stalls import Rank
from relsmart.execution.worker import BlockRange
from relsmart.model.ledger import SeededCell


class Backlog:
    """Streams of one rank take turns, and each gives its earliest blocks: the tables use none that follows a gap.

    Attributes
    ----------
    seconds
        The modelled cost of the waiting blocks of each rank.
    """

    def __init__(self, cost: Callable[[BlockRange], float], rank: Callable[[SeededCell], Rank]) -> None:
        self.seconds: dict[Rank, float] = defaultdict(float)
        self._cost, self._rank = cost, rank
        self._heaps: dict[SeededCell, list[tuple[BlockRange, float]]] = {}
        self._lines: dict[Rank, deque[SeededCell]] = {}
        self._held: list[BlockRange] = []

    def __bool__(self) -> bool:
        """Whether any blocks wait, apart from those that are held."""
        return bool(self._lines)

    def peek(self) -> BlockRange:
        """The range whose turn it is."""
        return self._heaps[self._lines[min(self._lines)][0]][0][0]

    def pop(self) -> tuple[BlockRange, float]:
        """The range whose turn it is, and its cost. The rest of its cell goes to the back of the line."""
        rank = min(self._lines)
        line = self._lines[rank]
        key = line.popleft()
        block_range, seconds = heappop(self._heaps[key])
        self.seconds[rank] -= seconds
        if self._heaps[key]:
            line.append(key)
        else:
            del self._heaps[key]
        if not line:
            del self._lines[rank], self.seconds[rank]
        return block_range, seconds

    def push(self, block_range: BlockRange, *, urgent: bool = False) -> None:
        """Add a range. If it is `urgent`, its cell goes to the front of the line."""
        key, rank, seconds = block_range.key, self._rank(block_range.key), self._cost(block_range)
        line = self._lines.setdefault(rank, deque())
        if key not in self._heaps:
            (line.appendleft if urgent else line.append)(key)
        elif urgent:
            line.remove(key)
            line.appendleft(key)
        heappush(self._heaps.setdefault(key, []), (block_range, seconds))
        self.seconds[rank] += seconds

    def hold(self) -> None:
        """Keep the range whose turn it is out of the line until `release`."""
        self._held.append(self.pop()[0])

    def release(self) -> None:
        while self._held:
            self.push(self._held.pop())

    def rerank(self) -> None:
        """Call this whenever a cell's rank has changed."""
        ranges = [block_range for line in self._lines.values() for key in line for block_range, _ in self._heaps[key]]
        for container in (self._heaps, self._lines, self.seconds):
            container.clear()
        for block_range in ranges:
            self.push(block_range)
