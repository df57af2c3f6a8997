"""The `marginal` and `family` arguments of the functions on a listed class, in the forms that a spec takes."""

import reprlib
from collections.abc import Iterable, Mapping
from dataclasses import fields
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from relsmart_core.errors import InputError, unknown
from relsmart_core.marginals import Marginal
from relsmart_core.solvers.sufficient import ALL, family_members

MarginalLike = Marginal | ArrayLike | Mapping[str, Any] | None
FamilyLike = MarginalLike | Iterable[MarginalLike]


def as_marginal(given: MarginalLike) -> Marginal:
    """A marginal, from itself, a weight for each point, a table of its fields, or None for the uniform one.

    >>> as_marginal([5, 3, 2]).label, as_marginal({"kind": "zipf", "exponent": 1}).label
    ('weights(5, 3, 2)', 'zipf(exponent=1)')
    """
    if given is None:
        return Marginal()
    if isinstance(given, Marginal):
        return given
    table: Any = {"kind": given} if isinstance(given, str) else given
    if not isinstance(table, Mapping):
        return Marginal("weights", values=_weights(given))
    known = [field.name for field in fields(Marginal)]
    for key in table:
        if key not in known:
            raise unknown("key of a marginal", str(key), known)
    keys: dict[str, Any] = {key: _weights(value) if key == "values" else value for key, value in table.items()}
    return Marginal(**keys)


def as_family(given: FamilyLike, points: int) -> tuple[Marginal, ...]:
    """The marginals of a family, from its name, a list of marginals, a single one, or None for no marginal."""
    if isinstance(given, str) and given == ALL:
        raise InputError("Got family = 'all', which cannot be listed; use 'subsets', or a list of marginals.")
    if given is None or isinstance(given, str):
        return family_members(given, points)
    if isinstance(given, Mapping) or not isinstance(given, Iterable):
        return (as_marginal(given),)
    entries: list[Any] = list(given)
    if entries and all(isinstance(entry, Real) for entry in entries):
        return (as_marginal(entries),)
    return tuple(map(as_marginal, entries))


def _weights(given: Any) -> tuple[float, ...]:
    refusal = InputError(f"Got the marginal {reprlib.repr(given)}; use a Marginal, or a weight for each point.")
    try:
        weights = np.asarray(given, np.float64)
    except (TypeError, ValueError):
        raise refusal from None
    if weights.ndim != 1:
        raise refusal
    if hasattr(given, "keys") and list(given.keys()) != list(range(len(weights))):
        raise InputError("The weights have an index, but the points have no names; list them in the points' order.")
    return tuple(weights.tolist())
