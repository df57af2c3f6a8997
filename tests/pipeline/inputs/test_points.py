"""Examples, as people save them."""

import numpy as np
import polars as pl
import pytest

from relsmart import InputError
from relsmart.inputs import Source
from relsmart.inputs.points import read_points

ROWS = [[0.1, 20], [1.5, -3], [0.1, 20]]


def read(tmp_path, text, columns=None, **keys):
    (tmp_path / "data.csv").write_text(text)
    return read_points(Source(str(tmp_path / "data.csv"), **keys), columns)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("a,b\n0.1,20\n1.5,-3\n0.1,20\n", "a b"),
        ("\ufeffMy data\n\na;b\r\n0,1;20\r\n1,5;-3\r\n\r\n0,1;20\r\n", "a b"),
        (",a,b\n0,0.1,20\n1,1.5,-3\n2,0.1,20\n", "a b"),
        (",0,1\n0,0.1,20\n1,1.5,-3\n2,0.1,20\n", "0 1"),
        ("0,1\n0.1,20.0\n1.5,-3.0\n0.1,20.0\n", "0 1"),
        ('"a" "b"\n"1" 0.1 20\n"2" 1.5 -3\n"3" 0.1 20\n', "a b"),
        ("# a b\n1.000000000000000056e-01 2e1\n1.5 -3\n0.1 20\n", "a b"),
        ("id,x,y\np,0.1,20\nq,1.5,-3\nr,0.1,20\nTotal,1.7,37\n", "x y"),
        ("# data\n0.1 20\n1.5 -3\n0.1 20\n", "x1 x2"),
        ("a,b,note\n0.1,20,\n1.5,-3,odd\n0.1,20,\n", "a b"),
        ("0.1\t20\n1.5\t-3\n0.1\t20\n", "x1 x2"),
    ],
)
def test_every_way_of_saving_gives_the_same_rows(tmp_path, text, names):
    found = read(tmp_path, text)
    assert (found.rows.tolist(), found.columns) == (ROWS, tuple(names.split()))


@pytest.mark.parametrize("title", ["Title", "# title"])
def test_a_title_costs_no_column(tmp_path, title):
    assert read(tmp_path, f"{title}\n0.6,3.4\n1.8,3.5\n3.1,2.8\n").rows.shape == (3, 2)


def test_a_column_goes_by_its_name_or_its_place_and_never_by_both():
    assert read_points(ROWS, ["x2", 1]).rows[1].tolist() == [-3, 1.5]
    with pytest.raises(InputError, match=r'heading \(write "1"\) or a place \(write "0"\)'):
        read_points(pl.DataFrame(np.array(ROWS), ["0", "1"]), [1])


def test_frames_arrays_and_binary_files_agree(tmp_path):
    frame = pl.DataFrame(np.array(ROWS, np.float32), ["a", "b"])
    frame.write_parquet(tmp_path / "data.parquet")
    np.save(tmp_path / "data.npy", np.array(ROWS))
    for given in (frame, ROWS, Source(str(tmp_path / "data.parquet")), Source(str(tmp_path / "data.npy"))):
        assert read_points(given).rows.tolist() == ROWS


def test_columns_pick_and_the_summary_names_the_rest(tmp_path):
    found = read(tmp_path, "a,species,label\n1,iris,0\n2,,1\n", ["label", 1])
    assert found.rows.tolist() == [[0, 1], [1, 2]]
    assert found.summary == "Read data.csv: 2 rows of 2 features (label, a); skipped column 'species'."


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2\n3,\n5,NA\n", "column 'b' has no number in 2 rows. Row 3, column 2 holds nothing"),
        ("a,b\n1,2\n3,4\n5,6x\n7,8\n", "Row 4, column 2 holds '6x'"),
        ("a,colour,target\n1,red,0\n2,blue,1\n", r"'colour' holds text.*'target' looks like.*columns = \[\"a\"\]"),
        ("".join(f"{row}.5,{row % 2}\n" for row in range(12)), "column 2 looks like the label"),
        ("0,1\n1,1\n1,0\n", r"a header \(header = 1\), or data \(header = false\)"),
        ('a,b\n"1,200",1\n300,2\n', "thousands or decimals"),
        ("0,0.5\n1,0.2\n2,0.7\n", r"numbers \(names = 1\), or a feature"),
        ("Title\n7,0.5\n3,0.2\n9,0.7\n", r"numbered rows \(header = 1\), or a title"),
        ("a,a\n1,2\n3,4\n", "header"),
        ("a\n9007199254740993\n1\n", "a float cannot hold"),
    ],
)
def test_what_is_no_table_of_features_is_refused_by_name(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


@pytest.mark.parametrize("given", [[[1, np.nan]], [[1, np.inf]], [[1, None]], [[1], [1, 2]], [], 3, np.ones((2, 2, 2))])
def test_a_bad_array_is_refused(given):
    with pytest.raises(InputError):
        read_points(given)
