"""A few timed trials of a curve's real cells, from which its price is worked out. No result depends on them."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from math import log
from time import process_time
from typing import NamedTuple

import numpy as np

from relsmart.planning.blocks import draw_tally, layout
from relsmart_core.intervals import SQUARES, TOTAL
from relsmart_core.protocols import Curve, Exact, Experiment, Floats, Route

_CELL_SECONDS = 0.004
_SLOW_CELL_SECONDS = 0.25  # is spent on a cell whose trials are too dear for the shorter time
_FEW_TRIALS = 64
_MOST_TRIALS = 2048
_DEAREST_SECONDS = 0.3  # modelled, of a cell that is tried
_CURVE_SECONDS = 2.0
_PATIENCE_SECONDS = 15.0
_NEAR = 1.5  # a cell within this factor of m stands for it


class Timed(NamedTuple):
    """What the trials of one cell showed. `seconds` is for one trial, or for the whole cell if it is exact."""

    m: int
    route: Route
    seconds: float
    setup_seconds: float
    means: Floats
    variance: float = 0.0
    trials: int = 0
    spares_targets: bool = False

    @property
    def value(self) -> float:
        return float(self.means.max())


class _TooSlow(BaseException):
    """Not an `Exception`, which a plug-in might catch."""


class Pilot:
    """Tries cells of one curve as they are asked for, until its time is spent or one fails."""

    def __init__(self, curve: Curve, *, users_code: bool) -> None:
        self.curve = curve
        self.cells: dict[int, Timed] = {}
        self._users_code = users_code
        self._seconds_left = _CURVE_SECONDS

    def near(self, m: int) -> Timed | None:
        """The tried cell that is most like the one at m, which is tried itself if none is near."""
        route = self.curve.route(m)

        def unlikeness(cell: Timed) -> float:
            return abs(log(cell.m + 1) - log(m + 1)) + 1000 * (cell.route.method != route.method)

        best = min(self.cells.values(), key=unlikeness, default=None)
        affordable = self._seconds_left > 0 and route.seconds + route.setup_seconds < _DEAREST_SECONDS
        if affordable and (best is None or unlikeness(best) > log(_NEAR)):
            try:
                with _interrupted_after(_PATIENCE_SECONDS if self._users_code else 0):
                    best = self.cells[m] = self._time(m, route)
            except _TooSlow:
                self._seconds_left = 0
            except (Exception, SystemExit):  # the run reports it
                self._seconds_left -= _SLOW_CELL_SECONDS
        return best

    def _time(self, m: int, route: Route) -> Timed:
        if not self.cells:  # imports and compiles
            cell = self.curve.prepare(m)
            if isinstance(cell, Experiment):
                cell.draw(np.random.default_rng(0), 1)
        start = process_time()
        cell = self.curve.prepare(m)
        setup = process_time() - start
        if isinstance(cell, Exact):
            timed = Timed(m, route, setup, 0.0, np.asarray(cell.values, float))
        else:
            timed = _sampled(m, route, cell, setup)
        self._seconds_left -= process_time() - start
        return timed


def _sampled(m: int, route: Route, cell: Experiment, setup: float) -> Timed:
    """Draws grow to the size of a run's, since a trial costs less in a large draw."""
    rng, sums = np.random.default_rng(0), np.zeros((len(cell.targets), 4))
    trials, done, spent, least = 2, 0, 0.0, np.inf
    while done < _MOST_TRIALS and spent < (_SLOW_CELL_SECONDS if done < _FEW_TRIALS else _CELL_SECONDS):
        start = process_time()
        sums += draw_tally(rng, cell, trials)
        seconds = process_time() - start
        done, spent, least = done + trials, spent + seconds, min(least, seconds / trials)
        trials = min(4 * trials, layout(route).step, 2 * int(_SLOW_CELL_SECONDS / 2 / max(least, 1e-9)) + 2)
    means = sums[:, TOTAL] / done
    leading = means >= np.quantile(means, 0.9, method="higher")
    variance = float((sums[leading, SQUARES] / done - means[leading] ** 2).mean()) * done / (done - 1)
    seconds = spent / done if route.guessed else least
    return Timed(m, route, seconds, setup, means, max(variance, 0.0), done, cell.draw_targets is not None)


@contextmanager
def _interrupted_after(seconds: float) -> Iterator[None]:
    """Raise `_TooSlow` in code that runs so long. Only the main thread can, and only if the alarm is free."""
    if (
        not seconds
        or threading.current_thread() is not threading.main_thread()
        or any(signal.getitimer(signal.ITIMER_REAL))
    ):
        yield
        return

    def interrupt(*_: object) -> None:
        raise _TooSlow

    before = signal.signal(signal.SIGALRM, interrupt)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
