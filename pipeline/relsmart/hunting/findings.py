"""The best few classes of a hunt: as a table, and as files that `relsmart run` confirms."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import islice
from math import isclose
from typing import Any

import numpy as np
import polars as pl
import tomli_w

from relsmart.hunting.atlas import Atlas, bit_strings
from relsmart.hunting.request import SCORE, SHAPE, Hunt, column_of
from relsmart.hunting.rows import unpack
from relsmart.hunting.stored import BEST
from relsmart.values.display import Table, size
from relsmart_core.hunting.labelings import matrix_of
from relsmart_core.hunting.rational import as_fraction
from relsmart_core.hunting.symmetry import Symmetries
from relsmart_core.marginals import Marginal
from relsmart_core.registry import LEARNERS

_MOST_SHOWN = 64  # characters of a class in the table
_ONCE_FOR = {
    Symmetries.NONE: "",
    Symmetries.PERMUTATIONS: ", up to permuting points of equal mass",
    Symmetries.ALL: ", up to permuting points of equal mass and flipping labels",
}

Row = dict[str, Any]


@dataclass(frozen=True)
class Findings:
    """What a hunt gives. `files` are in its folder."""

    table: Table
    files: tuple[str, ...]
    atlas: Atlas

    def classes(self) -> pl.DataFrame:
        return self.atlas.frame()


def best_rows(atlas: Atlas) -> list[Row]:
    """The first rows. A search meets symmetric copies of a class, so there a row must differ in some number."""
    rows = (row for part in atlas.ranked() for row in part.iter_rows(named=True))
    return list(islice(_distinct(atlas.hunt, rows) if atlas.hunt.search else rows, atlas.hunt.top))


def best_table(atlas: Atlas, best: list[Row], *, measured: int, total: int | None) -> Table:
    """`total` is the number of classes that there are, unless the hunt is a search."""
    hunt, numbers = atlas.hunt, (SCORE, *atlas.hunt.columns)
    shown = ["marginal"] * (hunt.vary_marginal or hunt.marginals != (Marginal(),))
    lines = [
        [
            str(rank),
            *(size(row[name], 2) for name in numbers),
            *(str(row[name]) for name in SHAPE),
            *(_marginal(hunt, row).label for _ in shown),
            _spelled(hunt, row),
        ]
        for rank, row in enumerate(best, 1)
    ]
    header = ["rank", *numbers, *SHAPE, *shown, "hypotheses"]
    notes, caveats = (list(said(atlas, measured, total)) for said in (_notes, _caveats))
    return Table(f"The highest {hunt}", header, lines, notes, caveats)


def best_files(hunt: Hunt, identity: str, best: list[Row]) -> dict[str, bytes]:
    """For each row, its class and a spec that measures it again."""
    files = {}
    for rank, row in enumerate(best, 1):
        matrix, marginal = matrix_of(unpack(hunt, row["members"])), _marginal(hunt, row)
        names = [name for name in hunt.quantities.names if row[column_of(name)] is not None]
        certifiers = [name for name in names if name not in LEARNERS]
        spec = {
            "name": f"hunt-{identity[:8]}-{rank}",
            "problem": "explicit",
            "m": row["m"],
            **({"learners": [name for name in names if name in LEARNERS], "certifiers": certifiers} if names else {}),
            **({"family": hunt.quantities.family} if hunt.quantities.family else {}),
            "sampler": "exact",
            "hypotheses": {"file": f"{rank}.csv", "header": False},
            **({} if marginal == Marginal() else {"marginal": _marginal_table(marginal)}),
        }
        comments = [f"Rank {rank} of a hunt, with the score {size(row[SCORE], 6)}."]
        for name in names:
            value = row[column_of(name)]
            fraction = as_fraction(name, matrix, marginal.weights(hunt.points), row["m"])
            if fraction is not None and not isclose(fraction, value, rel_tol=1e-9):
                raise ArithmeticError(f"On {matrix.tolist()}, {name} came out as {value}, but it is {fraction}.")
            comments.append(f"{name} = {value}" + ("" if fraction is None else f", which is exactly {fraction}"))
        files[f"{BEST}/{rank}.csv"] = "".join(",".join(map(str, labels)) + "\n" for labels in matrix)
        files[f"{BEST}/{rank}.toml"] = "".join(f"# {line}\n" for line in comments) + tomli_w.dumps(spec)
    return {name: text.encode() for name, text in files.items()}


def _distinct(hunt: Hunt, rows: Iterator[Row]) -> Iterator[Row]:
    seen = set()
    for row in rows:
        numbers = tuple(row[name] for name in ("marginal", SCORE, *SHAPE, *hunt.columns))
        if numbers not in seen:
            seen.add(numbers)
            yield row


def _marginal(hunt: Hunt, row: Row) -> Marginal:
    return hunt.marginal(row["marginal"], tuple(row["weights"]) if hunt.vary_marginal else None)


def _marginal_table(marginal: Marginal) -> dict[str, Any]:
    table = {key: value for key, value in asdict(marginal).items() if value is not None}
    return table | ({"levels": [[points, float(mass)] for points, mass in marginal.levels]} if marginal.levels else {})


def _spelled(hunt: Hunt, row: Row) -> str:
    words = np.array(bit_strings(hunt.points))[unpack(hunt, row["members"])].tolist()
    room = _MOST_SHOWN // (hunt.points + 1)
    return " ".join(words if len(words) <= room else [*words[:room], "…"])


def _notes(atlas: Atlas, measured: int, total: int | None) -> Iterator[str]:
    hunt, rows = atlas.hunt, atlas.rows
    if measured == total:
        yield f"All {total:,} classes were tried{_ONCE_FOR[hunt.symmetries]}."
    if rows.is_empty():
        yield "No class that was tried meets the condition." if measured else "There are no rows yet."
    elif hunt.columns:
        yield "The quantities are computed without sampling. A learner's is its error on its worst target."
    if undefined := rows[SCORE].null_count():
        yield f"{undefined:,} row(s) have no score, and rank last."


def _caveats(atlas: Atlas, measured: int, total: int | None) -> Iterator[str]:
    """Why the first row may not be the best that there is."""
    if total is None:
        yield f"A local search tried {measured:,} classes. What it found is no proof: a better class may exist."
    elif measured < total:
        yield f"{measured:,} of {total:,} classes are measured, so a better one may exist. Run it again to go on."
    for name in atlas.hunt.columns:
        if missing := atlas.rows[name].null_count():
            yield f"{missing:,} row(s) are too large for an exact {name}, so a better one may be among them."
