"""The columns of the result tables. `docs/results.md` says what each means."""

from dataclasses import dataclass
from typing import Any

import polars as pl

_TEXT, _NUMBER = pl.String(), pl.Float64()


def _columns(kind: pl.DataType, names: str) -> dict[str, pl.DataType]:
    return dict.fromkeys(names.split(), kind)


_INSTANCE = _columns(_TEXT, "problem instance")
_CELL = _INSTANCE | _columns(_NUMBER, "n beta m")
_PAIR = _columns(_TEXT, "learner certifier") | _columns(_NUMBER, "level alpha eta")
_QUALITY = _columns(_TEXT, "method bound status")
_GROUNDS = _columns(_TEXT, "soundness detail")
_PARAMETERS = _columns(_TEXT, "parameters")
_TRIALS = _columns(pl.Int64(), "trials")

ERRORS = pl.Schema(
    _CELL
    | {"learner": _TEXT}
    | _columns(_NUMBER, "error lo hi")
    | {"worst_target": _TEXT}
    | _TRIALS
    | _QUALITY
    | _PARAMETERS
)
CERTIFICATES = pl.Schema(
    _CELL
    | _columns(_TEXT, "certifier learner")
    | _columns(_NUMBER, "rate lo hi")
    | _TRIALS
    | _QUALITY
    | _GROUNDS
    | _PARAMETERS
)
CROSSINGS = pl.Schema(
    _INSTANCE
    | _columns(_NUMBER, "n beta")
    | _PAIR
    | _columns(_NUMBER, "m_certified m_certified_lo m_certified_hi m_learned m_learned_lo m_learned_hi")
    | _columns(_NUMBER, "local_slope ceiling slack")
    | {"fitted": pl.Boolean()}
    | _QUALITY
    | _GROUNDS
    | _PARAMETERS
)
FITS = pl.Schema(
    _INSTANCE
    | {"beta": _NUMBER}
    | _PAIR
    | _columns(_NUMBER, "exponent lo hi predicted paper_bound n_min n_max")
    | _columns(pl.Int64(), "sizes trials")
    | _QUALITY
    | _GROUNDS
    | _PARAMETERS
)
HISTORY = pl.Schema({"run": pl.Int64(), "finished": pl.Datetime("us", "UTC"), "rounds": pl.Int64(), **FITS})

TRUE_BLOWUPS = pl.Schema(
    _INSTANCE
    | _columns(_NUMBER, "n beta")
    | _PAIR
    | _columns(_NUMBER, "m_best_lo m_best_hi m_learned_lo m_learned_hi ratio_lo ratio_hi exponent_lo exponent_hi")
    | {"fitted": pl.Boolean()}
    | _QUALITY
    | _PARAMETERS
)
"""Derived from the other tables on demand, and not stored."""

METHODS = ("exact", "literal", "profile", "asymptotic")
"""From the strongest to the weakest."""

NOT_A_CERTIFIER = "not-a-certifier"
"""What the column `soundness` says of `floor`."""

SOUNDNESS = (NOT_A_CERTIFIER, "proved", "family-only", "assumed", "unproved", "unsound")
"""After the first, from the best founded to the worst."""

SERIES = ("problem", "instance", "beta", "parameters")
"""The columns that, with n, tell one instance from another."""

GOAL = ("level", "alpha", "eta")

FIT_KEY = (*SERIES, "learner", "certifier", *GOAL)
"""The columns that tell one fit from another. With n, they tell one crossing from another."""

TRUE_BLOWUP_KEY = tuple(column for column in FIT_KEY if column != "certifier")
"""The columns that, with n, tell one true blowup from another."""

NO_CERTIFICATES, NO_CROSSINGS, NO_FITS, NO_HISTORY = map(pl.Schema.to_frame, (CERTIFICATES, CROSSINGS, FITS, HISTORY))
"""Tables with no rows. Cloning one is far quicker than building it, which shows in a loop over tiny specs."""


@dataclass(frozen=True, repr=False, eq=False)
class ResultTables:
    """The four tables, and a spec that gives them."""

    errors: pl.DataFrame
    certificates: pl.DataFrame
    crossings: pl.DataFrame
    fits: pl.DataFrame
    spec: dict[str, Any]
