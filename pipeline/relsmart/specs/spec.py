"""What a user asks for: the keys of a spec, and the values that they take."""

from fractions import Fraction
from functools import partial
from itertools import product
from math import e
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self

from pydantic import (
    BeforeValidator,
    Field,
    PlainValidator,
    PrivateAttr,
    WithJsonSchema,
    model_validator,
)

from relsmart.specs.files import FROM_PYTHON, Column, file_or_object, name_or_plugin
from relsmart.specs.keys import LISTED, SOME, Number, SpecTable, Whole, some
from relsmart.specs.marginals import read_family, read_marginals
from relsmart.values.parameters import as_text, plain_value
from relsmart.values.sizes import as_list, read_sizes, write_size
from relsmart.values.sources import FileMarginal, Source, without_source
from relsmart_core.errors import InputError
from relsmart_core.marginals import Marginal
from relsmart_core.protocols import MAX_M, MAX_N, Sampler

DEFAULT_PRECISION = 0.002
MAX_GOALS = 10_000


class Goal(NamedTuple):
    """A certifier must reach `level`, and a learner `threshold`."""

    level: float
    alpha: float
    eta: float

    @property
    def threshold(self) -> float:
        return self.alpha * self.level + self.eta


def _schema(item: dict[str, Any], *others: dict[str, Any]) -> WithJsonSchema:
    return WithJsonSchema({"anyOf": [item, {"type": "array", "items": item}, *others]})


def _columns(given: Any) -> tuple[int | str, ...]:
    columns = as_list(given)
    if not all(isinstance(each, str) or (type(each) is int and each > 0) for each in columns):
        raise InputError("use headings, or the columns' numbers counted from 1")
    return some(tuple(columns))


def _parameters(given: Any) -> dict[str, list[Any]]:
    """The distinct values of each parameter."""
    if not isinstance(given, dict) or not all(isinstance(name, str) for name in given):
        raise InputError("use a table, as in [parameters] gamma = [0.3, 0.5]")
    axes = {}
    for name in sorted(name for name, values in given.items() if values is not None):
        if name in ("n", "beta", "marginal", "hypotheses", "family", "labels"):
            raise InputError(f"{name} is a key of the spec itself; move it above [parameters]")
        distinct = {as_text({name: value}): value for value in plain_value(as_list(given[name]))}
        if not distinct:
            raise InputError(f"the list for {name} is empty; give at least one value")
        axes[name] = list(distinct.values())
    return axes


def _euler(value: Any) -> Any:
    return e if isinstance(value, str) and value == "e" else value


Share = Annotated[Number, Field(gt=0, lt=1)]
_NUMBERS = _schema({"type": "number"})
_FACTORS = _schema({"anyOf": [{"type": "number"}, {"const": "e"}]})
_SIZE = {"type": ["number", "string"]}
_RANGE = {"type": "object", "properties": dict.fromkeys(("from", "to", "points"), _SIZE)}
_SIZES = _schema(_SIZE, _RANGE | {"required": ["from", "to", "points"], "additionalProperties": False})
_MARGINALS = _schema({"type": ["string", "object", "array", "number"]})
_SampleSizes = Annotated[tuple[int, ...] | None, PlainValidator(partial(read_sizes, least=0, most=MAX_M)), SOME, _SIZES]
_FileOrObject = Annotated[Any, PlainValidator(file_or_object), WithJsonSchema({"type": ["string", "object"]})]
NameOrPlugin = Annotated[Any, PlainValidator(name_or_plugin), WithJsonSchema({"type": "string"})]
NamesOrPlugins = Annotated[tuple[NameOrPlugin, ...] | None, LISTED, _schema({"type": "string"})]


class Blowup(SpecTable):
    """What the certifiers and the learners must reach."""

    level: Annotated[tuple[Share, ...], LISTED, SOME, _NUMBERS] = Field(
        default=(0.1,), description="The certified error to compete with."
    )
    alpha: Annotated[tuple[Annotated[Number, Field(gt=0), BeforeValidator(_euler)], ...], LISTED, SOME, _FACTORS] = (
        Field(default=(e,), description="A learner must reach alpha * level + eta.")
    )
    eta: Annotated[tuple[Annotated[Number, Field(ge=0)], ...], LISTED, SOME, _NUMBERS] = Field(
        default=(0.05,), description="A learner must reach alpha * level + eta."
    )
    tolerance: Number = Field(default=0.01, ge=1e-6, le=1, description="Relative width of a crossing's bracket.")

    @classmethod
    def refusal(cls, key: str) -> InputError:
        if key in (*SweepSpec.model_fields, "name"):
            return InputError(f"The key {key} stands under [blowup]; move it above that line")
        return super().refusal(key)

    @property
    def goals(self) -> tuple[Goal, ...]:
        return tuple(Goal(*goal) for goal in product(self.level, self.alpha, self.eta))

    @model_validator(mode="after")
    def _few_goals(self) -> Self:
        if (count := len(self.level) * len(self.alpha) * len(self.eta)) > MAX_GOALS:
            raise InputError(
                f"level, alpha and eta make {count:,} combinations, and the limit is {MAX_GOALS:,}; use fewer values"
            )
        return self

    @model_validator(mode="after")
    def _beats_a_coin(self) -> Self:
        goal = Goal(max(self.level), max(self.alpha), max(self.eta))
        if goal.threshold >= 0.5:
            raise InputError(
                f"alpha * level + eta = {goal.alpha:g} * {goal.level:g} + {goal.eta:g} = {goal.threshold:g}, "
                "which a coin meets; lower one of them until it is below 0.5"
            )
        return self


