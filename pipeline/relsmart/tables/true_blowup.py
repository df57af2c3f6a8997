"""A learner's blowup against the best possible certifier, whose crossing lies between `floor`'s and a sound one's."""

from typing import Any

import polars as pl

from relsmart.model import schemas
from relsmart.model.blowup import Point, fit_exponent
from relsmart.model.brackets import CrossingRange
from relsmart.tables.verdicts import judge_fit

_SIZE = (*schemas.SERIES, "n")


def true_blowups(results: schemas.ResultTables) -> pl.DataFrame:
    """A row for each size at which `floor`, a certifier that is proved sound, and the learner all have their ends."""
    found = results.crossings.filter(pl.col("status") != "failed").drop_nulls("m_learned")
    floors = found.filter(soundness=schemas.NOT_A_CERTIFIER)
    if floors.is_empty():
        return schemas.TRUE_BLOWUPS.to_frame()
    key = [*schemas.TRUE_BLOWUP_KEY, "n"]
    understated = results.certificates.filter(bound="lower")
    fewest = (
        found.filter(soundness="proved")
        .drop_nulls("m_certified_hi")
        .join(understated, [*_SIZE, "certifier"], "anti", nulls_equal=True)
        .sort("m_certified_hi", maintain_order=True)
        .unique(key, keep="first")
    )
    sides = (pl.col("bound") == "lower").any(), (pl.col("bound") == "upper").any()
    learners = results.errors.group_by(*_SIZE, "learner").agg(lower=sides[0], upper=sides[1])
    rows = (
        floors.select(*key, m_best_lo="m_certified_lo", floor_status="status")
        .join(fewest.rename({"m_certified_hi": "m_best_hi"}), key, nulls_equal=True, maintain_order="left")
        .join(learners, [*_SIZE, "learner"], nulls_equal=True, maintain_order="left")
    )
    parts = rows.partition_by(schemas.TRUE_BLOWUP_KEY, maintain_order=True)
    return pl.DataFrame([row for part in parts for row in _with_exponent(part.to_dicts())], schemas.TRUE_BLOWUPS)


def _with_exponent(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The rows of one learner and goal, in order of n. The slope's range holds for any crossings in the brackets."""
    points = [Point(int(row["n"]), _bracket(row, "m_best"), _bracket(row, "m_learned")) for row in rows]
    fit = fit_exponent(points)
    partial = any("partial" in (row["status"], row["floor_status"]) for row in rows)
    lower, upper = (any(row[side] for row in rows) for side in ("lower", "upper"))
    shared = {
        "exponent_lo": fit.slope and fit.slope.lo,
        "exponent_hi": fit.slope and fit.slope.hi,
        "method": max((row["method"] for row in rows), key=schemas.METHODS.index),
        "bound": "mixed" if lower and upper else "lower" if lower else "upper" if upper else "none",
        "status": "partial" if partial else judge_fit(points, fit).status,
    }
    return [
        row
        | shared
        | {"ratio_lo": row["m_learned_lo"] / row["m_best_hi"], "ratio_hi": row["m_learned_hi"] / row["m_best_lo"]}
        | {"fitted": number in fit.used}
        for number, row in enumerate(rows)
    ]


def _bracket(row: dict[str, Any], name: str) -> CrossingRange:
    return CrossingRange(int(row[f"{name}_lo"]), int(row[f"{name}_hi"]))
