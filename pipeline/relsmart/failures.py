"""What a run makes of failed blocks, its own and those of earlier runs."""

from collections.abc import Iterable, Mapping, Sequence

from relsmart.ledger import Cell, Ledger, StreamKey
from relsmart.manifest import Place
from relsmart.planner import Planner
from relsmart.records import Failure
from relsmart.worker import Fault


def failed_blocks(failures: Iterable[Failure]) -> dict[StreamKey, int]:
    """The failures as `Planner` takes them."""
    return {_key(failure): failure.block for failure in failures}


def standing(failures: Sequence[Failure], planner: Planner) -> tuple[Failure, ...]:
    """The failures that keep a cell out of this planner's tables."""
    lacking = planner.unmeasured() if failures else set()
    return tuple(f for f in failures if Cell.parse(f.cell) in lacking and not _mended(f, planner.ledger))


def updated(
    earlier: Iterable[Failure], faults: Mapping[StreamKey, Fault], ledger: Ledger, places: Mapping[str, Place]
) -> list[Failure]:
    """This run's faults, and the earlier failures that it has not mended.

    Those stay on record while they are tried again, because a search may have gone on past them.
    """
    failures = {_key(f): f for f in earlier if Cell.parse(f.cell).subject in places and not _mended(f, ledger)}
    for key, (piece, trace) in faults.items():
        seed, subject, m = key
        failures[key] = Failure(str(Cell(subject, m)), seed, piece.first, f"{places[subject]} at m = {m}", trace)
    return [failures[key] for key in sorted(failures)]


def _key(failure: Failure) -> StreamKey:
    return failure.seed, *Cell.parse(failure.cell)


def _mended(failure: Failure, ledger: Ledger) -> bool:
    stream = ledger.get(_key(failure))
    return stream is not None and stream.has(failure.block)
