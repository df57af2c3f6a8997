"""What a user asks for: the keys of a spec, and the values that they take."""

from dataclasses import asdict
from functools import partial
from itertools import product
from math import e
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    ValidationInfo,
    WithJsonSchema,
    model_validator,
)

from relsmart.sizes import as_list, read_sizes, write_size
from relsmart_core.errors import InputError, unknown
from relsmart_core.marginals import Marginal
from relsmart_core.protocols import MAX_M, MAX_N, Sampler

DEFAULT_PRECISION = 0.002
FROM_PYTHON = "<given in Python>"
"""Stands, in a stored spec, for an object or array that no file holds."""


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


def _some(values: tuple[Any, ...]) -> tuple[Any, ...]:
    if not values:
        raise InputError("the list is empty; give at least one value")
    return tuple(dict.fromkeys(values))


def _anchored(value: Any, info: ValidationInfo) -> Any:
    """A path made absolute, from the spec's folder. Objects pass through."""
    if isinstance(value, str) and value == FROM_PYTHON:
        raise InputError("this was an object in Python; pass it again through relsmart.run")
    if not isinstance(value, str | PathLike):
        return value
    return str((Path((info.context or {}).get("base", ".")) / Path(value).expanduser()).resolve())


def _subject(value: Any, info: ValidationInfo) -> Any:
    """A built-in's name, a plug-in's address, or the plug-in itself."""
    if isinstance(value, Real | dict) or value is None:
        raise InputError('use a name, "file.py:object" or "module:object"')
    if not isinstance(value, str):
        return value
    if value.endswith(".py"):
        raise InputError(f"name an object in the file too, as in {Path(value).name}:MyLearner")
    file, colon, name = value.rpartition(":")
    if value == FROM_PYTHON or file.endswith(".py"):
        return f"{_anchored(file or value, info)}:{name}"
    return value if colon else value.strip().lower()


def _marginals(given: Any, info: ValidationInfo) -> tuple[Marginal, ...]:
    columns = getattr(info.data.get("hypotheses"), "columns", None)
    if columns is not None and hasattr(given, "index") and hasattr(given, "tolist"):  # a pandas Series
        from relsmart.inputs.weights import in_order

        given = in_order(given.tolist(), list(map(str, given.index)), list(map(str, columns)))
    entries = as_list(given)
    if entries and all(isinstance(entry, Real) for entry in entries):
        entries = [entries]
    return _some(tuple(_marginal(entry, info) for entry in entries))


def _marginal(given: Any, info: ValidationInfo) -> Marginal:
    if isinstance(given, Marginal):
        return given
    if isinstance(given, str) and not Path(given).suffix:
        given = {"kind": given}
    elif isinstance(given, str | PathLike):
        from relsmart.inputs import read_weights

        path = Path(_anchored(given, info))
        hypotheses = info.data.get("hypotheses")  # its header says which weight belongs to which point
        values = read_weights(path, hypotheses=hypotheses if isinstance(hypotheses, str) else None)
        return Marginal("weights", values=values, name=path.name)
    elif not isinstance(given, dict):
        given = {"kind": "weights", "values": given}
    table = _MarginalTable.model_validate(given)
    return Marginal(**table.model_dump())


def _family(given: Any, info: ValidationInfo) -> str | tuple[Marginal, ...]:
    return given if isinstance(given, str) and not Path(given).suffix else _marginals(given, info)


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                if cls is SweepSpec and key in Blowup.model_fields:
                    raise InputError(f"The key {key} belongs under [blowup]; with --set, write blowup.{key}")
                if cls is Blowup and key in (*SweepSpec.model_fields, "name"):
                    raise InputError(f"The key {key} stands under [blowup]; move it above that line")
                raise unknown("key", str(key), cls.model_fields)
        return given


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise InputError("use a number")
    return value


def _euler(value: Any) -> Any:
    return e if isinstance(value, str) and value == "e" else value


Number = Annotated[float, BeforeValidator(_not_boolean)]
Whole = Annotated[int, BeforeValidator(_not_boolean)]
Share = Annotated[Number, Field(gt=0, lt=1)]
_LISTED = BeforeValidator(as_list)
_SOME = AfterValidator(_some)
_NUMBERS = _schema({"type": "number"})
_FACTORS = _schema({"anyOf": [{"type": "number"}, {"const": "e"}]})
_SIZE = {"type": ["number", "string"]}
_RANGE = {"type": "object", "properties": dict.fromkeys(("from", "to", "points"), _SIZE)}
_SIZES = _schema(_SIZE, _RANGE | {"required": ["from", "to", "points"], "additionalProperties": False})
_MARGINALS = _schema({"type": ["string", "object", "array", "number"]})
Subject = Annotated[Any, PlainValidator(_subject), WithJsonSchema({"type": "string"})]
Subjects = Annotated[tuple[Subject, ...] | None, _LISTED, _schema({"type": "string"})]


