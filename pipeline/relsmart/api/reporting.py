"""One page that works offline, and each of its figures as files for a paper."""

import logging
from base64 import b64encode
from pathlib import Path
from typing import Any

import jinja2
import polars as pl
import tomli_w

from relsmart.api.reading import load
from relsmart.figures import gallery
from relsmart.figures.canvas import describe
from relsmart.figures.plots import HAS_SLOPE
from relsmart.model.schemas import FIT_KEY, NOT_A_CERTIFIER
from relsmart.store import records
from relsmart.store.manifest_file import run_command
from relsmart.store.storage import FolderLike, Storage
from relsmart.store.stored_tables import shortfall
from relsmart.tables import summary
from relsmart.tables.results import Results
from relsmart.values.display import Table, fixed, places, ratio_range, size, size_range, span
from relsmart_core.errors import InputError

REPORT = "report.html"
FIGURES = "figures"

log = logging.getLogger("relsmart")


def report(folder: FolderLike) -> str:
    """Write ``report.html`` and ``figures/`` into a results folder, and give the page's path."""
    storage, results = Storage(folder), load(folder)
    if lost := shortfall(storage, results):
        problem = f"The shards of {storage} give less than its stored tables: {lost}."
        advice = f"Restore the shards, or measure what is missing with:\n  {run_command(storage)}"
        if REPORT in storage.names() or storage.names(FIGURES):
            raise InputError(f"{problem} Its report and figures are left as they were. {advice}")
        log.warning("%s The report shows only what the shards give. %s", problem, advice)
    sections = [(section, list(gallery.draw(results, section))) for section in gallery.sections(results)]
    files = {f"{d.name}.{kind}": data for _, drawn in sections for d in drawn for kind, data in d.files.items()}
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.filters["base64"] = lambda data: b64encode(data).decode()
    page = environment.from_string(Path(__file__).with_name(REPORT).read_text(encoding="utf-8")).render(
        results=results,
        finding=finding(results),
        sections=sections,
        left_out=_left_out(results),
        spec=tomli_w.dumps(results.spec),
        runs=records.read_runs(storage),
    )
    for name, data in files.items():
        storage.write(f"{FIGURES}/{name}", data)
    storage.write(REPORT, page.encode())
    # A link leads out of the folder, to files that may be another's.
    if storage.base is None or not (storage.base / FIGURES).is_symlink():
        for name in storage.names(FIGURES):
            if gallery.is_drawing(name) and name not in files:
                storage.delete(f"{FIGURES}/{name}")
    return f"{storage}/{REPORT}"


def finding(results: Results) -> str:
    """The main result, in one sentence."""
    so_far = "So far, with the sweep unfinished: " if results.cells_left else "Finding: "
    clauses = [*_unsound(results), *(_blowups(results) or _largest_need(results)), *_true_blowup(results)]
    cells = len(results.errors) + len(results.certificates)
    unfound = ", and no crossing was found" if summary.searches(results) else " at the given values of m"
    return so_far + ("; ".join(clauses) or f"{cells:,} cell(s) were measured{unfound}") + "."


def _unsound(results: Results) -> list[str]:
    refuted = results.certificates.filter(soundness="unsound").unique("certifier", keep="last", maintain_order=True)
    return [detail.removesuffix(".") for detail in refuted["detail"]]


def _blowups(results: Results) -> list[str]:
    fits = results.fits.filter(pl.col("soundness") != NOT_A_CERTIFIER)
    sloped = fits.filter(HAS_SLOPE).sort("lo", maintain_order=True)
    settled, drifting = sloped.filter(status="ok"), fits.filter(status="drifting")
    slacks = results.crossings.drop_nulls("slack").filter(pl.col("soundness") != "unsound")
    clauses = []
    if summary.sweeps_eta(results) and len(slacks):
        row = slacks.sort("slack", maintain_order=True).row(0, named=True)
        clauses.append(
            f"the ceiling e·m²/η of Theorem 3.2 is at least {row['slack']:.3g} times each measured sample need, and "
            f"is closest for {_named(row, 'learner', 'instance', 'n', 'eta')} against {_certifier(row)} "
            f"({row['method']})"
        )
    elif len(settled):
        steepest = f", which is the steepest of {len(settled)} exponents by its lower end" if len(settled) > 1 else ""
        clauses.append(_exponent(settled.row(-1, named=True)) + steepest)
    if len(unbounded := fits.filter(status="unbounded")):
        fit = unbounded.row(0, named=True)
        clauses.append(f"against {_certifier(fit)}, the blowup of {fit['learner']} is unbounded over the sizes fitted")
    if len(drifting):
        clauses.append(f"in {len(drifting)} of {len(fits)} comparisons the slope is drifting, and gives no exponent")
    if not clauses and len(bounded := fits.filter(status="bounded")):
        certifiers = dict.fromkeys(map(_certifier, bounded.iter_rows(named=True)))
        clauses.append(
            f"in {len(bounded)} of {len(fits)} comparisons, against {', '.join(certifiers)}, "
            "neither sample need grows with n"
        )
    return clauses


