"""Whose code something is, and which globals and modules a function refers to."""

import dis
import os
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from functools import lru_cache
from types import CodeType, FunctionType
from typing import Any, Literal

Origin = Literal["user", "relsmart", "library"]

_OUR_PACKAGES = ("relsmart", "relsmart_core", "relsmart_flows")
_LIBRARY_FOLDERS = tuple(sysconfig.get_path(kind) + os.sep for kind in ("stdlib", "platstdlib", "purelib", "platlib"))
_GLOBAL_LOADS = ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS")


def origin(name: str, path: str | None) -> Origin:
    """Whose the module `name` is, given its file or folder if it has one. A script or a notebook is the user's."""
    package = name.partition(".")[0]
    if package in _OUR_PACKAGES:
        return "relsmart"
    if name == "__main__":
        return "user"
    if path is not None:
        installed = path.startswith(_LIBRARY_FOLDERS) or "site-packages" in path or "dist-packages" in path
        return "library" if installed or path.endswith((".so", ".pyd")) else "user"
    if package != name and package in sys.modules:
        return origin(package, location(vars(sys.modules[package])))
    return "library" if package in sys.stdlib_module_names else "user"


def location(namespace: Mapping[str, Any]) -> str | None:
    """The file of the module with these globals, or the folder of a package that has no file."""
    try:
        path = namespace.get("__file__") or next(iter(namespace.get("__path__") or ()), None)
    except KeyError:  # a namespace package whose parent failed to import
        return None
    return path if isinstance(path, str) else None


def home(definition: Any) -> Mapping[str, Any]:
    """The globals of a module, or of the module in which a function or a class was written."""
    if isinstance(definition, FunctionType):
        return definition.__globals__
    if isinstance(definition, type):
        name = definition.__module__ if isinstance(definition.__module__, str) else "builtins"  # not so in Cython
        return getattr(sys.modules.get(name), "__dict__", {"__name__": name})
    namespace: Mapping[str, Any] = vars(definition)
    return namespace


def origin_of(namespace: Mapping[str, Any]) -> Origin:
    """Whose the module with these globals is.

    >>> origin_of(home(origin)), origin_of(home(int)), origin_of({"__name__": "__main__"})
    ('relsmart', 'library', 'user')
    """
    return origin(namespace.get("__name__") or "__main__", location(namespace))


def nested_code(code: CodeType) -> Iterator[CodeType]:
    """The code, and that of every function and class inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested_code(constant)


def globals_read(function: FunctionType) -> dict[str, Any]:
    """The globals that a function reads, apart from Python's own, such as ``__file__``."""
    namespace = function.__globals__
    return {name: namespace[name] for name in _global_names(function.__code__) if name in namespace}


@lru_cache(maxsize=4096)
def _global_names(code: CodeType) -> tuple[str, ...]:
    # `co_names` would add attributes, and so any global that happens to share the name of one.
    steps = (step for part in nested_code(code) for step in dis.get_instructions(part))
    return tuple(step.argval for step in steps if step.opname in _GLOBAL_LOADS and not step.argval.endswith("__"))


@lru_cache(maxsize=4096)
def modules_imported(code: CodeType, package: str | None, *, nested: bool = True) -> tuple[str, ...]:
    """The full names of all that the code, written in `package`, may import. Some may turn out not to be modules.

    Without `nested`, the functions and classes inside the code are left out.

    >>> modules_imported(compile("from .b import c", "", "exec"), "a")
    ('a.b', 'a.b.c')
    """
    names = []
    for part in nested_code(code) if nested else [code]:
        steps = [step for step in dis.get_instructions(part) if step.opname != "EXTENDED_ARG"]
        for level, members, step in zip(steps, steps[1:], steps[2:], strict=False):
            if step.opname == "IMPORT_NAME" and (package or not level.argval):
                base = package.rsplit(".", level.argval - 1)[0] if package and level.argval else ""
                name = f"{base}.{step.argval}".strip(".")
                names += [name, *(f"{name}.{member}" for member in members.argval or ())]
        if {"import_module", "__import__"} & set(part.co_names):
            texts = (constant for constant in part.co_consts if isinstance(constant, str))
            names += [text for text in texts if all(word.isidentifier() for word in text.split("."))]
    return tuple(names)
