"""Numba's decorators, with types that mypy can follow."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use, and keep the result on disk.

    Call it with one set of types only. Numba numbers a function's cached versions without a lock, so two workers
    that compile different ones can file one's code under the other's types.
    """
    return cast(Function, njit(cache=True)(function))


def inline(function: Function) -> Function:
    """Compile into each caller."""
    return cast(Function, njit(inline="always")(function))