class SweepSpec(SpecTable):
    """One problem over a grid of sizes."""

    problem: NameOrPlugin = Field(description='A built-in problem, or a plug-in as "file.py:object".')
    seed: Annotated[tuple[Annotated[Whole, Field(ge=0, lt=2**63)], ...], LISTED, SOME, _NUMBERS] = Field(
        (1,), description="Each seed runs the whole sweep, and the tables pool them."
    )
    n: Annotated[tuple[int, ...] | None, PlainValidator(partial(read_sizes, least=1, most=MAX_N)), SOME, _SIZES] = (
        Field(None, description="Numbers of points.")
    )
    beta: Annotated[tuple[Share, ...] | None, LISTED, SOME, _NUMBERS] = Field(
        None, description="Between 0 and 1, for the problems that have one."
    )
    m: _SampleSizes = Field(None, description="Sample sizes. Leave it out to search for the crossings.")
    labels: _SampleSizes = Field(None, description="The label budget: only the first so many of the m draws have one.")
    hypotheses: _FileOrObject = Field(
        None, description="A file with a hypothesis in each row and a point in each column."
    )
    points: _FileOrObject = Field(None, description="A file with an example in each row and a feature in each column.")
    columns: Annotated[
        tuple[Column, ...] | None, PlainValidator(_columns), _schema({"type": ["string", "integer"]})
    ] = Field(None, description="The features to use, by heading or by number from 1.")
    marginal: Annotated[tuple[Any, ...] | None, PlainValidator(read_marginals), _MARGINALS] = Field(
        None, description='Files of weights, or tables such as { kind = "zipf", exponent = 1 }.'
    )
    family: Annotated[Any, PlainValidator(read_family), _MARGINALS] = Field(
        None, description='The marginals on which the certifier "best" must be sound, or "subsets".'
    )
    parameters: Annotated[dict[str, list[Any]], PlainValidator(_parameters), WithJsonSchema({"type": "object"})] = (
        Field(default={}, description="The problem's own parameters. A list of values is an axis of the sweep.")
    )
    learners: NamesOrPlugins = Field(None, description="Built-in learners or plug-ins.")
    certifiers: NamesOrPlugins = Field(None, description="Built-in certifiers or plug-ins. May be empty.")
    precision: Annotated[Number, Field(ge=1e-6, le=0.5)] | None = Field(
        None, description=f"Half-width of the 95% interval; {DEFAULT_PRECISION} unless trials is given."
    )
    trials: Annotated[Whole, Field(ge=1, le=10**12)] | None = Field(
        None, description="A fixed count for each cell, rounded up to a whole block."
    )
    sampler: Sampler = Field("auto", description="Force one route to every cell.")
    rounds: Whole = Field(0, ge=0, lt=2**63, description="Refinement rounds to run once the spec is met.")
    blowup: Blowup = Blowup()
    _assumed: Marginal | None = PrivateAttr(None)

    @property
    def assumed(self) -> Marginal | None:
        return self._assumed

    def assuming(self, marginal: Marginal | None) -> Self:
        """The same sweep, with learners and certifiers told this marginal whatever the true one is."""
        copy = self.model_copy()
        copy._assumed = marginal
        return copy

    @classmethod
    def refusal(cls, key: str) -> InputError:
        if key in Blowup.model_fields:
            return InputError(f"The key {key} belongs under [blowup]; with --set, write blowup.{key}")
        hint = f"A problem's own parameter belongs under [parameters]; with --set, write parameters.{key}"
        return InputError(f"{super().refusal(key)} {hint}")

    @model_validator(mode="after")
    def _one_stopping_rule(self) -> Self:
        if self.precision is not None and self.trials is not None:
            raise InputError(f"Got precision = {self.precision} and trials = {self.trials}; keep only one.")
        return self

    def stored(self) -> dict[str, Any]:
        """The keys as plain values, which validate to the same sweep."""
        table = {key: _plain(value) for key, value in self if value is not None and key != "parameters"}
        table |= {"parameters": self.parameters} if self.parameters else {}
        for key in ("n", "m", "labels"):
            if key in table:
                table[key] = [write_size(size) for size in table[key]]
        return table


def _plain(value: Any) -> Any:
    if isinstance(value, tuple):
        return [_plain(entry) for entry in value]
    if isinstance(value, Source):
        keys = _given_keys(vars(value))
        return keys if len(keys) > 1 else value.file
    if isinstance(value, FileMarginal) and value.name is not None:
        keys = _given_keys(vars(value.source))
        if len(keys) == 1 and not value.outside and value.name == value.source.path.name:
            return value.source.file
        return keys | {"outside": value.outside, "name": value.name}
    if isinstance(value, Marginal | Blowup):
        return _given_keys(vars(without_source(value)) if isinstance(value, Marginal) else dict(value))
    if isinstance(value, Fraction):
        return str(value)
    return value if isinstance(value, str | int | float) else FROM_PYTHON


def _given_keys(table: dict[str, Any]) -> dict[str, Any]:
    return {key: _plain(value) for key, value in table.items() if value is not None}


class Spec(NamedTuple):
    """A validated spec. `folder` is the results folder that it was read from, if any."""

    name: str
    sweeps: tuple[SweepSpec, ...]
    folder: Path | None = None
