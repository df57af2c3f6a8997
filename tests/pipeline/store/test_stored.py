"""A folder of each released format opens whole. Never regenerate one: add the next beside it."""

import shutil

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import relsmart
from processes import ROOT
from relsmart.model.manifest import FORMAT


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_its_tables_are_rebuilt_unchanged_from_its_shards(version, tmp_path):
    stored = ROOT / f"tests/stored/format-{version}"
    copy = shutil.copytree(stored, tmp_path / "copy")
    for results in (relsmart.fit(copy), relsmart.merge([copy], tmp_path / "merged")):
        assert results.cells_left == 0
        for name in ("errors", "certificates", "crossings", "fits"):
            expected = pl.read_parquet(stored / f"{name}.parquet", glob=False)
            assert len(expected)
            assert_frame_equal(getattr(results, name).select(expected.columns), expected, rel_tol=1e-12, abs_tol=0)
    assert len(relsmart.load(copy).history) == 1


def test_a_format_1_history_is_extended_with_the_columns_that_it_lacks(tmp_path):
    copy = shutil.copytree(ROOT / "tests/stored/format-1", tmp_path / "copy")
    history = relsmart.run(copy, inline=True).history
    assert history["soundness"].to_list() == [None, "proved"]
    assert history["exponent"][0] == pytest.approx(history["exponent"][1], rel=1e-12)
