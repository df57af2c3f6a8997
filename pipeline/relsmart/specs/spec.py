"""What a user asks for: the keys of a spec, and the values that they take."""

from collections.abc import Callable
from dataclasses import asdict, fields, replace
from decimal import Decimal
from fractions import Fraction
from functools import cache, partial
from itertools import product
from math import e
from numbers import Real
from os import PathLike
from os.path import realpath
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    PrivateAttr,
    StrictBool,
    StrictInt,
    ValidationInfo,
    WithJsonSchema,
    create_model,
    model_validator,
)

from relsmart.values.parameters import as_text, plain_value
from relsmart.values.paths import expanded
from relsmart.values.sizes import as_list, read_sizes, write_size
from relsmart.values.sources import FileMarginal, Source, without_source
from relsmart_core.errors import InputError, unknown
from relsmart_core.marginals import Marginal
from relsmart_core.protocols import MAX_M, MAX_N, Sampler
from relsmart_core.registry import PROBLEMS

if TYPE_CHECKING:
    from relsmart.inputs.weights import Points

DEFAULT_PRECISION = 0.002
MAX_GOALS = 10_000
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


def _absolute(file: str | PathLike[str], info: ValidationInfo) -> Path:
    """A path from the spec's folder. If the file is a link it stays one, so that a later run follows it afresh."""
    if file == FROM_PYTHON:
        raise InputError("this was an object in Python; pass it again through relsmart.run")
    path = Path((info.context or {}).get("base", ".")) / expanded(file)
    return Path(realpath(path.parent), path.name)


def _source(table: "_FileTable", info: ValidationInfo) -> Source:
    keys = {each.name: getattr(table, each.name) for each in fields(Source)}
    return replace(Source(**keys), file=str(_absolute(table.file, info)))


def _file_or_object(given: Any, info: ValidationInfo) -> Any:
    """A file as a `Source`. Arrays, frames and functions pass through."""
    table = _as_file_table(given)
    return _source(_FileTable.model_validate(table), info) if isinstance(table, dict) else given


def _columns(given: Any) -> tuple[int | str, ...]:
    columns = as_list(given)
    if not all(isinstance(each, str) or (type(each) is int and each > 0) for each in columns):
        raise InputError("use headings, or the columns' numbers counted from 1")
    return _some(tuple(columns))


def _as_file_table(given: Any) -> Any:
    if isinstance(given, Source):
        return asdict(given)
    return {"file": given} if isinstance(given, str | PathLike) else given


def _name_or_plugin(value: Any, info: ValidationInfo) -> Any:
    """A built-in's name, a plug-in's address, or the plug-in itself."""
    if isinstance(value, Real | dict) or value is None:
        raise InputError('use a name, "file.py:object" or "module:object"')
    if not isinstance(value, str):
        return value
    if value.endswith(".py"):
        raise InputError(f"name an object in the file too, as in {Path(value).name}:MyLearner")
    file, colon, name = value.rpartition(":")
    if value == FROM_PYTHON or file.endswith(".py"):
        return f"{realpath(_absolute(file or value, info))}:{name}"
    return value if colon else value.strip().lower()


def _marginals(given: Any, info: ValidationInfo) -> tuple[Marginal, ...]:
    entries = [given] if _is_series(given) else as_list(given)
    if entries and all(isinstance(entry, Real | Decimal) for entry in entries):
        entries = [entries]
    points = cache(partial(_points, info))
    return _some(tuple(_marginal(entry, points, info) for entry in entries))


def _is_series(given: Any) -> bool:
    """Whether this is a pandas Series, whose index names the points."""
    return hasattr(given, "index") and hasattr(given, "tolist")


def _points(info: ValidationInfo) -> "Points":
    """What the keys before `marginal` say of the points that it must weigh."""
    from relsmart.inputs.hypotheses import frame_class, read_class
    from relsmart.inputs.weights import Points

    given, sizes = info.data.get("hypotheses"), list(info.data.get("n") or ())
    if isinstance(given, Source) or hasattr(given, "columns"):
        saved = read_class(given) if isinstance(given, Source) else frame_class(given)
        return Points(saved.matrix.shape[1], saved.points)
    return Points(sizes[0] if len(sizes) == 1 and info.data.get("problem") in tuple(PROBLEMS) else None)


