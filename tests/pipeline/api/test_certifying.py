"""`certify`, and sweeps on a user's rows."""

import numpy as np
import polars as pl
import pytest

import relsmart
from relsmart import InputError
from relsmart.api.certifying import certify

LINE = {"problem": "stumps", "points": np.arange(9.0)}


def test_too_few_rows_are_said_to_be_so_and_the_files_are_written(tmp_path):
    found = certify(LINE, out=tmp_path)
    assert found.needs["labels"].to_list() == [4, None, None]  # k distinct points on a line certify 1/k
    words = " ".join(str(found).split())
    assert "rows are too few" in words and "0.112, with 8 label" in words and "in expectation" in words
    assert pl.read_parquet(found.files[0]).equals(found.needs)
    assert (tmp_path / "certify.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("keys", "errors", "message"),
    [
        ({"problem": "cube"}, 0.1, "a problem among stumps"),
        ({}, 0.5, "errors = 0.5"),
        ({"marginal": "uniform"}, 0.1, "remove the key marginal"),
        ({"points": np.arange}, 0.1, "a single n"),
        ({"problem": "conjunctions"}, 0.1, "two values"),
        ({"sweep": [{}, {}]}, 0.1, "2 sweeps"),
    ],
)
def test_what_it_cannot_certify_is_refused(keys, errors, message):
    with pytest.raises(InputError, match=message):
        certify(LINE | keys, errors=errors)


def test_equal_rows_pool_their_mass():
    keys = {"problem": "stumps", "points": [5, 7, 5, 5], "learners": "erm", "certifiers": [], "m": 1}
    errors = relsmart.evaluate(keys).errors
    assert (errors["n"].item(), errors["error"].item()) == (2, pytest.approx(2 * 0.75 * 0.25))


def test_a_function_of_n_gives_one_series():
    errors = relsmart.evaluate(LINE | {"points": np.arange, "n": [2, 3], "learners": "erm", "m": 1}).errors
    assert errors["n"].to_list() == [2, 3] and errors["instance"].n_unique() == 1


def test_a_folder_reads_its_points_afresh(tmp_path):
    file, keys = tmp_path / "data.csv", {"learners": "erm", "certifiers": [], "m": 1, "columns": "width"}
    file.write_text("width,kind\n1.5,a\n2.5,b\n")
    first = relsmart.run(LINE | keys | {"points": file}, out=tmp_path / "out", inline=True).errors
    file.write_text("width,kind\n1.5,a\n2.5,b\n2.5,b\n2.5,c\n")
    second = relsmart.run(tmp_path / "out", inline=True).errors
    assert (first["error"].item(), second["error"].item()) == pytest.approx((0.5, 0.375))


def test_a_label_budget_is_an_axis_of_any_problem():
    keys = {"problem": "cube", "n": 2, "m": 3, "labels": [1, "1e40"], "learners": "erm", "sampler": "exact"}
    errors = relsmart.evaluate(keys).errors
    assert dict(errors.select("parameters", "error").rows()) == pytest.approx(
        {'{"labels": 1}': 1 / 2, f'{{"labels": {10**40}}}': 1 / 8}
    )
