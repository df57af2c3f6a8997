"""What the tallies in use say of each cell, with the seeds pooled."""

from collections.abc import Collection, Mapping
from itertools import groupby

import numpy as np
import polars as pl

from relsmart.model.brackets import DELTA
from relsmart.model.ledger import CellTallies, Ledger, SeededCell, stacked
from relsmart_core.intervals import TOTAL, TRIALS, interval, worst_mean, worst_target
from relsmart_core.protocols import Floats

_NUMBERS = ("value", "lo", "hi", "strict_lo", "strict_hi", "trials", "worst")


class Estimates:
    """One row of `frame` for each of `cells`, a (curve, exact m), in order.

    `lo` and `hi` are the 95% interval. `strict_lo` and `strict_hi` are the interval at a probe's error
    probability. Both include a limit law's bias, and reach down to the lower end of a cell that is a bracket.
    """

    def __init__(
        self,
        ledger: Ledger,
        used: Mapping[SeededCell, int],
        deltas: Mapping[str, float],
        unsettled: Collection[tuple[str, int]],
    ) -> None:
        pooled: dict[tuple[str, int], tuple[CellTallies, Floats]] = {}
        for key in sorted(used):
            cell_tallies = ledger[key]
            sums = cell_tallies.terms(used[key])
            earlier = pooled.get(key[1:])
            if earlier is not None and cell_tallies.provenance.method != "exact":
                # NumPy's order of adding follows the layout, which differs between stored and fresh tallies.
                before, added = (np.ascontiguousarray(part).sum(axis=0) for part in (earlier[1], sums))
                sums = (before + added)[None]
            pooled[key[1:]] = cell_tallies, sums
        self.cells = sorted(pooled)
        sources = [pooled[cell][0] for cell in self.cells]
        delta = np.array([deltas[curve_id] for curve_id, _ in self.cells])
        numbers = np.empty((len(_NUMBERS), len(self.cells)))
        for members, sums in stacked({i: pooled[cell][1] for i, cell in enumerate(self.cells)}):
            numbers[:, members] = _summarise(sums.sum(axis=1), delta[members, None])
        worst = numbers[-1].astype(int).tolist()
        bias, bound = (
            np.array([s.provenance.bias for s in sources], float),
            [s.provenance.bound for s in sources],
        )
        columns = dict(zip(_NUMBERS, numbers, strict=True))
        at_least = np.array([s.provenance.at_least for s in sources], float)
        columns |= {name: np.fmin(columns[name] - bias, at_least).clip(min=0) for name in ("lo", "strict_lo")}
        columns |= {name: (columns[name] + bias).clip(max=1) for name in ("hi", "strict_hi")}
        columns["trials"] = columns["trials"].astype(np.int64)
        self.frame = pl.DataFrame(
            [
                pl.Series("subject", [curve_id for curve_id, _ in self.cells], pl.String),
                pl.Series("m", [float(m) for _, m in self.cells], pl.Float64),
                pl.Series("worst_target", [s.targets[i] for s, i in zip(sources, worst, strict=True)], pl.String),
                pl.Series("method", [cell_tallies.provenance.method for cell_tallies in sources], pl.String),
                pl.Series("bound", bound, pl.String),
                pl.Series("bias", bias),
                pl.Series("ripple", [cell_tallies.provenance.ripple for cell_tallies in sources], pl.Float64),
                pl.Series("status", ["partial" if cell in unsettled else "ok" for cell in self.cells], pl.String),
                *(pl.Series(name, column) for name, column in columns.items()),
            ]
        )
        self._ms = [m for _, m in self.cells]
        self._floors = np.where((np.array(bound, str) == "upper") & np.isnan(at_least), 0.0, columns["strict_lo"])
        self._caps = np.where(np.array(bound, str) == "lower", 1.0, columns["strict_hi"])
        self._rows: dict[str, slice] = {}
        start = 0
        for curve_id, cells in groupby(self.cells, lambda cell: cell[0]):
            self._rows[curve_id] = slice(start, start := start + len(list(cells)))

    def rows(self, curve_id: str) -> slice:
        """Where a curve's cells stand in `cells` and in `frame`."""
        return self._rows.get(curve_id, slice(0))

    def ms(self, curve_id: str) -> list[int]:
        return self._ms[self.rows(curve_id)]

    def at_least(self, curve_id: str) -> tuple[list[int], Floats]:
        """Each m, and what the true value is at least. A cell that holds an upper bound gives 0."""
        return self.ms(curve_id), self._floors[self.rows(curve_id)]

    def at_most(self, curve_id: str) -> tuple[list[int], Floats]:
        """Each m, and what the true value is at most. A cell that holds a lower bound gives 1."""
        return self.ms(curve_id), self._caps[self.rows(curve_id)]


def _summarise(sums: Floats, delta: Floats) -> Floats:
    """`_NUMBERS` for tallies of shape (cells, targets, 4)."""
    trials, largest = sums[..., TRIALS].max(axis=-1), sums[..., TOTAL].max(axis=-1)
    numbers = np.array([*[largest] * 5, trials, worst_target(sums)])
    sampled = trials > 0
    if not sampled.any():
        return numbers
    sums = sums[sampled]
    lo, hi = interval(sums, delta=DELTA)
    numbers[:5, sampled] = worst_mean(sums).clip(lo, hi), lo, hi, *interval(sums, delta=delta[sampled])
    return numbers
