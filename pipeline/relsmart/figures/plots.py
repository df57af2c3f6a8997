"""The plots. Each takes results and optional Axes, and returns the Axes.

`color` and `label` replace those of the series drawn. Other keywords pick rows by a column's values, as in
``plot_blowup(results, beta=0.1, learner=["erm", "oig"])``.
"""

from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.ticker import FixedLocator, MaxNLocator

from relsmart.figures.along import along, numeric_axes
from relsmart.figures.canvas import GUIDE, logarithmic
from relsmart.figures.legend import Panel, Series
from relsmart.model.schemas import FIT_KEY, NOT_A_CERTIFIER, SOUNDNESS, TRUE_BLOWUP_KEY
from relsmart.tables.picking import select
from relsmart.tables.results import Results
from relsmart.tables.summary import CAVEATS, SLOPE_OF
from relsmart.values.display import fixed, size
from relsmart_core.claims.theorems import ceiling

HAS_SLOPE = pl.col("hi").is_finite()
"""The fits that can be drawn with an interval. Those that are not ``ok`` are marked."""

_BOTH_CROSS = pl.col("m_certified").is_not_null() & pl.col("m_learned").is_not_null()
_SETTING = ("instance", "beta", "parameters")
_VISIBLE = 0.01  # a change in an error
_DASHES, _DOTS, _DASH_DOTS = (0, (4, 3)), (0, (1, 2)), (0, (5, 1.5, 1, 1.5))
_PREDICTED: dict[str, Any] = {"color": "black", "linewidth": 0.5, "linestyle": _DASHES, "label": "predicted"}
_GUIDE: dict[str, Any] = {"color": GUIDE, "linewidth": 0.7, "zorder": 0}
_CROSS: dict[str, Any] = {"color": "black", "linestyle": "none", "marker": "x", "ms": 4.5, "mew": 0.6, "zorder": 4}
_BAND: dict[str, Any] = {"color": "#CFCFCF", "linewidth": 2.5, "zorder": -1, "label": "best possible certifier"}
_CEILING = "Theorem 3.2: e·m²/η"


def plot_blowup(
    results: Results, ax: Axes | None = None, *, color: Any = None, label: str | None = None, **where: Any
) -> Axes:
    """`m_learned` against `m_certified`, with each fit and its prediction, m itself, and Theorem 3.2's ceiling.

    With a sound certifier, `floor` is drawn as the edge of a band, in which the best possible certifier lies.
    """
    rows = select(_with_fits(results).filter(_BOTH_CROSS), where, "pair of crossings")
    rows, bands = _with_bands(results, rows)
    panel = Panel(results, ax, color, label)
    ax = panel.ax
    logarithmic(ax, "xy")
    for series, part in panel.split(rows, FIT_KEY):
        x, y = part["m_certified"].to_numpy(), part["m_learned"].to_numpy()
        errors = {"xerr": _arms(part, "m_certified"), "yerr": _arms(part, "m_learned")}
        ax.errorbar(x, y, linestyle="none", **errors, **series.style)
        _state_the_fit(series, part)
        _mark_soundness(ax, series, part, "m_certified", "m_learned")
        used = part["fitted"].to_numpy()
        if part["exponent"][0] is not None and used.any():
            centre, ends = (np.log(x[used]).mean(), np.log(y[used]).mean()), x[used][[0, -1]]
            stroke = "solid" if part["verdict"][0] == "ok" else "dotted"
            heights = _line(centre, part["exponent"][0], ends)
            ax.plot(ends, heights, color=series.get_color(), linewidth=1.1, linestyle=stroke)
            if part["predicted"][0] is not None:
                ax.plot(x[[0, -1]], _line(centre, part["predicted"][0], x[[0, -1]]), **_PREDICTED)
    for band in bands:
        ends = band["m_best_lo"], band["m_best_hi"]
        ax.fill_betweenx((band["m_learned_lo"].sqrt() * band["m_learned_hi"].sqrt()), *ends, **_BAND)
    _draw_guides(ax, rows.drop_nulls("ceiling")["eta"].unique().sort().to_list())
    ax.set(xlabel="samples to certify, m", ylabel="samples to learn")
    return panel.finish(*_SETTING)


