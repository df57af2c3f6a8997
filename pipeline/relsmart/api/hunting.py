"""Hunt for the classes with the highest score."""

import logging
from collections.abc import Callable, Mapping
from itertools import count
from math import inf
from pathlib import Path
from time import monotonic
from typing import Any, Literal

import polars as pl

from relsmart.api.jobs import TICK_SECONDS, Job, JobFailedError, Progress
from relsmart.api.running import engines, run_session
from relsmart.execution.engine import Engine
from relsmart.hunting.atlas import Atlas
from relsmart.hunting.blocks import Block, Strategy, for_engine
from relsmart.hunting.census import Census
from relsmart.hunting.findings import Findings, best_files, best_rows, best_table
from relsmart.hunting.request import MAX_TOP, read_hunt
from relsmart.hunting.rows import schema
from relsmart.hunting.search import Search
from relsmart.hunting.stored import BEST, CLASSES, LAYOUT, SUMMARY, StoredBlocks
from relsmart.store.folder import check_layout, clear_leftovers
from relsmart.store.storage import FolderLike
from relsmart.values.budget import Budget
from relsmart_core.errors import InputError

_FLUSH_SECONDS = 5.0

log = logging.getLogger("relsmart")


class HuntFailedError(JobFailedError):
    """A block raised, or killed its worker. The blocks that were finished are stored."""


def hunt(
    *,
    points: int,
    m: Any,
    maximise: str | Callable[..., Any],
    where: str | Callable[..., Any] | None = None,
    measure: str | list[str] | None = None,
    marginal: Any = None,
    family: Literal["subsets"] | None = None,
    symmetries: Literal["none", "permutations", "all"] | None = None,
    search: bool = False,
    vary_marginal: bool = False,
    evaluations: int | None = None,
    seed: int | None = None,
    top: int | None = None,
    out: FolderLike | None = None,
    inline: bool = False,
    workers: int | None = None,
    address: str | None = None,
    budget: Budget = None,
    refine: bool = False,
    progress: Callable[[Progress], None] | None = None,
) -> pl.DataFrame:
    """Measure many classes exactly, and give the rows of `classes.parquet`, best first.

    On up to 5 points it takes every class, once for each symmetry type. On more it searches, which proves nothing.

    Parameters
    ----------
    points, m
        The number of points, up to 12, and one sample size or several.
    maximise
        An expression in polars SQL over `size`, `vc`, `m` and the exact learners and certifiers, with underscores
        for hyphens. Or a function that asks by name for any of those, for `hypotheses` or for `marginal`.
    where
        A condition in the same form, which may also use `score`. Other rows are dropped.
    measure
        More learners or certifiers, each for a column of its own.
    marginal, family
        As in a spec.
    symmetries
        What a function of `hypotheses` ignores: by default nothing, else the order of the points, or flips too.
    search, vary_marginal
        Search even on few points; search over marginals as well.
    evaluations, seed
        The most classes that a search tries, by default 10,000 or fewer if they are slow; its seed, by default 1.
    top
        How many classes are saved with a spec, by default 5.
    out, inline, workers, address, budget
        As for `run`. The default folder is ``results/hunt-<a hash of the request>``.
    refine
        Go on searching past `evaluations`, until the budget is spent.

    Raises
    ------
    InputError
        Before anything starts.
    HuntFailedError
        If a function raises anything but `ZeroDivisionError`.
    """
    request = {"points": points, "m": m, "maximise": maximise, "where": where, "measure": measure, "top": top}
    request |= {"marginal": marginal, "family": family, "symmetries": symmetries}
    request |= {"search": search, "vary_marginal": vary_marginal, "evaluations": evaluations, "seed": seed}
    with (
        engines(inline=inline, workers=workers, address=address) as engine,
        HuntSession(request, out, budget, refine) as session,
    ):
        findings = run_session(session, engine, progress)
    for caveat in findings.table.footnotes:
        log.warning("%s", caveat)
    return findings.classes()


