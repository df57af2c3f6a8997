"""Constructions: a class together with its marginal. `composites` builds larger ones from these two kinds."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, lru_cache
from typing import Any, Self

from relsmart_core.classes.hypotheses import HypothesisClass
from relsmart_core.classes.targets import Ranked
from relsmart_core.classes.weights import MAX_MEMBERS, WeightClass, count_members, members
from relsmart_core.errors import InputError
from relsmart_core.levels import Level
from relsmart_core.marginals import Marginal
from relsmart_core.protocols import Floats
from relsmart_core.sampling.counts import masses


class Construction(ABC):
    """A class on the points 0, …, n − 1, with a marginal. Each kind is a frozen dataclass, and compares by value.

    Attributes
    ----------
    marginal
        Its `outside` is the mass off the n points, which every member labels 0.
    size
        The number of members, if they are few enough to list.
    """

    n: int
    marginal: Marginal
    size: int | None

    @cached_property
    def levels(self) -> tuple[Level, ...]:
        """The levels of all parts, in the order of their points. Their masses sum to 1 less the mass outside."""
        return self.marginal.levels_at(self.n)

    @property
    @abstractmethod
    def has_zero(self) -> bool:
        """Whether the all-zero labeling is a member."""

    @abstractmethod
    def listed(self, purpose: str) -> "Listed":
        """The same with every member written out. If it has too many, the `InputError` names `purpose`."""

    @abstractmethod
    def under(self, marginal: Marginal) -> Self:
        """The same class under another marginal, as `fit_marginal` gives it."""

    def fit_marginal(self, marginal: Marginal) -> Marginal:
        """The marginal itself, or Zipf in steps where this class cannot take it point by point."""
        return marginal.at(self.n)

    def __getstate__(self) -> dict[str, Any]:
        """Nothing cached travels to workers."""
        return {each.name: getattr(self, each.name) for each in fields(self)}  # type: ignore[arg-type]


@dataclass(frozen=True)
class Listed(Construction):
    """A class with `size` members written out. Planning needs only its shape, so `build` runs on first use.

    Attributes
    ----------
    features
        A row for each point, if the points are examples in a user's data.
    """

    n: int
    size: int
    build: Callable[[], HypothesisClass]
    marginal: Marginal
    features: Floats | None = field(default=None, compare=False, repr=False)

    @classmethod
    def of(cls, hypotheses: HypothesisClass, marginal: Marginal) -> Self:
        return cls(hypotheses.points, len(hypotheses), _Given(hypotheses), marginal)

    @property
    def hypotheses(self) -> HypothesisClass:
        return self.build()

    @cached_property
    def mass(self) -> Floats:
        """The mass of each point, followed by the mass outside."""
        return masses(self.marginal, self.n)

    @property
    def has_zero(self) -> bool:
        return not self.hypotheses.bits.any(axis=1).all()

    def listed(self, purpose: str) -> "Listed":
        return self

    def under(self, marginal: Marginal) -> Self:
        return replace(self, marginal=marginal)


@dataclass(frozen=True)
class _Given:
    hypotheses: HypothesisClass

    def __call__(self) -> HypothesisClass:
        return self.hypotheses


@dataclass(frozen=True)
class _Recipe:
    build: Callable[..., HypothesisClass]
    arguments: tuple[Hashable, ...]

    def __call__(self) -> HypothesisClass:
        return _recent(self.build, *self.arguments)


def on_demand(build: Callable[..., HypothesisClass], *arguments: Hashable) -> Callable[[], HypothesisClass]:
    """A class that travels to workers as its recipe. A process keeps only the last few that it built."""
    return _Recipe(build, arguments)


@lru_cache(maxsize=4)
def _recent(build: Callable[..., HypothesisClass], *arguments: Hashable) -> HypothesisClass:
    return build(*arguments)


@dataclass(frozen=True)
class ByWeight(Construction):
    """Every labeling of n points whose number of ones is allowed."""

    weight_class: WeightClass
    marginal: Marginal

    @property
    def n(self) -> int:  # type: ignore[override]
        return self.weight_class.n

    @cached_property
    def size(self) -> int | None:  # type: ignore[override]
        return count_members(self.weight_class)

    @cached_property
    def ranked(self) -> Ranked:
        return Ranked(self.marginal, self.n)

    @property
    def has_zero(self) -> bool:
        return self.weight_class.runs[0].start == 0

    def listed(self, purpose: str) -> Listed:
        if self.size is None:
            raise too_large(self.n, purpose)
        return Listed(self.n, self.size, on_demand(_list_members, self.weight_class), self.marginal)

    def under(self, marginal: Marginal) -> Self:
        return replace(self, marginal=self.fit_marginal(marginal))


def too_large(n: int, purpose: str) -> InputError:
    """The refusal to list a class."""
    return InputError(
        f"Got n = {n:.4g}, but {purpose} lists the class; use an n at which it has at most {MAX_MEMBERS} members."
    )


def _list_members(weight_class: WeightClass) -> HypothesisClass:
    return HypothesisClass(members(weight_class))