def plot_ratio(
    results: Results, ax: Axes | None = None, *, color: Any = None, label: str | None = None, **where: Any
) -> Axes:
    """`m_learned` over `m_certified` against n. It shows bounded and unbounded blowups, which have no slope."""
    rows = select(_with_fits(results).filter(_BOTH_CROSS), where, "pair of crossings").with_columns(
        ratio=pl.col("m_learned") / pl.col("m_certified"),
        ratio_lo=pl.col("m_learned_lo") / pl.col("m_certified_hi"),
        ratio_hi=pl.col("m_learned_hi") / pl.col("m_certified_lo"),
    )
    rows, bands = _with_bands(results, rows)
    panel = Panel(results, ax, color, label)
    logarithmic(panel.ax, "xy")
    for series, part in panel.split(rows, FIT_KEY):
        _state_the_fit(series, part)
        _curve(panel.ax, series, part, "n", "ratio")
    for band in bands:
        panel.ax.fill_between(band["n"], band["ratio_lo"], band["ratio_hi"], **_BAND)
    panel.ax.set(xlabel="points n", ylabel="samples to learn / samples to certify")
    return panel.finish(*_SETTING)


def plot_exponents(
    results: Results,
    ax: Axes | None = None,
    *,
    against: str | None = None,
    color: Any = None,
    label: str | None = None,
    **where: Any,
) -> Axes:
    """The exponent against β or a numeric parameter, with the prediction and the paper's bound.

    By default `against` is the first of those that varies.
    """
    rows = select(_exponents(results.fits), where, "exponent")
    against = against or next(iter(numeric_axes(rows)), "beta")
    rows = along(rows, against)
    panel = Panel(results, ax, color, label)
    ax = panel.ax
    for series, part in panel.split(rows, [key for key in FIT_KEY if key != against]):
        series.set_linestyle("none")
        _slopes(ax, series, part, "x")
        if part["predicted"].is_not_null().any():
            ax.plot(part["x"], part["predicted"], marker="_", **_PREDICTED)
    bound = rows.drop_nulls("paper_bound").unique("beta").sort("beta")
    if len(bound) and against == "beta":
        ax.plot(bound["beta"], bound["paper_bound"], marker=".", label="the paper's 2 − 14β", **_GUIDE)
    first, last = ax.dataLim.intervalx
    ax.xaxis.set_major_locator(FixedLocator([first]) if first == last else MaxNLocator(5))
    ax.set(xlabel="β" if against == "beta" else against.replace("$", r"\$"), ylabel="exponent")
    return panel.finish(*(key for key in _SETTING if key != against))


def plot_local_slopes(
    results: Results, ax: Axes | None = None, *, color: Any = None, label: str | None = None, **where: Any
) -> Axes:
    """The slope between neighbouring sizes against n, which shows finite-size drift."""
    rows = select(_with_fits(results).drop_nulls("local_slope"), where, "local slope")
    panel = Panel(results, ax, color, label)
    ax = panel.ax
    logarithmic(ax, "x")
    for series, part in panel.split(rows, FIT_KEY):
        ax.plot(part["n"], part["local_slope"], **series.style)
        series.caveats += _slope_of(part["bound"])
        _mark_soundness(ax, series, part, "n", "local_slope")
    for predicted in rows["predicted"].drop_nulls().unique().sort():
        ax.axhline(predicted, zorder=0, **_PREDICTED)
    ax.set(xlabel="points n", ylabel="local slope")
    return panel.finish(*_SETTING)


def plot_curves(
    results: Results, ax: Axes | None = None, *, color: Any = None, label: str | None = None, **where: Any
) -> Axes:
    """Errors and certificates against m, with their intervals and the crossings. By default, at the largest n."""
    certificates = results.certificates.rename({"rate": "error"}).with_columns(
        learner=pl.when(soundness=NOT_A_CERTIFIER).then("certifier").otherwise(pl.format("certificate {}", "certifier"))
    )
    rows = select(pl.concat([results.errors, certificates], how="diagonal").drop_nulls("error"), where, "cell")
    rows = rows.filter(pl.col("n") == pl.col("n").max()).rename({"lo": "error_lo", "hi": "error_hi"})
    panel = Panel(results, ax, color, label)
    ax = panel.ax
    earlier = ax.get_xlim() if ax.has_data() else ()
    if rows["m"].min() == 0 and (rows["m"] <= 1e4).all() and ax.get_xscale() != "log":
        ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    else:
        logarithmic(ax, "x")
        rows = rows.filter(pl.col("m") > 0)
        ends = [end for end in (*earlier, *_extent(rows)) if end > 0]
        ax.set_xlim(min(ends), max(ends))
    for series, part in panel.split(rows, ("problem", *_SETTING, "n", "learner")):
        if part["soundness"][0] != NOT_A_CERTIFIER:  # its own caveat says more
            series.caveats += [f"{kind} bound" for kind in part["bound"].unique().sort() if kind != "none"]
        series.set_linestyle("solid" if part["certifier"][0] is None else "dotted")
        _curve(ax, series, part, "m", "error")
    _draw_crossings(ax, results.crossings, rows)
    ax.set(xlabel="samples m", ylabel="worst-case error, or certificate", ylim=(-0.03, 1.03))
    return panel.finish(*_SETTING, "n")


