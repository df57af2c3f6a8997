"""Where batches of blocks run."""

from collections.abc import Callable
from typing import Protocol


class EngineError(RuntimeError):
    """The engine can run nothing more, for example because its cluster is gone."""


class Started:
    """What `collect` gives for a watched call that is running. Its result comes later."""


class Engine(Protocol):
    """Runs calls, in any order. A call never raises, and gives the same result when it is repeated."""

    @property
    def slots(self) -> int:
        """How many calls may be pending at once. It follows the size of a cluster."""

    @property
    def workers(self) -> int:
        """How many calls can run at once."""

    def submit(self, ticket: int, call: Callable[[], object]) -> None:
        """Start a call, without waiting for it."""

    def watch(self, ticket: int, warm_up: Callable[[], object], call: Callable[[], object]) -> None:
        """Submit a call that may hang. If it runs for long after `warm_up`, `collect` gives `Started` for it."""

    def cancel(self, ticket: int) -> None:
        """Stop a pending call, whatever it is doing. `collect` may still give a result for it."""

    def collect(self, timeout: float) -> list[tuple[int, object]]:
        """The tickets and results of finished calls, waiting up to `timeout` seconds for the first.

        A call that lost its worker on every retry gives the exception as its result.
        """


class InlineEngine:
    """Runs each call in this process, when its result is asked for. So nothing can stop a call that hangs."""

    slots = workers = 1

    def __init__(self) -> None:
        self._pending: list[tuple[int, Callable[[], object]]] = []

    def submit(self, ticket: int, call: Callable[[], object]) -> None:
        self._pending.append((ticket, call))

    def watch(self, ticket: int, warm_up: Callable[[], object], call: Callable[[], object]) -> None:
        self.submit(ticket, call)

    def cancel(self, ticket: int) -> None:
        self._pending = [entry for entry in self._pending if entry[0] != ticket]

    def collect(self, timeout: float) -> list[tuple[int, object]]:
        pending, self._pending = self._pending, []
        return [(ticket, call()) for ticket, call in pending]
