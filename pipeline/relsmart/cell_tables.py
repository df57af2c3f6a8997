"""The tables of errors and certificates: a row for each cell."""

from collections.abc import Collection, Mapping

import polars as pl

from relsmart import schemas
from relsmart.estimates import Estimates
from relsmart.ledger import Cell
from relsmart.manifest import Manifest
from relsmart.soundness import Soundness

_SUBJECTS = {"subject": pl.String, "problem": pl.String, "instance": pl.String, "n": pl.Float64}
_SUBJECTS |= {"beta": pl.Float64, "role": pl.String, "name": pl.String, "certifies": pl.String}


def labelled_cells(manifest: Manifest, estimates: Estimates, failed: Collection[Cell] = ()) -> pl.DataFrame:
    """Every estimate beside its subject's labels. A failed cell keeps its row, with no numbers."""
    subjects = {
        (
            subject.id,
            site.problem,
            site.instance,
            float(site.n),
            site.beta,
            subject.role,
            subject.name,
            subject.certifies,
        )
        for sweep in manifest.sweeps
        for site, subject in sweep.subjects()
    }
    cells = estimates.frame
    if failed:
        rows = [(cell.subject, float(cell.m), "failed") for cell in set(failed)]
        broken = pl.DataFrame(rows, schema=["subject", "m", "status"], orient="row")
        cells = pl.concat([cells.join(broken, on=["subject", "m"], how="anti"), broken], how="diagonal")
    labels = pl.DataFrame(list(subjects), schema=_SUBJECTS, orient="row")
    cells = cells.join(labels, on="subject", maintain_order="left")
    return cells.sort("problem", "instance", "beta", "n", "name", "m", maintain_order=True)


def errors_table(cells: pl.DataFrame) -> pl.DataFrame:
    learners = cells.filter(role="learner").rename({"name": "learner", "value": "error"})
    return learners[schemas.ERRORS.names()]


def certificates_table(cells: pl.DataFrame, soundness: Mapping[str, Soundness]) -> pl.DataFrame:
    if not soundness:
        return schemas.NO_CERTIFICATES.clone()
    schema = dict.fromkeys(("subject", "soundness", "detail"), pl.String)
    grounds = pl.DataFrame([(subject, *known) for subject, known in soundness.items()], schema=schema, orient="row")
    cells = cells.join(grounds, on="subject", maintain_order="left")
    names = {"name": "certifier", "certifies": "learner", "value": "rate"}
    return cells.rename(names)[schemas.CERTIFICATES.names()]
