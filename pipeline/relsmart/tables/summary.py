"""The short tables that a person reads."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from statistics import median_low
from typing import Any

import polars as pl

from relsmart.model.schemas import NOT_A_CERTIFIER, SERIES, TRUE_BLOWUP_KEY, ResultTables
from relsmart.tables.true_blowup import true_blowups
from relsmart.values.display import MISSING, Number, Table, fixed, places, ratio_range, size, size_range, span
from relsmart.values.parameters import in_words
from relsmart_core.claims.theorems import OPTIMAL

Row = Mapping[str, Any]
MOST_ROWS = 60
_HEADINGS = {"beta": "β", "alpha": "α", "eta": "η"}
MEANINGS = {
    "exact": "computed without sampling",
    "literal": "sampled point by point",
    "profile": "sampled exactly, through the sample's profile",
    "asymptotic": "sampled, at least in part, from a limit law",
    "lower": "only a lower bound",
    "upper": "only an upper bound",
    "mixed": "rests on bounds that point both ways",
    NOT_A_CERTIFIER: "floor is a lower bound on every sound certifier, so each needs at least its samples",
    "family-only": "the certifier is sound only on a family of marginals, and Theorem 3.2 assumes all of them",
    "assumed": "the certifier is a plug-in, whose soundness is taken on trust",
    "unproved": "the paper's proof that its certifier is sound needs a larger n",
    "unsound": "these results prove the certifier unsound, so it gives no exponent",
    "drifting": "the sizes span too little, or the slope has not settled over them",
    "partial": "the work is not finished",
    "failed": "some cell raised an exception",
    "too-few-sizes": "fewer than three sizes have both crossings",
    "bounded": "over these sizes, the certifier's need is flat, and the learner's does not grow with n",
    "unbounded": "over these sizes, the learner's need grows with n, and the certifier's does not",
    "undecided": "the intervals are too wide, or the differences too small, to tell",
    "not-certified": "the certificate is above the level at the largest m tried",
    "not-learned": "the error is above the threshold at the largest m tried",
    "out-of-reach": "the method ran out before the curve came down, so the crossing is not known",
    "below-grid": "the curve is below already at the least m given",
}
SLOPE_OF = {"lower": "of a lower bound", "upper": "of an upper bound", "mixed": "of bounds both ways"}
"""What a fit is the slope of, by its column `bound`."""

CAVEATS = {
    NOT_A_CERTIFIER: "a lower bound on all certifiers",
    "family-only": "sound only on a family",
    "assumed": "soundness assumed",
    "unproved": "not proved sound",
    "unsound": "shown to be unsound",
}
"""What a sentence or a legend says of a certifier, by its column `soundness`."""

_ENDS = {
    "95% interval": None,
    "proved ends": "the quantity itself is proved to lie between them, and the value is the upper one",
    "bracket": "from a lower bound that fails with chance 1e-9, to the top of the value's 95% interval",
}
_USUAL = {"method": "", "bound": "none", "soundness": "proved", "status": "ok"}


def tables(results: ResultTables) -> list[Table]:
    """What answers the spec, and then the true blowup, if it is bracketed."""
    return [*_answers(results), *_true_blowup_tables(results)]


def whole_tables(results: ResultTables, name: str) -> list[Table]:
    """Every row of one table, and after fits or crossings the true blowup, if it is bracketed."""
    return [whole_table(results, name), *(_true_blowup_tables(results) if name in ("fits", "crossings") else [])]


def _answers(results: ResultTables) -> list[Table]:
    """The fits, the slack if the spec sweeps η, and otherwise its cells or its crossings."""
    found = []
    fitted = results.fits.filter((pl.col("sizes") > 0) | pl.col("status").is_in(["partial", "failed"]))
    if len(fitted):
        found.append(fits_table(fitted if sweeps_eta(results) else results.fits))
    if sweeps_eta(results):
        largest = results.crossings.filter(pl.col("n") == pl.col("n").max().over(SERIES))
        found.append(crossings_table(largest, title="Samples needed at the largest n"))
    if found:
        return found
    searched = searches(results)
    if not searched:
        found.append(cells_table(results.errors, results.certificates))
    if len(results.crossings) and (searched or results.crossings["m_learned"].is_not_null().any()):
        table = crossings_table(results.crossings)
        why = ["There is no exponent: that takes three sizes with both crossings."] * bool(len(results.fits))
        found.append(replace(table, notes=[*why, *table.notes]))
    return found or [cells_table(results.errors, results.certificates)]


def whole_table(results: ResultTables, name: str) -> Table:
    """Every row of one table."""
    if name in ("errors", "certificates"):
        keep = {key: getattr(results, key)[: None if key == name else 0] for key in ("errors", "certificates")}
        return cells_table(**keep, most=None)
    return fits_table(results.fits) if name == "fits" else crossings_table(results.crossings, most=None)


def searches(results: ResultTables) -> bool:
    return any("m" not in sweep for sweep in results.spec.get("sweep", [results.spec]))


def sweeps_eta(results: ResultTables) -> bool:
    return results.crossings.drop_nulls("slack")["eta"].n_unique() > 1


def fits_table(fits: pl.DataFrame) -> Table:
    needed = [places(lo, hi) for lo, hi in fits.select("lo", "hi").rows() if lo is not None and lo < hi]
    digits = median_low(needed or [3])
    columns: dict[str, Callable[[Row], str]] = {
        "exponent": lambda row: _slope(row, digits),
        "95% interval": lambda row: span(row["lo"], row["hi"], digits),
        "predicted": lambda row: fixed(row["predicted"], digits),
        "2-14β": lambda row: fixed(row["paper_bound"], 2),
        "n": lambda row: Number(f"{size(row['n_min'])} to {size(row['n_max'])}") if row["n_min"] else MISSING,
    }
    keys = ("instance", "beta", "parameters", "learner", "certifier", "level", "alpha", "eta")
    worded = fits.with_columns(pl.col("bound").replace({bound: f"slope {of}" for bound, of in SLOPE_OF.items()}))
    table = _table("Sample-blowup exponents", worded, keys, columns, most=None)
    notes = ["An interval is for the slope over the sizes shown; a prediction is for the limit."]
    if fits.drop_nulls("exponent")["status"].ne("ok").any():
        notes.append("A slope in parentheses is no exponent to quote.")
    if fits["bound"].is_in(list(SLOPE_OF)).any():
        notes.append("The slope of a bound is not a bound on the slope.")
    return replace(table, notes=[*notes, *table.notes])


def _slope(fit: Row, digits: int) -> str:
    """An exponent, or in parentheses a slope that is not to be quoted."""
    if fit["status"] == "unsound":
        return "unsound"
    shown = fixed(fit["exponent"], digits)
    return shown if fit["status"] == "ok" or shown == MISSING else Number(f"({shown})")


def at_the_largest_n(blowups: pl.DataFrame) -> pl.DataFrame:
    """The last row of each true blowup, with `n_min`, the first size that its exponent rests on."""
    first = pl.col("n").filter("fitted").min().over(TRUE_BLOWUP_KEY)
    return blowups.with_columns(n_min=first).unique(TRUE_BLOWUP_KEY, keep="last", maintain_order=True)


def _true_blowup_tables(results: ResultTables) -> list[Table]:
    rows = at_the_largest_n(true_blowups(results))
    if rows.is_empty():
        return []

    def exponent(row: Row) -> str:
        shown = span(row["exponent_lo"], row["exponent_hi"])
        return Number(f"({shown})") if row["status"] != "ok" and isinstance(shown, Number) else shown

    columns: dict[str, Callable[[Row], str]] = {
        "m_best": lambda row: size_range(row["m_best_lo"], row["m_best_hi"]),
        "m_learned": lambda row: size_range(row["m_learned_lo"], row["m_learned_hi"]),
        "m_learned / m_best": lambda row: ratio_range(row["ratio_lo"], row["ratio_hi"]),
        "exponent": exponent,
        "from n": lambda row: MISSING if row["exponent_lo"] is None else size(row["n_min"]),
    }
    keys = ("instance", "n", "beta", "parameters", "learner", "level", "alpha", "eta")
    title = "The true blowup, against the best possible certifier"
    table = _table(title, rows.with_columns(soundness=pl.lit("proved"), detail=None), keys, columns, most=None)
    key = "m_best, the samples that the best possible certifier needs, is between floor's and a sound certifier's."
    notes = []
    if rows["exponent_lo"].is_not_null().any():
        notes.append("An exponent's range holds the slope over the sizes fitted, wherever m_best lies; it is no limit.")
    if (rows["bound"] != "none").any():
        notes.append("Where a learner's error is only a bound, so is its ratio, and its exponent is a bound's slope.")
    return [replace(table, notes=[*notes, *table.notes], footnotes=[key])]


def crossings_table(crossings: pl.DataFrame, most: int | None = MOST_ROWS, title: str = "Samples needed") -> Table:
    def crossing(name: str) -> Callable[[Row], str]:
        return lambda row: size_range(row[f"{name}_lo"], row[f"{name}_hi"]) if row[name] else MISSING

    columns = {name: crossing(name) for name in ("m_certified", "m_learned")}
    columns["e·m²/η"] = lambda row: size(row["ceiling"] and round(row["ceiling"], 0))
    columns["slack"] = lambda row: size(row["slack"] and float(f"{row['slack']:.3g}"))
    keys = ("instance", "n", "beta", "parameters", "learner", "certifier", "level", "alpha", "eta")
    return _table(title, crossings, keys, columns, most)


def cells_table(errors: pl.DataFrame, certificates: pl.DataFrame, most: int | None = MOST_ROWS) -> Table:
    cells = pl.concat([errors.rename({"error": "value"}), certificates.rename({"rate": "value"})], how="diagonal")
    columns: dict[str, Callable[[Row], str]] = {
        "value": lambda row: size(row["value"]) if row["method"] == "exact" else fixed(row["value"], 4),
        **{heading: partial(_ends, heading) for heading in _ENDS},
        "worst target": lambda row: row["worst_target"] or MISSING,
    }
    title = "Worst-case errors and expected certificates" if len(certificates) else "Worst-case errors"
    table = _table(title, cells, ("instance", "n", "beta", "parameters", "learner", "certifier", "m"), columns, most)
    notes = [f"{heading}: {meaning}." for heading, meaning in _ENDS.items() if meaning and heading in table.header]
    return replace(table, notes=[*notes, *table.notes])


def _ends(heading: str, cell: Row) -> str:
    """A cell's `lo` and `hi`, under the one heading that says what they are."""
    sampled_bracket = cell["learner"] == OPTIMAL and cell["certifier"] is None and cell["bound"] == "upper"
    own = "proved ends" if cell["method"] == "exact" else "bracket" if sampled_bracket else "95% interval"
    return span(cell["lo"], cell["hi"], 4) if heading == own and cell["lo"] != cell["hi"] else MISSING


