"""Compute a spec's tables in memory, with no folder."""

from collections.abc import Callable, Mapping
from time import monotonic
from typing import Any

from relsmart.api.jobs import Progress
from relsmart.api.running import SweepFailedError
from relsmart.execution import failures
from relsmart.execution.dispatch import Dispatcher
from relsmart.execution.engine import Engine, InlineEngine
from relsmart.model.ledger import Ledger
from relsmart.planning.catalog import build_catalog
from relsmart.planning.planner import Planner
from relsmart.specs.loading import SpecLike, load_spec
from relsmart.specs.spec import Spec
from relsmart.store import records
from relsmart.tables.analysis import Analysis
from relsmart.tables.results import Results
from relsmart_core.intervals import TRIALS

_REPORT_SECONDS = 0.25


def evaluate(spec: SpecLike, *, overrides: Mapping[str, Any] | None = None) -> Results:
    """The same results as `run` gives, computed in this process. Nothing is stored, and their `folder` is empty.

    It takes `spec` and `overrides` as `run` does, and raises the same errors.

    >>> evaluate({"problem": "cube", "n": 2, "m": 1, "learners": "erm"}).errors["error"].item()
    0.5
    """
    return _results(analyse(load_spec(spec, overrides), InlineEngine))


def analyse(spec: Spec, engine: Callable[[], Engine], progress: Callable[[Progress], None] | None = None) -> Analysis:
    """Run all that a spec asks for, keeping the tallies in memory. Raises as `evaluate` does.

    `engine` is called once the spec is known to be valid.
    """
    catalog = build_catalog(spec)
    planner = Planner(catalog.manifest.sweeps, Ledger())
    dispatcher = Dispatcher(planner, catalog.curves, planner.advance(), {})
    started, trials, reported = engine(), 0, 0.0
    while dispatcher.busy:
        for tallies in dispatcher.step(started, _REPORT_SECONDS):
            trials += int(tallies.sums[:, 0, TRIALS].sum())
        if progress is not None and (monotonic() - reported > _REPORT_SECONDS or not dispatcher.busy):
            progress(Progress(*planner.progress(), trials, planner.rounds))
            reported = monotonic()
    planner.advance()
    titles = {id_: title for title, id_ in catalog.manifest.titles()}
    if failed := failures.updated([], dispatcher.faults, planner.ledger, titles):
        raise SweepFailedError(_results(Analysis(catalog.manifest, planner.ledger, planner.basis(), failed)))
    return Analysis(catalog.manifest, planner.ledger, planner.basis())


def _results(analysis: Analysis) -> Results:
    history = records.history_rows(analysis.fit_tables["fits"], run=1, rounds=analysis.basis.rounds)
    return analysis.results("", history)
