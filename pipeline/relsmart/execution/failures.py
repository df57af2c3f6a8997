"""What a run makes of failed blocks, its own and those of earlier runs."""

from collections.abc import Iterable, Mapping, Sequence

from relsmart.execution.worker import Fault
from relsmart.model.ledger import Cell, Ledger, SeededCell
from relsmart.model.manifest import CurveTitle
from relsmart.planning.planner import Planner
from relsmart.store.records import Failure


def failed_blocks(failures: Iterable[Failure]) -> dict[SeededCell, int]:
    """The failures as `Planner` takes them."""
    return {_key(failure): failure.block for failure in failures}


def standing(failures: Sequence[Failure], planner: Planner) -> tuple[Failure, ...]:
    """The failures that keep a cell out of this planner's tables."""
    lacking = planner.unmeasured() if failures else set()
    return tuple(f for f in failures if Cell.parse(f.cell) in lacking and not _mended(f, planner.ledger))


def updated(
    earlier: Iterable[Failure], faults: Mapping[SeededCell, Fault], ledger: Ledger, titles: Mapping[str, CurveTitle]
) -> list[Failure]:
    """This run's faults, and the earlier failures that it has not mended.

    Those stay on record while they are tried again, because a search may have gone on past them.
    """
    failures = {_key(f): f for f in earlier if Cell.parse(f.cell).curve_id in titles and not _mended(f, ledger)}
    for key, (block_range, trace) in faults.items():
        seed, curve_id, m = key
        failures[key] = Failure(
            str(Cell(curve_id, m)), seed, block_range.first, f"{titles[curve_id]} at m = {m}", trace
        )
    return [failures[key] for key in sorted(failures)]


def _key(failure: Failure) -> SeededCell:
    return failure.seed, *Cell.parse(failure.cell)


def _mended(failure: Failure, ledger: Ledger) -> bool:
    cell_tallies = ledger.get(_key(failure))
    return cell_tallies is not None and cell_tallies.has(failure.block)
