"""The tables of errors and certificates: a row for each cell."""

from collections.abc import Collection, Mapping

import polars as pl

from relsmart.model import schemas
from relsmart.model.ledger import Cell
from relsmart.model.manifest import Manifest
from relsmart.tables.estimates import Estimates
from relsmart.tables.ordering import sorted_rows
from relsmart.tables.soundness import Soundness

_TITLES = {"subject": pl.String, "problem": pl.String, "instance": pl.String, "n": pl.Float64}
_TITLES |= {"beta": pl.Float64, "role": pl.String, "name": pl.String, "certifies": pl.String}
_TITLES |= {"parameters": pl.String}


def labelled_cells(manifest: Manifest, estimates: Estimates, failed: Collection[Cell] = ()) -> pl.DataFrame:
    """Every estimate beside its curve's title. A failed cell keeps its row, with no numbers."""
    curves = {
        (
            curve.id,
            instance.problem,
            instance.label,
            float(instance.n),
            instance.beta,
            curve.role,
            curve.name,
            curve.certifies,
            instance.parameters,
        )
        for sweep in manifest.sweeps
        for instance, curve in sweep.curves()
    }
    cells = estimates.frame
    if failed:
        rows = [(cell.curve_id, float(cell.m), "failed") for cell in set(failed)]
        broken = pl.DataFrame(rows, schema=["subject", "m", "status"], orient="row")
        cells = pl.concat([cells.join(broken, on=["subject", "m"], how="anti"), broken], how="diagonal")
    titles = pl.DataFrame(list(curves), schema=_TITLES, orient="row")
    cells = cells.join(titles, on="subject", maintain_order="left")
    return sorted_rows(cells, (*schemas.SERIES, "n", "name", "m"))


def errors_table(cells: pl.DataFrame) -> pl.DataFrame:
    learners = cells.filter(role="learner").rename({"name": "learner", "value": "error"})
    return learners[schemas.ERRORS.names()]


def certificates_table(cells: pl.DataFrame, soundness: Mapping[str, Soundness]) -> pl.DataFrame:
    if not soundness:
        return schemas.NO_CERTIFICATES.clone()
    schema = dict.fromkeys(("subject", "soundness", "detail"), pl.String)
    grounds = pl.DataFrame([(id_, *known) for id_, known in soundness.items()], schema=schema, orient="row")
    cells = cells.join(grounds, on="subject", maintain_order="left")
    names = {"name": "certifier", "certifies": "learner", "value": "rate"}
    return cells.rename(names)[schemas.CERTIFICATES.names()]
