"""Run a sweep from Python."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import cache
from typing import Any, TypeVar

from relsmart.api.jobs import Job, JobFailedError, Progress
from relsmart.api.session import Session
from relsmart.execution.engine import Engine, InlineEngine
from relsmart.execution.ray_engine import check_options, ray_engine
from relsmart.specs.loading import DEFAULT_PRESET, SpecLike, load_spec
from relsmart.store.storage import FolderLike
from relsmart.tables.results import Results
from relsmart.values.budget import Budget
from relsmart_core.errors import InputError

Result = TypeVar("Result")


class SweepFailedError(JobFailedError):
    """Some cells raised. The others are finished, and `results` has them."""

    def __init__(self, results: Results) -> None:
        first = results.failures[0]
        place = f"stored in {results.folder}" if results.folder else "in this error's `results`"
        super().__init__(
            f"{len(results.failures)} cell(s) failed; the others are {place}. The first is "
            f"{first.what}, cell {first.cell}, block {first.block}:\n{first.traceback}"
        )
        self.results = results


def run(
    spec: SpecLike = DEFAULT_PRESET,
    out: FolderLike | None = None,
    *,
    inline: bool = False,
    workers: int | None = None,
    address: str | None = None,
    budget: Budget = None,
    refine: bool = False,
    overrides: Mapping[str, Any] | None = None,
    progress: Callable[[Progress], None] | None = None,
) -> Results:
    """Run a sweep, or what a folder still lacks of it, and give its tables.

    Parameters
    ----------
    spec
        A preset's name, a TOML file, or a dict with the same keys.
    out
        A path or ``s3://`` address; by default ``results/<the spec's name>``.
    inline
        Work in this process, without Ray. The results are the same.
    workers, address
        The size of a local Ray, or an existing cluster. A Ray session that is already running is used.
    budget
        How long to sample, such as ``"30m"``. Rows that it leaves unfinished have the status ``partial``.
    refine
        Go on with refinement rounds until the budget is spent.
    overrides
        Keys that replace the spec's, such as ``{"precision": 0.001}``.

    Raises
    ------
    InputError
        Before anything starts.
    SweepFailedError
        After all else is finished, if some cell raised on every attempt.
    """
    with (
        engines(inline=inline, workers=workers, address=address) as engine,
        Session(load_spec(spec, overrides), out, budget, refine) as session,
    ):
        results = run_session(session, engine, progress)
    if results.failures:
        raise SweepFailedError(results)
    return results


def run_session(
    session: Job[Result], engine: Callable[[], Engine], progress: Callable[[Progress], None] | None = None
) -> Result:
    """The four stages in turn, on a sweep or a hunt that is entered."""
    if session.plan():
        session.sample(engine(), progress)
    session.aggregate()
    return session.fit()


def check_engine(*, inline: bool, workers: int | None, address: str | None) -> None:
    if inline and (workers is not None or address is not None):
        raise InputError("inline works in this process; leave out workers and address, or leave out inline.")
    check_options(workers=workers, address=address)


@contextmanager
def engines(*, inline: bool, workers: int | None, address: str | None) -> Iterator[Callable[[], Engine]]:
    """A way to get the engine, which starts only if there is work for it."""
    check_engine(inline=inline, workers=workers, address=address)

    def start() -> AbstractContextManager[Engine]:
        return nullcontext(InlineEngine()) if inline else ray_engine(workers=workers, address=address)

    with ExitStack() as stack:
        yield cache(lambda: stack.enter_context(start()))
