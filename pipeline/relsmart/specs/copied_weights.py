"""Stored specs of format 1 that hold a copy of a file's weights, with the file's name but not its place."""

import logging
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from relsmart.specs.spec import SweepSpec
from relsmart.values.sources import SUFFIXES, FileMarginal, Source
from relsmart_core.errors import InputError
from relsmart_core.marginals import Marginal

log = logging.getLogger("relsmart")


def with_files(sweep: SweepSpec, folder: Path) -> SweepSpec:
    """The sweep with each copy replaced by its file, if that is found and still gives the same weights.

    A file that gives others may have been edited, or may be another of the same name, so it is refused.
    """
    places = [sweep.hypotheses.path.parent] if isinstance(sweep.hypotheses, Source) else []
    places += [*folder.parents[:2], Path.cwd()]
    changes = {
        key: tuple(_with_file(marginal, sweep, folder, places) for marginal in marginals)
        for key in ("marginal", "family")
        if isinstance(marginals := getattr(sweep, key), tuple)
    }
    return sweep.model_copy(update=changes)


def _with_file(copy: Marginal, sweep: SweepSpec, folder: Path, places: list[Path]) -> Marginal:
    name = copy.name or ""
    if isinstance(copy, FileMarginal) or copy.values is None or copy.outside or not name.lower().endswith(SUFFIXES):
        return copy
    file = next((place / name for place in places if (place / name).is_file()), None)
    if file is None:
        log.warning(
            "%s holds a copy of the weights in %s, and that file was not found, so the copy is used. If the weights "
            "or the order of the class's columns have changed, run the original spec with --out %s.",
            *(folder, name, folder),
        )
        return copy
    keys = {"problem": sweep.problem, "hypotheses": sweep.hypotheses, "marginal": file}
    found: tuple[Marginal, ...] = ()
    with suppress(ValidationError):  # a file that cannot be read does not give the same weights either
        found = SweepSpec(**{key: value for key, value in keys.items() if value is not None}).marginal or ()
    if not found or found[0].values != copy.values:
        raise InputError(
            f"{folder} holds a copy of the weights in {name}, and {file} gives others. Run the original spec with "
            f"--out {folder}, or add --set marginal={file}. `relsmart fit {folder}` shows the results of the copy."
        )
    return found[0]
