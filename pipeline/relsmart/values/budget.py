"""A length of time as users write it."""

import re
from datetime import timedelta
from numbers import Real

from relsmart_core.errors import InputError

Budget = float | str | timedelta | None
_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_PART = r"(\d+(?:\.\d+)?)\s*(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:ours?|rs?)?|d(?:ays?)?)\s*"


def budget_seconds(budget: Budget) -> float:
    """Seconds, or infinity for no budget.

    >>> budget_seconds("1h30m"), budget_seconds(45), budget_seconds(None)
    (5400.0, 45.0, inf)
    """
    if budget is None:
        return float("inf")
    if isinstance(budget, str):
        text = budget.strip().lower()
        parts = re.findall(_PART, text) if re.fullmatch(f"(?:{_PART})+", text) else []
        seconds = sum(float(count) * _UNITS[unit[0]] for count, unit in parts)
    elif isinstance(budget, timedelta):
        seconds = budget.total_seconds()
    else:
        seconds = float(budget) if isinstance(budget, Real) else 0.0
    if not seconds > 0:
        raise InputError(f"Got budget = {budget!r}; use a positive time with its unit, such as 90s, 30m or 6h.")
    return seconds
