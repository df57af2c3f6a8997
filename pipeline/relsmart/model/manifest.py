"""What a results folder knows about its sweeps: enough to plan and fit them without any plug-in or input."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any, Literal, NamedTuple

from relsmart.specs.spec import Goal
from relsmart.values.parameters import NO_PARAMETERS, in_words
from relsmart.values.paths import rebased

FORMAT = 2
Role = Literal["learner", "certifier"]


@dataclass(frozen=True, slots=True)
class CurveRecord:
    """A learner or certifier on one instance. `id` hashes all that affects its cells, m apart.

    `built_in` says that the name means what it does in the manual. A plug-in may call itself ``oig`` too.
    """

    id: str
    role: Role
    name: str
    certifies: str | None
    reach: int
    seams: tuple[int, ...]
    restricted: bool = False
    built_in: bool = False
    constant_past_reach: bool = False


@dataclass(frozen=True, slots=True)
class InstanceRecord:
    """One instance at one size, with what is measured on it. `labels` is its label budget."""

    problem: str
    label: str
    n: int
    beta: float | None
    horizon: int
    curves: tuple[CurveRecord, ...]
    predicted: tuple[tuple[str, str, float], ...]
    paper_bound: float | None
    landmarks: tuple[int, ...]
    parameters: str = NO_PARAMETERS
    labels: int | None = None

    @property
    def series(self) -> tuple[str, str, float | None, str]:
        """All that tells instances apart, but n. A fit runs over the sizes of one series."""
        return self.problem, self.label, self.beta, self.parameters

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
    """How the tables name a curve. In one folder, a title belongs to one id."""

    problem: str
    instance: str
    n: int
    beta: float | None
    role: Role
    name: str
    parameters: str

    @classmethod
    def of(cls, instance: InstanceRecord, curve: CurveRecord) -> "CurveTitle":
        return cls(
            instance.problem, instance.label, instance.n, instance.beta, curve.role, curve.name, instance.parameters
        )

    def __str__(self) -> str:
        beta = "" if self.beta is None else f", beta = {self.beta:g}"
        parameters = "" if self.parameters == NO_PARAMETERS else f", {in_words(self.parameters)}"
        return f"{self.role} {self.name} on {self.instance} (n = {self.n:.6g}{beta}{parameters})"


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
    """The titles that appear with more than one identity."""
    seen: dict[CurveTitle, str] = {}
    return list(dict.fromkeys(title for title, id_ in titles if seen.setdefault(title, id_) != id_))


class Comparison(NamedTuple):
    """A learner and a certifier on one instance. A search with no certifier still finds the learner's crossing."""

    instance: InstanceRecord
    learner: CurveRecord
    certifier: CurveRecord | None
    goal: Goal


def group_into_fits(sweeps: Iterable[Sweep]) -> dict[tuple[Any, ...], list[Comparison]]:
    """For each fit, by its values of `schemas.FIT_KEY`, the comparison at each of its sizes in order."""
    groups: dict[tuple[Any, ...], dict[int, Comparison]] = defaultdict(dict)
    for sweep in sweeps:
        for instance in sorted(sweep.instances, key=lambda instance: instance.n):
            certifiers: list[CurveRecord | None] = [*instance.certifiers] or ([None] if sweep.m is None else [])
            for goal, certifier, learner in product(sweep.goals, certifiers, instance.learners):
                key = (*instance.series, learner.name, certifier and certifier.name, *goal)
                groups[key][instance.n] = Comparison(instance, learner, certifier, goal)
    return {key: [by_size[n] for n in sorted(by_size)] for key, by_size in groups.items()}
