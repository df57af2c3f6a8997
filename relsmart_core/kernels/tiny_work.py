"""Run a kernel's own Python source while the work is tiny, since compiling it takes seconds."""

from collections import Counter
from functools import cache
from types import FunctionType
from typing import Any, cast

import numpy as np
from numba.extending import is_jitted

from relsmart_core.kernels.jit import Function

MAX_HYPOTHESES = 48
"""On so few, no count overflows the 32 bits that NumPy keeps and Numba widens."""

_MOST_STEPS = 10_000
"""About half a second of interpreting. A step is one hypothesis on one sample."""

_steps = Counter[Any]()


def for_work(kernel: Function, *, hypotheses: int, samples: int) -> Function:
    """The kernel to call for this much work. It is compiled once a process has given it more than a little.

    Both forms give the same bits.
    """
    _steps[kernel] += hypotheses * samples if hypotheses <= MAX_HYPOTHESES else _MOST_STEPS
    if _steps[kernel] >= _MOST_STEPS:
        return kernel
    return cast(Function, interpreted(kernel))


@cache
def interpreted(kernel: Any) -> Any:
    """The kernel as plain Python, and so too all that it calls. Hashes overflow on purpose."""
    return np.errstate(over="ignore")(_plain(kernel))


@cache
def _plain(kernel: Any) -> FunctionType:
    source = kernel.py_func if is_jitted(kernel) else kernel
    called = {name: source.__globals__.get(name) for name in source.__code__.co_names}
    plain = {name: _plain(value) for name, value in called.items() if _may_compile(value)}
    return FunctionType(source.__code__, source.__globals__ | plain)


def _may_compile(value: Any) -> bool:
    """A kernel, or a function of this package, which may call some."""
    return is_jitted(value) or (isinstance(value, FunctionType) and value.__globals__["__package__"] == __package__)
