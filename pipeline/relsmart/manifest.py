"""What a results folder knows about its sweeps: enough to plan and fit them without any plug-in or input."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

from relsmart.paths import rebased
from relsmart.search import coarse_grid
from relsmart.spec import Goal

FORMAT = 1
Role = Literal["learner", "certifier"]


@dataclass(frozen=True, slots=True)
class Subject:
    """A learner or certifier on one instance. `id` hashes all that affects its cells, m apart."""

    id: str
    role: Role
    name: str
    certifies: str | None
    reach: int
    seams: tuple[int, ...]
    restricted: bool = False


@dataclass(frozen=True, slots=True)
class Site:
    """One instance at one size, with what is measured on it."""

    problem: str
    instance: str
    n: int
    beta: float | None
    horizon: int
    subjects: tuple[Subject, ...]
    predicted: tuple[tuple[str, str, float], ...]
    paper_bound: float | None
    landmarks: tuple[int, ...]

    def grid(self, subject: Subject) -> list[int]:
        """Where a search starts."""
        return sorted({*coarse_grid(self.horizon, subject.reach), *subject.seams})

    def playing(self, role: Role) -> list[Subject]:
        return [subject for subject in self.subjects if subject.role == role]


@dataclass(frozen=True, slots=True)
class Sweep:
    """One seed's share of a spec. `source` holds the keys that it came from."""

    seed: int
    sites: tuple[Site, ...]
    m: tuple[int, ...] | None
    precision: float | None
    trials: int | None
    goals: tuple[Goal, ...]
    tolerance: float
    rounds: int
    source: dict[str, Any]

    def subjects(self) -> Iterator[tuple[Site, Subject]]:
        return ((site, subject) for site in self.sites for subject in site.subjects)

    def thresholds(self, site: Site, subject: Subject) -> tuple[float, ...]:
        """The values whose crossings are wanted. A given m without a certifier wants none."""
        if subject.role == "certifier":
            return tuple(dict.fromkeys(goal.level for goal in self.goals))
        if self.m is not None and not site.playing("certifier"):
            return ()
        return tuple(dict.fromkeys(goal.threshold for goal in self.goals))


class Place(NamedTuple):
    """The rows of the tables that a subject fills. One place holds one identity."""

    problem: str
    instance: str
    n: int
    beta: float | None
    role: Role
    name: str

    @classmethod
    def of(cls, site: Site, subject: Subject) -> "Place":
        return cls(site.problem, site.instance, site.n, site.beta, subject.role, subject.name)

    def __str__(self) -> str:
        beta = "" if self.beta is None else f", beta = {self.beta:g}"
        return f"{self.role} {self.name} on {self.instance} (n = {self.n:.6g}{beta})"


@dataclass(frozen=True, slots=True)
class Manifest:
    """The sweeps whose tallies make up a folder's tables."""

    name: str
    sweeps: tuple[Sweep, ...]
    format: int = FORMAT

    def places(self) -> Iterator[tuple[Place, str]]:
        for sweep in self.sweeps:
            yield from ((Place.of(site, subject), subject.id) for site, subject in sweep.subjects())

    def with_rounds(self, rounds: int) -> "Manifest":
        """The same sweeps, refined at least that far."""
        return replace(self, sweeps=tuple(replace(s, rounds=max(s.rounds, rounds)) for s in self.sweeps))

    def rebased(self, source: Path | None, target: Path | None) -> "Manifest":
        """The same sweeps, naming their files from another folder. A copy of a project then uses its own."""
        return replace(self, sweeps=tuple(replace(s, source=rebased(s.source, source, target)) for s in self.sweeps))

    def spec(self) -> dict[str, Any]:
        """A spec that gives these sweeps."""
        tables: list[dict[str, Any]] = []
        for sweep in self.sweeps:
            table = sweep.source | {"seed": [sweep.seed], "rounds": sweep.rounds}
            twin = next((other for other in tables if other | {"seed": table["seed"]} == table), None)
            if twin is None:
                tables.append(table)
            else:
                twin["seed"] += table["seed"]
        return {"name": self.name} | (tables[0] if len(tables) == 1 else {"sweep": tables})


def conflicts(places: Iterable[tuple[Place, str]]) -> list[Place]:
    """The places that appear with more than one identity."""
    seen: dict[Place, str] = {}
    return list(dict.fromkeys(place for place, id_ in places if seen.setdefault(place, id_) != id_))
