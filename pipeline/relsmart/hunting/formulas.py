"""A hunt's score and its condition. Each is an expression in polars SQL, or a Python function."""

import inspect
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, Protocol

import numpy as np
import polars as pl
from numpy.typing import NDArray

from relsmart.plugins.importing import Modules, installed
from relsmart.plugins.loading import load_plugin
from relsmart_core.errors import InputError, unknown
from relsmart_core.hunting.labelings import matrix_of
from relsmart_core.protocols import Bools, Floats

Columns = Mapping[str, NDArray[Any]]
HYPOTHESES, MARGINAL = "hypotheses", "marginal"
_ADDRESS = re.compile(r"(.+\.py|[\w.]+):[\w.]+")


class Formula(Protocol):
    """Gives a number for each row. A condition gives 1 or 0, and NaN stands for undefined."""

    @property
    def text(self) -> str:
        """What users call it."""

    @property
    def identity(self) -> str:
        """Changes with anything that its values depend on."""

    @property
    def reads(self) -> tuple[str, ...]: ...

    def values(self, columns: Columns, members: Bools, weights: Floats) -> Floats:
        """`members` has the class of each row of `columns`, and `weights` the mass of each point."""


@dataclass(frozen=True)
class Expression:
    text: str
    reads: tuple[str, ...]

    @property
    def identity(self) -> str:
        return self.text

    def values(self, columns: Columns, members: Bools, weights: Floats) -> Floats:
        return self.evaluate(columns, len(members)).cast(pl.Float64).to_numpy()

    def evaluate(self, columns: Columns, rows: int) -> pl.Series:
        given = {name: pl.Series(columns[name], dtype=pl.Float64, nan_to_null=True) for name in self.reads}
        frame = pl.DataFrame(given or {"": np.zeros(rows)})
        return frame.with_columns(value=pl.sql_expr(self.text))["value"]


@dataclass(frozen=True)
class Function:
    text: str
    reads: tuple[str, ...]
    identity: str
    function: Any
    modules: Modules

    def values(self, columns: Columns, members: Bools, weights: Floats) -> Floats:
        listed = {name: columns[name].tolist() for name in self.reads if name in columns}
        with installed(self.modules), np.errstate(divide="ignore", invalid="ignore"):
            rows = ({name: column[row] for name, column in listed.items()} for row in range(len(members)))
            return np.array([self._call(row, one, weights) for row, one in zip(rows, members, strict=True)], float)

    def _call(self, row: dict[str, Any], members: Bools, weights: Floats) -> float:
        if any(map(np.isnan, row.values())):
            return np.nan
        whole = {HYPOTHESES: matrix_of(members), MARGINAL: weights.copy()}
        try:
            value = self.function(**row, **{name: whole[name] for name in self.reads if name in whole})
            if not isinstance(value, Real | np.bool_ | None):
                raise TypeError(f"It gave {value!r}; give a number, or None where there is none.")
        except ZeroDivisionError:
            return np.nan
        except Exception as error:
            error.add_note(f"In {self.text}, on the class {matrix_of(members).tolist()} with {row}.")
            raise
        return np.nan if value is None else float(value)


def read_formula(key: str, given: Any, columns: Collection[str], *, condition: bool) -> Formula:
    """Check the value of the argument `key`, which may use `columns`."""
    if callable(given) or (isinstance(given, str) and _ADDRESS.fullmatch(given.strip())):
        return _function(key, given.strip() if isinstance(given, str) else given, columns)
    try:
        return _expression(given, columns, condition)
    except (InputError, pl.exceptions.PolarsError) as error:
        reason = str(error).strip().partition("\n")[0].rstrip(".")
        example = "oig > erm and size <= 8" if condition else "erm - oig"
        raise InputError(
            f"Cannot use {key} = {given!r}: {reason}. Write polars SQL, such as {example!r}, over the columns "
            f"{', '.join(columns)}."
        ) from None


def _expression(text: Any, columns: Collection[str], condition: bool) -> Expression:
    if not isinstance(text, str):
        raise InputError("it is neither text nor a function")
    text = text.lower()  # SQL ignores case in its keywords, and a spec in its learners' names
    if re.search(r"\b(select|columns)\b", text):
        raise InputError("it is a query, and not a formula of one row")
    pl.sql_expr(text)
    reads = tuple(dict.fromkeys(pl.sql_expr(f"({text}\n)").meta.root_names()))  # or "erm oig" would be an alias
    for name in reads:
        if name not in columns:
            spelt = [column for column in columns if "_" in column and column.replace("_", "-") in text]
            raise InputError(f"there is no column {name}" + (f", and {spelt[0]} takes an underscore" if spelt else ""))
    expression = Expression(text.strip(), reads)
    trial = dict(zip(reads, np.random.default_rng(0).uniform(1, 9, (len(reads), 8)), strict=True))
    together = expression.evaluate(trial, 8)
    if condition and together.dtype != pl.Boolean:
        raise InputError("it is not true or false")
    if not (together.dtype.is_numeric() or together.dtype == pl.Boolean):
        raise InputError("it is not a number")
    alone = [expression.evaluate({name: column[[row]] for name, column in trial.items()}, 1) for row in range(8)]
    if not np.allclose(pl.concat(alone).cast(pl.Float64), together.cast(pl.Float64), equal_nan=True):
        raise InputError("its value on one row depends on the other rows")
    return expression


def _function(key: str, given: Any, columns: Collection[str]) -> Function:
    plugin, known = load_plugin(given), (HYPOTHESES, MARGINAL, *columns)
    try:
        parameters = inspect.signature(plugin.value).parameters.values()
    except (TypeError, ValueError):
        raise InputError(f"Cannot use {key} = {plugin.name}: it is not a Python function.") from None
    reads = []
    for parameter in parameters:
        by_name = parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
        if by_name and parameter.name in known:
            reads.append(parameter.name)
        elif parameter.default is parameter.empty:
            refusal = unknown("parameter", parameter.name, known)
            raise InputError(f"Cannot use {key} = {plugin.name}, which must ask for its inputs by name. {refusal}")
    return Function(plugin.name, tuple(reads), plugin.fingerprint, plugin.value, dict(plugin.modules))
