"""Build a user's learner or certifier, with what its constructor asks for, and check its methods beforehand."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from inspect import Parameter, Signature, getattr_static, isclass, isfunction, signature
from math import inf
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from relsmart_core.classes.constructions import Construction
from relsmart_core.coins import Coins, is_deterministic
from relsmart_core.errors import InputError

Offers = Mapping[str, Callable[[], Any]]
"""What a constructor may ask for, apart from `rng`. Each is computed only if it is wanted."""

Fresh = Callable[[Generator], Any]
"""Gives a new copy of a plug-in. Call it, and use the copy, within ``coins.drawn_from(rng)``."""

_ALWAYS_GIVEN = ("hypotheses", "rng")
"""The other names are common words, so a parameter with a default of its own keeps that."""

_WHY_NOT = {
    "hypotheses": "the class is too large to list; ask for `construction` instead, or use a smaller n",
    "features": "only a class on the rows of `points` has them",
    "marginal": "this problem hides it from learners",
    "construction": "this problem is no construction",
}


def offers_of(known: Construction, outside: bool) -> Offers:
    """With mass outside, each matrix has one more point at its end, which is where `OUTSIDE` indexes it."""

    def hypotheses() -> NDArray[Any]:
        return read_only(np.pad(known.listed("a plug-in").hypotheses.matrix, ((0, 0), (0, outside))).astype(np.int64))

    offers: dict[str, Callable[[], Any]] = {
        "n": lambda: known.n,
        "marginal": lambda: known.marginal,
        "construction": lambda: known,
    }
    if known.size is not None:
        offers["hypotheses"] = hypotheses
    if (features := getattr(known, "features", None)) is not None:
        offers["features"] = lambda: read_only(np.pad(features, ((0, outside), (0, 0)), constant_values=np.nan))
    return offers


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """A copy over a buffer that a plug-in cannot make writeable."""
    return np.frombuffer(array.tobytes(), array.dtype).reshape(array.shape)


@dataclass(frozen=True)
class Factory:
    """A plug-in, with the names that it is called with, or None if it is an object to copy."""

    plugin: Any
    parameters: tuple[str, ...] | None
    offers: Offers
    coins: Coins

    @classmethod
    def of_object(cls, plugin: Any, keep_seeds: bool) -> "Factory":
        return cls(plugin, None, {}, Coins(plugin, keep_seeds))

    @classmethod
    def of_constructor(cls, constructor: Any, offers: Offers) -> "Factory":
        """Refuses a constructor that needs more than is on offer."""
        found = signature_of(constructor) or Signature()
        wanted = tuple(
            name
            for name, parameter in found.parameters.items()
            if name in ("rng", "n", *_WHY_NOT)
            and (parameter.default is Parameter.empty or (name in _ALWAYS_GIVEN and name in (*offers, "rng")))
        )
        for name in wanted:
            if name not in (*offers, "rng"):
                raise InputError(f"{name_of(constructor)} asks for `{name}`, but {_WHY_NOT[name]}.")
        try:
            found.bind(**dict.fromkeys(wanted))
        except TypeError as error:
            raise InputError(
                f"Cannot build {name_of(constructor)}: {error}. A constructor is given only hypotheses, rng, n, "
                "marginal, construction and features, by name."
            ) from error
        return cls(constructor, wanted, offers, Coins(constructor, is_deterministic(constructor)))

    def constructor(self, **given: Any) -> Callable[..., Any]:
        """The constructor with all its arguments but `rng`. `given` ones replace those on offer."""
        names = (name for name in self.parameters or () if name != "rng")
        return partial(self.plugin, **{name: given[name] if name in given else self.offers[name]() for name in names})

    def supplied(self, **given: Any) -> Fresh:
        """Compute the constructor's arguments once, for many copies."""
        if self.parameters is None:
            return self._copy
        build, wants_rng = self.constructor(**given), "rng" in self.parameters
        return lambda rng: self.coins.build(partial(build, rng=rng) if wants_rng else build, rng)

    def _copy(self, rng: Generator) -> Any:
        self.coins.renew(rng)
        return deepcopy(self.plugin, self.coins.shared())


def class_of(plugin: Any) -> type | None:
    """The class that a call of the plug-in builds, if that is plain to see."""
    inner = plugin.func if isinstance(plugin, partial) else plugin
    return inner if isclass(inner) else None


def name_of(plugin: Any) -> str:
    inner = plugin.func if isinstance(plugin, partial) else plugin
    return str(getattr(inner, "__name__", type(inner).__name__))


def has_method(holder: Any, method: str) -> bool:
    return callable(getattr(holder, method, None))


def check_method(holder: Any, method: str, *positional: str, **keywords: None) -> None:
    """Refuse a method that cannot be called with those arguments. `holder` is an instance or its class.

    The method "__call__" checks a plain function.
    """
    plain = method == "__call__" and not isclass(holder)
    found = signature_of(holder if plain else getattr(holder, method), follow_wrapped=False)
    needs_self = isclass(holder) and isfunction(getattr_static(holder, method, None))
    try:
        if found is not None:
            found.bind(*["self"] * needs_self, *positional, **keywords)
    except TypeError as error:
        name = name_of(holder) if plain else f"{name_of(holder)}.{method}"
        arguments = ", ".join([*positional, *keywords])
        raise InputError(f"{name}{found} is called with ({arguments}), which fails: {error}.") from error


def signature_of(function: Any, *, follow_wrapped: bool = True) -> Signature | None:
    try:
        return signature(function, follow_wrapped=follow_wrapped)
    except ValueError:  # Compiled code may have none.
        return None


def declared_seconds(plugin: Any, default: float) -> float:
    seconds = getattr(plugin, "seconds", default)
    if not isinstance(seconds, int | float) or not 0 < seconds < inf:
        raise InputError(f"{name_of(plugin)} has seconds = {seconds!r}; use the rough cost of one call, above 0.")
    return seconds


def chances(answer: NDArray[Any], source: str) -> NDArray[np.float64]:
    """Refuse anything but numbers from 0 to 1. `source` names the method that gave them."""
    if answer.dtype.kind not in "biuf":
        raise InputError(f"{source} returned values of type {answer.dtype}; return numbers from 0 to 1.")
    if answer.dtype.kind != "b" and not (answer.min() >= 0 and answer.max() <= 1):
        wrong = answer[~((answer >= 0) & (answer <= 1))]
        raise InputError(f"{source} returned {wrong[0]}; return numbers from 0 to 1.")
    return answer.astype(float)
