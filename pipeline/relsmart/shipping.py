"""Pickle curves for workers, with the user's own code inside them."""

import io
import marshal
from functools import cached_property, lru_cache
from types import CodeType
from typing import Any

import cloudpickle

_CACHED_FUNCTION = type(lru_cache(print))


def dumps(value: object) -> bytes:
    data = io.BytesIO()
    _Pickler(data).dump(value)
    return data.getvalue()


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """cloudpickle, for three things that it gets wrong for a plug-in."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, CodeType):  # it would drop the file's name from tracebacks
            return marshal.loads, (marshal.dumps(value),)
        if isinstance(value, _CACHED_FUNCTION):  # it would name a module that the worker lacks
            return _cached, (value.__wrapped__, value.cache_parameters())
        if isinstance(value, cached_property):  # it would fail on the lock inside
            return cached_property, (value.func,), {"attrname": value.attrname}
        return super().reducer_override(value)


def _cached(function: Any, parameters: dict[str, Any]) -> Any:
    return lru_cache(**parameters)(function)