def plot_need(
    results: Results, ax: Axes | None = None, *, color: Any = None, label: str | None = None, **where: Any
) -> Axes:
    """`m_learned` against η beside Theorem 3.2's ceiling e·m²/η. By default, at the largest n."""
    rows = select(results.crossings.drop_nulls(["ceiling", "m_learned"]), where, "crossing with a ceiling")
    rows = rows.filter(pl.col("n") == pl.col("n").max())
    panel = Panel(results, ax, color, label)
    ax = panel.ax
    logarithmic(ax, "xy")
    keys = [key for key in FIT_KEY if key != "eta"]
    for series, part in panel.split(rows, [*keys, "n"]):
        _curve(ax, series, part, "eta", "m_learned")
    for part in rows.partition_by([key for key in keys if key != "learner"]):
        part = part.unique("eta").sort("eta")
        ax.plot(part["eta"], part["ceiling"], linestyle=_DASH_DOTS, label=_CEILING, **_GUIDE)
    ax.set(xlabel="η", ylabel="samples to learn")
    return panel.finish(*_SETTING, "n")


def plot_history(
    results: Results, ax: Axes | None = None, *, color: Any = None, label: str | None = None, **where: Any
) -> Axes:
    """Each run's exponent and interval, as a difference from the latest exponent."""
    # What is known of a certifier today holds for the earlier runs too.
    known = results.fits.select(*FIT_KEY, "soundness")
    history = results.history.select(pl.exclude("soundness"))
    history = history.join(known, FIT_KEY, "left", nulls_equal=True, maintain_order="left")
    rows = select(_exponents(history), where, "exponent in their history")
    latest = pl.col("exponent").sort_by("run").last().over(FIT_KEY)
    rows = rows.with_columns(pl.col("exponent", "exponent_lo", "exponent_hi") - latest)
    panel = Panel(results, ax, color, label)
    count = rows.n_unique(list(FIT_KEY))
    for index, (series, part) in enumerate(panel.split(rows, FIT_KEY)):
        _slopes(panel.ax, series, part.with_columns(pl.col("run") + 0.5 * ((index + 0.5) / count - 0.5)), "run")
    panel.ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    panel.ax.set(xlabel="run", ylabel="exponent − latest exponent")
    return panel.finish(*_SETTING)


def _with_fits(results: Results) -> pl.DataFrame:
    fits = results.fits.select(*FIT_KEY, "exponent", "predicted", verdict="status", fit_bound="bound")
    return results.crossings.join(fits, on=FIT_KEY, nulls_equal=True, maintain_order="left")


def _with_bands(results: Results, rows: pl.DataFrame) -> tuple[pl.DataFrame, list[pl.DataFrame]]:
    """The true blowups of these crossings, and the crossings without those of `floor` that a band stands for."""
    key, is_floor = [*TRUE_BLOWUP_KEY, "n"], pl.col("soundness") == NOT_A_CERTIFIER
    bands = results.true_blowups.join(rows.filter(is_floor), key, "semi", nulls_equal=True, maintain_order="left")
    bands = bands.join(rows.filter(~is_floor), key, "semi", nulls_equal=True, maintain_order="left")
    replaced = rows.filter(is_floor).join(bands, TRUE_BLOWUP_KEY, "semi", nulls_equal=True)
    rows = rows.join(replaced, FIT_KEY, "anti", nulls_equal=True, maintain_order="left")
    return rows, bands.partition_by(TRUE_BLOWUP_KEY, maintain_order=True)


def _extent(rows: pl.DataFrame) -> tuple[float, float]:
    """The range of m to show. A search that never crosses goes on to 1e300, and that flat tail is cut off."""
    step = pl.col("error").diff().abs().over(*_SETTING, "learner", order_by="m")
    ms, moving = rows["m"].sort(), rows.filter(step > _VISIBLE)["m"].sort()
    last = moving[-1] * 1e3 if len(moving) and ms[-1] > moving[-1] * 1e12 else ms[-1]
    margin = max((last / ms[0]) ** 0.04, 1.1)
    return ms[0] / margin, min(last * margin, 1e301)


