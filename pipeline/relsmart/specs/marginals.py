"""The keys `marginal` and `family`, in every form that a spec may give them."""

from collections.abc import Callable
from dataclasses import fields
from decimal import Decimal
from functools import cache, partial
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import (
    BeforeValidator,
    ValidationInfo,
    create_model,
)

from relsmart.specs.files import FileTable, as_file_table, source_of
from relsmart.specs.keys import Number, SpecTable, not_boolean, some
from relsmart.values.parameters import plain_value
from relsmart.values.sizes import as_list
from relsmart.values.sources import FileMarginal, Source
from relsmart_core.marginals import Marginal
from relsmart_core.registry import PROBLEMS

if TYPE_CHECKING:
    from relsmart.inputs.weights import Points


def read_marginals(given: Any, info: ValidationInfo) -> tuple[Marginal, ...]:
    entries = [given] if _is_series(given) else as_list(given)
    if entries and all(isinstance(entry, Real | Decimal) for entry in entries):
        entries = [entries]
    points = cache(partial(_points, info))
    return some(tuple(_marginal(entry, points, info) for entry in entries))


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
    table = as_file_table(given)
    if isinstance(table, dict) and "file" in table:
        from relsmart.inputs.weights import read_marginal

        keys = _WeightsFileTable.model_validate(table)
        source = source_of(keys, info)
        values, summary = read_marginal(source, points())
        name = keys.name or source.path.name + ("" if source.column is None else f" ({source.column})")
        return FileMarginal("weights", values=values, outside=keys.outside, name=name, source=source, summary=summary)
    if _is_series(given):
        from relsmart.inputs.weights import series_weights

        table = series_weights(given, points())
    if not isinstance(table, dict):
        table = {"kind": "weights", "values": as_list(table)}
    return Marginal(**dict(_MarginalTable.model_validate(table)))


def read_family(given: Any, info: ValidationInfo) -> str | tuple[Marginal, ...]:
    return given if isinstance(given, str) and not Path(given).suffix else read_marginals(given, info)


def _marginal_value(value: Any) -> Any:
    """Arrays become lists, and true is not taken for 1."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list | tuple | range):
        return [entry if type(entry) is float else _marginal_value(entry) for entry in value]
    return plain_value(value) if isinstance(value, Decimal) else not_boolean(value)


_MARGINAL_KEYS: dict[str, Any] = {
    key.name: (Annotated[key.type, BeforeValidator(_marginal_value)], key.default) for key in fields(Marginal)
} | {"kind": (str, "uniform")}  # `Marginal` itself suggests the nearest kind
_MarginalTable = create_model("_MarginalTable", __base__=SpecTable, **_MARGINAL_KEYS)


class _WeightsFileTable(FileTable):
    outside: Number = 0.0
    name: str | None = None
