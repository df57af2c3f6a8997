"""Plots of results, on Matplotlib axes."""

from relsmart.figures.frontier import plot_frontier
from relsmart.figures.plots import (
    plot_blowup,
    plot_curves,
    plot_exponents,
    plot_history,
    plot_local_slopes,
    plot_need,
    plot_ratio,
)

__all__ = [
    "plot_blowup",
    "plot_curves",
    "plot_exponents",
    "plot_frontier",
    "plot_history",
    "plot_local_slopes",
    "plot_need",
    "plot_ratio",
]
