"""From a preset's name, a TOML file or a dict to a validated spec."""

import logging
import re
import reprlib
import tomllib
from collections.abc import Mapping, Sequence
from decimal import Decimal, InvalidOperation
from os import PathLike
from os.path import lexists
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from relsmart.plugins.loading import is_plugin
from relsmart.specs.copied_weights import with_files
from relsmart.specs.spec import Blowup, Spec, SweepSpec
from relsmart.values.paths import MANIFEST, SPEC, expanded, rebased
from relsmart.values.sources import FileError
from relsmart_core.errors import InputError, unknown

PRESETS = Path(__file__).parents[1] / "presets"
DEFAULT_PRESET = "theorem-3.1"
SpecLike = str | PathLike[str] | Mapping[str, Any] | Spec
Model = TypeVar("Model", bound=BaseModel)
_NAME = r"[^./\\\x00-\x1f][^/\\\x00-\x1f]{0,99}"
_RIVALS = {"precision": "trials", "trials": "precision"}
_SIGNS_OF_RESULTS = (MANIFEST, "runs.json", "shards")
_TABLES = ("blowup", "parameters")
_DEEPEST = 8
_LONGEST_LINE = 1000
_DATA_IS_NO_SPEC = (
    ' If it holds data, name it in a spec: a TOML file with the lines problem = "stumps" and points = "FILE" for '
    'examples, or problem = "explicit" and hypotheses = "FILE" for a class.'
)

log = logging.getLogger("relsmart")


def presets() -> dict[str, Path]:
    return {path.stem: path for path in sorted(PRESETS.glob("*.toml"))}


def preset_text(name: str = DEFAULT_PRESET) -> str:
    """A preset as commented TOML, to save and edit."""
    if name not in presets():
        raise unknown("preset", name, presets())
    return presets()[name].read_text(encoding="utf-8")


def load_spec(spec: SpecLike = DEFAULT_PRESET, overrides: Mapping[str, Any] | None = None) -> Spec:
    """Validate a spec. `overrides` replace keys in every sweep; ``blowup.eta`` names a nested one."""
    if isinstance(spec, Spec):
        if not overrides:
            return spec
        raise InputError("Overrides apply to a preset, a file or a dict, not to a spec that is already loaded.")
    changes = _nested(overrides or {})
    if isinstance(spec, Mapping):
        return _validated(dict(spec), changes, Path.cwd())
    path, folder = _find(str(spec))
    if folder is None:
        return _validated({"name": path.stem.lstrip(".")} | _read(path), changes, path.parent)
    return _stored_spec(folder, changes)


def _stored_spec(folder: Path, changes: dict[str, Any]) -> Spec:
    """The spec in a results folder. A fault that the overrides did not cause is laid at its door."""
    path = folder / SPEC
    way_on = f"If it is damaged, move it out of the folder; `relsmart fit {folder}` writes it again."
    try:
        table = {"name": path.stem} | _read(path)
    except InputError as error:
        raise InputError(f"{error} {way_on}") from error
    try:
        name, sweeps, _ = _validated(table, changes, folder)
    except InputError as error:
        try:
            _validated(table, {}, folder)
        except InputError as own:
            if str(own) == str(error):
                raise InputError(f"In {path}: {error}\nThat is the folder's own spec. {way_on}") from error
        raise
    return Spec(name, tuple(with_files(sweep, folder) for sweep in sweeps), folder)


def _validated(table: dict[str, Any], changes: dict[str, Any], base: Path) -> Spec:
    _check_depth(table)
    table, changes = dict(table), dict(changes)
    name = changes.pop("name", table.pop("name", None))
    parts = table.pop("sweep", [{}])
    if not parts or not isinstance(parts, list) or not all(isinstance(part, dict) for part in parts):
        raise InputError("sweep must be a list of tables; start each with [[sweep]].")
    sweeps = tuple(_validate(SweepSpec, overlay(overlay(table, part), changes), base) for part in parts)
    if name is None:
        name = "sweep" if is_plugin(sweeps[0].problem) else sweeps[0].problem
    if not isinstance(name, str) or not re.fullmatch(_NAME, name):
        raise InputError(
            f"name = {_shown(name)}: it names a folder, so use up to 100 characters, with no slash or leading dot."
        )
    return Spec(name, sweeps)


def _check_depth(value: Any, depth: int = 0) -> None:
    if depth > _DEEPEST:
        raise InputError(f"The spec nests lists or tables more than {_DEEPEST} deep, which no key takes.")
    for entry in value.values() if isinstance(value, dict) else value:
        if isinstance(entry, dict | list | tuple):
            _check_depth(entry, depth + 1)


def validate_blowup(table: dict[str, Any]) -> Blowup:
    return _validate(Blowup, table, Path.cwd())


def read_overrides(settings: Sequence[str]) -> dict[str, Any]:
    """Read ``key=value`` words. A value is TOML, or else plain text; commas make a list.

    >>> read_overrides(["learners=erm,oig", "blowup.eta=0.1", "beta=[0.1, 0.2]"])
    {'learners': ['erm', 'oig'], 'blowup.eta': 0.1, 'beta': [0.1, 0.2]}
    """
    overrides = {}
    for setting in settings:
        key, equals, text = (part.strip() for part in setting.partition("="))
        if not equals:
            raise InputError(f"Got --set {setting}; write it as key=value, such as --set precision=0.001.")
        try:
            overrides[key] = _read_value(text)
        except (ValueError, RecursionError) as error:
            raise InputError(f"Cannot read --set {key}: {_reason(error)}") from None
    return overrides


