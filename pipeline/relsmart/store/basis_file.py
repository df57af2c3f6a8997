"""A folder's basis on storage. It names the sweeps that it is for, since a kill can part it from the manifest."""

import json
from hashlib import sha256

from pydantic import BaseModel, NonNegativeInt, PositiveInt

from relsmart.model.basis import Basis
from relsmart.model.ledger import Cell
from relsmart.model.manifest import Manifest
from relsmart.store.records import read_record
from relsmart.store.storage import Storage

BASIS = "basis.json"


class _Stored(BaseModel):
    sweeps: str
    rounds: NonNegativeInt
    used: list[tuple[int, str, int, PositiveInt]]
    unsettled: list[tuple[str, int]]
    skipped: list[tuple[str, int]]
    incomplete: list[str]


def write_basis(storage: Storage, manifest: Manifest, basis: Basis) -> None:
    """Call it after the shards that it names are written."""
    stored = {
        "sweeps": _digest(manifest),
        "rounds": basis.rounds,
        "used": sorted((*key, blocks) for key, blocks in basis.used.items()),
        **{name: sorted(getattr(basis, name)) for name in ("unsettled", "skipped", "incomplete")},
    }
    storage.write(BASIS, json.dumps(stored, separators=(",", ":")).encode())


def read_basis(storage: Storage, manifest: Manifest) -> Basis | None:
    """None if the folder has no basis for this manifest."""

    def parse(data: bytes) -> Basis | None:
        stored = _Stored.model_validate_json(data)
        if stored.sweeps != _digest(manifest):
            return None
        if not {row[1] for row in stored.used} <= {id_ for _, id_ in manifest.titles()}:
            raise ValueError("it names a curve that the folder does not measure")
        unsettled, skipped = (frozenset(map(Cell._make, rows)) for rows in (stored.unsettled, stored.skipped))
        used = {row[:3]: row[3] for row in stored.used}
        return Basis(used, unsettled, skipped, frozenset(stored.incomplete), stored.rounds)

    return read_record(storage, BASIS, parse, "It is worked out afresh; a run or `relsmart fit` replaces it.")


def _digest(manifest: Manifest) -> str:
    """Of all that decides which tallies are asked for."""
    asked = [
        (s.seed, s.m, s.precision, s.trials, s.goals, s.tolerance, s.rounds, [curve.id for _, curve in s.curves()])
        for s in manifest.sweeps
    ]
    return sha256(json.dumps(asked).encode()).hexdigest()[:16]
