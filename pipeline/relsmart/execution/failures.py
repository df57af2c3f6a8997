"""What a run makes of failed blocks, its own and those of earlier runs."""

from collections.abc import Iterable, Mapping

from relsmart.execution.worker import Fault
from relsmart.model.failures import Failure
from relsmart.model.ledger import Cell, Ledger, SeededCell
from relsmart.model.manifest import CurveTitle


def updated(
    earlier: Iterable[Failure], faults: Mapping[SeededCell, Fault], ledger: Ledger, titles: Mapping[str, CurveTitle]
) -> list[Failure]:
    """This run's faults, and the earlier failures that it has not mended.

    Those stay on record while they are tried again, because a search may have gone on past them.
    """
    failures = {f.key: f for f in earlier if f.key[1] in titles and not f.is_mended(ledger)}
    for key, (block_range, trace) in faults.items():
        seed, curve_id, m = key
        failures[key] = Failure(
            str(Cell(curve_id, m)), seed, block_range.first, f"{titles[curve_id]} at m = {m}", trace
        )
    return [failures[key] for key in sorted(failures)]
