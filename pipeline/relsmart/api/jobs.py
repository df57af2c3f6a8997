"""What a sweep and a hunt have in common: a folder held under a lease, and four stages of work on it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeVar

from relsmart.execution.engine import Engine
from relsmart.store.lease import lease
from relsmart.store.storage import FolderLike, Storage
from relsmart.values.budget import Budget, budget_seconds

TICK_SECONDS = 0.25

Result = TypeVar("Result", covariant=True)


class JobFailedError(RuntimeError):
    """Some of a job's work raised. What was finished is stored."""


class Progress(NamedTuple):
    """How far this run is. `total` is a guess while a search goes on. A hunt has no `trials`."""

    done: int
    total: int
    trials: int
    rounds: int


class Job(ABC, Generic[Result]):
    """One run on one folder. Entering takes the folder; then come `plan`, `sample`, `aggregate` and `fit`.

    Nothing but the lease is written before `sample` or `aggregate`. So a run that is refused until then, say for
    its cluster's address, leaves the folder as it was.

    Attributes
    ----------
    kind
        What users call this sort of job.
    unit
        What its progress counts.
    """

    kind: ClassVar[str]
    unit: ClassVar[str]

    def __init__(self, out: FolderLike, budget: Budget, refine: bool) -> None:
        self.budget = budget_seconds(budget)
        self.refine = refine
        self.storage = Storage(out)
        self._stopped = False

    @property
    def folder(self) -> str:
        return str(self.storage)

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._writer = stack.enter_context(lease(self.storage))
            self._check_folder()
            self._held = stack.pop_all()
        return self

    def __exit__(self, *error: Any) -> None:
        self._held.__exit__(*error)

    def stop(self) -> None:
        """Make `sample` return promptly. Any thread or signal handler may call it."""
        self._stopped = True

    @abstractmethod
    def _check_folder(self) -> None:
        """Once the folder is held, refuse all in it that would stop the run half-way."""

    @abstractmethod
    def plan(self) -> int:
        """Read what is stored, and count the pieces of work that are due now."""

    @abstractmethod
    def sample(self, engine: Engine, progress: Callable[[Progress], None] | None = None) -> None:
        """Do that work, storing it every few seconds, until it is done or the budget is spent."""

    @abstractmethod
    def aggregate(self) -> None:
        """Write the tables of what was measured."""

    @abstractmethod
    def fit(self) -> Result:
        """Write and give the conclusions."""

    @abstractmethod
    def markdown(self) -> str:
        """The main table of the conclusions, after `fit`."""
