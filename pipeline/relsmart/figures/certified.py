"""The certified error against the number of labels."""

import polars as pl
from matplotlib.axes import Axes

from relsmart.figures.canvas import COLOURS, GUIDE, axes_or_new, logarithmic


def plot_certified(curve: pl.DataFrame, needs: pl.DataFrame, dimension: int, ax: Axes | None = None) -> Axes:
    """`curve` and `needs` are the tables of a `Certificate`, and `dimension` bounds the class's VC dimension."""
    ax = axes_or_new(ax)
    shown = curve.filter(pl.col("labels") > 0)
    labels = shown["labels"].to_numpy()
    anywhere = range(1, max(2, *needs["labels_any"]) + 1)
    bound = [min(0.5, dimension / (count + 1)) for count in anywhere]
    ax.plot(anywhere, bound, color=GUIDE, linestyle="--", linewidth=0.9, label="on any population")
    ax.fill_between(labels, shown["lo"], shown["hi"], color=COLOURS[0], alpha=0.2, linewidth=0)
    ax.plot(labels, shown["certificate"], color=COLOURS[0], linewidth=1.1, label="from these rows")
    for error, count in needs.select("error", "labels").iter_rows():
        ax.axhline(error, color=GUIDE, linewidth=0.4, linestyle=":")
        if count:
            ax.plot(count, error, "o", color=COLOURS[1], markersize=3.5)
            ax.annotate(str(count), (count, error), (-4, -9), textcoords="offset points", ha="right", color=COLOURS[1])
    logarithmic(ax, "xy")
    errors = sorted({*needs["error"], 0.5})
    ax.set_yticks(errors, [f"{error:g}" for error in errors])
    ax.set(xlabel="labels", ylabel="certified error of OIG", ylim=(errors[0] / 2, 0.6))
    ax.legend(frameon=False, loc="lower left")
    return ax
