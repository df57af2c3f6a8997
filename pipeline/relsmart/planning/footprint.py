"""The memory that a spec would take in the process that runs it, by a fixed formula, and the limit on it."""

from collections import Counter
from collections.abc import Mapping

from relsmart.model.manifest import Sweep
from relsmart.planning.blocks import layout, races
from relsmart.planning.search import TYPICAL_PROBES
from relsmart.planning.workload import Work, forecast
from relsmart.specs.spec import SweepSpec
from relsmart_core.errors import InputError
from relsmart_core.protocols import Curve

MAX_BYTES = 4 * 2**30

# Measured bytes for each thing that a run holds, from planning to the tables.
_CURVE = 7000
_CELL = 2500
_CELL_AND_THRESHOLD = 200
_CROSSING = 4000
_TARGET = 90  # in one cell
_TALLY = 64  # of one target in one block
_HYPOTHESIS = 100
_STORED_CELL, _STORED_TALLY = 200, 30  # on disk

_MOST_BLOCKS = 100
"""Blocks past these take a minute a cell to gather, so a budget or the user can end the run first."""

_CLOSE_RACE_TRIALS = 4096

_ADVICE = {
    "cells": "Use fewer values of n, beta, m, seed or marginal",
    "goals": "Use fewer values of level, alpha and eta, or fewer sizes",
    "classes": "Use fewer or smaller classes, or fewer marginals",
    "tallies": "Each cell has tallies for each hypothesis, so use fewer sizes, values of m or hypotheses",
}


def memory_bytes(cells: float, tallies: float) -> float:
    return cells * _CELL + tallies * (_TALLY + _TARGET / 2)


def disk_bytes(cells: float, tallies: float) -> float:
    return cells * _STORED_CELL + tallies * _STORED_TALLY


def _full_blocks(work: Work) -> int:
    """How many blocks of a cell may hold every target. A race is taken to thin out after `_CLOSE_RACE_TRIALS`."""
    most = layout(work.route, racing=True).blocks_for(_CLOSE_RACE_TRIALS) if races(work.route) else _MOST_BLOCKS
    return min(work.blocks, most)


class Footprint:
    """Adds up the bytes as a spec is built, and refuses it as soon as they are known to pass the limit."""

    def __init__(self) -> None:
        self._bytes = Counter[str]()

    def add_tables(self, spec: SweepSpec, *, instances: int, learners: int, certifiers: int) -> None:
        """What follows from the keys alone."""
        runs, goals = instances * len(spec.seed), len(spec.blowup.goals)
        thresholds = certifiers * len(spec.blowup.level) + learners * (goals if certifiers or not spec.m else 1)
        cells = len(spec.m) * (learners + certifiers) if spec.m else TYPICAL_PROBES * thresholds
        self._bytes["cells"] += instances * (learners + certifiers) * _CURVE + runs * cells * _CELL
        self._bytes["goals"] += runs * thresholds * len(spec.m or ()) * _CELL_AND_THRESHOLD
        self._bytes["goals"] += runs * learners * certifiers * goals * _CROSSING
        self._check()

    def add_class(self, hypotheses: int, points: int, *, copies: int, larger_sizes: int) -> None:
        """A class, which is held packed for each marginal. Those still to come are taken to be no smaller."""
        each = copies * (hypotheses * (points // 8 + _HYPOTHESIS) + 8 * points)
        self._bytes["classes"] += each
        self._check(Counter(classes=each * larger_sizes))

    def add_tallies(self, sweep: Sweep, curves: Mapping[str, Curve], *, targets: int, copies: int) -> None:
        """A sweep's learners keep a tally for each of so many targets."""
        each_target = sum(
            work.cells * (_TARGET + _TALLY * _full_blocks(work))
            for instance, record in sweep.curves()
            if record.role == "learner"
            for work in forecast(sweep, instance, record, curves[record.id])
        )
        self._bytes["tallies"] += copies * targets * each_target
        self._check()

    def _check(self, to_come: Counter[str] | None = None) -> None:
        expected = self._bytes + (to_come or Counter())
        if expected.total() > MAX_BYTES:
            ((largest, _),) = expected.most_common(1)
            raise InputError(
                f"The spec would take about {expected.total() / 2**30:,.1f} GiB of memory or more, mostly for its "
                f"{largest}, and the limit is {MAX_BYTES / 2**30:g} GiB. {_ADVICE[largest]}; or split the spec over "
                "several folders."
            )
