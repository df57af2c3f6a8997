"""Ways to put a target's ones on levels. The points of a level are alike, so a target is a weight for each level."""

from collections.abc import Sequence
from itertools import accumulate

from relsmart_core.classes.weights import FEW, WeightRuns, length
from relsmart_core.levels import Level

Placement = tuple[int, ...]

MAX_PLACEMENTS = 32
"""Up to this many, every placement is tried."""


def heaviest_first(levels: Sequence[Level]) -> list[Level]:
    """The levels by the mass of one point."""
    return sorted(levels, key=lambda level: level.mass / level.points, reverse=True)


def all_placements(weights: WeightRuns, levels: Sequence[Level]) -> list[Placement] | None:
    """Every placement of every allowed weight, if they are few."""
    if sum(map(length, weights.runs)) > FEW:
        return None
    partial: list[tuple[Placement, int]] = [((), weight) for weight in weights.targets]
    room = weights.n
    for level in levels:
        room -= level.points
        options = [range(max(left - room, 0), min(left, level.points) + 1) for _, left in partial]
        if sum(map(length, options)) > MAX_PLACEMENTS:
            return None
        pairs = zip(partial, options, strict=True)
        partial = [((*placed, here), left - here) for (placed, left), option in pairs for here in option]
    return [placed for placed, _ in partial]


def extreme_placements(weight: int, levels: Sequence[Level]) -> dict[Placement, str]:
    """A weight on the heaviest points, on the lightest and, if that is unlike both, spread evenly.

    The levels come heaviest first.

    >>> from relsmart_core import Marginal
    >>> extreme_placements(4, Marginal("two-level", heavy=3, mass=0.9).levels_at(12))
    {(1, 3): 'spread evenly', (0, 4): 'on the lightest points', (3, 1): 'on the heaviest points'}
    """
    sizes = [level.points for level in levels]
    stops = list(accumulate(sizes))
    n, spans = stops[-1], list(zip([0, *stops], stops, strict=False))
    heaviest = tuple(max(min(weight, stop) - start, 0) for start, stop in spans)
    lightest = tuple(max(stop - max(n - weight, start), 0) for start, stop in spans)
    even = tuple(weight * stop // n - weight * start // n for start, stop in spans)
    extremes = {lightest: "on the lightest points", heaviest: "on the heaviest points"}
    moved = min(sum(abs(a - b) for a, b in zip(even, extreme, strict=True)) for extreme in extremes) // 2
    return {even: "spread evenly", **extremes} if 8 * moved > min(weight, n - weight) else extremes
