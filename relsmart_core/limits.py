"""What the routes and solvers refuse, and the costs that they share."""

from collections.abc import Callable, Sequence

import numpy as np

from relsmart_core.errors import InputError
from relsmart_core.numerics import EXACT_COUNT
from relsmart_core.protocols import Sampler

AUTO_SECONDS = 0.25
"""The modelled cost up to which `auto` enumerates."""

EXACT_SECONDS = 60.0
"""The modelled cost past which exact work is refused."""

BATCH_ENTRIES = 2**20
"""About how many numbers a batch of samples may hold."""


def grouping_seconds(size: int, points: int) -> float:
    """The modelled cost of grouping a class by its labels on a sample, with which most losses start."""
    return 1e-6 + size * (1e-8 + 1e-11 * points)


def check_sampler(sampler: Sampler, allowed: Sequence[Sampler], reason: str) -> None:
    """Refuse a sampler other than ``auto`` and those allowed."""
    if sampler != "auto" and sampler not in allowed:
        choices = " or ".join(f'"{choice}"' for choice in ("auto", *allowed))
        raise InputError(f'Got sampler = "{sampler}", but {reason}; use sampler = {choices}.')


def check_m(m: int, most: int = EXACT_COUNT) -> None:
    if not isinstance(m, int | np.integer) or not 0 <= m <= most:
        raise InputError(f"Got m = {m}; on this explicit class use an integer m from 0 to {most:,}.")


def largest_m(allowed: Callable[[int], bool], most: int = EXACT_COUNT) -> int:
    """The last m up to `most` of which `allowed` holds, given that it fails from some m on; at least 0."""
    low, high = 0, most + 1
    while high - low > 1:
        middle = min(2 * low + 1, (low + high) // 2)
        low, high = (middle, high) if allowed(middle) else (low, middle)
    return low
