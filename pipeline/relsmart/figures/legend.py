"""The series on a set of axes, with their legend and title. A later plot on the same axes adds to them."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePath
from typing import Any

import polars as pl
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from relsmart.figures.canvas import axes_or_new, describe, look
from relsmart.model.schemas import METHODS
from relsmart.tables.results import Results

_ALWAYS_NAMED = ("learner", "certifier")


class Series(Line2D):
    """A legend's handle, which remembers what it stands for, since its label depends on the other series.

    Attributes
    ----------
    keys
        The values that its rows share.
    chosen
        The label that the user gave, and `alone` whether it was given to this series only.
    value, caveats
        What follows its name: a result, and what the reader must know about it.
    """

    def __init__(self, panel: "Panel", rows: pl.DataFrame, keys: Sequence[str], *, alone: bool) -> None:
        self.style = look(len(_series(panel.ax))) | ({} if panel.color is None else {"color": panel.color})
        super().__init__([], [], **self.style)
        self.keys: dict[str, Any] = {key: rows[key][0] for key in keys}
        self.methods: list[str] = rows["method"].drop_nulls().unique().to_list()
        self.name, self.folder = panel.results.name, panel.results.folder
        self.chosen, self.alone = panel.label, alone
        self.value: str | None = None
        self.caveats: list[str] = []


class Panel:
    """One call of a plot: its results, its axes, and the colour and label that the user asked for."""

    def __init__(self, results: Results, ax: Axes | None, color: Any, label: str | None) -> None:
        self.results, self.ax, self.color, self.label = results, axes_or_new(ax), color, label

    def split(self, rows: pl.DataFrame, keys: Sequence[str]) -> Iterator[tuple[Series, pl.DataFrame]]:
        """A series for each value of the keys, with its rows. The caller draws it, in the series' `style`."""
        parts = rows.partition_by(list(keys), maintain_order=True)
        for part in parts:
            series = Series(self, part, keys, alone=len(parts) == 1)
            yield series, part
            self.ax.add_line(series)

    def finish(self, *title_keys: str) -> Axes:
        """Title the axes by what all their series share and by their weakest method, and put the legend beneath."""
        ax, series = self.ax, _series(self.ax)
        shared = {key: series[0].keys.get(key) for key in title_keys if not _varies(series, key)}
        weakest = max((method for each in series for method in each.methods), key=METHODS.index)
        ax.set_title(_text(f"{describe(shared)} ({weakest})".strip(), 44), loc="left")
        for each, name in zip(series, _names(series), strict=True):
            each.set_label(_label(each, name))
        _show_a_range(ax)
        others = {label: handle for handle, label in zip(*ax.get_legend_handles_labels(), strict=True)}
        entries: list[tuple[Artist, str]] = [(each, str(each.get_label())) for each in series]
        entries += [(handle, label) for label, handle in others.items() if not isinstance(handle, Series)]
        ax.legend(
            *zip(*entries, strict=True),
            loc="upper center",
            bbox_to_anchor=(0.5, 0),
            borderaxespad=4.6,
            borderpad=0,
            frameon=False,
            ncols=2 if max(len(label) for _, label in entries) <= 25 else 1,
            columnspacing=0.8,
            handlelength=1.6,
            handletextpad=0.4,
            labelspacing=0.3,
        )
        return ax


def _series(ax: Axes) -> list[Series]:
    return [line for line in ax.lines if isinstance(line, Series)]


def _varies(series: list[Series], key: str) -> bool:
    return len({each.keys.get(key) for each in series}) > 1


def _names(series: list[Series]) -> list[str]:
    """Each series by its learner and certifier, by the keys that vary, and if need be by the results it is from."""
    keys = dict.fromkeys(key for each in series for key in each.keys)
    named = [key for key in keys if key in _ALWAYS_NAMED or _varies(series, key)]
    instances, problems = ({each.keys.get(key) for each in series} for key in ("instance", "problem"))
    if "instance" in named and len(instances) == len(problems):
        named.remove("instance")  # the problem's name tells them apart, and is shorter
    names = [describe({key: each.keys.get(key) for key in named}) for each in series]
    origins: tuple[Mapping[Series, str], ...] = (
        dict.fromkeys(series, ""),
        {each: f"{each.name}: " for each in series},
        {each: f"{PurePath(each.folder).name}: " for each in series},
        {each: f"{each.folder}: " for each in series},
    )
    choices = ([origin[each] + name for each, name in zip(series, names, strict=True)] for origin in origins)
    unnamed = [i for i, each in enumerate(series) if each.chosen is None]
    best = max(choices, key=lambda labels: len({labels[i] for i in unnamed}))
    return [name if each.chosen else label for each, name, label in zip(series, names, best, strict=True)]


def _label(series: Series, name: str) -> str:
    """The user's own label is passed to Matplotlib as it is, so it may hold mathematics."""
    caveats = f" ({', '.join(series.caveats)})" if series.caveats else ""
    if series.chosen is not None and series.alone:
        return series.chosen + caveats
    own = _text(name + (f": {series.value}" if series.value else "") + caveats, 50)
    return own if series.chosen is None else f"{series.chosen}, {own}"


def _show_a_range(ax: Axes) -> None:
    """On a logarithmic axis, a quantity that hardly varies must look it."""
    for name, (lo, hi) in (("x", ax.get_xlim()), ("y", ax.get_ylim())):
        if getattr(ax, f"get_{name}scale")() == "log" and hi < 2 * lo:
            ax.set(**{f"{name}lim": (lo / 1.5, hi * 1.5)})
            ax.set(**{f"autoscale{name}_on": True})


def _text(words: str, width: int) -> str:
    """Wrapped, and safe from being read as mathematics."""
    unbroken = words.replace(" = ", "\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}")
    return textwrap.fill(unbroken, width, max_lines=5, placeholder="…").replace("$", r"\$")
