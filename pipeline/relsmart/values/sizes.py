"""Sizes as users write them, read as exact integers."""

import reprlib
from decimal import Decimal, InvalidOperation, localcontext
from numbers import Real
from typing import Any

from relsmart_core.errors import InputError

MAX_POINTS = 100_000
_ROUNDING = Decimal("1e-13")
"""How far, relatively, arithmetic in floats can leave a size from the whole number that was meant."""


def read_sizes(given: Any, *, least: int, most: int) -> tuple[int, ...]:
    """The distinct sizes in a number, a list, or a table of `from`, `to` and `points`, in order.

    >>> read_sizes({"from": 1e8, "to": 1e40, "points": 3}, least=1, most=10**100) == (10**8, 10**24, 10**40)
    True
    """
    if not isinstance(given, dict):
        return tuple(sorted({_read_size(size, least, most) for size in as_list(given)}))
    if set(given) != {"from", "to", "points"}:
        raise InputError("a range takes exactly from, to and points, as in { from = 1e8, to = 1e40, points = 9 }")
    first, last = (_read_size(given[end], max(least, 1), most) for end in ("from", "to"))
    steps = _read_size(given["points"], 2, MAX_POINTS) - 1
    if first > last:
        raise InputError("from is above to; swap them")
    sizes = {first, last}
    with localcontext(prec=40) as context:
        size, ratio = Decimal(first), (Decimal(last) / first) ** (Decimal(1) / steps)
        rounding = context.copy()
        rounding.prec = 12  # so that powers of ten come out exactly
        for _ in range(steps - 1):
            size *= ratio
            sizes.add(min(max(round(rounding.plus(size)), first), last))
    return tuple(sorted(sizes))


def as_list(given: Any) -> list[Any]:
    """A single value stands for a list of one."""
    if hasattr(given, "tolist") and not isinstance(given, type):
        given = given.tolist()
    return list(given) if isinstance(given, list | tuple | range) else [given]


def write_size(size: int) -> int | str:
    """A size as TOML can hold it: its integers stop at 2^63."""
    if size < 2**53:
        return size
    digits = str(size).rstrip("0")
    return f"{digits}e{len(str(size)) - len(digits)}"


def _read_size(given: Any, least: int, most: int) -> int:
    size: int | Decimal
    if type(given) is int:
        size = given
    else:
        try:
            size = Decimal(str(given) if isinstance(given, str | Real | Decimal) else "nan")
        except InvalidOperation:
            size = Decimal("nan")
        if size.is_finite() and isinstance(given, float):
            size = _without_rounding_error(size)
        if size.is_nan() or size != size.to_integral_value():
            raise InputError(f"{reprlib.repr(given)} is not a whole number; write sizes like 1000 or 1e40")
    if not least <= size <= most:
        raise InputError(f"{Decimal(size):.6g} is out of range; use {least} to {most:.0e}".replace("e+", "e"))
    return int(size)


def _without_rounding_error(size: Decimal) -> Decimal:
    """The whole number that a float just misses, as `np.geomspace` misses 8 with 7.999999999999999."""
    whole = size.to_integral_value()
    return whole if abs(size - whole) <= _ROUNDING * abs(size) else size
