"""The planner: a pure function from (sweeps, tallies so far) to the trials to run next.

Adaptive precision, the search over m, resuming, topping up and refinement are all this one function. A
`Planner` only remembers how far it got, so that it need not start over each time that tallies arrive.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from math import ceil
from typing import NamedTuple

from relsmart.blowup import Point, fit_exponent
from relsmart.bulk import bulk
from relsmart.ledger import Cell, Ledger, StreamKey
from relsmart.manifest import Site, Subject, Sweep
from relsmart.search import ABOVE, MAX_PROBES, TYPICAL_PROBES, UNDECIDED, Bracket, bracket, next_probes
from relsmart.stopping import DELTA, Rule, judge

PROBE_DELTA = 1e-6
MAX_DEPTH = 12
"""How often one curve can be refined. Each time halves its precision and tolerance."""

_SMALL_SAMPLE = 2**10
"""A failure below this m may only mean that the sample is too small, so a search tries a larger one."""


@dataclass(eq=False, slots=True)
class Track:
    """The work on one curve, under one seed, towards one threshold.

    Attributes
    ----------
    open
        The values of m that are not settled yet. Each says whether it is reported at full precision.
    sides
        Where each settled m lies.
    failed
        The values of m that failed, and that the work has gone on without.
    """

    sweep: Sweep
    site: Site
    subject: Subject
    threshold: float | None
    delta: float
    open: dict[int, bool]
    sides: dict[int, int] = field(default_factory=dict)
    failed: frozenset[int] = frozenset()
    depth: int = 0

    @property
    def bracket(self) -> Bracket:
        return bracket(self._probes())

    def key(self, m: int) -> StreamKey:
        return self.sweep.seed, self.subject.id, m

    def rule(self, reported: bool) -> Rule:
        sweep = self.sweep
        trials = sweep.trials and sweep.trials * 2**self.depth
        precision = (sweep.precision or 0) / 2**self.depth
        return Rule(trials, precision, self.threshold, self.delta, reported, sweep.m is None)

    def search_on(self) -> None:
        if self.sweep.m is None:
            tolerance = self.sweep.tolerance / 2**self.depth
            probes = next_probes(
                self._probes(), horizon=self.site.horizon, reach=self.subject.reach, tolerance=tolerance
            )
            self.open = dict.fromkeys(probes, False)

    def deepen(self) -> None:
        """Tighten the rule, and reopen the cells that it can change."""
        self.depth += 1
        given = self.sweep.m is not None
        self.open = {m: given for m, side in self.sides.items() if given or side == UNDECIDED}
        if not self.open:
            self.search_on()

    def pass_failures(self) -> None:
        """Every open cell has failed. Go on as if they were above, unless the search would only climb to more failures.

        `search.with_failures` tells afterwards whether the crossing that was found stands.
        """
        failed = self.failed.union(self.open)
        if self.sweep.m is not None or max(failed) < max([_SMALL_SAMPLE, *self.sides]):
            self.failed, self.open = failed, {}
            self.sides = {m: side for m, side in self.sides.items() if m not in failed}

    def _probes(self) -> dict[int, int]:
        return self.sides | dict.fromkeys(self.failed, ABOVE)


class Demand(NamedTuple):
    """A track cannot go on until this stream holds that many trials."""

    track: Track
    key: StreamKey
    trials: int


class Planner:
    """Follows the sweeps as far as the ledger allows. With `refine`, rounds go on past each sweep's own.

    Attributes
    ----------
    used
        How many blocks of each stream were asked for and are there. The tables use exactly these.
    rounds
        How many refinement rounds are complete.
    failed
        For each stream that failed, the block at which it did. A stream that ends just before it gets no demand.
    """

    def __init__(
        self,
        sweeps: Sequence[Sweep],
        ledger: Ledger,
        *,
        refine: bool = False,
        failed: Mapping[StreamKey, int] | None = None,
    ) -> None:
        self.ledger = ledger
        self.failed = dict(failed or {})
        self.used: dict[StreamKey, int] = {}
        self.rounds = 0
        self._refine = refine
        self._in_round = False
        self._groups = [(sweep, list(_tracks(sweep))) for sweep in sweeps]
        self.tracks = [track for _, tracks in self._groups for track in tracks]
        self._unfinished = set(self.tracks)

    @property
    def finished(self) -> bool:
        return not self._unfinished

    @bulk()
    def advance(self, tracks: Iterable[Track] | None = None) -> list[Demand]:
        """Take these tracks, or all, as far as they go, and say what they wait for."""
        moving = [track for track in (self.tracks if tracks is None else tracks) if track.open]
        demands: list[Demand] = []
        while moving:
            demands += self._settle(moving)
            moving = [track for track in moving if not track.open]
            for track in moving:
                track.search_on()
            self._unfinished.difference_update(track for track in moving if not track.open)
            moving = [track for track in moving if track.open] or self._next_round()
        return demands

    def progress(self) -> tuple[int, int]:
        """How many cells are settled, and a guess at how many there will be."""
        settled = sum(len(track.sides) for track in self.tracks)
        left = sum(
            len(track.open) if track.sweep.m else max(len(track.open), TYPICAL_PROBES - len(track.sides))
            for track in self._unfinished
        )
        return settled, settled + left

    def incomplete(self) -> set[str]:
        """The subjects that are still short of what their sweep asks."""
        return {t.subject.id for t in self.tracks if t.open or (self._unfinished and t.sweep.rounds > self.rounds)}

    def unmeasured(self) -> set[Cell]:
        """The cells that a sweep needs and lacks: those that are open, and those that failed."""
        return {Cell(track.subject.id, m) for track in self.tracks for m in (*track.open, *track.failed)}

    def _settle(self, tracks: list[Track]) -> Iterator[Demand]:
        asked: dict[Rule, list[tuple[Track, StreamKey]]] = defaultdict(list)
        for track in tracks:
            for reported in set(track.open.values()):
                cells = asked[track.rule(reported)]
                cells += [(track, track.key(m)) for m, kind in track.open.items() if kind == reported]
        failures = Counter[Track]()
        for rule, cells in asked.items():
            verdicts = judge(rule, [self.ledger.get(key) for _, key in cells])
            for (track, key), (blocks, side, wanted) in zip(cells, verdicts, strict=True):
                if blocks > self.used.get(key, 0):
                    self.used[key] = blocks
                if wanted and self.failed.get(key) == blocks:
                    failures[track] += 1
                elif wanted:
                    yield Demand(track, key, wanted)
                else:
                    del track.open[key[2]]
                    track.sides[key[2]] = side
        for track, count in failures.items():
            if count == len(track.open):
                track.pass_failures()

    def _next_round(self) -> list[Track]:
        """Once every track is finished, reopen those that the next round tightens."""
        while not self._unfinished:
            self.rounds += self._in_round
            due = [tracks for sweep, tracks in self._groups if self._refine or sweep.rounds > self.rounds]
            chosen = [track for tracks in due for track in self._least_certain(tracks)]
            self._in_round = bool(chosen)
            if not chosen:
                break
            for track in chosen:
                track.deepen()
            reopened = [track for track in chosen if track.open]
            self._unfinished.update(reopened)
            if reopened:
                return reopened
        return []

    def _least_certain(self, tracks: list[Track]) -> list[Track]:
        """The tracks behind the widest quarter of a sweep's fits, or all if it has no exponent.

        A fit's width counts half for each time that it was refined, so one that cannot narrow gives way.
        """
        ranked, has_exponent = [], False
        for pairs in _fit_groups(tracks):
            fit = fit_exponent(
                [Point(learner.site.n, certifier.bracket, learner.bracket) for certifier, learner in pairs]
            )
            if fit.slope is not None:
                has_exponent = True
                loose = [track for i in fit.used for track in pairs[i] if self._can_tighten(track)]
                if loose and fit.slope.hi > fit.slope.lo:
                    ranked.append(((fit.slope.hi - fit.slope.lo) / 2 ** max(t.depth for t in loose), loose))
        if not has_exponent:
            return [track for track in tracks if self._can_tighten(track)]
        ranked.sort(key=lambda entry: -entry[0])
        return list(dict.fromkeys(track for _, loose in ranked[: ceil(len(ranked) / 4)] for track in loose))

    def _can_tighten(self, track: Track) -> bool:
        if track.depth >= MAX_DEPTH:
            return False
        if track.sweep.m is not None:
            return any(self.ledger[track.key(m)].traits.method != "exact" for m in track.sides)
        lo, hi = track.bracket
        return hi is not None and lo < hi


def probe_deltas(sweeps: Iterable[Sweep]) -> dict[str, float]:
    """For each subject, the error probability of one probe.

    A fit rests on a learner's and a certifier's probes at every size. Each side gets half of `DELTA`, shared
    among as many probes as it could ever have. The share is at most `PROBE_DELTA`, which all but the largest
    sweeps get, so that adding a size or a seed changes no earlier probe.
    """
    probes = Counter[object]()
    series = {}
    for sweep in sweeps:
        for site, subject in sweep.subjects():
            series[subject.id] = key = (site.problem, site.instance, site.beta, subject.role, subject.name)
            probes[key] += len(sweep.m) if sweep.m else MAX_PROBES * len(sweep.thresholds(site, subject))
    return {id_: min(PROBE_DELTA, DELTA / 2 / probes[key]) for id_, key in series.items()}


def _tracks(sweep: Sweep) -> Iterator[Track]:
    deltas = probe_deltas([sweep])
    for site, subject in sweep.subjects():
        reported = sweep.m is not None or subject.role == "learner"
        cells = sweep.m or site.grid(subject)
        for threshold in sweep.thresholds(site, subject) or [None]:
            yield Track(sweep, site, subject, threshold, deltas[subject.id], dict.fromkeys(cells, reported))


def _fit_groups(tracks: list[Track]) -> Iterable[list[tuple[Track, Track]]]:
    """For each fit of one sweep, its certifier's and its learner's track at each size."""
    sweep = tracks[0].sweep
    by_goal = {(track.subject.id, track.threshold): track for track in tracks}
    groups = defaultdict(list)
    for site in sorted(sweep.sites, key=lambda site: site.n):
        for goal in sweep.goals:
            for certifier in site.playing("certifier"):
                for learner in site.playing("learner"):
                    pair = by_goal[certifier.id, goal.level], by_goal[learner.id, goal.threshold]
                    groups[site.instance, site.beta, learner.name, certifier.name, goal].append(pair)
    return groups.values()
