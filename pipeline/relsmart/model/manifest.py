"""What a results folder knows about its sweeps: enough to plan and fit them without any plug-in or input."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

from relsmart.planning.search import coarse_grid
from relsmart.specs.spec import Goal
from relsmart.values.paths import rebased

FORMAT = 1
Role = Literal["learner", "certifier"]


@dataclass(frozen=True, slots=True)
class CurveRecord:
    """A learner or certifier on one instance. `id` hashes all that affects its cells, m apart."""

    id: str
    role: Role
    name: str
    certifies: str | None
    reach: int
    seams: tuple[int, ...]
    restricted: bool = False


@dataclass(frozen=True, slots=True)
class InstanceRecord:
    """One instance at one size, with what is measured on it."""

    problem: str
    label: str
    n: int
    beta: float | None
    horizon: int
    curves: tuple[CurveRecord, ...]
    predicted: tuple[tuple[str, str, float], ...]
    paper_bound: float | None
    landmarks: tuple[int, ...]

    def grid(self, curve: CurveRecord) -> list[int]:
        """Where a search starts."""
        return sorted({*coarse_grid(self.horizon, curve.reach), *curve.seams})

    @property
    def learners(self) -> list[CurveRecord]:
        return [curve for curve in self.curves if curve.role == "learner"]

    @property
    def certifiers(self) -> list[CurveRecord]:
        return [curve for curve in self.curves if curve.role == "certifier"]


@dataclass(frozen=True, slots=True)
class Sweep:
    """One seed's share of a spec. `source` holds the keys that it came from."""

    seed: int
    instances: tuple[InstanceRecord, ...]
    m: tuple[int, ...] | None
    precision: float | None
    trials: int | None
    goals: tuple[Goal, ...]
    tolerance: float
    rounds: int
    source: dict[str, Any]

    def curves(self) -> Iterator[tuple[InstanceRecord, CurveRecord]]:
        return ((instance, curve) for instance in self.instances for curve in instance.curves)

    def thresholds(self, instance: InstanceRecord, curve: CurveRecord) -> tuple[float, ...]:
        """The values whose crossings are wanted. A given m without a certifier wants none."""
        if curve.role == "certifier":
            return tuple(dict.fromkeys(goal.level for goal in self.goals))
        if self.m is not None and not instance.certifiers:
            return ()
        return tuple(dict.fromkeys(goal.threshold for goal in self.goals))


class CurveTitle(NamedTuple):
    """The rows of the tables that a curve fills. One place holds one identity."""

    problem: str
    instance: str
    n: int
    beta: float | None
    role: Role
    name: str

    @classmethod
    def of(cls, instance: InstanceRecord, curve: CurveRecord) -> "CurveTitle":
        return cls(instance.problem, instance.label, instance.n, instance.beta, curve.role, curve.name)

    def __str__(self) -> str:
        beta = "" if self.beta is None else f", beta = {self.beta:g}"
        return f"{self.role} {self.name} on {self.instance} (n = {self.n:.6g}{beta})"


@dataclass(frozen=True, slots=True)
class Manifest:
    """The sweeps whose tallies make up a folder's tables."""

    name: str
    sweeps: tuple[Sweep, ...]
    format: int = FORMAT

    def titles(self) -> Iterator[tuple[CurveTitle, str]]:
        for sweep in self.sweeps:
            yield from ((CurveTitle.of(instance, curve), curve.id) for instance, curve in sweep.curves())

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


def conflicts(titles: Iterable[tuple[CurveTitle, str]]) -> list[CurveTitle]:
    """The places that appear with more than one identity."""
    seen: dict[CurveTitle, str] = {}
    return list(dict.fromkeys(title for title, id_ in titles if seen.setdefault(title, id_) != id_))
