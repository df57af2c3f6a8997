"""From a preset's name, a TOML file or a dict to a validated spec."""

import re
import reprlib
import tomllib
from collections.abc import Mapping, Sequence
from decimal import Decimal
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from relsmart.paths import MANIFEST, SPEC, rebased
from relsmart.plugins import is_plugin
from relsmart.spec import Blowup, Spec, SweepSpec
from relsmart_core.errors import InputError, unknown

PRESETS = Path(__file__).with_name("presets")
DEFAULT_PRESET = "theorem-3.1"
SpecLike = str | PathLike[str] | Mapping[str, Any] | Spec
Model = TypeVar("Model", bound=BaseModel)
_NAME = r"[^./\\\x00-\x1f][^/\\\x00-\x1f]{0,99}"
_RIVALS = {"precision": "trials", "trials": "precision"}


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
    if isinstance(spec, Mapping):
        table, base = dict(spec), Path.cwd()
    else:
        path = _find(str(spec))
        table, base = {"name": path.stem.lstrip(".")} | _read(path), path.parent
    changes = _nested(overrides or {})
    name = changes.pop("name", table.pop("name", None))
    parts = table.pop("sweep", [{}])
    if not parts or not isinstance(parts, list) or not all(isinstance(part, dict) for part in parts):
        raise InputError("sweep must be a list of tables; start each with [[sweep]].")
    sweeps = tuple(_validate(SweepSpec, overlay(overlay(table, part), changes), base) for part in parts)
    if name is None:
        name = "sweep" if is_plugin(sweeps[0].problem) else sweeps[0].problem
    if not isinstance(name, str) or not re.fullmatch(_NAME, name):
        raise InputError(
            f"name = {name!r}: it names a folder, so use up to 100 characters, with no slash or leading dot."
        )
    stored = not isinstance(spec, Mapping) and path.name == SPEC and path.with_name(MANIFEST).exists()
    return Spec(name, sweeps, base if stored else None)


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
        overrides[key] = _read_value(text)
    return overrides


def overlay(table: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`table` with `changes` on top. A new stopping rule replaces the old one, and None removes a key."""
    merged = {key: value for key, value in table.items() if changes.get(_RIVALS.get(key, "")) is None}
    for key, value in changes.items():
        both_tables = key == "blowup" and isinstance(value, dict) and isinstance(merged.get(key), dict)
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


def _find(spec: str) -> Path:
    if "\n" in spec:
        raise InputError("Got the text of a spec; save it as a .toml file and give its path, or give a dict.")
    path = Path(spec).expanduser()
    if spec in presets() and not path.is_file():
        return presets()[spec]
    if path.is_dir():
        path /= SPEC
    if path.is_file():
        return path.resolve()
    if path.suffix == ".toml" or len(path.parts) > 1:
        raise InputError(f"There is no spec file {path}. `relsmart init > spec.toml` writes one.")
    raise unknown("spec file or preset", spec, presets())


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"), parse_float=_number)
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text ({error}); save it as UTF-8.") from error
    except (OSError, tomllib.TOMLDecodeError) as error:
        raise InputError(f"Cannot read {path} as TOML: {error}") from error


def _number(text: str) -> float | Decimal:
    """A float, unless that would lose digits or range."""
    return float(text) if Decimal(repr(float(text))) == Decimal(text) else Decimal(text)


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
    changes: dict[str, Any] = {}
    for key, value in overrides.items():
        if key.startswith("blowup."):
            changes["blowup"] = changes.get("blowup", {}) | {key.removeprefix("blowup."): value}
        else:
            changes[key] = value
    return rebased(changes, None, None)  # a file named in an override is relative to the working folder


def _validate(model: type[Model], table: dict[str, Any], base: Path) -> Model:
    try:
        return model.model_validate(table, context={"base": base})
    except ValidationError as error:
        raise InputError("\n".join(_explain(fault) for fault in error.errors()[:5])) from None


def _explain(fault: Mapping[str, Any]) -> str:
    key = ".".join(part for part in fault["loc"] if isinstance(part, str))
    message = str(fault["msg"]).removeprefix("Value error, ").removesuffix(".")
    if fault["type"] == "missing":
        return f'The spec has no {key}. Add one, such as problem = "minority".'
    if key in ("beta", "blowup.level") and fault["type"] in ("greater_than", "less_than"):
        message = "use a number strictly between 0 and 1"
    if not key:
        return f"{message}."
    value = "" if key == "blowup" else f" = {reprlib.repr(fault['input'])}"
    return f"{key}{value}: {message}."
