"""What the command shows: progress and notices on standard error, results on standard output."""

import json
import logging
import shlex
import sys
import textwrap
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from math import isinf
from time import monotonic
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    import polars as pl

    from relsmart.api.jobs import Progress
    from relsmart.tables.results import Results

_LOG_LINE_SECONDS = 10.0


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(record.getMessage())


def note(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def show_notices() -> None:
    log = logging.getLogger("relsmart")
    log.handlers, log.propagate = [_Notices()], False
    log.setLevel(logging.INFO)


@contextmanager
def progress_display(budget: float, unit: str = "cells") -> Iterator[Callable[["Progress"], None]]:
    """A bar with the time left on a terminal, and a plain line now and then in a log."""
    start: float | None = None

    def describe(progress: "Progress") -> str:
        nonlocal start
        start = start or monotonic()
        elapsed = monotonic() - start
        left = elapsed * (progress.total - progress.done) / progress.done if progress.done else float("inf")
        left = max(min(left, budget - elapsed), 0)
        words = [f"{progress.done:,} of about {progress.total:,} {unit}"]
        words += [f"{progress.trials:.3g} trials"] if progress.trials else []
        words += [f"round {progress.rounds + 1}"] if progress.rounds else []
        return ", ".join(words if isinf(left) else [*words, f"{timedelta(seconds=round(left))} left"])

    if sys.stderr.isatty():
        from rich import progress as bars
        from rich.console import Console

        columns = (
            bars.SpinnerColumn(),
            bars.BarColumn(20),
            bars.TextColumn("{task.description}", markup=False),
        )
        with bars.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            task = bar.add_task("starting", total=None)
            yield lambda now: bar.update(task, completed=now.done, total=now.total, description=describe(now))
        return

    printed = -_LOG_LINE_SECONDS

    def log_line(progress: "Progress") -> None:
        nonlocal printed
        line, finished = describe(progress), progress.done >= progress.total
        if finished or monotonic() - printed > max(_LOG_LINE_SECONDS, (monotonic() - (start or 0)) / 20):
            note(line)
            printed = monotonic()

    yield log_line


def print_results(results: "Results") -> None:
    """The main table and where the files are. What is unfinished or failed goes to standard error."""
    from relsmart.store.stored_tables import FIGURE
    from relsmart.tables.results import TABLES

    files = [f"{name}.parquet" for name in TABLES] + [FIGURE] * results.crossings["fitted"].any()
    click.echo(f"{results}\n")
    click.echo("\n".join(f"{results.folder}/{name}" for name in files))
    if results.failures:
        note(f"\n{results.failures[0].traceback}")
        for failure in results.failures[:10]:
            note(f"Failed: {failure.summary}")
        replay = shlex.join(["relsmart", "replay", results.folder])
        note(f"{len(results.failures)} cell(s) failed. `{replay}` repeats the first in one process.")
    elif results.cells_left:
        note(f"\n{results.cells_left:,} cell(s) still need trials. Run it again to go on.")


def print_frame(frame: "pl.DataFrame", title: str, notes: tuple[str, ...] = ()) -> None:
    from relsmart.values.display import Table, size

    def show(value: object) -> str:
        if isinstance(value, int):
            return f"{value:,}"
        return size(value) if value is None or isinstance(value, float) else str(value)

    rows = [[show(value) for value in row] for row in frame.iter_rows()]
    click.echo(Table(title, [name.replace("_", " ") for name in frame.columns], rows, notes).text())


def print_claims(claims: "pl.DataFrame", folder: str) -> None:
    """A paragraph for each claim, since the statements are too long for columns."""
    from relsmart.values.display import size

    click.echo(f"The paper's statements at n = {size(claims['n'][0])} and β = {size(claims['beta'][0])}")
    for claim in claims.iter_rows(named=True):
        verdict = claim["verdict"]
        if verdict == "not yet in force":
            verdict += f" (from n = {size(claim['from_n'])})" if claim["from_n"] else " (nor at any n tried)"
        numbers = (
            f"Computed {size(claim['value'])} ({claim['method']}); claimed {claim['relation']} {size(claim['bound'])}."
        )
        click.echo(f"\n{claim['claim']}: {verdict}")
        for text in (claim["statement"], f"{numbers} {claim['detail']}"):
            click.echo(textwrap.fill(text, 100, initial_indent="    ", subsequent_indent="    "))
    counts = ", ".join(f"{count} {verdict}" for verdict, count in claims["verdict"].value_counts(sort=True).rows())
    click.echo(f"\n{counts}.\n{folder}/claims.parquet")


def as_csv(frame: "pl.DataFrame") -> str:
    """CSV in which text that a spreadsheet would run as a formula starts with an apostrophe."""
    import polars as pl

    return frame.with_columns(pl.col(pl.String).str.replace(r"^(\s*[=+@-]|[\t\r])", "'${1}")).write_csv()


def print_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2))
