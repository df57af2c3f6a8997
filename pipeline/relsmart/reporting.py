"""One page that works offline, and each of its figures as files for a paper."""

from base64 import b64encode
from pathlib import Path
from typing import Any

import jinja2
import polars as pl
import tomli_w

from relsmart import records, summary
from relsmart.display import Table, fixed, places, size, span
from relsmart.figures import gallery
from relsmart.figures.canvas import describe
from relsmart.reading import load
from relsmart.results import Results
from relsmart.schemas import FIT_KEY
from relsmart.storage import FolderLike, Storage

REPORT = "report.html"
FIGURES = "figures"


def report(folder: FolderLike) -> str:
    """Write ``report.html`` and ``figures/`` into a results folder, and give the page's path."""
    storage, results = Storage(folder), load(folder)
    sections = [(section, list(gallery.draw(results, section))) for section in gallery.sections(results)]
    files = {f"{d.name}.{kind}": data for _, drawn in sections for d in drawn for kind, data in d.files.items()}
    for name, data in files.items():
        storage.write(f"{FIGURES}/{name}", data)
    for name in storage.names(FIGURES):
        if gallery.is_drawing(name) and name not in files:
            storage.delete(f"{FIGURES}/{name}")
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
    storage.write(REPORT, page.encode())
    return f"{storage}/{REPORT}"


def finding(results: Results) -> str:
    """The main result, in one sentence."""
    so_far = "So far, with the sweep unfinished: " if results.cells_left else "Finding: "
    sloped = results.fits.filter(pl.col("hi").is_finite())
    unbounded = results.fits.filter(status="unbounded")
    clauses = []
    if summary.sweeps_eta(results):
        row = results.crossings.drop_nulls("slack").sort("slack", maintain_order=True).row(0, named=True)
        clauses.append(
            f"the ceiling e·m²/η of Theorem 3.2 is at least {row['slack']:.3g} times each measured sample need, and "
            f"is closest for {_named(row, 'learner', 'instance', 'n', 'eta')} ({row['method']})"
        )
    elif len(sloped):
        fit = sloped.sort("lo", maintain_order=True).row(-1, named=True)
        digits = places(fit["lo"], fit["hi"])
        quality = fit["method"] + ("" if fit["bound"] == "none" else f", from {fit['bound']} bounds")
        limit = "" if fit["predicted"] is None else f"; as n grows, theory predicts {size(fit['predicted'])}"
        clauses.append(
            f"on {_named(fit, 'instance', 'beta')}, the samples that {fit['learner']} "
            f"needs grow as the power {fixed(fit['exponent'], digits)} of those that {fit['certifier']} needs to "
            f"certify, over n = {size(fit['n_min'])} to {size(fit['n_max'])} "
            f"(95% interval {span(fit['lo'], fit['hi'], digits)}, {quality}{limit})"
            + (f", which is the steepest of {len(sloped)} fits by its lower end" if len(sloped) > 1 else "")
        )
    if len(unbounded):
        fit = unbounded.row(0, named=True)
        clauses.append(f"against {fit['certifier']}, the blowup of {fit['learner']} is unbounded")
    if not clauses and (results.fits["status"] == "bounded").any():
        count = len(results.fits.filter(status="bounded"))
        clauses.append(f"in {count} of {len(results.fits)} comparisons neither sample need grows with n")
    if not clauses and len(found := results.crossings.drop_nulls("m_learned")):
        row = found.sort("m_learned", maintain_order=True).row(-1, named=True)
        clauses.append(
            f"no exponent was fitted; the largest need is {row['learner']}'s, about {size(row['m_learned'])} "
            f"samples on {_named(row, 'instance', 'n', 'beta')} ({row['method']})"
        )
    cells = len(results.errors) + len(results.certificates)
    unfound = ", and no crossing was found" if summary.searches(results) else " at the given values of m"
    return so_far + ("; ".join(clauses) or f"{cells:,} cell(s) were measured{unfound}") + "."


def _named(row: dict[str, Any], *keys: str) -> str:
    return describe({key: row[key] for key in keys})


def _left_out(results: Results) -> Table:
    """The sizes that no fit rests on, and why."""
    sizes = results.crossings.drop_nulls("certifier").filter(~pl.col("fitted"))
    verdicts = results.fits.select(*FIT_KEY, verdict="status")
    sizes = sizes.join(verdicts, on=FIT_KEY, nulls_equal=True, maintain_order="left")
    groups = sizes.group_by("instance", "beta", "certifier", "status", "verdict", "learner", maintain_order=True)
    ranges = groups.agg(first=pl.col("n").min(), last=pl.col("n").max(), count=pl.col("n").n_unique())
    shared = ranges.group_by(pl.exclude("learner"), maintain_order=True).agg(pl.col("learner").str.join(", "))
    rows = []
    for row in shared.head(summary.MOST_ROWS).iter_rows(named=True):
        word = row["verdict"] if row["status"] == "ok" and row["verdict"] == "too-few-sizes" else row["status"]
        reason = summary.MEANINGS.get(word, "in the smaller half of the usable sizes")
        extent = size(row["first"]) + ("" if row["count"] == 1 else f" to {size(row['last'])} ({row['count']} sizes)")
        rows.append(
            [
                _named(row, "instance", "beta", "learner", "certifier"),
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
