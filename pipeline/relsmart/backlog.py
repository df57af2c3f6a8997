"""The blocks that wait to be run."""

from collections import defaultdict, deque
from collections.abc import Callable
from heapq import heappop, heappush

from relsmart.ledger import StreamKey
from relsmart.stalls import Rank
from relsmart.worker import Piece


class Backlog:
    """Streams of one rank take turns, and each gives its earliest blocks: the tables use none that follows a gap.

    Attributes
    ----------
    seconds
        The modelled cost of the waiting blocks of each rank.
    """

    def __init__(self, cost: Callable[[Piece], float], rank: Callable[[StreamKey], Rank]) -> None:
        self.seconds: dict[Rank, float] = defaultdict(float)
        self._cost, self._rank = cost, rank
        self._heaps: dict[StreamKey, list[tuple[Piece, float]]] = {}
        self._lines: dict[Rank, deque[StreamKey]] = {}
        self._held: list[Piece] = []

    def __bool__(self) -> bool:
        """Whether any blocks wait, apart from those that are held."""
        return bool(self._lines)

    def peek(self) -> Piece:
        """The piece whose turn it is."""
        return self._heaps[self._lines[min(self._lines)][0]][0][0]

    def pop(self) -> tuple[Piece, float]:
        """The piece whose turn it is, and its cost. The rest of its stream goes to the back of the line."""
        rank = min(self._lines)
        line = self._lines[rank]
        key = line.popleft()
        piece, seconds = heappop(self._heaps[key])
        self.seconds[rank] -= seconds
        if self._heaps[key]:
            line.append(key)
        else:
            del self._heaps[key]
        if not line:
            del self._lines[rank], self.seconds[rank]
        return piece, seconds

    def push(self, piece: Piece, *, urgent: bool = False) -> None:
        """Add a piece. If it is `urgent`, its stream goes to the front of the line."""
        key, rank, seconds = piece.key, self._rank(piece.key), self._cost(piece)
        line = self._lines.setdefault(rank, deque())
        if key not in self._heaps:
            (line.appendleft if urgent else line.append)(key)
        elif urgent:
            line.remove(key)
            line.appendleft(key)
        heappush(self._heaps.setdefault(key, []), (piece, seconds))
        self.seconds[rank] += seconds

    def hold(self) -> None:
        """Keep the piece whose turn it is out of the line until `release`."""
        self._held.append(self.pop()[0])

    def release(self) -> None:
        while self._held:
            self.push(self._held.pop())

    def rerank(self) -> None:
        """Call this whenever a stream's rank has changed."""
        pieces = [piece for line in self._lines.values() for key in line for piece, _ in self._heaps[key]]
        for container in (self._heaps, self._lines, self.seconds):
            container.clear()
        for piece in pieces:
            self.push(piece)
