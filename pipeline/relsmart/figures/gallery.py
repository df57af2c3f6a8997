"""Which figures a set of results calls for."""

import re
from collections.abc import Callable, Iterator
from math import ceil
from typing import Any, NamedTuple

import polars as pl
from matplotlib.axes import Axes

from relsmart.figures import plots
from relsmart.figures.along import numeric_axes
from relsmart.figures.canvas import describe, make_room, new_figure, print_style, render
from relsmart.figures.frontier import frontier_panels, plot_frontier
from relsmart.model.schemas import GOAL, SERIES
from relsmart.tables.results import Results

MOST_PANELS = 12
FORMATS = ("pdf", "svg", "png")


class Section(NamedTuple):
    """One kind of figure, with a panel for each entry of `panels`."""

    name: str
    title: str
    caption: str
    plot: Callable[..., Axes]
    panels: list[dict[str, Any]]


class Drawing(NamedTuple):
    name: str
    description: str
    files: dict[str, bytes]


def sections(results: Results) -> list[Section]:
    """The kinds of figure that have something to show. With several goals, the fits shown are the first's."""
    crossings, fits = results.crossings, results.fits
    cells = pl.concat([table.drop_nulls("lo").select(SERIES) for table in (results.errors, results.certificates)])
    runs = results.history.filter(plots.HAS_SLOPE).filter(pl.col("run").n_unique().over(SERIES) > 1)
    etas = crossings.drop_nulls(["ceiling", "m_learned"]).filter(pl.col("eta").n_unique().over(SERIES) > 1)
    paired = _paired(results)
    found = [
        Section(
            "blowup",
            "The blowup",
            "Each point is one size n. The solid line is the fit over the larger sizes, and the legend gives its "
            "slope; it is dotted if that is no exponent. The brackets of both crossings are drawn, and are often "
            "smaller than the markers. On the line of m itself there is no blowup, and against a sound certifier "
            "OIG stays under the ceiling of Theorem 3.2. A grey band runs from floor's crossing to a sound "
            "certifier's, so it holds that of the best possible certifier; it is thin where they agree.",
            plots.plot_blowup,
            paired,
        ),
        Section(
            "frontier",
            "Labels against points",
            "At the largest n, the draws that each learner needs when only so many are labelled. A cross marks a "
            "budget with which the search found that no number of draws brings the curve down.",
            plot_frontier,
            frontier_panels(results),
        ),
        Section(
            "ratio",
            "The blowup as n grows",
            "A level line is a bounded blowup. A number in the legend is the exponent.",
            plots.plot_ratio,
            _panels(crossings.filter("fitted"), ["beta"], goal=True)
            if fits["status"].is_in(["bounded", "unbounded"]).any()
            else [],
        ),
        Section(
            "need",
            "Sample need beside the ceiling of Theorem 3.2",
            "At the largest n. The gap between the two is the slack that the theorem's constants leave.",
            plots.plot_need,
            _panels(etas, SERIES),
        ),
        Section(
            "exponents",
            "Exponent against β or a parameter",
            "Bars are 95% intervals for the slope over the sizes fitted, and are often smaller than the markers.",
            plots.plot_exponents,
            _exponent_panels(fits.filter(plots.HAS_SLOPE)),
        ),
        Section(
            "local-slopes",
            "Local slope against n",
            "The slope between neighbouring sizes. Where it still drifts, the exponent has not reached its limit.",
            plots.plot_local_slopes,
            _panels(crossings.filter("fitted").drop_nulls("local_slope"), SERIES, goal=True),
        ),
        Section(
            "curves",
            "Learning curves",
            "At the largest n, with 95% intervals, or the ends of a cell that is a bracket. A search's probes "
            "stop once they are clearly on one side of the threshold, so some intervals are wide. Lines only join "
            "the points. A certificate must come down to the level, and an error to α·level + η.",
            plots.plot_curves,
            _panels(cells, SERIES),
        ),
        Section(
            "history",
            "From run to run",
            "Each run's exponent and 95% interval, as a difference from the latest exponent.",
            plots.plot_history,
            _panels(runs, SERIES, goal=True),
        ),
    ]
    return [section for section in found if section.panels]


def draw(results: Results, section: Section) -> Iterator[Drawing]:
    """The section's first panels, each as a figure one column wide, in every format."""
    for number, where in enumerate(section.panels[:MOST_PANELS], 1):
        with print_style():
            figure = new_figure()
            section.plot(results, figure.add_subplot(), **where)
            make_room(figure)
            files = render(figure, FORMATS)
        yield Drawing(f"{section.name}-{number}", f"{section.title}: {describe(where)}", files)


def blowup_png(results: Results) -> bytes:
    """The first blowup panels in one picture."""
    panels = _paired(results)[:4]
    columns = min(len(panels), 2)
    rows = ceil(len(panels) / columns)
    with print_style():
        figure = new_figure(columns, rows)
        for number, where in enumerate(panels, 1):
            plots.plot_blowup(results, figure.add_subplot(rows, columns, number), **where)
        make_room(figure, rows)
        return render(figure, ["png"], dpi=150)["png"]


def _exponent_panels(fits: pl.DataFrame) -> list[dict[str, Any]]:
    """One for each instance that has a β or a numeric parameter."""
    panels = _panels(fits, SERIES[:2], goal=True)
    return [where for where in panels if numeric_axes(fits.filter(**where))]


def _paired(results: Results) -> list[dict[str, Any]]:
    return _panels(results.crossings.filter("fitted"), SERIES, goal=True)


def _panels(rows: pl.DataFrame, keys: Any, *, goal: bool = False) -> list[dict[str, Any]]:
    return rows.unique(list(keys), keep="first", maintain_order=True).select(*keys, *(GOAL if goal else ())).to_dicts()


def is_drawing(name: str) -> bool:
    """Whether a file's name is one that `draw` gives."""
    kinds = "blowup|frontier|ratio|need|exponents|local-slopes|curves|history"
    return bool(re.fullmatch(rf"({kinds})-\d+\.(pdf|svg|png)", name))