def _true_blowup(results: Results) -> list[str]:
    """The one with the largest ratio, by its lower end. A learner whose error is only a bound comes last."""
    rows = summary.at_the_largest_n(results.true_blowups)
    if rows.is_empty():
        return []
    row = rows.sort(pl.col("bound") == "none", "ratio_lo", maintain_order=True).row(-1, named=True)
    notes = [row["method"]]
    if row["status"] == "ok":
        slope = span(row["exponent_lo"], row["exponent_hi"])
        notes.append(f"from n = {size(row['n_min'])} on, the slope of one need against the other lies in {slope}")
    if row["bound"] != "none":
        notes.append(f"the learner's error is only bounded, so these are the figures {summary.SLOPE_OF[row['bound']]}")
    return [
        f"on {_named(row, 'instance', 'n', 'beta', 'parameters')}, the best possible certifier needs "
        f"{size_range(row['m_best_lo'], row['m_best_hi'])} samples, and {row['learner']} "
        f"{ratio_range(row['ratio_lo'], row['ratio_hi'])} times as many ({'; '.join(notes)})"
    ]


def _exponent(fit: dict[str, Any]) -> str:
    digits = places(fit["lo"], fit["hi"])
    notes = [f"95% interval {span(fit['lo'], fit['hi'], digits)}, {fit['method']}"]
    if fit["bound"] != "none":
        notes.append(f"this is the slope {summary.SLOPE_OF[fit['bound']]}, not a bound on the slope")
    if fit["predicted"] is not None:
        notes.append(f"as n grows, theory predicts {size(fit['predicted'])}")
    return (
        f"on {_named(fit, 'instance', 'beta', 'parameters')}, the samples that {fit['learner']} needs grow as the "
        f"power {fixed(fit['exponent'], digits)} of those that {_certifier(fit)} needs to certify, "
        f"over n = {size(fit['n_min'])} to {size(fit['n_max'])} ({'; '.join(notes)})"
    )


def _largest_need(results: Results) -> list[str]:
    found = results.crossings.drop_nulls("m_learned").sort("m_learned", maintain_order=True)
    return [
        f"no exponent was fitted; the largest need is {row['learner']}'s, about {size(row['m_learned'])} "
        f"samples on {_named(row, 'instance', 'n', 'beta', 'parameters')} ({row['method']})"
        for row in found.tail(1).iter_rows(named=True)
    ]


def _certifier(row: dict[str, Any]) -> str:
    caveat = summary.CAVEATS.get(row["soundness"])
    return f"{row['certifier']} ({caveat})" if caveat else str(row["certifier"])


def _named(row: dict[str, Any], *keys: str) -> str:
    return describe({key: row[key] for key in keys})


def _left_out(results: Results) -> Table:
    """The sizes that no fit rests on, and why."""
    sizes = results.crossings.drop_nulls("certifier").filter(~pl.col("fitted"))
    verdicts = results.fits.select(*FIT_KEY, verdict="status")
    sizes = sizes.join(verdicts, on=FIT_KEY, nulls_equal=True, maintain_order="left")
    groups = sizes.group_by(
        "instance", "beta", "parameters", "certifier", "status", "verdict", "learner", maintain_order=True
    )
    ranges = groups.agg(first=pl.col("n").min(), last=pl.col("n").max(), count=pl.col("n").n_unique())
    shared = ranges.group_by(pl.exclude("learner"), maintain_order=True).agg(pl.col("learner").str.join(", "))
    rows = []
    for row in shared.head(summary.MOST_ROWS).iter_rows(named=True):
        word = row["verdict"] if row["status"] == "ok" and row["verdict"] == "too-few-sizes" else row["status"]
        reason = summary.MEANINGS.get(word, "in the smaller half of the usable sizes")
        extent = size(row["first"]) + ("" if row["count"] == 1 else f" to {size(row['last'])} ({row['count']} sizes)")
        rows.append(
            [
                _named(row, "instance", "beta", "parameters", "learner", "certifier"),
                extent,
                reason,
            ]
        )
    notes = ["crossings.parquet has the rest."] if len(shared) > len(rows) else []
    return Table(
        "A fit rests on the larger half of the sizes that have both crossings.",
        ["fit", "n", "why"],
        rows,
        notes,
    )
