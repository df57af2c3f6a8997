"""The table of the paper's statements, each with a computed verdict."""

from numbers import Real

import numpy as np
import polars as pl

from relsmart.store.records import write_table
from relsmart.store.storage import FolderLike, Storage
from relsmart.values.sizes import read_sizes
from relsmart_core.claims.checks import all_claims
from relsmart_core.errors import InputError
from relsmart_core.protocols import MAX_N

SEED = 1
"""The few values that are sampled use this seed, so the table depends on n and β alone."""

SCHEMA = pl.Schema(
    {
        "claim": pl.String(),
        "statement": pl.String(),
        "value": pl.Float64(),
        "relation": pl.String(),
        "bound": pl.Float64(),
        "met": pl.Boolean(),
        "method": pl.String(),
        "scope": pl.String(),
        "verdict": pl.String(),
        "from_n": pl.Float64(),
        "detail": pl.String(),
        "n": pl.Float64(),
        "beta": pl.Float64(),
    }
)


def claims(*, n: int | float | str = MAX_N, beta: float = 0.05, out: FolderLike | None = None) -> pl.DataFrame:
    """Check each statement of the paper that can be computed. docs/claims.md explains the columns.

    Parameters
    ----------
    n
        The size, from 2 to 1e100. At the defaults every step of the paper's proofs is in force.
    beta
        Strictly between 0 and 1/8, as in the paper.
    out
        A folder in which to write ``claims.parquet``.
    """
    try:
        sizes = read_sizes(n, least=2, most=MAX_N)
    except InputError as error:
        raise InputError(f"n: {error}.") from None
    if len(sizes) != 1:
        raise InputError(f"Got n = {n!r}; use a single size.")
    if not (isinstance(beta, Real) and 0 < beta < 1 / 8):
        raise InputError(f"Got beta = {beta!r}; the paper fixes it strictly between 0 and 1/8, so try 0.1.")
    size, beta = sizes[0], float(beta)
    storage = None if out is None else Storage(out)

    rows = [
        {**vars(claim), "claim": claim.name, "met": claim.met, "verdict": claim.verdict(size)}
        | {"n": float(size), "beta": beta}
        for claim in all_claims(np.random.default_rng(SEED), n=size, beta=beta)
    ]
    table = pl.DataFrame(rows, schema=SCHEMA)
    if storage is not None:
        write_table(storage, "claims", table)
    return table
