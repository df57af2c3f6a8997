"""What a hunt looks for, checked before any work."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from math import ceil
from numbers import Integral
from typing import Any

from relsmart.hunting.formulas import HYPOTHESES, Formula, Function, read_formula
from relsmart.specs.loading import load_spec
from relsmart.values.sizes import as_list, read_sizes
from relsmart.values.sources import without_source
from relsmart_core.errors import InputError, naming, unknown
from relsmart_core.hunting.labelings import MASK_POINTS
from relsmart_core.hunting.quantities import Quantities, quantity_names
from relsmart_core.hunting.symmetry import Symmetries
from relsmart_core.marginals import Marginal

VERSION = "hunt-1"
"""Changes whenever a stored value, the cut into blocks or the steps of the search do."""

MAX_POINTS = 12
MAX_M = 10**6
MAX_SIZES = 100
MAX_TOP = 100
SHAPE = ("size", "vc", "m")
SCORE = "score"

_DEFAULTS: dict[str, Any] = {"measure": (), "search": False, "vary_marginal": False, "seed": 1, "top": 5}
_DEFAULTS |= dict.fromkeys(("points", "m", "maximise", "where", "marginal", "family", "symmetries", "evaluations"))
_FUNCTION_SECONDS = 1e-3  # a guess
_USUAL_EVALUATIONS, _USUAL_SECONDS = 10_000, 100.0
"""By default a search tries so many classes, or as many as have that modelled cost, if those are fewer."""


def column_of(quantity: str) -> str:
    return quantity.replace("-", "_")


@dataclass(frozen=True)
class Hunt:
    """A valid request. `read_hunt` makes one from the arguments of `relsmart.hunt`.

    Attributes
    ----------
    symmetries
        Those that the score, the condition and all the quantities have. A marginal may have fewer.
    versions
        The version of each quantity's curve.
    seconds
        The modelled cost of one class.
    """

    points: int
    quantities: Quantities
    score: Formula
    condition: Formula | None
    marginals: tuple[Marginal, ...]
    symmetries: Symmetries
    search: bool
    vary_marginal: bool
    evaluations: int
    seed: int
    top: int
    versions: Mapping[str, str]
    seconds: float

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return tuple(map(column_of, self.quantities.names))

    def marginal(self, index: int, weights: tuple[int, ...] | None) -> Marginal:
        """The marginal of a row: one of those given, unless a search chose its weights."""
        if weights is None or len(set(weights)) == 1:
            return self.marginals[index]
        return Marginal("weights", values=tuple(weights))

    def identity(self, block_size: int) -> str:
        """A hash of all that can change the rows of a block."""
        record = {
            "version": VERSION,
            "points": self.points,
            "m": self.quantities.ms,
            "family": self.quantities.family,
            "quantities": list(self.versions.items()),
            "score": self.score.identity,
            "condition": self.condition and self.condition.identity,
            "marginals": [[*marginal.weights(self.points).tolist(), marginal.outside] for marginal in self.marginals],
            "order": [self.seed, self.vary_marginal] if self.search else self.symmetries.name,
            "block_size": block_size,
        }
        return sha256(json.dumps(record, sort_keys=True).encode()).hexdigest()[:16]

    def __str__(self) -> str:
        where = f" where {self.condition.text}" if self.condition else ""
        sizes = ", ".join(map(str, self.quantities.ms))
        return f"{self.score.text}{where}, on {self.points} point{'s' * (self.points > 1)} at m = {sizes}"


def read_hunt(arguments: Mapping[str, Any]) -> Hunt:
    for key in arguments:
        if key not in _DEFAULTS:
            raise unknown("argument of a hunt", key, _DEFAULTS)
    given = _DEFAULTS | {key: value for key, value in arguments.items() if value is not None}
    points = _whole(given, "points", 1, MAX_POINTS)
    with naming("m"):
        ms = read_sizes(given["m"], least=0, most=MAX_M)
    if not 1 <= len(ms) <= MAX_SIZES:
        raise InputError(f"Got {len(ms)} values of m; use from 1 to {MAX_SIZES}.")
    if given["family"] not in (None, "subsets"):
        raise InputError(f"Got family = {given['family']!r}; in a hunt use 'subsets', or leave it out.")
    if given["vary_marginal"] and given["marginal"] is not None:
        raise InputError("vary_marginal chooses the marginals; leave out marginal, or leave out vary_marginal.")

    known = {column_of(name): name for name in quantity_names()}
    score = read_formula("maximise", given["maximise"], (*SHAPE, *known), condition=False)
    condition = None
    if given["where"] is not None:
        condition = read_formula("where", given["where"], (*SHAPE, SCORE, *known), condition=True)
    formulas = [score, condition] if condition else [score]
    extra = [column_of(str(name)) for name in as_list(given["measure"])]
    for name in extra:
        if name not in known:
            raise unknown("quantity", name, known)
    used = {*extra, *(name for formula in formulas for name in formula.reads)}
    quantities = Quantities(tuple(name for column, name in known.items() if column in used), ms, given["family"])

    marginals = _marginals(given["marginal"], points)
    versions = [quantities.check(points, marginal) for marginal in marginals]
    calls = len(ms) * sum(isinstance(formula, Function) for formula in formulas)
    seconds = max(quantities.seconds(points, marginal) for marginal in marginals) + calls * _FUNCTION_SECONDS
    if given["evaluations"] is None:
        given["evaluations"] = min(_USUAL_EVALUATIONS, ceil(_USUAL_SECONDS / seconds))
    return Hunt(
        points,
        quantities,
        score,
        condition,
        marginals,
        min(quantities.symmetries, _declared(given["symmetries"], HYPOTHESES in used)),
        search=bool(given["search"] or given["vary_marginal"] or points > MASK_POINTS),
        vary_marginal=bool(given["vary_marginal"]),
        evaluations=_whole(given, "evaluations", 1, 10**9),
        seed=_whole(given, "seed", 0, 2**63 - 1),
        top=_whole(given, "top", 1, MAX_TOP),
        versions=versions[0],
        seconds=seconds,
    )


def _whole(given: Mapping[str, Any], key: str, least: int, most: int) -> int:
    value = given[key]
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        raise InputError(f"Got {key} = {value!r}; use a whole number from {least} to {most:,}.")
    return int(value)


def _declared(given: Any, reads_hypotheses: bool) -> Symmetries:
    """Nothing is known of a function that sees the hypotheses, unless the user vouches for it."""
    if given is None:
        return Symmetries.NONE if reads_hypotheses else Symmetries.ALL
    names = {kind.name.lower(): kind for kind in Symmetries}
    if str(given) not in names:
        raise unknown("value of symmetries", str(given), names)
    return names[given]


def _marginals(given: Any, points: int) -> tuple[Marginal, ...]:
    """Read as in a spec. A file's marginal keeps its weights and its name, and forgets the file."""
    if given is None:
        return (Marginal(),)
    (sweep,) = load_spec({"problem": "cube", "n": points, "marginal": given}).sweeps
    return tuple(map(without_source, sweep.marginal or ()))
