"""Pickle curves for workers, with the user's own code inside them."""

import io
import marshal
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from importlib import import_module
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

from relsmart.plugins.describing import CACHED_FUNCTION
from relsmart.plugins.importing import Modules, installed
from relsmart_core.origins import home, origin_of
from relsmart_core.protocols import Curve, Exact, Experiment


def dumps(value: object) -> bytes:
    data = io.BytesIO()
    _Pickler(data).dump(value)
    return data.getvalue()


def with_modules(curve: Curve, modules: Modules) -> Curve:
    """The curve, carrying the modules that its functions import when they are called."""
    if not modules:
        return curve
    return replace(curve, route=partial(_call, modules, curve.route), prepare=partial(_prepare, modules, curve.prepare))


def _call(modules: Modules, function: Callable[..., Any], *arguments: Any) -> Any:
    with installed(modules):
        return function(*arguments)


def _prepare(modules: Modules, prepare: Callable[[int], Experiment | Exact], m: int) -> Experiment | Exact:
    with installed(modules):
        cell = prepare(m)
    if isinstance(cell, Exact):
        return cell
    draw_targets = cell.draw_targets and partial(_call, modules, cell.draw_targets)
    return replace(cell, draw=partial(_call, modules, cell.draw), draw_targets=draw_targets)


class _ModuleCopy:
    """Unpickles as a module that has only its names. The module and its functions then add what they need."""

    def __init__(self, namespace: dict[str, Any]) -> None:
        self._names = {key: namespace[key] for key in ("__name__", "__package__", "__file__") if key in namespace}

    def __reduce__(self) -> tuple[Any, ...]:
        return ModuleType, ("",), self._names


class _GlobalsOf:
    """Unpickles as the globals of that module."""

    def __init__(self, module: _ModuleCopy) -> None:
        self._module = module

    def __reduce__(self) -> tuple[Any, ...]:
        return vars, (self._module,)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """cloudpickle, with the user's code sent by value, and with what it gets wrong for a plug-in put right."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self._copies: dict[int, _ModuleCopy] = {}

    def _copy_of(self, namespace: dict[str, Any]) -> _ModuleCopy:
        return self._copies.setdefault(id(namespace), _ModuleCopy(namespace))

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, CodeType):  # it would drop the file's name from tracebacks
            return marshal.loads, (marshal.dumps(value),)
        if isinstance(value, CACHED_FUNCTION):  # it would name a module that the worker lacks
            return _cached, (value.__wrapped__, value.cache_parameters())
        if isinstance(value, cached_property):  # it would fail on the lock inside
            return cached_property, (value.func,), {"attrname": value.attrname}
        if isinstance(value, ModuleType) and origin_of(vars(value)) == "user":  # it would confuse two of one name
            return _same, (self._copy_of(vars(value)),), _contents(value)
        if isinstance(value, FunctionType) and _is_our_closure(value):
            return _reduce_closure(value)  # it would copy the globals, and search all of sys.modules each time
        if isinstance(value, FunctionType | type):
            module = sys.modules.get(value.__module__)
            if module and origin_of(home(module)) == "user":
                cloudpickle.register_pickle_by_value(module)
        reduced = super().reducer_override(value)
        if isinstance(value, FunctionType) and reduced is not NotImplemented:
            # It would give a module and its functions separate globals, so that neither saw the other's assignments.
            build, (code, _, *arguments), *rest = reduced
            return build, (code, _GlobalsOf(self._copy_of(value.__globals__)), *arguments), *rest
        if isinstance(value, type) and reduced is not NotImplemented and len(reduced) > 2:
            # A class's last argument but one is an id. Loaded under it in this process, the copy would overwrite the
            # original's methods, and these would no longer see a change to the notebook's globals.
            build, (*arguments, _, extra), *rest = reduced
            return build, (*arguments, None, extra), *rest
        return reduced


def _is_our_closure(function: FunctionType) -> bool:
    """A nested function or a lambda, in a module that every worker has. A doctest has only a copy of the globals."""
    if "<" not in function.__qualname__ or origin_of(home(function)) != "relsmart":
        return False
    return home(function) is vars(sys.modules[home(function)["__name__"]])


def _reduce_closure(function: FunctionType) -> tuple[Any, ...]:
    """Its cells are filled last, since they may lead back to it."""
    cells = function.__closure__ or ()
    state = cells, function.__defaults__, function.__kwdefaults__, vars(function)
    return _empty_closure, (home(function)["__name__"], function.__code__), state, None, None, _fill_closure


def _empty_closure(module: str, code: CodeType) -> FunctionType:
    return FunctionType(code, vars(import_module(module)), closure=tuple(CellType() for _ in code.co_freevars))


def _fill_closure(function: FunctionType, state: tuple[Any, ...]) -> None:
    cells, function.__defaults__, function.__kwdefaults__, function.__dict__ = state
    for empty, cell in zip(function.__closure__ or (), cells, strict=True):
        with suppress(ValueError):  # The variable was never assigned.
            empty.cell_contents = cell.cell_contents


def _same(module: ModuleType) -> ModuleType:
    return module


def _contents(module: ModuleType) -> dict[str, Any]:
    contents = {name: value for name, value in vars(module).items() if name != "__builtins__"}
    contents |= {"__loader__": None, "__spec__": None}
    return contents | {"__path__": []} if "__path__" in contents else contents


def _cached(function: Any, parameters: dict[str, Any]) -> Any:
    return lru_cache(**parameters)(function)