def overlay(table: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`table` with `changes` on top. A new stopping rule replaces the old one, and None removes a key."""
    merged = {key: value for key, value in table.items() if changes.get(_RIVALS.get(key, "")) is None}
    for key, value in changes.items():
        both_tables = key in _TABLES and isinstance(value, dict) and isinstance(merged.get(key), dict)
        merged[key] = merged[key] | value if both_tables else value
    return {key: value for key, value in merged.items() if value is not None}


def json_schema() -> dict[str, Any]:
    """The JSON Schema of a spec file, for editors."""
    schema = SweepSpec.model_json_schema()
    del schema["required"]  # a key may stand at the top or in each [[sweep]]
    sweep = {"type": "object", "properties": schema["properties"], "additionalProperties": False}
    schema["properties"] = schema["properties"] | {
        "name": {"type": "string", "description": "Names the default output folder."},
        "sweep": {"type": "array", "items": sweep, "description": "Sweeps that override the top-level keys."},
    }
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema, "title": "relsmart spec"}


def _find(spec: str) -> tuple[Path, Path | None]:
    """The spec's file, and the results folder that it belongs to, if any. That folder may have lost files."""
    if "\n" in spec:
        raise InputError("Got the text of a spec; save it as a .toml file and give its path, or give a dict.")
    path = expanded(spec)
    if spec in presets() and not path.is_file():
        if _holds_results(path):
            log.warning("%s is taken for the preset. For the folder of that name, write ./%s.", spec, spec)
        return presets()[spec], None
    if spec and path.is_dir() and ((path / SPEC).is_file() or _holds_results(path)):
        return path / SPEC, path.resolve()
    if path.name == SPEC and _holds_results(path.parent):
        return path, path.parent.resolve()
    if path.is_file():
        return path.resolve(), None
    if path.suffix == ".toml" or len(path.parts) > 1 or path.is_dir():
        missing = path / SPEC if path.is_dir() else path
        raise InputError(f"There is no spec file {missing}. `relsmart init > spec.toml` writes one.")
    raise unknown("spec file or preset", spec, presets())


def _holds_results(folder: Path) -> bool:
    return any(lexists(folder / name) for name in _SIGNS_OF_RESULTS)


def _read(path: Path) -> dict[str, Any]:
    hint = "" if path.suffix.lower() == ".toml" else _DATA_IS_NO_SPEC
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"), parse_float=_number)
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text ({error}); save it as UTF-8.{hint}") from error
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"Cannot read {path} as TOML: {_reason(error)}{hint}") from None


def _reason(error: Exception) -> str:
    if isinstance(error, RecursionError):
        return "its lists or tables are nested too deeply."
    return str(error).partition("; use sys.")[0].removesuffix(".") + "."  # Python's advice on huge integers is no help


def _number(text: str) -> float | Decimal:
    """A float, unless that would lose digits or range."""
    try:
        return float(text) if Decimal(repr(float(text))) == Decimal(text) else Decimal(text)
    except InvalidOperation:
        raise InputError(f"the number {_shown(text)} is out of range.") from None


def _read_value(text: str) -> Any:
    try:
        return tomllib.loads(f"value = {text}", parse_float=_number)["value"]
    except tomllib.TOMLDecodeError:
        if text.startswith("{"):
            raise InputError(f'Cannot read {text}; write a table like {{kind="zipf", exponent=1}}.') from None
        if "," in text or text.startswith("["):
            return [_read_value(part.strip()) for part in text.strip("[]").split(",")]
        return text or None


def _nested(overrides: Mapping[str, Any]) -> dict[str, Any]:
    if not isinstance(overrides, Mapping):
        raise InputError(f'Got overrides = {reprlib.repr(overrides)}; use a dict, such as {{"trials": 1000}}.')
    _check_depth(dict(overrides))
    changes: dict[str, Any] = {}
    for key, value in overrides.items():
        table, dot, inner = str(key).partition(".")
        if dot and table in _TABLES and isinstance(changes.setdefault(table, {}), dict):
            changes[table] = changes[table] | {inner: value}
        else:
            changes[key] = value
    return rebased(changes, None, None)  # a file named in an override is relative to the working folder


def _validate(model: type[Model], table: dict[str, Any], base: Path) -> Model:
    try:
        return model.model_validate(table, context={"base": base})
    except ValidationError as error:
        raise InputError("\n".join(_explain(fault)[:_LONGEST_LINE] for fault in error.errors()[:5])) from None


def _explain(fault: Mapping[str, Any]) -> str:
    key = ".".join(part for part in fault["loc"] if isinstance(part, str))
    message = str(fault["msg"]).removeprefix("Value error, ").removesuffix(".")
    if fault["type"] == "missing":
        return f'The spec has no {key}. Add one, such as problem = "minority".'
    if key in ("beta", "blowup.level") and fault["type"] in ("greater_than", "less_than"):
        message = "use a number strictly between 0 and 1"
    if not key:
        return f"{message}."
    names_file = isinstance(fault.get("ctx", {}).get("error"), FileError)
    value = "" if key == "blowup" or names_file else f" = {_shown(fault['input'])}"
    return f"{key}{value}: {message}."


def _shown(value: Any) -> str:
    """A value, cut short. Python refuses to print an integer of thousands of digits."""
    try:
        return reprlib.repr(value)
    except ValueError:
        return "(too long to show)"