class _MarginalTable(_Table):
    kind: str = "uniform"
    heavy: Number | None = None
    mass: Number | None = None
    exponent: Number | None = None
    values: Annotated[tuple[Number, ...] | None, _LISTED] = None
    draws: Annotated[Whole, Field(lt=2**62)] | None = None
    seed: Annotated[Whole, Field(ge=0)] | None = None
    outside: Number = 0.0
    name: str | None = None


class Blowup(_Table):
    """What the certifiers and the learners must reach."""

    level: Annotated[tuple[Share, ...], _LISTED, _SOME, _NUMBERS] = Field(
        default=(0.1,), description="The certified error to compete with."
    )
    alpha: Annotated[tuple[Annotated[Number, Field(gt=0), BeforeValidator(_euler)], ...], _LISTED, _SOME, _FACTORS] = (
        Field(default=(e,), description="A learner must reach alpha * level + eta.")
    )
    eta: Annotated[tuple[Annotated[Number, Field(ge=0)], ...], _LISTED, _SOME, _NUMBERS] = Field(
        default=(0.05,), description="A learner must reach alpha * level + eta."
    )
    tolerance: Number = Field(default=0.01, ge=1e-6, le=1, description="Relative width of a crossing's bracket.")

    @property
    def goals(self) -> tuple[Goal, ...]:
        return tuple(Goal(*goal) for goal in product(self.level, self.alpha, self.eta))

    @model_validator(mode="after")
    def _beats_a_coin(self) -> Self:
        goal = Goal(max(self.level), max(self.alpha), max(self.eta))
        if goal.threshold >= 0.5:
            raise InputError(
                f"alpha * level + eta = {goal.alpha:g} * {goal.level:g} + {goal.eta:g} = {goal.threshold:g}, "
                "which a coin meets; lower one of them until it is below 0.5"
            )
        return self


class SweepSpec(_Table):
    """One problem over a grid of sizes."""

    problem: Subject = Field(description='A built-in problem, or a plug-in as "file.py:object".')
    seed: Annotated[tuple[Annotated[Whole, Field(ge=0, lt=2**63)], ...], _LISTED, _SOME, _NUMBERS] = Field(
        (1,), description="Each seed runs the whole sweep, and the tables pool them."
    )
    n: Annotated[tuple[int, ...] | None, PlainValidator(partial(read_sizes, least=1, most=MAX_N)), _SOME, _SIZES] = (
        Field(None, description="Numbers of points.")
    )
    beta: Annotated[tuple[Share, ...] | None, _LISTED, _SOME, _NUMBERS] = Field(
        None, description="Between 0 and 1, for the problems that have one."
    )
    m: Annotated[tuple[int, ...] | None, PlainValidator(partial(read_sizes, least=0, most=MAX_M)), _SOME, _SIZES] = (
        Field(None, description="Sample sizes. Leave it out to search for the crossings.")
    )
    hypotheses: Annotated[Any, PlainValidator(_anchored), WithJsonSchema({"type": "string"})] = Field(
        None, description="A file with a hypothesis in each row and a point in each column."
    )
    marginal: Annotated[tuple[Any, ...] | None, PlainValidator(_marginals), _MARGINALS] = Field(
        None, description='Files of weights, or tables such as { kind = "zipf", exponent = 1 }.'
    )
    family: Annotated[Any, PlainValidator(_family), _MARGINALS] = Field(
        None, description='The marginals on which the certifier "best" must be sound, or "subsets".'
    )
    learners: Subjects = Field(None, description="Built-in learners or plug-ins.")
    certifiers: Subjects = Field(None, description="Built-in certifiers or plug-ins. May be empty.")
    precision: Annotated[Number, Field(ge=1e-6, le=0.5)] | None = Field(
        None, description=f"Half-width of the 95% interval; {DEFAULT_PRECISION} unless trials is given."
    )
    trials: Annotated[Whole, Field(ge=1, le=10**12)] | None = Field(
        None, description="A fixed count for each cell, rounded up to a whole block."
    )
    sampler: Sampler = Field("auto", description="Force one route to every cell.")
    rounds: Whole = Field(0, ge=0, description="Refinement rounds to run once the spec is met.")
    blowup: Blowup = Blowup()

    @model_validator(mode="after")
    def _one_stopping_rule(self) -> Self:
        if self.precision is not None and self.trials is not None:
            raise InputError(f"Got precision = {self.precision} and trials = {self.trials}; keep only one.")
        return self

    def stored(self) -> dict[str, Any]:
        """The keys as plain values, which validate to the same sweep."""
        table = {key: _plain(value) for key, value in self if value is not None}
        for key in ("n", "m"):
            if key in table:
                table[key] = [write_size(size) for size in table[key]]
        return table


def _plain(value: Any) -> Any:
    if isinstance(value, tuple):
        return [_plain(entry) for entry in value]
    if isinstance(value, Marginal | Blowup):
        pairs = asdict(value).items() if isinstance(value, Marginal) else value
        return {key: _plain(entry) for key, entry in pairs if entry is not None}
    return value if isinstance(value, str | int | float) else FROM_PYTHON


class Spec(NamedTuple):
    """A validated spec. `folder` is the results folder that it was read from, if any."""

    name: str
    sweeps: tuple[SweepSpec, ...]
    folder: Path | None = None
