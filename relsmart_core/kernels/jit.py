"""Numba's decorators, with types that mypy can follow and a cache that never holds an old kernel."""

import sys
from collections.abc import Callable
from functools import cache
from hashlib import sha256
from typing import Any, TypeVar, cast

from numba import njit

from relsmart_core.origins import modules_imported

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use, and keep the result on disk if there is anywhere to write it.

    Numba checks a cached kernel against its own file alone, though the kernel contains those that it calls. It files
    the kernel under its qualified name, so a digest of all that it may call goes into that name.

    Call it with one set of types only. Numba numbers a function's cached versions without a lock, so two workers
    that compile different ones can file one's code under the other's types.

    Each NumPy function that it calls is compiled too, for each type: `np.full` takes a tenth of a second.
    """
    function.__qualname__ += f"_{_digest_with_imports(function.__module__)}"
    try:
        return cast(Function, njit(cache=True)(function))
    except RuntimeError:  # Numba found no folder that it can write to.
        return cast(Function, njit(function))


def inline(function: Function) -> Function:
    """Compile into each caller."""
    return cast(Function, njit(inline="always")(function))


def _digest_with_imports(name: str) -> str:
    """A digest of a module, and of the modules of its package that it imports at the top, directly or not."""
    package = name.partition(".")[0]
    names = [name]
    for importer in names:
        for imported in _read(importer)[1]:
            if imported.partition(".")[0] == package and imported in sys.modules and imported not in names:
                names.append(imported)
    return sha256(b"".join(_read(name)[0] for name in names)).hexdigest()[:16]


@cache
def _read(name: str) -> tuple[bytes, tuple[str, ...]]:
    """A module's source and what it imports at the top. Whether other imports have run depends on the process."""
    module: Any = sys.modules[name]
    source = module.__loader__.get_data(module.__file__)
    return source, modules_imported(compile(source, name, "exec"), module.__package__, nested=False)
