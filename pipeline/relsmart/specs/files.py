"""The keys of a spec that name a file: of data, or of a plug-in."""

from dataclasses import asdict, fields, replace
from numbers import Real
from os import PathLike
from os.path import realpath
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    BeforeValidator,
    Field,
    StrictBool,
    StrictInt,
    ValidationInfo,
)

from relsmart.specs.keys import LISTED, SpecTable
from relsmart.values.paths import expanded
from relsmart.values.sources import Source
from relsmart_core.errors import InputError

FROM_PYTHON = "<given in Python>"
"""Stands, in a stored spec, for an object or array that no file holds."""


def _path_as_text(value: Any) -> Any:
    return str(value) if isinstance(value, PathLike) else value


Column = Annotated[StrictInt, Field(ge=1)] | str


class FileTable(SpecTable):
    """The keys of a `Source`."""

    file: Annotated[str, BeforeValidator(_path_as_text)]
    header: StrictBool | Annotated[StrictInt, Field(ge=1)] | None = None
    separator: Literal[",", ";", "\t", " ", "|", "none"] | None = None
    names: Literal[False] | Column | None = None
    column: Column | None = None
    ignore: Annotated[tuple[Column, ...], LISTED] | None = None
    total: StrictBool | None = None


def _absolute(file: str | PathLike[str], info: ValidationInfo) -> Path:
    """A path from the spec's folder. If the file is a link it stays one, so that a later run follows it afresh."""
    if file == FROM_PYTHON:
        raise InputError("this was an object in Python; pass it again through relsmart.run")
    path = Path((info.context or {}).get("base", ".")) / expanded(file)
    return Path(realpath(path.parent), path.name)


def source_of(table: FileTable, info: ValidationInfo) -> Source:
    keys = {each.name: getattr(table, each.name) for each in fields(Source)}
    return replace(Source(**keys), file=str(_absolute(table.file, info)))


def file_or_object(given: Any, info: ValidationInfo) -> Any:
    """A file as a `Source`. Arrays, frames and functions pass through."""
    table = as_file_table(given)
    return source_of(FileTable.model_validate(table), info) if isinstance(table, dict) else given


def as_file_table(given: Any) -> Any:
    if isinstance(given, Source):
        return asdict(given)
    return {"file": given} if isinstance(given, str | PathLike) else given


def name_or_plugin(value: Any, info: ValidationInfo) -> Any:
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
