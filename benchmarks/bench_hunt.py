"""A hunt through classes on 5 points, beside a loop over `expected_errors`. Times are CPU seconds.

It times a share of the 1,228,157 classes and scales up. docs/hunt.md has the command for all of them.
"""

from collections.abc import Iterator
from tempfile import TemporaryDirectory
from time import process_time

import numpy as np

import relsmart
from harness import Row
from relsmart.hunting.request import read_hunt
from relsmart.hunting.rows import measure
from relsmart_core import Marginal
from relsmart_core.explicit import expected_errors
from relsmart_core.hunting.labelings import matrix_of, members_of
from relsmart_core.hunting.symmetry import Symmetries, types

NAMES, SIZES = ("erm", "oig", "oig-worst"), range(1, 7)
REQUEST = {"m": SIZES, "maximise": "oig - erm", "measure": "oig-worst"}


def loop_seconds(members: np.ndarray) -> float:
    start = process_time()
    for matrix in map(matrix_of, members):
        for name in NAMES:
            for m in SIZES:
                expected_errors(name, matrix, m=m).max()
    return process_time() - start


def hunt_seconds(points: int) -> float:
    with TemporaryDirectory() as out:
        start = process_time()
        relsmart.hunt(points=points, **REQUEST, out=out, inline=True)
        return process_time() - start


def rows() -> Iterator[Row]:
    start = process_time()
    masks = types(np.ones(5), Symmetries.ALL)
    listing = process_time() - start
    loop_seconds(members_of(masks[::30_000], 5)), hunt_seconds(3)  # loads the kernels

    few, many = members_of(masks[::5000], 5), members_of(masks[::20], 5)
    hunt, start = read_hunt({"points": 5, **REQUEST}), process_time()
    measure(hunt, many, Marginal())
    ours = listing + (process_time() - start) * len(masks) / len(many)
    work = "list, measure and score all classes on 5 points, scaled from a share"
    yield Row(work, "a loop over expected_errors", ours, loop_seconds(few) * len(masks) / len(few), 20)
    yield Row(work, "15 minutes on two cores", ours, 1800, 1)

    theirs = loop_seconds(members_of(types(np.ones(4), Symmetries.ALL), 4))
    yield Row("a whole hunt on 4 points, with its files", "a loop over expected_errors", hunt_seconds(4), theirs, 5)
