"""What every benchmark shares: a row of the results, and a timer."""

from collections.abc import Callable
from dataclasses import dataclass
from time import perf_counter


@dataclass(frozen=True)
class Row:
    """Our cost beside a peer's, for the same work. Lower is better for both.

    `target` is the least acceptable ratio of the peer's cost to ours. A fixed allowance counts as a peer.
    """

    work: str
    peer: str
    ours: float
    theirs: float
    target: float
    unit: str = "s"

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours


def seconds(call: Callable[[], object], *, repeats: int = 3) -> float:
    """The least wall time of several calls."""
    times = []
    for _ in range(repeats):
        start = perf_counter()
        call()
        times.append(perf_counter() - start)
    return min(times)
