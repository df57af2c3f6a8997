"""Constructions: a class together with its marginal."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import Protocol, Self

from relsmart_core.classes.hypotheses import HypothesisClass
from relsmart_core.classes.targets import Ranked
from relsmart_core.classes.weights import MAX_MEMBERS, WeightClass, count_members, members
from relsmart_core.errors import InputError
from relsmart_core.marginals import Marginal
from relsmart_core.protocols import Floats
from relsmart_core.sampling.counts import masses


class Construction(Protocol):
    """A class on the points 0, …, n − 1, with a marginal."""

    @property
    def n(self) -> int: ...

    @property
    def marginal(self) -> Marginal: ...

    def listed(self, purpose: str) -> "Listed":
        """The same with every member written out. If it has too many, the `InputError` names `purpose`."""


@dataclass(frozen=True, eq=False)
class Listed:
    """A class with `size` members written out. Planning needs only its shape, so `build` runs on first use."""

    n: int
    size: int
    build: Callable[[], HypothesisClass]
    marginal: Marginal

    @classmethod
    def of(cls, hypotheses: HypothesisClass, marginal: Marginal) -> Self:
        return cls(hypotheses.points, len(hypotheses), lambda: hypotheses, marginal)

    @property
    def hypotheses(self) -> HypothesisClass:
        return self.build()

    @cached_property
    def mass(self) -> Floats:
        """The mass of each point, followed by the mass outside."""
        return masses(self.marginal, self.n)

    def listed(self, purpose: str) -> "Listed":
        return self


def on_demand(build: Callable[..., HypothesisClass], *arguments: Hashable) -> Callable[[], HypothesisClass]:
    """A class that travels to workers as its recipe. A process keeps only the last few that it built."""
    return partial(_recent, build, *arguments)


@lru_cache(maxsize=4)
def _recent(build: Callable[..., HypothesisClass], *arguments: Hashable) -> HypothesisClass:
    return build(*arguments)


@dataclass(frozen=True)
class ByWeight:
    """Every labeling of n points whose number of ones is allowed."""

    weight_class: WeightClass
    marginal: Marginal

    @property
    def n(self) -> int:
        return self.weight_class.n

    @cached_property
    def size(self) -> int | None:
        """The number of members, if they are few enough to list."""
        return count_members(self.weight_class)

    @cached_property
    def ranked(self) -> Ranked:
        return Ranked(self.marginal, self.n)

    def listed(self, purpose: str) -> Listed:
        if self.size is None:
            raise InputError(
                f"Got n = {self.n:.4g}, but {purpose} lists the class; use an n at which it has at most "
                f"{MAX_MEMBERS} members."
            )
        return Listed(self.n, self.size, on_demand(_list_members, self.weight_class), self.marginal)


def _list_members(weight_class: WeightClass) -> HypothesisClass:
    return HypothesisClass(members(weight_class))
