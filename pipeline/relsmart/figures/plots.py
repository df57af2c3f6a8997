"""The plots. Each takes results and optional Axes, and returns the Axes.

Other keywords pick rows by a column's values, as in ``plot_blowup(results, beta=0.1, learner=["erm", "oig"])``.
"""

from math import log
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import FixedLocator, MaxNLocator

from relsmart.display import fixed
from relsmart.figures.canvas import GUIDE, axes_or_new, finish, logarithmic, look, select, series
from relsmart.results import Results
from relsmart.schemas import FIT_KEY

_BOTH_CROSS = pl.col("m_certified").is_not_null() & pl.col("m_learned").is_not_null()
_SETTING = ("instance", "beta")
_VISIBLE = 0.01  # a change in an error
_DASHES = (0, (4, 3))
_PREDICTED = (Line2D([], [], color="black", linewidth=0.7, linestyle=_DASHES), "predicted")


def plot_blowup(results: Results, ax: Axes | None = None, **where: Any) -> Axes:
    """`m_learned` against `m_certified`, with each fit, its prediction, and the slopes 1 and 2."""
    rows = select(_with_fits(results).filter(_BOTH_CROSS), where, "pair of crossings")
    ax = axes_or_new(ax)
    logarithmic(ax, "xy")
    entries: list[tuple[Any, str]] = []
    for index, (label, part) in enumerate(series(rows, FIT_KEY)):
        style = look(index)
        x, y = part["m_certified"].to_numpy(), part["m_learned"].to_numpy()
        errors = {"xerr": _arms(part, "m_certified"), "yerr": _arms(part, "m_learned")}
        ax.errorbar(x, y, linestyle="none", **errors, **style)
        entries.append((Line2D([], [], **style), f"{label}: {_verdict(part)}"))
        used = part["fitted"].to_numpy()
        if part["exponent"][0] is not None:
            centre, ends = (np.log(x[used]).mean(), np.log(y[used]).mean()), x[used][[0, -1]]
            ax.plot(ends, _line(centre, part["exponent"][0], ends), color=style["color"], linewidth=1.1)
            if part["predicted"][0] is not None:
                ends = x[[0, -1]]
                heights = _line(centre, part["predicted"][0], ends)
                ax.plot(ends, heights, color="black", linewidth=0.5, linestyle=_DASHES, scaley=False)
    if rows["predicted"].is_not_null().any() and rows["exponent"].is_not_null().any():
        entries.append(_PREDICTED)
    ax.set(xlabel="samples to certify", ylabel="samples to learn", xlim=ax.get_xlim(), ylim=ax.get_ylim())
    corner, ends = (log(ax.get_xlim()[0]), log(ax.get_ylim()[0])), np.array(ax.get_xlim())
    for slope, dots in ((1, (0, (1, 2))), (2, (0, (5, 1.5, 1, 1.5)))):
        (guide,) = ax.plot(ends, _line(corner, slope, ends), color=GUIDE, linewidth=0.6, linestyle=dots, zorder=0)
        entries.append((guide, f"slope {slope}"))
    return finish(ax, rows, entries, *_SETTING)


def plot_ratio(results: Results, ax: Axes | None = None, **where: Any) -> Axes:
    """`m_learned` over `m_certified` against n. It shows bounded and unbounded blowups, which have no slope."""
    rows = select(_with_fits(results).filter(_BOTH_CROSS), where, "pair of crossings").with_columns(
        ratio=pl.col("m_learned") / pl.col("m_certified"),
        ratio_lo=pl.col("m_learned_lo") / pl.col("m_certified_hi"),
        ratio_hi=pl.col("m_learned_hi") / pl.col("m_certified_lo"),
    )
    ax = axes_or_new(ax)
    logarithmic(ax, "xy")
    entries = [
        (_curve(ax, index, part, "n", "ratio"), f"{label}: {_verdict(part)}")
        for index, (label, part) in enumerate(series(rows, FIT_KEY))
    ]
    ax.set(xlabel="points n", ylabel="samples to learn / samples to certify")
    return finish(ax, rows, entries, *_SETTING)


