"""A manifest of an earlier format, as today's."""

from typing import Any

from relsmart.plugins.loading import is_plugin


def migrated(manifest: dict[str, Any]) -> dict[str, Any]:
    """Its `format` stays as stored, so that the next command that writes brings the rest of the folder up to date."""
    if manifest["format"] == 1:
        return manifest | {"sweeps": [_sweep_from_1(sweep) for sweep in manifest["sweeps"]]}
    return manifest


def _sweep_from_1(sweep: dict[str, Any]) -> dict[str, Any]:
    """Format 1 has other names for three keys, and leaves it to the spec to say which curves are built in."""
    source = sweep["source"]

    def is_built_in(problem: str, curve: dict[str, Any]) -> bool:
        named = curve["name"] in source.get(f"{curve['role']}s", [curve["name"]])
        return named and source["problem"] == problem and not is_plugin(problem) and not is_plugin(curve["name"])

    def instance(stored: dict[str, Any]) -> dict[str, Any]:
        curves = [curve | {"built_in": is_built_in(stored["problem"], curve)} for curve in stored["subjects"]]
        return stored | {"label": stored["instance"], "curves": curves}

    return sweep | {"instances": [instance(stored) for stored in sweep["sites"]]}
