"""Weights as people write them: decimals with a point or a comma, fractions and percentages."""

import logging
import re
from collections.abc import Callable, Sequence
from math import inf

from relsmart.inputs.table import number
from relsmart_core.errors import InputError

_DECIMAL = r"[-+−]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d+)?"
WEIGHT = re.compile(rf"(?P<top>{_DECIMAL})\s*(?:(?P<percent>%)|/\s*(?P<bottom>\d+))?")
FORMS = "write a weight like 0.25, 1/4 or 25%, with no thousands separator"
_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}\s*%?")
_DOTTED_THOUSANDS = re.compile(r"[1-9]\d{0,2}\.\d{3}")

log = logging.getLogger("relsmart")


def amount(cell: str) -> float | None:
    """The value of one weight, taking any comma for a decimal mark.

    >>> amount("1/4"), amount("12,5 %"), amount("1/0")
    (0.25, 0.125, None)
    """
    match = WEIGHT.fullmatch(cell)
    if match is None or (bottom := 100 if match["percent"] else float(match["bottom"] or 1)) == 0:
        return None
    return (number(match["top"]) or 0.0) / bottom


def amounts(cells: Sequence[str], place: Callable[[int], str], *, semicolons: bool) -> list[float]:
    """The weights in the cells, which must agree on how they write numbers. `place` locates a cell in a complaint.

    In files with `semicolons` between cells, a point often marks thousands.
    """
    decimal_commas = any("," in cell and WEIGHT.fullmatch(cell) and not _THOUSANDS.fullmatch(cell) for cell in cells)
    percentages = any(cell.endswith("%") for cell in cells)
    dotted_thousands = (
        semicolons
        and any(cell.isdecimal() and cell.strip("0") for cell in cells)
        and all(cell.isdecimal() or _DOTTED_THOUSANDS.fullmatch(cell) for cell in cells)
    )
    values = []
    for index, cell in enumerate(cells):
        if (value := amount(cell)) is None:
            problem = FORMS
        elif not 0 <= value < inf:
            problem = "use finite weights from 0 up"
        elif "," in cell and not decimal_commas:
            problem = "the comma may mark thousands or decimals, so write 1234 or 1.234"
        elif "." in cell and dotted_thousands:
            problem = "the point may mark thousands or decimals, so write 1234 or 1.2340"
        elif "." in cell and decimal_commas:
            problem = "other weights have decimal commas, so use one decimal mark throughout"
        elif percentages and not cell.endswith("%") and value >= 1:
            problem = "other weights are percentages, so give this one a % too"
        else:
            values.append(value)
            continue
        raise InputError(f"{place(index)}; {problem}.")
    if not any(values):
        raise InputError("Every weight is 0; give at least one that is positive.")
    if percentages and abs(sum(values) - 1) > 0.05:
        log.warning("The weights add up to %.4g%%, and are scaled to 100%%.", 100 * sum(values))
    return values