def _marginal(given: Any, points: Callable[[], "Points"], info: ValidationInfo) -> Marginal:
    if isinstance(given, Marginal):
        return given
    if isinstance(given, str) and not Path(given).suffix:
        given = {"kind": given.strip().lower()}
    table = _as_file_table(given)
    if isinstance(table, dict) and "file" in table:
        from relsmart.inputs.weights import read_marginal

        keys = _WeightsFileTable.model_validate(table)
        source = _source(keys, info)
        values, summary = read_marginal(source, points())
        name = keys.name or source.path.name + ("" if source.column is None else f" ({source.column})")
        return FileMarginal("weights", values=values, outside=keys.outside, name=name, source=source, summary=summary)
    if _is_series(given):
        from relsmart.inputs.weights import series_weights

        table = series_weights(given, points())
    if not isinstance(table, dict):
        table = {"kind": "weights", "values": as_list(table)}
    return Marginal(**dict(_MarginalTable.model_validate(table)))


def _family(given: Any, info: ValidationInfo) -> str | tuple[Marginal, ...]:
    return given if isinstance(given, str) and not Path(given).suffix else _marginals(given, info)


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
                refusal = unknown("key", str(key), cls.model_fields)
                if cls is SweepSpec:
                    raise InputError(
                        f"{refusal} A problem's own parameter belongs under [parameters]; "
                        f"with --set, write parameters.{key}"
                    )
                raise refusal
        return given


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise InputError("use a number")
    return value


def _path_as_text(value: Any) -> Any:
    return str(value) if isinstance(value, PathLike) else value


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
_SampleSizes = Annotated[
    tuple[int, ...] | None, PlainValidator(partial(read_sizes, least=0, most=MAX_M)), _SOME, _SIZES
]
_FileOrObject = Annotated[Any, PlainValidator(_file_or_object), WithJsonSchema({"type": ["string", "object"]})]
NameOrPlugin = Annotated[Any, PlainValidator(_name_or_plugin), WithJsonSchema({"type": "string"})]
NamesOrPlugins = Annotated[tuple[NameOrPlugin, ...] | None, _LISTED, _schema({"type": "string"})]


def _marginal_value(value: Any) -> Any:
    """Arrays become lists, and true is not taken for 1."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list | tuple | range):
        return [entry if type(entry) is float else _marginal_value(entry) for entry in value]
    return plain_value(value) if isinstance(value, Decimal) else _not_boolean(value)


_MARGINAL_KEYS: dict[str, Any] = {
    key.name: (Annotated[key.type, BeforeValidator(_marginal_value)], key.default) for key in fields(Marginal)
} | {"kind": (str, "uniform")}  # `Marginal` itself suggests the nearest kind
_MarginalTable = create_model("_MarginalTable", __base__=_Table, **_MARGINAL_KEYS)

_Column = Annotated[StrictInt, Field(ge=1)] | str


class _FileTable(_Table):
    """The keys of a `Source`."""

    file: Annotated[str, BeforeValidator(_path_as_text)]
    header: StrictBool | Annotated[StrictInt, Field(ge=1)] | None = None
    separator: Literal[",", ";", "\t", " ", "|", "none"] | None = None
    names: Literal[False] | _Column | None = None
    column: _Column | None = None
    ignore: Annotated[tuple[_Column, ...], _LISTED] | None = None
    total: StrictBool | None = None


class _WeightsFileTable(_FileTable):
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


class SweepSpec(_Table):
    """One problem over a grid of sizes."""

    problem: NameOrPlugin = Field(description='A built-in problem, or a plug-in as "file.py:object".')
    seed: Annotated[tuple[Annotated[Whole, Field(ge=0, lt=2**63)], ...], _LISTED, _SOME, _NUMBERS] = Field(
        (1,), description="Each seed runs the whole sweep, and the tables pool them."
    )
    n: Annotated[tuple[int, ...] | None, PlainValidator(partial(read_sizes, least=1, most=MAX_N)), _SOME, _SIZES] = (
        Field(None, description="Numbers of points.")
    )
    beta: Annotated[tuple[Share, ...] | None, _LISTED, _SOME, _NUMBERS] = Field(
        None, description="Between 0 and 1, for the problems that have one."
    )
    m: _SampleSizes = Field(None, description="Sample sizes. Leave it out to search for the crossings.")
    labels: _SampleSizes = Field(None, description="The label budget: only the first so many of the m draws have one.")
    hypotheses: _FileOrObject = Field(
        None, description="A file with a hypothesis in each row and a point in each column."
    )
    points: _FileOrObject = Field(None, description="A file with an example in each row and a feature in each column.")
    columns: Annotated[
        tuple[_Column, ...] | None, PlainValidator(_columns), _schema({"type": ["string", "integer"]})
    ] = Field(None, description="The features to use, by heading or by number from 1.")
    marginal: Annotated[tuple[Any, ...] | None, PlainValidator(_marginals), _MARGINALS] = Field(
        None, description='Files of weights, or tables such as { kind = "zipf", exponent = 1 }.'
    )
    family: Annotated[Any, PlainValidator(_family), _MARGINALS] = Field(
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
