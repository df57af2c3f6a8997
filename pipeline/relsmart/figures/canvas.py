"""What every figure shares: its size, colours, logarithmic axes and legend."""

import io
import textwrap
from collections.abc import Mapping, Sequence
from math import ceil, log10
from typing import Any

import polars as pl
from matplotlib import rc_context
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, Locator, MaxNLocator, NullLocator

from relsmart.display import size
from relsmart.schemas import METHODS
from relsmart.sizes import as_list
from relsmart_core.errors import InputError, unknown

COLUMN_INCHES = 3.4
GUIDE = "#767676"
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
"""Okabe and Ito's palette for colour-blind readers, without its yellow. Markers differ too."""

_MARKERS = "os^Dv<>PXh"
_SYMBOLS = {"beta": "β", "alpha": "α", "eta": "η"}
_PRINT: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 8,
    "legend.fontsize": 7,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "pdf.fonttype": 42,
    "svg.hashsalt": "relsmart",
    "text.usetex": False,
}


def print_style() -> Any:
    return rc_context(_PRINT)


def new_figure(columns: int = 1, rows: int = 1) -> Figure:
    """A figure that pyplot does not know of, so that drawing one needs no screen and leaves no state."""
    return Figure(figsize=(COLUMN_INCHES * columns, 2.7 * rows), layout="constrained")


def make_room(figure: Figure, rows: int = 1) -> None:
    """Grow the figure by its legends, so that the axes keep their height."""
    legends = [legend for axes in figure.axes if (legend := axes.get_legend())]
    tallest = max((legend.get_window_extent().height for legend in legends), default=0)
    figure.set_figheight(figure.get_figheight() + rows * tallest / figure.dpi)


def render(figure: Figure, kind: str, dpi: int = 300) -> bytes:
    data = io.BytesIO()
    undated = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}.get(kind)
    figure.savefig(data, format=kind, dpi=dpi, metadata=undated)
    return data.getvalue()


def axes_or_new(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(layout="constrained")[1]


def look(index: int) -> dict[str, Any]:
    """The colour and marker of a series. Hollow markers of several sizes keep coinciding series visible."""
    return {
        "color": COLOURS[index % len(COLOURS)],
        "marker": _MARKERS[index % len(_MARKERS)],
        "markersize": 3.2 + index % 3 * 0.9,
        "markerfacecolor": "none",
        "markeredgewidth": 0.8,
        "linewidth": 0.9,
    }


def select(frame: pl.DataFrame, where: Mapping[str, Any], what: str) -> pl.DataFrame:
    """The rows with those values, or one of a list. Raises `InputError` if there are none."""
    for key, value in where.items():
        if key not in frame.columns:
            raise unknown("column", key, frame.columns)
        values = [float(each) if isinstance(each, int) else each for each in as_list(value) or [None]]
        frame = frame.filter(pl.any_horizontal(pl.col(key).eq_missing(each) for each in values))
    if frame.is_empty():
        raise InputError(f"These results have no {what}" + (f" with {dict(where)}." if where else "."))
    return frame


def series(frame: pl.DataFrame, keys: Sequence[str]) -> list[tuple[str, pl.DataFrame]]:
    """The frame split by the keys. Each part is labelled by its learner and certifier, and by what varies."""
    named = [key for key in keys if key in ("learner", "certifier") or frame[key].n_unique() > 1]
    if "instance" in named and frame["instance"].n_unique() == frame["problem"].n_unique():
        named.remove("instance")  # the problem's name tells them apart, and is shorter
        named = list(dict.fromkeys(["problem", *named]))
    elif "problem" in named:
        named.remove("problem")
    parts = frame.partition_by(list(keys), maintain_order=True)
    return [(describe({key: part[key][0] for key in named}), part) for part in parts]


def describe(values: Mapping[str, Any]) -> str:
    """Keys and values as a short phrase.

    >>> describe({"instance": "minority", "beta": 0.1, "learner": "erm", "certifier": "paper"})
    'minority, β = 0.1, erm vs paper'
    """
    given = {key: value for key, value in values.items() if value is not None}
    if "instance" in given:
        given.pop("problem", None)
    if "learner" in given and "certifier" in given:
        given["learner"] += f" vs {given.pop('certifier')}"
    words = (v if isinstance(v, str) else f"{_SYMBOLS.get(key, key)} = {size(v)}" for key, v in given.items())
    return ", ".join(words)


def finish(ax: Axes, frame: pl.DataFrame, entries: Sequence[tuple[Artist | Any, str]], *keys: str) -> Axes:
    """Title the axes by what all rows share and by their weakest method, and put the legend beneath them."""
    shared = {key: frame[key][0] for key in keys if frame[key].n_unique() == 1}
    weakest = max(frame["method"].drop_nulls().unique(), key=METHODS.index)
    ax.set_title(_text(f"{describe(shared)} ({weakest})".strip(), 44), loc="left")
    for name in "xy":  # a quantity that hardly varies must look it
        lo, hi = getattr(ax, f"get_{name}lim")()
        if getattr(ax, f"get_{name}scale")() == "log" and hi < 2 * lo:
            ax.set(**{f"{name}lim": (lo / 1.5, hi * 1.5)})
    labels = [_text(label, 50) for _, label in entries]
    ax.legend(
        [handle for handle, _ in entries],
        labels,
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        borderaxespad=4.6,
        borderpad=0,
        frameon=False,
        ncols=2 if max(map(len, labels)) <= 25 else 1,
        columnspacing=0.8,
        handlelength=1.6,
        handletextpad=0.4,
        labelspacing=0.3,
    )
    return ax


def logarithmic(ax: Axes, which: str) -> None:
    """Make the axes named in `which` logarithmic, with a few round ticks over any number of decades."""
    axis: Axis
    for name in which:
        getattr(ax, f"set_{name}scale")("log")
        axis = getattr(ax, f"{name}axis")
        axis.set_major_locator(_RoundPowers())
        axis.set_major_formatter(FuncFormatter(_tick))
        axis.set_minor_locator(NullLocator())


class _RoundPowers(Locator):
    def __call__(self) -> Sequence[float]:
        assert self.axis is not None
        lo, hi = sorted(self.axis.get_view_interval())
        first, last = log10(max(lo, 1e-300)), log10(min(hi, 1e300))
        if last - first >= 2:
            powers = MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]).tick_values(first, last)
            return [10.0**power for power in powers if first <= power <= last]
        if last - first >= 1:
            return [step * 10.0**power for power in range(ceil(first) - 1, ceil(last)) for step in (1, 3)]
        return [tick for tick in MaxNLocator(4, integer=hi - lo >= 2).tick_values(lo, hi) if tick > 0]

    def nonsingular(self, v0: float, v1: float) -> tuple[float, float]:
        return (v0, v1) if 0 < v0 < v1 else (v1 / 2, v1 * 2) if v1 > 0 else (1, 10)


def _tick(value: float, _: int | None) -> str:
    if 1e-3 <= value < 1e3:
        return f"{value:g}"
    mantissa, _e, power = f"{value:.3e}".partition("e")
    return "$" + ("" if float(mantissa) == 1 else rf"{float(mantissa):g}\cdot") + f"10^{{{int(power)}}}$"


def _text(words: str, width: int) -> str:
    """Wrapped, and safe from being read as mathematics."""
    unbroken = words.replace(" = ", "\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}")
    return textwrap.fill(unbroken, width, max_lines=3, placeholder="…").replace("$", r"\$")
