import polars as pl
import pytest

import relsmart
from relsmart_core.certifiers.repeat import Repeat

REPEAT = Repeat(n=10_000, heavy=100)


def halved(points):
    value = REPEAT(points)
    return value if value == 1 else value / 2


def constant(points):
    return 0.4


def test_repeat_survives_and_the_report_claims_no_proof(tmp_path):
    found = relsmart.audit(out=tmp_path, inline=True)
    assert found.violation is None
    assert "not a proof" in repr(found)
    assert set(found.slacks["kind"]) == {"uniform", "two-level", "zipf", "off-support", "empirical"}
    assert pl.read_parquet(tmp_path / "audit.parquet").equals(found.slacks)
    seeds = [set(pl.read_parquet(tmp_path / stage / "shards/*")["seed"]) for stage in ("screen", "closer", "confirm")]
    assert seeds == [{1}, {1}, {2}]


@pytest.mark.parametrize(("certifier", "m"), [(constant, 100), (halved, 25)])
def test_an_unsound_certifier_is_caught_on_a_marginal_that_really_breaks_it(tmp_path, certifier, m):
    found = relsmart.audit(out=tmp_path / "audit", certifier=certifier, overrides={"m": m}, inline=True)
    assert "UNSOUND" in repr(found)
    spec = {"problem": "minority", "n": 10_000, "beta": 0.5, "m": m, "seed": 99, "precision": 0.01}
    cast = {"learners": "majority", "certifiers": certifier, "marginal": found.violation}
    again = relsmart.run(spec | cast, tmp_path / "again", inline=True)
    assert again.certificates["hi"][0] < again.errors["lo"][0]
