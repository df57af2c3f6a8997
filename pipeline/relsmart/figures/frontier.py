"""The frontier of labels against points: the draws that a learner needs, for each label budget."""

from typing import Any

import polars as pl
from matplotlib.axes import Axes

from relsmart.figures.canvas import GUIDE, logarithmic
from relsmart.figures.legend import Panel
from relsmart.model.schemas import FIT_KEY, GOAL, SERIES
from relsmart.tables.picking import pick, select
from relsmart.tables.results import Results
from relsmart.values.parameters import as_text, from_text

_KEY = tuple(key for key in FIT_KEY if key != "certifier")
_NEVER_FROM = 0.88
"""The height, as a share of the axes, above which the crosses stand. It is no value of m."""


def plot_frontier(
    results: Results, ax: Axes | None = None, *, color: Any = None, label: str | None = None, **where: Any
) -> Axes:
    """`m_learned` against the label budget, by default at the largest n.

    A cross in the grey band marks a budget at which the learner's curve does not come down. The axes are logarithmic,
    so a budget of 0 is left out.
    """
    budgets: dict[str, Any] = {key: where.pop(key) for key in ("labels", "parameters.labels") if key in where}
    rows = select(_by_budget(pick(results.crossings, budgets)), where, "crossing under a label budget")
    rows = rows.filter(pl.col("n") == pl.col("n").max())
    panel = Panel(results, ax, color, label)
    ax = panel.ax
    logarithmic(ax, "xy")
    for series, part in panel.split(rows, [*_KEY, "n"]):
        cells = results.errors.join(part, ["problem", "instance", "n", "beta", "learner"], "semi", nulls_equal=True)
        series.caveats += [f"{kind} bound" for kind in cells["bound"].unique().drop_nulls().sort() if kind != "none"]
        found, never = part.drop_nulls("m_learned"), part.filter(pl.col("m_learned").is_null())
        need, lo, hi = (found[f"m_learned{end}"].to_numpy() for end in ("", "_lo", "_hi"))
        ax.errorbar(found["budget"].to_numpy(), need, yerr=[need - lo, hi - need], elinewidth=0.7, **series.style)
        if len(never):
            cross: dict[str, Any] = series.style | {"marker": "x", "linestyle": "none"}
            ax.plot(never["budget"], [(1 + _NEVER_FROM) / 2] * len(never), transform=ax.get_xaxis_transform(), **cross)
    if rows["m_learned"].has_nulls():
        band: dict[str, Any] = {"color": GUIDE, "alpha": 0.2, "linewidth": 0, "label": "never comes down"}
        ax.fill_between([0, 1], _NEVER_FROM, 1, transform=ax.transAxes, **band)
    ax.margins(y=0.3)
    ax.set(xlabel="labels", ylabel="points to learn, m")
    return panel.finish("instance", "beta", "parameters", "n")


def frontier_panels(results: Results) -> list[dict[str, Any]]:
    """The keywords of a plot for each series that has a crossing at several budgets, with its first goal."""
    rows = _by_budget(results.crossings)
    shown = (pl.col("budget").n_unique() > 1) & pl.col("m_learned").is_not_null().any()
    return rows.filter(shown.over(SERIES)).unique(SERIES, keep="first", maintain_order=True)[*SERIES, *GOAL].to_dicts()


def _by_budget(crossings: pl.DataFrame) -> pl.DataFrame:
    """A row for each learner and budget, with the budget taken out of `parameters`. Unsettled ones are left out."""
    given = {text: dict(from_text(text)) for text in crossings["parameters"].unique()}
    budgets = {text: float(values.pop("labels")) for text, values in given.items() if "labels" in values}
    text = pl.col("parameters")
    return (
        crossings.with_columns(
            budget=text.replace_strict(budgets, default=None, return_dtype=pl.Float64),
            parameters=text.replace({text: as_text(values) for text, values in given.items()}),
        )
        .filter(pl.col("budget") > 0, pl.col("m_learned").is_not_null() | (pl.col("status") == "not-learned"))
        .unique([*_KEY, "n", "budget"], keep="first", maintain_order=True)
        .sort("budget", maintain_order=True)
    )
