"""Tables from files and objects that keep their own headings: Parquet, .npy and data frames."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from relsmart.inputs.table import Column, Table
from relsmart.values.sources import Source
from relsmart_core.errors import InputError


def load_array(source: Source) -> NDArray[Any]:
    """A .npy file, mapped and not read, so that its shape can be refused first. Nothing is unpickled."""
    if source != Source(source.file):
        raise InputError("A .npy file holds numbers alone; name it without further keys.")
    try:
        return np.lib.format.open_memmap(source.path, mode="r")
    except ValueError as error:
        raise InputError(f"This is not a .npy file of numbers ({error}).") from error


def parquet_table(source: Source, check_size: Callable[[int, int], None]) -> Table:
    """A Parquet file whose rows and columns pass `check_size`. A pandas index comes first."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    if source.header is not None or source.separator is not None:
        raise InputError("Parquet names its own columns; leave out header and separator.")
    try:
        with pq.ParquetFile(source.path) as file:
            index = (file.schema_arrow.pandas_metadata or {}).get("index_columns", [])
            check_size(file.metadata.num_rows, file.metadata.num_columns)
            stored = file.read()
    except pa.ArrowException as error:
        raise InputError(f"This is not a Parquet file ({error}).") from error
    if not stored.num_rows or not stored.num_columns:
        raise InputError("This file is empty.")
    rows = range(1, stored.num_rows + 1)
    columns = [
        Column(0, steps["name"] or "", np.arange(steps["start"], steps["stop"], steps["step"]), rows, True)
        for steps in index  # pandas stores an evenly spaced index as its ends
        if isinstance(steps, dict) and steps["step"] != 1
    ]
    for place, (name, cells) in enumerate(zip(stored.column_names, stored.columns, strict=True), 1):
        values = np.array(cells.to_pylist(), object) if cells.null_count else cells.to_numpy()
        unnamed = name.startswith("__index_level_")
        columns.append(Column(place, "" if unnamed else name, values, rows, unnamed or name in index))
    return Table(sorted(columns, key=lambda column: not column.is_index))


def frame_table(frame: Any) -> Table:
    """The columns of a polars or pandas frame."""
    rows = range(1, len(frame) + 1)
    if not rows or not len(frame.columns) or len(set(frame.columns)) < len(frame.columns):
        raise InputError("The data frame is empty or repeats a heading; give it rows, and columns named apart.")
    return Table([Column(i, str(name), np.asarray(frame[name]), rows) for i, name in enumerate(frame.columns, 1)])
