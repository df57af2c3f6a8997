"""A folder's own files, and those that its spec names as seen from one folder or another."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

MANIFEST = "relsmart.json"
SPEC = "spec.toml"
_FILE_KEYS = ("problem", "hypotheses", "marginal", "family", "learners", "certifiers")


def rebased(table: Mapping[str, Any], source: Path | None, target: Path | None) -> dict[str, Any]:
    """The keys with their files relative to `target` instead of `source`. None stands for absolute paths."""

    def move(file: str) -> str:
        absolute = os.path.normpath((source or Path.cwd()) / Path(file).expanduser())
        return absolute if target is None else os.path.relpath(absolute, target)

    return {key: _each_file(value, move) if key in _FILE_KEYS else value for key, value in table.items()}


def _each_file(value: Any, move: Callable[[str], str]) -> Any:
    if isinstance(value, list | tuple):
        return [_each_file(entry, move) for entry in value]
    if not isinstance(value, str | os.PathLike):
        return value
    file, marker, name = str(value).rpartition(".py:")
    if marker:
        return f"{move(file + '.py')}:{name}"
    return move(name) if Path(name).suffix and (":" not in name or Path(name).is_absolute()) else value
