"""One curve made of several, each for some values of m."""

from collections.abc import Callable
from dataclasses import replace

from relsmart_core.protocols import Curve


def switching(base: Curve, at: Callable[[int], Curve]) -> Curve:
    """`base`, with the route and the cell of ``at(m)`` at each m."""
    return replace(base, route=lambda m: at(m).route(m), prepare=lambda m: at(m).prepare(m))
