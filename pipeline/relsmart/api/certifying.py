"""The labels that suffice, certified from the unlabelled rows of a spec's `points`."""

import logging
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import ceil
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from relsmart.inputs.points import read_points
from relsmart.specs.loading import SpecLike, load_spec
from relsmart.specs.spec import Spec, SweepSpec
from relsmart.store.records import write_table
from relsmart.store.storage import FolderLike, Storage
from relsmart.values.display import MISSING, Table, fixed
from relsmart.values.sizes import as_list
from relsmart_core.certifiers.from_rows import MAX_ON_SUBSET, labels_needed
from relsmart_core.classes.on_points import FEATURE_CLASSES
from relsmart_core.errors import InputError

if TYPE_CHECKING:
    from matplotlib.axes import Axes

ERRORS = (0.2, 0.1, 0.05)
LEAST_ERROR = 0.005

_NEEDS = {"error": pl.Float64, "labels": pl.Int64, "certified": pl.Float64}
_NEEDS |= {"labels_95": pl.Int64, "labels_any": pl.Int64}
_CURVE = ["labels", "certificate", "lo", "hi", "subsets", "exact"]
_PROMISE = (
    "The promise: label that many fresh rows from the population that these came from, and train OIG, the "
    "one-inclusion-graph learner. If some member of the class gives every label rightly, OIG's error on a new row is "
    "at most the certified one, in expectation. A single training set can do worse, and noisy labels are not covered. "
    "The rows must be independent draws.",
    "'labels' allows for the sampling of subsets, and holds on average over the rows that you might have had. "
    "'95% sure' holds even if your rows were a lucky draw. 'any population' comes from the VC dimension alone.",
)

log = logging.getLogger("relsmart")


@dataclass(frozen=True, repr=False)
class Certificate:
    """What `certify` found. It prints as a table, with the promise in words.

    Attributes
    ----------
    needs
        A row for each error: `labels`, `certified`, `labels_95` and `labels_any`. docs/data.md explains them.
    curve
        The mean `certificate` at each number of `labels` tried, with bounds `lo` and `hi`.
    dimension
        An upper bound on the class's VC dimension.
    files
        What was written.
    """

    problem: str
    rows: int
    columns: tuple[str, ...]
    dimension: int
    needs: pl.DataFrame
    curve: pl.DataFrame
    files: tuple[str, ...] = ()

    @property
    def title(self) -> str:
        return f"{self.problem} on {self.rows:,} rows of {len(self.columns)} column{'s' * (len(self.columns) > 1)}"

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """The certified error against the number of labels."""
        from relsmart.figures.certified import plot_certified  # Matplotlib is slow to import

        ax = plot_certified(self.curve, self.needs, self.dimension, ax)
        ax.set_title(self.title)
        return ax

    def __repr__(self) -> str:
        lines = [
            [f"{error:g}", *self._found(labels, certified), f"{sure:,}", f"{anywhere:,}"]
            for error, labels, certified, sure, anywhere in self.needs.iter_rows()
        ]
        header = ["error", "labels", "certified", "95% sure", "any population"]
        table = Table(f"The labels that suffice for {self.title}", header, lines).text()
        notes = [self._shortfall()] * self.needs["labels"].has_nulls() + list(_PROMISE)
        return "\n\n".join([table, *(textwrap.fill(note, 100, break_on_hyphens=False) for note in notes)])

    @staticmethod
    def _found(labels: int | None, certified: float | None) -> tuple[str, str]:
        if labels is None or certified is None:
            return MISSING, MISSING
        return f"{labels:,}", fixed(ceil(round(certified * 1000, 6)) / 1000)

    def _shortfall(self) -> str:
        labels, lowest = self._found(*self.curve.sort("hi").select("labels", "hi").row(0))
        reached = f"The lowest error that they certify is {lowest}, with {labels} label(s)"
        if self.curve["labels"][-1] + 1 == self.rows:
            enough = max(self.needs["labels_any"]) + 1
            return (
                f"A dash means that the rows are too few: it takes k + 1 rows to certify k labels. {reached}. "
                f"Add unlabelled rows ({enough:,} always do), or use the last two columns."
            )
        return (
            f"A dash means that the class is too large to list on enough of the rows: it has over {MAX_ON_SUBSET:,} "
            f"labelings. {reached}. Use fewer columns, or the last two columns of the table."
        )


def certify(
    spec: SpecLike,
    *,
    errors: float | Sequence[float] = ERRORS,
    overrides: Mapping[str, Any] | None = None,
    out: FolderLike | None = None,
) -> Certificate:
    """How many labels bring OIG's certified error down to each of `errors`, from unlabelled rows alone.

    It reads the spec's `problem`, `points`, `columns` and `seed`, and `n` if `points` is a function.

    Parameters
    ----------
    out
        A folder in which to write the two tables, and the figure as PDF and PNG.

    >>> certify({"problem": "stumps", "points": range(9)}, errors=0.2).needs["labels"].item()
    4
    """
    goals = as_list(errors)
    if not goals or not all(isinstance(goal, Real) and LEAST_ERROR <= float(goal) < 0.5 for goal in goals):
        raise InputError(f"Got errors = {errors!r}; use numbers from {LEAST_ERROR} up to, but not including, 0.5.")
    sweep = _only_sweep(load_spec(spec, overrides))
    storage = None if out is None else Storage(out)
    given = sweep.points(sweep.n[0]) if callable(sweep.points) and sweep.n else sweep.points
    rows, columns, summary = read_points(given, sweep.columns)
    log.info("%s", summary)
    kind = FEATURE_CLASSES[sweep.problem]
    kind.check(rows, columns)
    needs, averages = labels_needed(np.random.default_rng(sweep.seed), kind, rows, sorted(set(goals), reverse=True))
    tables = pl.DataFrame(needs, _NEEDS, orient="row"), pl.DataFrame(averages, _CURVE, orient="row")
    found = Certificate(kind.name, len(rows), columns, kind.dimension(len(columns)), *tables)
    return found if storage is None else replace(found, files=_write(found, storage))


def _only_sweep(spec: Spec) -> SweepSpec:
    sweep, *others = spec.sweeps
    if others:
        raise InputError(f"The spec has {len(spec.sweeps)} sweeps; certify takes one class on one set of rows.")
    if sweep.problem not in tuple(FEATURE_CLASSES) or sweep.points is None:
        raise InputError(f'certify needs points, such as "data.csv", and a problem among {", ".join(FEATURE_CLASSES)}.')
    if len(sweep.n or ()) != callable(sweep.points):
        raise InputError("certify takes a single n if points is a function of n, and otherwise none.")
    if sweep.marginal is not None:
        raise InputError("certify takes the rows for a sample of the marginal; remove the key marginal.")
    return sweep


def _write(found: Certificate, storage: Storage) -> tuple[str, ...]:
    from relsmart.figures.canvas import new_figure, print_style, render  # Matplotlib is slow to import

    write_table(storage, "certify", found.needs)
    write_table(storage, "certify-curve", found.curve)
    with print_style():
        figure = new_figure()
        found.plot(figure.subplots())
        for kind, data in render(figure, ("pdf", "png")).items():
            storage.write(f"certify.{kind}", data)
    return tuple(f"{storage}/certify{ending}" for ending in (".parquet", "-curve.parquet", ".pdf", ".png"))