def plot_exponents(results: Results, ax: Axes | None = None, **where: Any) -> Axes:
    """The exponent against β, with the prediction and the paper's bound."""
    rows = select(_exponents(results.fits).drop_nulls("beta"), where, "exponent with a β")
    ax = axes_or_new(ax)
    entries: list[tuple[Any, str]] = []
    for index, (label, part) in enumerate(series(rows, [key for key in FIT_KEY if key != "beta"])):
        entries.append((_curve(ax, index, part, "beta", "exponent", linestyle="none"), label))
        ax.plot(part["beta"], part["predicted"], color="black", linewidth=0.5, linestyle=_DASHES, marker="_")
    if rows["predicted"].is_not_null().any():
        entries.append(_PREDICTED)
    bound = rows.drop_nulls("paper_bound").unique("beta").sort("beta")
    if len(bound):
        (line,) = ax.plot(bound["beta"], bound["paper_bound"], color=GUIDE, linewidth=0.9, marker=".")
        entries.append((line, "the paper's 2 − 14β"))
    betas = rows["beta"].unique().sort().to_list()
    ax.xaxis.set_major_locator(FixedLocator(betas) if len(betas) == 1 else MaxNLocator(5))
    ax.set(xlabel="β", ylabel="exponent")
    return finish(ax, rows, entries, "instance")


def plot_local_slopes(results: Results, ax: Axes | None = None, **where: Any) -> Axes:
    """The slope between neighbouring sizes against n, which shows finite-size drift."""
    rows = select(_with_fits(results).drop_nulls("local_slope"), where, "local slope")
    ax = axes_or_new(ax)
    logarithmic(ax, "x")
    entries: list[tuple[Any, str]] = []
    for index, (label, part) in enumerate(series(rows, FIT_KEY)):
        entries.append((ax.plot(part["n"], part["local_slope"], **look(index))[0], label))
    for predicted in rows["predicted"].drop_nulls().unique().sort():
        ax.axhline(predicted, color="black", linewidth=0.5, linestyle=_DASHES, zorder=0)
    ax.set(xlabel="points n", ylabel="local slope")
    return finish(ax, rows, entries + [_PREDICTED] * rows["predicted"].is_not_null().any(), *_SETTING)


def plot_curves(results: Results, ax: Axes | None = None, **where: Any) -> Axes:
    """Errors and certificates against m, with 95% intervals and the crossings. By default, at the largest n."""
    certificates = results.certificates.rename({"rate": "error"}).with_columns(
        learner=pl.format("certificate {}", "certifier")
    )
    rows = select(pl.concat([results.errors, certificates], how="diagonal").drop_nulls("error"), where, "cell")
    rows = rows.filter(pl.col("n") == pl.col("n").max()).rename({"lo": "error_lo", "hi": "error_hi"})
    ax = axes_or_new(ax)
    if rows["m"].min() == 0 and (rows["m"] <= 1e4).all():
        ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    else:
        logarithmic(ax, "x")
        rows = rows.filter(pl.col("m") > 0)
        ax.set_xlim(_extent(rows))
    entries: list[tuple[Any, str]] = []
    for index, (label, part) in enumerate(series(rows, (*_SETTING, "learner"))):
        bound = next((f" ({kind} bound)" for kind in part["bound"] if kind != "none"), "")
        stroke = "solid" if part["certifier"][0] is None else "dotted"
        entries.append((_curve(ax, index, part, "m", "error", linestyle=stroke), label + bound))
    crossings = results.crossings.join(rows, on=["problem", *_SETTING, "n"], how="semi", nulls_equal=True)
    threshold = pl.col("alpha") * pl.col("level") + pl.col("eta")
    marks = pl.concat([crossings.select(m="m_certified", y="level"), crossings.select(m="m_learned", y=threshold)])
    marks = marks.drop_nulls().unique().sort("y", "m")
    for height in marks["y"].unique().sort():
        ax.axhline(height, color=GUIDE, linewidth=0.4, zorder=0)
    if len(marks):
        (mark,) = ax.plot(marks["m"], marks["y"], "x", color="black", markersize=6, markeredgewidth=1, zorder=5)
        entries.append((mark, "crossing"))
    ax.set(xlabel="samples m", ylabel="worst-case error, or certificate", ylim=(-0.03, 1.03))
    return finish(ax, rows, entries, *_SETTING, "n")


