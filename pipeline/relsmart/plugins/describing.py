"""Spell out a live object, its code and all that it refers to, in the same words in every process."""

from collections.abc import Iterator, Mapping
from copy import copy
from functools import cached_property, lru_cache
from hashlib import sha256
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeVar

import cloudpickle
import numpy as np

from relsmart_core.coins import GENERATORS
from relsmart_core.origins import globals_read, home, modules_imported, origin_of

CACHED_FUNCTION = type(lru_cache(print))
_PLAIN = (type(None), bool, int, float, complex, str, bytes, TypeVar)
_METHODS = (FunctionType, staticmethod, classmethod, property)
_PYDANTIC_DEFAULTS = ("__pydantic_fields__", "__private_attributes__")


class Description:
    """The user's code is given by its bytecode and the values that it reads, and other code by its name.

    Files would not do in its place: a notebook has none, a module in memory may be older than its file, and no file
    holds an object's parameters or the data that was read into it.

    Attributes
    ----------
    files
        The file of each of the user's modules that was met, by name, apart from the running script.
    packages
        The top-level packages of the other code that was met.
    imports
        What the user's functions import when they are called.
    """

    def __init__(self, value: Any) -> None:
        self.files: dict[str, str] = {}
        self.packages: set[str] = set()
        self.imports: set[str] = set()
        self._enclosing: dict[int, int] = {}
        self._definitions: dict[Any, int] = {}
        self.text = repr(self._describe(value))

    def _describe(self, value: Any) -> Any:
        if type(value) in _PLAIN:
            return hex(value) if type(value) is int else repr(value)  # `repr` refuses a very long integer
        if isinstance(value, ModuleType | FunctionType | type):
            if value in self._definitions:
                return "again", self._definitions[value]
            self._definitions[value] = len(self._definitions)
            return self._definition(value)
        if id(value) in self._enclosing:
            return "cycle", self._enclosing[id(value)]
        self._enclosing[id(value)] = len(self._enclosing)
        try:
            return self._data(value)
        finally:
            del self._enclosing[id(value)]

    def _data(self, value: Any) -> Any:
        kind = type(value)
        if kind in (list, tuple):
            return kind.__name__, [self._describe(entry) for entry in value]
        if kind is dict:
            return "dict", [(self._describe(key), self._describe(entry)) for key, entry in value.items()]
        if isinstance(value, set | frozenset):
            return self._describe((kind, sorted(value, key=self._sort_key), getattr(value, "__dict__", None)))
        if kind is np.ndarray and value.dtype.names:  # The padding between fields is arbitrary.
            return self._describe({name: value[name] for name in value.dtype.names})
        if kind is np.ndarray and not value.dtype.hasobject:
            return value.dtype.str, value.shape, sha256(value.tobytes()).hexdigest()
        if isinstance(value, GENERATORS):  # Its state is overwritten before every use.
            return self._describe(kind)
        if isinstance(value, CodeType):
            names = (value.co_names, value.co_varnames, value.co_argcount, value.co_kwonlyargcount)
            return value.co_code, value.co_exceptiontable, names, self._describe(value.co_consts)
        if isinstance(value, CACHED_FUNCTION):
            return self._describe((kind, value.__wrapped__))
        if isinstance(value, cached_property):
            return self._describe((kind, value.func))
        if home(kind)["__name__"].startswith("numba.") and hasattr(value, "__wrapped__"):  # Its pickle has a random id.
            return self._describe((kind, value.__wrapped__, getattr(value, "targetoptions", None)))
        if kind.__name__ in ("member_descriptor", "_tuplegetter"):
            return repr(value)
        reduce = cloudpickle.Pickler.dispatch_table.get(kind)
        parts = reduce(value) if reduce else value.__reduce_ex__(4)
        if isinstance(parts, str):  # It is pickled by name.
            self.packages.add((getattr(value, "__module__", None) or "builtins").partition(".")[0])
            return parts, self._describe(kind)
        return [self._describe(list(part) if isinstance(part, Iterator) else part) for part in parts]

    def _sort_key(self, member: Any) -> str:
        """A set's own order differs between processes, so it must not decide how definitions are numbered."""
        trial = copy(self)
        trial._definitions = dict(self._definitions)
        return repr(trial._describe(member))

    def _definition(self, value: ModuleType | FunctionType | type) -> Any:
        namespace = home(value)
        module, name = namespace.get("__name__") or "__main__", getattr(value, "__qualname__", "")
        if origin_of(namespace) != "user":
            self.packages.add(module.partition(".")[0])
            # A library's function can be made for the user, as by a decorator.
            made = isinstance(value, FunctionType) and ("<locals>" in name or _wraps_users(value))
            return module, name, self._describe(getattr(value, "__closure__", None) if made else None)
        if module != "__main__" and namespace.get("__file__"):
            self.files[module] = namespace["__file__"]
        if isinstance(value, ModuleType):
            return self._describe(_written(namespace))
        if isinstance(value, type):
            return name, self._describe((type(value), value.__bases__, _written(vars(value))))
        self.imports.update(modules_imported(value.__code__, namespace.get("__package__")))
        defaults = (value.__defaults__, value.__kwdefaults__)
        return self._describe((value.__code__, defaults, globals_read(value), vars(value), value.__closure__))


def _wraps_users(function: Any) -> bool:
    inner = getattr(function, "__wrapped__", None)
    return inner is not None and (
        not isinstance(inner, FunctionType) or origin_of(home(inner)) == "user" or _wraps_users(inner)
    )


def _written(members: Mapping[str, Any]) -> dict[str, Any]:
    """The members of a class or module that its author wrote. Those added by Python and libraries vary by process."""
    return {
        name: member
        for name, member in members.items()
        if isinstance(member, _METHODS)
        or name in _PYDANTIC_DEFAULTS
        or not (name.endswith("__") or name == "_abc_impl")
    }
