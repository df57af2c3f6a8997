"""What every figure shares: its size, colours and logarithmic axes."""

import io
from collections.abc import Mapping, Sequence
from math import ceil, log10
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, Locator, MaxNLocator, NullLocator

from relsmart.model.bulk import bulk
from relsmart.values.display import size
from relsmart.values.parameters import NO_PARAMETERS, in_words

COLUMN_INCHES = 3.4
GUIDE = "#767676"
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
"""Okabe and Ito's palette for colour-blind readers, without its yellow. Markers differ too."""

_MARKERS = "os^Dv<>PXh"
_SYMBOLS = {"beta": "β", "alpha": "α", "eta": "η"}
_PRINT: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.titley": 1.0,  # or every draw measures all the ticks' labels again to place the title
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


def _fix_layout(figure: Figure) -> None:
    """Lay the figure out for good. Saving would otherwise do so for each format, in a draw of its own."""
    if engine := figure.get_layout_engine():
        engine.execute(figure)
    with rc_context({"figure.autolayout": False, "figure.constrained_layout.use": False}):
        figure.set_layout_engine(None)


def render(figure: Figure, kinds: Sequence[str], dpi: int = 300) -> dict[str, bytes]:
    """The figure as a file of each kind. Its layout is fixed from then on."""
    figure.set_dpi(dpi)  # The text that the layout measures then serves the PNG too.
    _fix_layout(figure)
    with bulk():
        return {kind: _saved(figure, kind, dpi) for kind in kinds}


def _saved(figure: Figure, kind: str, dpi: int) -> bytes:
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


def describe(values: Mapping[str, Any]) -> str:
    """Keys and values as a short phrase.

    >>> describe({"instance": "minority", "beta": 0.1, "learner": "erm", "certifier": "paper"})
    'minority, β = 0.1, erm vs paper'
    """
    given = {key: value for key, value in values.items() if value is not None and value != NO_PARAMETERS}
    if "parameters" in given:
        given["parameters"] = in_words(given["parameters"])
    if "instance" in given:
        given.pop("problem", None)
    if "learner" in given and "certifier" in given:
        given["learner"] += f" vs {given.pop('certifier')}"
    words = (v if isinstance(v, str) else f"{_SYMBOLS.get(key, key)} = {size(v)}" for key, v in given.items())
    return ", ".join(words)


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
