"""A seeded local search. Each block is one short climb, from random classes or from the best of an earlier block."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.random import Generator, default_rng

from relsmart.hunting.blocks import Block
from relsmart.hunting.request import SCORE, Hunt
from relsmart.hunting.rows import Rows, as_frame, best_first, measure, unpack
from relsmart_core.hunting.moves import EVEN_WEIGHT, neighbour, random_class, reweighted
from relsmart_core.protocols import Bools, Floats

FULL_BLOCKS = 512
"""So many blocks keep all their rows. Later ones keep their best, so that many nights of search still fit in memory."""

_BLOCK_SECONDS = 2.0
_FEWEST, _MOST = 16, 256  # classes in a block
_BATCH = 8
_PATIENCE = 12  # batches with nothing as good, before the climb steps down
_LEADERS = 16
_FRESH_STARTS = 0.7  # the share of climbs that start from random classes


class Candidate(NamedTuple):
    """A class, as a byte for each labeling, under one of the hunt's marginals or under weights of its own."""

    members: bytes
    marginal: int
    weights: tuple[int, ...] | None


class Search:
    """A `Strategy` with no last block.

    A block knows only the first three quarters of those before it. So the longer a search has gone on, the more
    blocks can run at once, and none depends on which of them finishes first.
    """

    endless = True

    def __init__(self, hunt: Hunt) -> None:
        self.block_size = min(max(int(_BLOCK_SECONDS / hunt.seconds), _FEWEST), _MOST, hunt.evaluations)
        self.blocks = hunt.evaluations // self.block_size
        self.classes = self.blocks * self.block_size
        self._hunt = hunt
        self._bests: dict[int, tuple[float, Candidate]] = {}
        self._leaders: dict[float, Candidate] = {}
        self._known = 0

    def needs(self, block: int) -> int:
        return max(3 * block // 4 - 3, 0)

    def work(self, block: int) -> Callable[[], Block]:
        while self._known < self.needs(block):
            if best := self._bests.pop(self._known, None):
                self._leaders = dict(sorted((self._leaders | dict([best])).items(), reverse=True)[:_LEADERS])
            self._known += 1
        return partial(_climb, self._hunt, block, self.block_size, list(self._leaders.values()))

    def note(self, rows: pl.DataFrame) -> None:
        scored = rows.drop_nulls(SCORE)
        for row in scored[best_first(scored)].unique("block", keep="first").iter_rows(named=True):
            weights = tuple(row["weights"]) if self._hunt.vary_marginal else None
            members = unpack(self._hunt, row["members"]).tobytes()
            self._bests[row["block"]] = row[SCORE], Candidate(members, row["marginal"], weights)


class _Trail:
    """The candidates that one block has tried, with their rows."""

    def __init__(self, hunt: Hunt) -> None:
        self.tried: dict[Candidate, int] = {}
        self._hunt = hunt
        self._rows: list[Rows] = []

    def scores(self, batch: list[Candidate]) -> Floats:
        """Measure new candidates. Each scores its best over m, or −∞ if it has no row with a score."""
        first, by_marginal = len(self.tried), defaultdict(list)
        for place, candidate in enumerate(batch):
            self.tried[candidate] = first + place
            by_marginal[candidate.marginal, candidate.weights].append(place)
        members, scores = _members(batch), np.full(len(batch), -np.inf)
        for (marginal, weights), places in by_marginal.items():
            rows = measure(self._hunt, members[places], self._hunt.marginal(marginal, weights))
            owners = np.array(places)[rows["class"]]
            np.fmax.at(scores, owners, rows[SCORE])
            rows |= {"class": first + owners, "marginal": np.full_like(owners, marginal)}
            if weights:
                rows["weights"] = np.tile(np.array(weights), (len(owners), 1))
            self._rows.append(rows)
        return scores

    def frame(self, block: int) -> pl.DataFrame:
        rows = {name: np.concatenate([part[name] for part in self._rows]) for name in self._rows[0]}
        frame = as_frame(self._hunt, rows, _members(list(self.tried)), block)
        return frame if block < FULL_BLOCKS else frame[best_first(frame)[:1]]


def _climb(hunt: Hunt, block: int, classes: int, leaders: list[Candidate]) -> Block:
    """Try a few neighbours at a time, and move to the best of them if it is no worse, or if patience has run out."""
    rng, trail = default_rng([block, hunt.seed]), _Trail(hunt)
    here, height, stuck = None, -np.inf, 0
    if leaders and rng.random() >= _FRESH_STARTS:
        here = leaders[int(len(leaders) * rng.random() ** 2)]
    for done in range(0, classes, _BATCH):
        batch: dict[Candidate, None] = {}
        for _ in range(4 * _BATCH):
            candidate = _step(rng, here) if here else _start(rng, hunt)
            if candidate not in trail.tried:
                batch[candidate] = None
            if len(batch) == min(_BATCH, classes - done):
                break
        scores = trail.scores(list(batch)) if batch else np.array([-np.inf])
        stuck += 1
        if scores.max() > -np.inf and (scores.max() >= height or stuck > _PATIENCE):
            here, height, stuck = list(batch)[scores.argmax()], scores.max(), 0
        elif stuck > _PATIENCE:
            here, height = None, -np.inf
    return Block(trail.frame(block), len(trail.tried))


def _start(rng: Generator, hunt: Hunt) -> Candidate:
    weights = (EVEN_WEIGHT,) * hunt.points if hunt.vary_marginal else None
    return Candidate(random_class(rng, hunt.points).tobytes(), int(rng.integers(len(hunt.marginals))), weights)


def _step(rng: Generator, here: Candidate) -> Candidate:
    if here.weights and rng.random() < 0.5:
        return here._replace(weights=reweighted(rng, here.weights))
    return here._replace(members=neighbour(rng, np.frombuffer(here.members, bool)).tobytes())


def _members(candidates: list[Candidate]) -> Bools:
    return np.array([np.frombuffer(candidate.members, bool) for candidate in candidates])
