"""Work that gives no answer: how long to wait for it, and where it stands in line afterwards.

Nothing can tell a plug-in that hangs from one that is slow, so neither fails. A call that keeps other cells waiting
is stopped, and runs again after them with twice the time. A slow plug-in therefore finishes in the end.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from relsmart.model.ledger import Cell, SeededCell
from relsmart.model.manifest import CurveTitle

STALL_SECONDS = 5.0
"""A call that has run this long without an answer has stalled. A healthy one answers in about two seconds."""


class Rank(NamedTuple):
    """Work starts only when none of a smaller rank is waiting or under way.

    Attributes
    ----------
    stops
        How often the cell was stopped since its last answer.
    allowance
        The seconds that its learner or certifier gets for one call. Zero stands for one that was never stopped.
    """

    stops: int = 0
    allowance: float = 0.0


class Stalls:
    """Which cells have stalled. A plug-in that stalls in one cell is suspect in all, on every instance.

    Attributes
    ----------
    silent
        For each cell that has stalled and not answered since, the longest that a call on it ran.
    """

    def __init__(self, names: Mapping[str, str]) -> None:
        """`names` gives the name of each curve's learner or certifier."""
        self.silent: dict[SeededCell, float] = {}
        self._names = names
        self._stops = Counter[SeededCell]()
        self._allowances: dict[str, float] = {}
        self._answered: set[str] = set()
        self._suspected: set[SeededCell] = set()

    def rank(self, key: SeededCell) -> Rank:
        return Rank(self._stops[key], self._allowances.get(self._names[key[1]], 0.0))

    def trusts(self, key: SeededCell) -> bool:
        """Whether the cell may share a batch: its learner or certifier has answered, and has never stalled."""
        return self._names[key[1]] in self._answered and key not in self._suspected and self.rank(key) == Rank()

    def suspect(self, keys: Iterable[SeededCell]) -> None:
        """These cells shared a batch that stalled."""
        self._suspected.update(keys)

    def note_silence(self, key: SeededCell, seconds: float) -> None:
        self.silent[key] = max(seconds, self.silent.get(key, 0))

    def note_stop(self, key: SeededCell, seconds: float) -> None:
        self._stops[key] += 1
        self._allowances[self._names[key[1]]] = max(2 * seconds, self.rank(key).allowance)

    def note_answer(self, key: SeededCell) -> bool:
        """Say whether the cell's rank has changed."""
        self._answered.add(self._names[key[1]])
        self.silent.pop(key, None)
        return bool(self._stops.pop(key, 0))


def describe_stalls(stalled: Mapping[SeededCell, float], titles: Mapping[str, CurveTitle]) -> list[str]:
    """A line for each stalled cell."""
    return [
        f"{titles[curve_id]} at m = {m}, cell {Cell(curve_id, m)}: no answer in {seconds:.0f} s"
        for (_, curve_id, m), seconds in sorted(stalled.items())
    ]
