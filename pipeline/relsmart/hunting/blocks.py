"""A hunt is a numbered row of blocks. A block's rows follow from the hunt and its number, whoever computes them."""

import pickle
import traceback
from collections.abc import Callable
from functools import partial
from typing import NamedTuple, Protocol

import polars as pl

from relsmart.plugins.shipping import dumps


class Block(NamedTuple):
    """`measured` counts the classes that it tried, also those that left no row."""

    rows: pl.DataFrame
    measured: int


class Strategy(Protocol):
    """Which classes each block measures.

    Attributes
    ----------
    block_size
        The most classes in a block. It comes from a modelled cost, never from a clock.
    blocks, classes
        How many blocks the request asks for, and the most classes in them.
    endless
        Whether there are more blocks after those.
    """

    block_size: int
    blocks: int
    classes: int
    endless: bool

    def needs(self, block: int) -> int:
        """How many of the first blocks must be finished before this one starts."""

    def work(self, block: int) -> Callable[[], Block]:
        """The call that computes a block. Ask for the blocks in rising order."""

    def note(self, rows: pl.DataFrame) -> None:
        """Take in the rows of some finished blocks."""


def for_engine(work: Callable[[], Block]) -> Callable[[], Block | str]:
    """The call with the user's code inside it. It gives its traceback instead of raising."""
    return partial(_run, dumps(work))


def _run(pickled: bytes) -> Block | str:
    try:
        block: Block = pickle.loads(pickled)()
    except (Exception, SystemExit):
        return traceback.format_exc()
    return block
