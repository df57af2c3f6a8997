"""A folder's manifest on storage, and the spec that is written beside it."""

import json
import shlex

import tomli_w
from pydantic import TypeAdapter, ValidationError

from relsmart.model.manifest import FORMAT, Manifest, Sweep
from relsmart.store.lease import holder
from relsmart.store.migration import migrated
from relsmart.store.storage import Storage
from relsmart.values.parameters import from_text
from relsmart.values.paths import MANIFEST, SPEC
from relsmart_core.errors import InputError
from relsmart_core.protocols import MAX_N

SPEC_HEADER = b"# Written by relsmart: running this spec gives the tables in this folder."
_JSON = TypeAdapter(Manifest)


def read_manifest(storage: Storage) -> Manifest:
    try:
        data = storage.read(MANIFEST)
    except FileNotFoundError:
        raise _missing(storage) from None
    try:
        stored = json.loads(data)
        version = stored.get("format") if isinstance(stored, dict) else None
        if not isinstance(version, int) or version < 1:
            raise ValueError("it has no format version")
        if version <= FORMAT:
            return _checked(_JSON.validate_python(migrated(stored)))
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
        advice = f"Restore it from a copy. Or move it out of the folder: {_how_to_rebuild(storage)}"
        raise storage.damaged(MANIFEST, first_fault(error), advice) from error
    raise InputError(
        f"{storage}/{MANIFEST} has format version {version}, and this relsmart reads up to version {FORMAT}. "
        "Upgrade relsmart to open it."
    )


def write_manifest(storage: Storage, manifest: Manifest) -> None:
    storage.write(MANIFEST, _JSON.dump_json(manifest))


def write_spec(storage: Storage, manifest: Manifest) -> None:
    storage.write(SPEC, SPEC_HEADER + b"\n" + tomli_w.dumps(manifest.spec()).encode())


def run_command(storage: Storage, *options: str) -> str:
    """The command that runs a folder's own spec into it. From S3, that spec must be downloaded first."""
    return shlex.join(["relsmart", "run", *(() if storage.local else (SPEC, "--out")), str(storage), *options])


def first_fault(error: Exception) -> str:
    """Why some JSON was refused, in a few words."""
    if not isinstance(error, ValidationError):
        return str(error)
    fault = error.errors()[0]
    return ": ".join(filter(None, [".".join(map(str, fault["loc"])), fault["msg"]]))


def _missing(storage: Storage) -> InputError:
    if SPEC in storage.names() and storage.read(SPEC).startswith(SPEC_HEADER):
        return InputError(f"{storage}/{MANIFEST} is missing: {_how_to_rebuild(storage)}")
    if who := holder(storage):
        return InputError(f"{storage} has no {MANIFEST} yet: {who} is starting a run in it. Try again in a moment.")
    return InputError(
        f"{storage} is not a results folder of a sweep: it has no {MANIFEST}. Give one that `run` or `merge` wrote. "
        "The tables of `hunt`, `certify`, `audit` and `claims` are plain Parquet files, to read directly."
    )


def _how_to_rebuild(storage: Storage) -> str:
    return f"`{run_command(storage)}` writes it again from the folder's {SPEC}, and reuses the shards."


def _checked(manifest: Manifest) -> Manifest:
    """Refuse values that have the right types, but that no spec gives."""
    if not manifest.sweeps or not all(map(_is_possible, manifest.sweeps)):
        raise ValueError("its sweeps are missing, or have impossible values")
    tomli_w.dumps(manifest.spec())  # raises on what TOML cannot hold
    return manifest


def _is_possible(sweep: Sweep) -> bool:
    sizes = [*(sweep.m or ()), *(m for _, curve in sweep.curves() for m in (curve.reach, *curve.seams))]
    return bool(
        (sweep.trials or sweep.precision or 0) > 0
        and sweep.tolerance > 0
        and min(sweep.seed, sweep.rounds, *sizes, 0) >= 0
        and sweep.m != ()
        and sweep.goals
        and sweep.instances
        and all(instance.curves and 1 <= instance.n <= MAX_N and instance.horizon >= 1 for instance in sweep.instances)
        and all(isinstance(from_text(instance.parameters), dict) for instance in sweep.instances)
        and "problem" in sweep.source
        and isinstance(sweep.source.get("blowup"), dict)
    )
