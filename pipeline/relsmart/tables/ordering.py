"""The order of a table's rows."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from relsmart.values.parameters import from_text


def sorted_rows(frame: pl.DataFrame, keys: Sequence[str]) -> pl.DataFrame:
    """A stable sort by these columns, in which `parameters` goes by its values: 2 comes before 10."""
    texts = sorted(set(frame["parameters"]), key=lambda text: (_place(from_text(text)), text))
    if len(texts) < 2:
        return frame.sort(keys, maintain_order=True)
    rank = pl.col("parameters").cast(pl.Enum(texts))
    return frame.sort([rank if key == "parameters" else key for key in keys], maintain_order=True)


def _place(value: Any) -> tuple[int, Any]:
    """Numbers come first, then text, lists and tables."""
    if isinstance(value, Mapping):
        return 3, [(name, _place(entry)) for name, entry in value.items()]
    if isinstance(value, list):
        return 2, [_place(entry) for entry in value]
    return int(isinstance(value, str)), value