def _draw_guides(ax: Axes, etas: list[float]) -> None:
    """The line of m itself and each ceiling, across all that the axes hold. They replace an earlier plot's."""
    first, last = ax.dataLim.intervalx
    ends = np.array([first / 1.05, last * 1.05])
    squarable = ends.clip(max=1e140)
    guides: dict[str, Any] = {"guide-m": (ends, ends, _DOTS, "m itself")}
    guides |= {f"guide-{eta}": (squarable, ceiling(squarable, eta), _DASH_DOTS, _CEILING) for eta in etas}
    for line in [line for line in ax.lines if line.get_gid() in guides]:
        line.remove()
    for name, (x, y, stroke, label) in guides.items():
        ax.plot(x, y, linestyle=stroke, label=label, gid=name, **_GUIDE)


def _draw_crossings(ax: Axes, crossings: pl.DataFrame, cells: pl.DataFrame) -> None:
    """A labelled line at each height that these curves must reach, and a mark where they do."""
    kinds = (
        ("certifier", "m_certified", pl.col("level"), "level", _DOTS),
        ("learner", "m_learned", pl.col("alpha") * pl.col("level") + pl.col("eta"), "α·level + η", _DASH_DOTS),
    )
    for role, column, height, name, stroke in kinds:
        drawn = crossings.drop_nulls(role).join(cells, ["problem", *_SETTING, "n", role], "semi", nulls_equal=True)
        marks = drawn.select(m=column, y=height).unique().sort("y", "m")
        heights = marks["y"].unique().sort().to_list()
        values = " to ".join(dict.fromkeys(size(float(f"{y:.3g}")) for y in heights[:1] + heights[-1:]))
        for y in heights:
            ax.axhline(y, linestyle=stroke, label=f"{name} = {values}", **_GUIDE)
        if len(marks := marks.drop_nulls()):
            ax.plot(marks["m"], marks["y"], "+", color="black", markersize=8, zorder=5, label="crossing")


def _exponents(fits: pl.DataFrame) -> pl.DataFrame:
    return fits.filter(HAS_SLOPE).rename({"lo": "exponent_lo", "hi": "exponent_hi"})


def _state_the_fit(series: Series, part: pl.DataFrame) -> None:
    exponent, verdict = part["exponent"][0], part["verdict"][0]
    series.value = verdict if exponent is None else fixed(exponent, 2)
    if exponent is not None:
        series.caveats += ([] if verdict == "ok" else [verdict]) + _slope_of(part["fit_bound"])


def _slope_of(bounds: pl.Series) -> list[str]:
    return [f"slope {of}" for bound, of in SLOPE_OF.items() if bound in bounds]


def _mark_soundness(ax: Axes, series: Series, part: pl.DataFrame, x: str, y: str) -> None:
    """Say in the label what is in doubt at every point, or cross out the points at which it is."""
    words = part["soundness"].drop_nulls()
    for word in sorted(set(words) & set(CAVEATS), key=SOUNDNESS.index):
        if (words == word).all():
            series.caveats += [] if word == series.value else [CAVEATS[word]]
        else:
            rows = part.filter(soundness=word)
            ax.plot(rows[x], rows[y], label=CAVEATS[word], **_CROSS)


def _slopes(ax: Axes, series: Series, fits: pl.DataFrame, x: str) -> None:
    """Draw fits' slopes with their intervals, and ring those that are no exponent."""
    _curve(ax, series, fits, x, "exponent")
    series.caveats += _slope_of(fits["bound"])
    if len(doubtful := fits.filter(pl.col("status") != "ok")):
        ring: dict[str, Any] = {"color": GUIDE, "markerfacecolor": "none", "markersize": 9, "markeredgewidth": 0.6}
        ax.plot(doubtful[x], doubtful["exponent"], "o", label="drifting or unfinished", **ring)


def _arms(part: pl.DataFrame, column: str) -> Any:
    value = part[column].to_numpy()
    return np.abs([value - part[f"{column}_lo"].to_numpy(), part[f"{column}_hi"].to_numpy() - value])


def _curve(ax: Axes, series: Series, part: pl.DataFrame, x: str, y: str) -> None:
    """Draw a series with its intervals."""
    style: dict[str, Any] = series.style | {"linestyle": series.get_linestyle()}
    ax.errorbar(part[x].to_numpy(), part[y].to_numpy(), yerr=_arms(part, y), elinewidth=0.7, **style)
    _mark_soundness(ax, series, part, x, y)


def _line(through: tuple[float, float], slope: float, xs: Any) -> Any:
    """Heights of a line on log-log axes, through a point given by its logarithms."""
    return np.exp(np.clip(through[1] + slope * (np.log(xs) - through[0]), -700, 700))
