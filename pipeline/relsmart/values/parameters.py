"""A problem's own parameters, as the tables hold them: JSON text with sorted keys."""

import json
from collections.abc import Mapping
from decimal import Decimal
from functools import lru_cache
from math import isfinite
from typing import Any

from relsmart_core.errors import InputError

NO_PARAMETERS = "{}"


def plain_value(value: Any) -> Any:
    """A parameter's value as JSON and TOML can both hold it.

    >>> plain_value((Decimal("1e400"), 0.5)) == [10**400, 0.5]
    True
    """
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list | tuple | range):
        return [plain_value(entry) for entry in value]
    if isinstance(value, Mapping) and all(isinstance(key, str) for key in value):
        return {key: plain_value(entry) for key, entry in value.items()}
    if isinstance(value, Decimal) and value.is_finite() and value.adjusted() < 1000:
        return int(value) if value == value.to_integral_value() else float(value)
    if isinstance(value, str | int) or (isinstance(value, float) and isfinite(value)):
        return value
    raise InputError("use finite numbers, text, true or false, or lists or tables of these")


def as_text(parameters: Mapping[str, Any]) -> str:
    """The value of the column ``parameters``.

    >>> print(as_text({"gamma": 0.3, "depth": 2}))
    {"depth": 2, "gamma": 0.3}
    """
    return json.dumps(dict(parameters), sort_keys=True, ensure_ascii=False) if parameters else NO_PARAMETERS


@lru_cache(maxsize=4096)
def from_text(text: str) -> Mapping[str, Any]:
    parameters: dict[str, Any] = json.loads(text)
    return parameters


def in_words(text: str) -> str:
    """That value as a person reads it.

    >>> in_words('{"depth": 2, "shape": "flat"}')
    'depth = 2, shape = flat'
    """
    values = from_text(text).items()
    return ", ".join(f"{name} = {value if isinstance(value, str) else json.dumps(value)}" for name, value in values)
