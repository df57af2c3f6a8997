"""β or one of a problem's parameters as the horizontal axis of a plot."""

import polars as pl

from relsmart.values.parameters import as_text, from_text
from relsmart_core.errors import InputError


def numeric_axes(rows: pl.DataFrame) -> list[str]:
    """The names of β and the parameters that are numbers in some row. Those that vary come first."""
    values = {"beta": set(rows["beta"].drop_nulls())}
    for text in rows["parameters"].unique(maintain_order=True):
        for name, value in _numbers(text).items():
            values.setdefault(name, set()).add(value)
    return sorted((name for name in values if values[name]), key=lambda name: len(values[name]) == 1)


def along(rows: pl.DataFrame, name: str) -> pl.DataFrame:
    """The rows that have a number under this name, with it as `x`. It is taken out of their `parameters`."""
    known = numeric_axes(rows)
    if name not in known:
        advice = f"use against= with {' or '.join(known)}" if known else "sweep beta or a numeric parameter"
        raise InputError(f"These results have no exponent with a number for {name}; {advice}.")
    if name == "beta":
        return rows.drop_nulls("beta").with_columns(x="beta")
    texts = rows["parameters"]
    others = [as_text({key: value for key, value in from_text(text).items() if key != name}) for text in texts]
    x = pl.Series([_numbers(text).get(name) for text in texts], dtype=pl.Float64)
    return rows.with_columns(x=x, parameters=pl.Series(others)).drop_nulls("x")


def _numbers(text: str) -> dict[str, float]:
    return {name: float(value) for name, value in from_text(text).items() if type(value) in (int, float)}
