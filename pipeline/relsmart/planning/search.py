"""The search over m for the point from which a curve stays at or below a threshold."""

from collections.abc import Mapping

from relsmart.model.brackets import BELOW, MAX_PROBES, UNDECIDED, bracket
from relsmart.model.manifest import CurveRecord, InstanceRecord
from relsmart_core.sampling.literal import MAX_DRAWS

TYPICAL_PROBES = 30
_CHEAP_DRAWS = 2**14
_PERIOD_UP_TO = 2**10
_PARITY_UP_TO = 2**32


def first_probes(instance: InstanceRecord, curve: CurveRecord) -> list[int]:
    """Where a search starts. A plug-in that reads every draw gets dear probes only once cheap ones fail."""
    reads_draws = not curve.built_in and curve.reach <= MAX_DRAWS
    horizon = min(instance.horizon, _CHEAP_DRAWS) if reads_draws else instance.horizon
    return sorted({*coarse_grid(horizon, curve.reach), *curve.seams})


def coarse_grid(horizon: int, reach: int) -> list[int]:
    """Powers of two from 1 to the horizon, closer together at both ends, where curves fall.

    >>> coarse_grid(10**6, 10**300)
    [1, 8, 32, 1024, 4096, 16384, 32768, 65536, 262144, 1048576]
    """
    top = (max(horizon, 1) - 1).bit_length()
    powers = (
        {top * quarter // 4 for quarter in range(4)}
        | {min(3, top), min(10, top)}
        | set(range(top, max(top - 9, -1), -2))
    )
    return sorted({min(2**power, reach) for power in powers})


def between(lo: int, hi: int) -> int:
    """The simplest lattice point strictly between two others that are at least 2 apart.

    The lattice orders integers by how few binary digits they need, in the exponent and then in the
    mantissa. It is the same for every curve and tolerance, so a finer search reuses a coarser one's cells.

    >>> between(1, 2**20), between(64, 128), between(96, 128)
    (65536, 96, 112)
    """
    first, last = lo.bit_length(), (hi - 1).bit_length() - 1  # the exponents of the powers of two inside
    return 1 << _roundest(first, last) if first <= last else _roundest(lo + 1, hi - 1)


def next_probes(sides: Mapping[int, int], *, horizon: int, reach: int, tolerance: float) -> list[int]:
    """The values of m to probe next, given the settled ones. None are left when the bracket is final."""
    lo, hi = bracket(sides)
    if hi is None:
        top = max(sides)
        wanted = [min(reach, max(top, 1) * max(2, top // max(horizon, 1)))]
    else:
        further = 1 << hi.bit_length()
        checks = [m for m in (*_neighbours(hi), further, 2 * further) if m <= reach and m not in sides]
        cuts = _cuts(sides, lo, hi, tolerance)
        if any(side == BELOW and m < hi for m, side in sides.items()):  # the curve is known to wobble
            wanted = checks or [m for cut in cuts for m in (cut, *_neighbours(cut)) if m <= reach]
        else:
            wanted = cuts or checks
    return sorted({m for m in wanted if m not in sides})[: max(0, MAX_PROBES - len(sides))]


def _cuts(sides: Mapping[int, int], lo: int, hi: int, tolerance: float) -> list[int]:
    """Halve the bracket, or the gaps on either side of the undecided probes within it."""
    undecided = [m for m in sides if lo <= m < hi and sides[m] == UNDECIDED]
    gaps = [(lo - 1, min(undecided)), (max(undecided), hi)] if undecided else [(lo - 1, hi)]
    cuts = []
    for left, right in gaps:
        while (right - left - 1) / (left + 1) > tolerance / len(gaps):
            right = between(left, right)
            if any(m not in sides for m in (right, *_neighbours(right))):
                cuts.append(right)
                break
    return cuts


def _neighbours(m: int) -> range:
    """Where a curve that is down at m may be up again: the other residues mod 4, or for large m mod 2."""
    return range(m + 1, m + (4 if m <= _PERIOD_UP_TO else 2 if m <= _PARITY_UP_TO else 1))


def _roundest(first: int, last: int) -> int:
    """The number from `first` to `last` with the most trailing zeros in binary."""
    if first == 0:
        return 0
    shift = ((first - 1) ^ last).bit_length() - 1
    return last >> shift << shift
