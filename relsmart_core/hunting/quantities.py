"""The quantities of a hunt: the worst-case error of any learner of the registry, or the mean of any certifier."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from relsmart_core.errors import InputError, naming
from relsmart_core.explicit.problems import explicit_instance
from relsmart_core.hunting.fast import FAST, fast_values
from relsmart_core.hunting.labelings import MASK_POINTS, labels, matrix_of
from relsmart_core.hunting.symmetry import Symmetries
from relsmart_core.marginals import Marginal
from relsmart_core.protocols import Bools, Curve, Exact, Floats, Setting
from relsmart_core.registry import CERTIFIERS, LEARNERS

DIGITS = 14
"""The significant digits that are kept, so that a value such as 1/4 is not left a last bit away from it."""

_SUMS = (*FAST, "erm-random", "majority", "cover")
_SUM_ROUNDING, _SOLVER_ROUNDING = 1e-12, 1e-6
_FAST_SECONDS = 3e-5

_SYMMETRIES = dict.fromkeys((*FAST, "erm-random", "optimal", "best"), Symmetries.ALL)
_SYMMETRIES |= {"majority": Symmetries.PERMUTATIONS}
"""Any other is taken to have none. `cover` really has none, since it breaks ties by the order of the members."""


def quantity_names() -> tuple[str, ...]:
    return (*LEARNERS, *CERTIFIERS)


@dataclass(frozen=True)
class Quantities:
    """Some quantities at some sample sizes. `family` is as in a spec."""

    names: tuple[str, ...]
    ms: tuple[int, ...]
    family: str | None = None

    @property
    def symmetries(self) -> Symmetries:
        return min((_SYMMETRIES.get(name, Symmetries.NONE) for name in self.names), default=Symmetries.ALL)

    def check(self, points: int, marginal: Marginal) -> dict[str, str]:
        """Refuse a quantity that is not exact even on a small class. Gives the version of each one's curve."""
        versions = {}
        for name in self.names:
            with naming(f"the quantity {name}"):
                curve = self._curve(name, _ball(points, 1), marginal)
                for m in self.ms:
                    _exact_seconds(curve, m)
            versions[name] = curve.version
        return versions

    def seconds(self, points: int, marginal: Marginal) -> float:
        """The modelled cost of one class of middling size, or of a small one where that is out of reach."""
        seconds = _FAST_SECONDS
        for name in self.names:
            if points > MASK_POINTS or name not in FAST:
                for radius in (points // 2, 1):
                    with suppress(InputError):
                        curve = self._curve(name, _ball(points, radius), marginal)
                        seconds += sum(_exact_seconds(curve, m) for m in self.ms)
                        break
        return seconds

    def measure(self, members: Bools, marginal: Marginal) -> dict[str, Floats]:
        """Each quantity, with a row for each class and a column for each m. NaN marks a cell that cannot be exact.

        Quantities that agree to within rounding are given the very same value, so that neither seems to beat the other.
        """
        values = fast_values(self.names, members, marginal, self.ms)
        for name in self.names:
            if name not in values:
                rows = [self._from_registry(name, one, marginal) for one in members]
                values[name] = np.array(rows).reshape(len(members), len(self.ms))
        values = {name: rounded(values[name], DIGITS, values[name]) for name in self.names}
        for first, second in combinations(sorted(self.names, key=lambda name: name not in _SUMS), 2):
            summed = second in _SUMS
            rtol, atol = (_SUM_ROUNDING, 0) if summed else (_SOLVER_ROUNDING, 1e-15)
            values[second] = np.where(
                np.isclose(values[second], values[first], rtol, atol), values[first], values[second]
            )
        return values

    def _curve(self, name: str, members: Bools, marginal: Marginal) -> Curve:
        instance = explicit_instance(matrix_of(members), Setting(marginal=marginal, family=self.family), label="hunt")
        return (instance.learners if name in LEARNERS else instance.certifiers)[name]("exact")

    def _from_registry(self, name: str, members: Bools, marginal: Marginal) -> Sequence[float]:
        values = [np.nan] * len(self.ms)
        with suppress(InputError):
            curve = self._curve(name, members, marginal)
            for column, m in enumerate(self.ms):
                with suppress(InputError):
                    _exact_seconds(curve, m)
                    cell = curve.prepare(m)
                    if isinstance(cell, Exact) and cell.at_least is None:
                        values[column] = float(np.max(cell.values))
        return values


def rounded(values: Floats, digits: int, scale: Floats) -> Floats:
    """Each value, rounded at the place where `scale` has that many significant digits.

    >>> rounded(np.array([0.1 + 0.2, 1e-17]), 12, np.array([0.3, 0.3]))
    array([0.3, 0. ])
    """
    with np.errstate(all="ignore"):
        factor = 10.0 ** (digits - np.ceil(np.log10(np.abs(scale))))
        result = np.rint(values * factor) / factor
    return np.where(np.isfinite(result), result, values) + 0.0


def _exact_seconds(curve: Curve, m: int) -> float:
    route = curve.route(m)
    if route.method != "exact" or route.bound != "none":
        raise InputError(f"at m = {m} it is only a bound or an estimate, and a hunt takes exact quantities alone.")
    return route.seconds


def _ball(points: int, radius: int) -> Bools:
    within: Bools = labels(points).sum(axis=1) <= radius
    return within