class HuntSession(Job[Findings]):
    """One run of a hunt. `request` has the arguments of `hunt` that say what to look for."""

    kind, unit = "hunt", "classes"

    def __init__(
        self, request: Mapping[str, Any], out: FolderLike | None = None, budget: Budget = None, refine: bool = False
    ) -> None:
        self.hunt = read_hunt(request)
        self._strategy: Strategy = Search(self.hunt) if self.hunt.search else Census(self.hunt)
        self._identity = self.hunt.identity(self._strategy.block_size)
        super().__init__(out or Path("results", f"hunt-{self._identity[:8]}"), budget, refine)
        self._last = inf if refine and self._strategy.endless else self._strategy.blocks
        if self._last == self.budget == inf:
            raise InputError("A search has no end, so refine needs a budget, such as 30m.")
        self._check_folder()
        self._begun = False

    def _check_folder(self) -> None:
        check_layout(self.storage, LAYOUT)

    @property
    def _measured(self) -> int:
        return sum(self._stored.measured.values())

    def plan(self) -> int:
        self._stored = StoredBlocks(self._writer, self._identity, schema(self.hunt))
        self._strategy.note(self._stored.rows())
        blocks = self._strategy.blocks
        return blocks - sum(block < blocks for block in self._stored.measured) + (self._last == inf)

    def sample(self, engine: Engine, progress: Callable[[Progress], None] | None = None) -> None:
        self._begin()
        strategy, stored = self._strategy, self._stored
        missing = (block for block in count() if block not in stored.measured)
        upcoming, pending = next(missing), set[int]()
        start = flushed = monotonic()
        done, already = 0, self._measured

        def report(total: int) -> None:
            if progress is not None:
                progress(Progress(done, max(total, 1), 0, 0))

        try:
            while (pending or upcoming < self._last) and not self._stopped and monotonic() - start < self.budget:
                by_budget = int(done * self.budget / (monotonic() - start + 1e-9)) if self._last == inf else 0
                report(max(strategy.classes - already, by_budget, done + 1))
                while upcoming < self._last and len(pending) < engine.slots:
                    if strategy.needs(upcoming) > min(pending, default=upcoming):
                        break
                    engine.submit(upcoming, for_engine(strategy.work(upcoming)))
                    pending.add(upcoming)
                    upcoming = next(missing)
                for number, block in engine.collect(TICK_SECONDS):
                    if not isinstance(block, Block):
                        raise HuntFailedError(f"Block {number} failed. The finished ones are stored.\n{block}")
                    pending.remove(number)
                    stored.add(number, block)
                    strategy.note(block.rows)
                    done += block.measured
                if monotonic() - flushed > _FLUSH_SECONDS:
                    stored.flush()
                    flushed = monotonic()
        finally:
            stored.flush()
        report(done if strategy.endless else strategy.classes - already)

    def aggregate(self) -> None:
        """Rank the rows, and write `classes.parquet`."""
        self._begin()
        self._stored.tidy()
        self._atlas = Atlas(self.hunt, self._stored.take_rows())
        self._writer.write(CLASSES, self._atlas.parquet())

    def fit(self) -> Findings:
        """Save the best few classes, each with a spec, and the table of them."""
        best = best_rows(self._atlas)
        files = best_files(self.hunt, self._identity, best)
        for name, data in files.items():
            self._writer.write(name, data)
        ours = {f"{BEST}/{rank}.{suffix}" for rank in range(1, MAX_TOP + 1) for suffix in ("csv", "toml")}
        for name in ours.intersection(f"{BEST}/{name}" for name in self._writer.names(BEST)) - files.keys():
            self._writer.delete(name)
        total = None if self.hunt.search else self._strategy.classes
        table = best_table(self._atlas, best, measured=self._measured, total=total)
        self._writer.write(SUMMARY, f"{table.text()}\n".encode())
        self._findings = Findings(table, (CLASSES, *(name for name in files if name.endswith(".toml"))), self._atlas)
        return self._findings

    def markdown(self) -> str:
        return self._findings.table.markdown()

    def _begin(self) -> None:
        """Make the run's first changes to the folder, once."""
        if not self._begun:
            self._begun = True
            if self._stored.follows_another:
                log.warning("This hunt replaces the tables of another. That one's work stays stored for its command.")
            begun = f"A hunt for the highest {self.hunt} has begun. It writes its tables when its run ends.\n"
            self._writer.write(SUMMARY, begun.encode())
            clear_leftovers(self._writer, LAYOUT)