def _table(
    title: str,
    frame: pl.DataFrame,
    keys: tuple[str, ...],
    columns: dict[str, Callable[[Row], str]],
    most: int | None,
) -> Table:
    """Keys that never vary go in the title, and columns with nothing to say are left out."""

    def label(key: str) -> Callable[[Row], str]:
        """Numbers get the digits that it takes to tell them apart."""
        values = {row[key] for row in rows}
        if any(isinstance(value, str) for value in values):
            return lambda row: row[key] or MISSING
        extra = next(more for more in range(15) if len({size(value, more) for value in values}) == len(values))
        return lambda row: size(row[key], extra)

    rows = frame.head(most or len(frame)).to_dicts()
    for row in rows:
        row["parameters"] = in_words(row["parameters"]) or None
    constant = [key for key in keys if frame[key].n_unique() == 1 and key not in ("learner", "certifier", "m")]
    shared = [
        ("" if key in ("instance", "parameters") else f"{_HEADINGS.get(key, key)} = ") + label(key)(rows[0])
        for key in constant
        if rows[0][key] is not None
    ]
    shown = {_HEADINGS.get(key, key): label(key) for key in keys if key not in constant} | columns
    quality = [key for key, usual in _USUAL.items() if (frame[key] != usual).any()]
    shown |= {key: label(key) for key in quality}
    details = dict.fromkeys(row["detail"] for row in rows if row["detail"])
    marks = {detail: f"({number})" for number, detail in enumerate(details, 1)}
    shown["note"] = lambda row: marks.get(row["detail"], MISSING)
    cells = {heading: [show(row) for row in rows] for heading, show in shown.items()}
    cells = {heading: column for heading, column in cells.items() if set(column) != {MISSING}}
    seen = {row[key] for row in rows for key in quality}
    notes = [f"{word}: {meaning}." for word, meaning in MEANINGS.items() if word in seen]
    if len(rows) < len(frame):
        notes.append(f"The first {len(rows)} of {len(frame):,} rows are shown.")
    heading = f"{title} ({', '.join(shared)})" if shared else title
    footnotes = [f"{mark} {detail}" for detail, mark in marks.items()]
    return Table(heading, list(cells), list(zip(*cells.values(), strict=True)), notes, footnotes)