def plot_need(results: Results, ax: Axes | None = None, **where: Any) -> Axes:
    """`m_learned` against η beside Theorem 3.2's ceiling e·m²/η. By default, at the largest n."""
    rows = select(results.crossings.drop_nulls(["ceiling", "m_learned"]), where, "crossing with a ceiling")
    rows = rows.filter(pl.col("n") == pl.col("n").max())
    ax = axes_or_new(ax)
    logarithmic(ax, "xy")
    keys = [key for key in FIT_KEY if key != "eta"]
    entries = [(_curve(ax, i, part, "eta", "m_learned"), label) for i, (label, part) in enumerate(series(rows, keys))]
    for _, part in series(rows, [key for key in keys if key != "learner"]):
        part = part.unique("eta").sort("eta")
        (ceiling,) = ax.plot(part["eta"], part["ceiling"], color="black", linewidth=0.9, linestyle=_DASHES)
    ax.set(xlabel="η", ylabel="samples to learn")
    return finish(ax, rows, [*entries, (ceiling, "ceiling e·m²/η")], *_SETTING, "n")


def plot_history(results: Results, ax: Axes | None = None, **where: Any) -> Axes:
    """Each run's exponent and interval, as a difference from the latest exponent."""
    rows = select(_exponents(results.history), where, "exponent in their history")
    latest = pl.col("exponent").sort_by("run").last().over(FIT_KEY)
    rows = rows.with_columns(pl.col("exponent", "exponent_lo", "exponent_hi") - latest)
    ax = axes_or_new(ax)
    parts = series(rows, FIT_KEY)
    entries = []
    for index, (label, part) in enumerate(parts):
        beside = part.with_columns(pl.col("run") + 0.5 * ((index + 0.5) / len(parts) - 0.5))
        entries.append((_curve(ax, index, beside, "run", "exponent"), label))
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    ax.set(xlabel="run", ylabel="exponent − latest exponent")
    return finish(ax, rows, entries, *_SETTING)


def _with_fits(results: Results) -> pl.DataFrame:
    fits = results.fits.select(*FIT_KEY, "exponent", "predicted", verdict="status", fit_bound="bound")
    return results.crossings.join(fits, on=FIT_KEY, nulls_equal=True, maintain_order="left")


def _extent(rows: pl.DataFrame) -> tuple[float, float]:
    """The range of m to show. A search that never crosses goes on to 1e300, and that flat tail is cut off."""
    step = pl.col("error").diff().abs().over(*_SETTING, "learner", order_by="m")
    ms, moving = rows["m"].sort(), rows.filter(step > _VISIBLE)["m"].sort()
    last = moving[-1] * 1e3 if len(moving) and ms[-1] > moving[-1] * 1e12 else ms[-1]
    margin = max((last / ms[0]) ** 0.04, 1.1)
    return ms[0] / margin, min(last * margin, 1e301)


def _exponents(fits: pl.DataFrame) -> pl.DataFrame:
    return fits.filter(pl.col("hi").is_finite()).rename({"lo": "exponent_lo", "hi": "exponent_hi"})


def _verdict(part: pl.DataFrame) -> str:
    exponent, verdict = part["exponent"][0], part["verdict"][0]
    if exponent is None:
        return str(verdict)
    caveats = [verdict] * (verdict != "ok") + [f"{part['fit_bound'][0]} bounds"] * (part["fit_bound"][0] != "none")
    return fixed(exponent, 2) + (f" ({', '.join(caveats)})" if caveats else "")


def _arms(part: pl.DataFrame, column: str) -> Any:
    value = part[column].to_numpy()
    return np.abs([value - part[f"{column}_lo"].to_numpy(), part[f"{column}_hi"].to_numpy() - value])


def _curve(ax: Axes, index: int, part: pl.DataFrame, x: str, y: str, **changes: Any) -> Line2D:
    """Draw a series with its intervals, and give its legend's handle."""
    style = look(index) | changes
    ax.errorbar(part[x].to_numpy(), part[y].to_numpy(), yerr=_arms(part, y), elinewidth=0.7, **style)
    return Line2D([], [], **style)


def _line(through: tuple[float, float], slope: float, xs: Any) -> Any:
    """Heights of a line on log-log axes, through a point given by its logarithms."""
    return np.exp(np.clip(through[1] + slope * (np.log(xs) - through[0]), -700, 700))
