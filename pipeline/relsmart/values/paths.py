"""A folder's own files, and those that its spec names as seen from one folder or another."""

import os
import reprlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from relsmart_core.errors import InputError

MANIFEST = "relsmart.json"
SPEC = "spec.toml"
_LONGEST_NAME, _LONGEST_PATH = 255, 4095
_FILE_KEYS = ("problem", "hypotheses", "points", "marginal", "family", "learners", "certifiers")


def expanded(file: str | os.PathLike[str]) -> Path:
    """A path that a user wrote, with ~ replaced by the home folder. One that no file can have is refused."""
    try:
        path = Path(file).expanduser()
    except RuntimeError:  # there is no such user, so the ~ is part of a name
        path = Path(file)
    name = bytes(path)
    if b"\0" in name or len(name) > _LONGEST_PATH or max(map(len, name.split(b"/"))) > _LONGEST_NAME:
        raise InputError(f"No file can have the name {reprlib.repr(str(file))}.")
    return path


def rebased(table: Mapping[str, Any], source: Path | None, target: Path | None) -> dict[str, Any]:
    """The keys with their files relative to `target` instead of `source`. None stands for absolute paths."""

    def move(file: str) -> str:
        absolute = os.path.normpath((source or Path.cwd()) / expanded(file))
        return absolute if target is None else os.path.relpath(absolute, target)

    return {key: _each_file(value, move) if key in _FILE_KEYS else value for key, value in table.items()}


def _each_file(value: Any, move: Callable[[str], str]) -> Any:
    if isinstance(value, list | tuple):
        return [_each_file(entry, move) for entry in value]
    if isinstance(value, dict) and "file" in value:
        return value | {"file": _each_file(value["file"], move)}
    if not isinstance(value, str | os.PathLike):
        return value
    file, marker, name = str(value).rpartition(".py:")
    if marker:
        return f"{move(file + '.py')}:{name}"
    return move(name) if Path(name).suffix and (":" not in name or Path(name).is_absolute()) else value
