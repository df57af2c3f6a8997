"""Where batches of blocks run."""

from collections.abc import Callable
from typing import Protocol


class EngineError(RuntimeError):
    """The engine can run nothing more, for example because its cluster is gone."""


class Engine(Protocol):
    """Runs calls, in any order. A call never raises, and gives the same result when it is repeated."""

    @property
    def slots(self) -> int:
        """How many calls may be pending at once. It follows the size of a cluster."""

    def submit(self, ticket: int, call: Callable[[], object]) -> None:
        """Start a call, without waiting for it."""

    def collect(self, timeout: float) -> list[tuple[int, object]]:
        """The tickets and results of finished calls, waiting up to `timeout` seconds for the first.

        A call that lost its worker on every retry gives the exception as its result.
        """


class InlineEngine:
    """Runs each call in this process, when its result is asked for."""

    slots = 1

    def __init__(self) -> None:
        self._pending: list[tuple[int, Callable[[], object]]] = []

    def submit(self, ticket: int, call: Callable[[], object]) -> None:
        self._pending.append((ticket, call))

    def collect(self, timeout: float) -> list[tuple[int, object]]:
        pending, self._pending = self._pending, []
        return [(ticket, call()) for ticket, call in pending]
