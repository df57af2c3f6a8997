import json
import re
import tomllib

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from relsmart.inputs import Source, as_hypotheses, read_hypotheses, read_weights
from relsmart.inputs.hypotheses import read_class
from relsmart.inputs.weights import Points, read_marginal
from relsmart_core.errors import InputError
from relsmart_core.explicit import HypothesisClass

MATRIX = [[0, 0, 1], [0, 1, 1], [1, 1, 0]]
NAMES = ("f", "g", "h")
WEIGHTS = (0.5, 0.375, 0.125)


@pytest.fixture
def saved(tmp_path):
    def save(content, name="file.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("0,0,1\n0,1,1\n1,1,0", None),
        ("\ufeffa,b,c\r\n0,0,1\r\n\r\n0,1,1\r\n,,\r\n1,1,0\r\n", None),
        ("My class, second try\n\n0, 0, 1\n0, 1, 1\n1, 1, 0\n", None),
        ("Title;;\nx1;x2;x3\n0,0;0,0;1,0\n0;1;1\n1;1;0\n", None),
        ("1\t2\t3\nFALSE\tFALSE\tTRUE\nfalse\ttrue\ttrue\nYes\tyes\tno\n", None),
        ("0,1,2\n-1,−1,+1\n-1,1,1\n1,1,-1\n", None),
        ("0.0e+00 0.0e+00 1.0e+00\n0 1 1\n1  1  0\n", None),
        (",,,\n,0,0,1,\n,0,1,1,\n,1,1,0,\n", None),
        ("f,0,0,1\ng,0,1,1\nh,1,1,0\n", NAMES),
        ("name,a,b,c\nf,0,0,1\ng,0,1,1\nh,1,1,0\nTotal,1,2,2\n", NAMES),
        ("name,1,2,3\nf,0,0,1\ng,0,1,1\nh,1,1,0\n", NAMES),
        ("a,b,c,name\n0,0,1,f\n0,1,1,g\n1,1,0,h\n", NAMES),
        ('"a" "b" "c"\n"f" 0 0 1\n"g" 0 1 1\n"h" 1 1 0\n', NAMES),
        (",name,a,b,c\n0,f,0,0,1\n1,g,0,1,1\n2,h,1,1,0\n", NAMES),
        ("001\n011\n110\n", None),
        ("name,labels\nf,001\ng,011\nh,110\n", NAMES),
        ("001,0,0,1\n011,0,1,1\n110,1,1,0\n", ("001", "011", "110")),
        ("00,01,10\n0,0,1\n0,1,1\n1,1,0\n", None),
        ("# saved by NumPy\n# a b c\n0 0 1\n0 1 1\n1 1 0\n# the end\n", None),
        ("# 0,1,2\n0,0,1\n0,1,1\n1,1,0\n", None),
        ("My class\n0 0 1\n0 1 1\n1 1 0\n", None),
        ("Table 1 of my thesis\n0 0 1\n0 1 1\n1 1 0\n\nSource: mine\n", None),
        ("```csv\n0,0,1\n0,1,1\n1,1,0\n```\n", None),
        (",x,y,z\nf,,,X\ng,,x,x\nh,X,X,\n", NAMES),
        (",1,2,3\nf,,,X\ng,,X,X\nh,X,X,\n", NAMES),
        ("id,title,a,b,c\nf,Lake,0,0,1\ng,Lake,0,1,1\nh,Hill,1,1,0\n", NAMES),
        ("name,a,b,c,note\nf,0,0,1\ng,0,1,1,odd\nh,1,1,0,\n", NAMES),
        ("rule,a,b,c,All\nf,0,0,1,1\ng,0,1,1,2\nh,1,1,0,2\nAll,1,2,2,5\n", NAMES),
        ("k,a,b,c\n7,0,0,1\n0,0,1,1\n4,1,1,0\n", ("7", "0", "4")),
        (",,a,b,c\nf,0,0,0,1\nf,1,0,1,1\ng,0,1,1,0\n", ("f 0", "f 1", "g 0")),
        (",0,1,2\n0,0,0,1\n1,0,1,1\n2,1,1,0\n", ("0", "1", "2")),
        ('"[0; 1]",0,0,1\n"[1, 2]",0,1,1\n"é;",1,1,0\n', ("[0; 1]", "[1, 2]", "é;")),
    ],
)
def test_a_class_as_people_save_it(saved, text, names):
    matrix, found = read_hypotheses(saved(text))
    assert matrix.dtype == bool and matrix.tolist() == MATRIX and found == names


@pytest.mark.parametrize("text", ["a,b\n0,1\n1,1\n", "0,1\nFALSE,TRUE\nTRUE,TRUE\n", ",0,1\n0,0,1\n1,1,1\n"])
def test_two_points_with_a_plain_header(saved, text):
    assert read_hypotheses(saved(text))[0].tolist() == [[0, 1], [1, 1]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0,1,x\n0,1,1\n1,1,0\n", "Row 1, column 3 holds 'x'"),
        ("0,0,1\nO,1,1\n1,1,0\n", "Row 2, column 1 holds 'O'"),
        ("a,b,c\n?,?,?\n1,1,0\n", "Row 2, column 1 holds '\\?'"),
        ("a,b,c\n\n0,,1\n1,1,0\n", "Row 3, column 2 holds nothing"),
        ("0,0,1\n0,1\n1,1,0\n", "Row 2, column 3 holds nothing"),
        ("0,0,1\n0,1,1,1\n1,1,0\n", "Row 2, column 4"),
        ("a,b,c,d\n0,0,1\n0,1,1\n", "Row 2, column 4 holds nothing"),
        ("0,0,1\n0,-1,1\n", "Row 2, column 2 .* both 0 and -1"),
        ("0,0,1\n0,0.5,1\n", "Row 2, column 2 holds '0.5'"),
        ("a,b,name\n1,0,f\n0,1,g\n1,1,Total\n", "Row 4 may be the total"),
        ("id,name,a,b\n1,f,1,0\n2,g,0,1\n,Total,1,1\n", "Row 4 may be the total"),
        ("name,a,b\nf,1,-1\ng,-1,1\nh,1,-1\nSum,1,-1\n", "Row 5 may be the total"),
        ("name,a,b\nf,1,0\ng,0,1\nh,,\n", "Row 4, column 2 holds nothing"),
        ("f,1,0\ng,0,1,1\nh,1,1,0\n", "Row 1, column 4 holds nothing"),
        ("all the ones 1 1\nf 0 1\ng 1 0\n", "Row 1, column 5"),
        ("a,b,c\n0,1,Y\n1,1,N\n", "Row 2, column 3 holds 'Y'"),
        ("a,b,score\n0,1,0.3\n1,1,0.4\n", r'Row 2, column 3 .* ignore = \["score"\]'),
        ('a,b,note\n0,1,"oh\n1,1,x\n', "never closed"),
        ("0110\n11\n1000\n", "Row 2, column 1 holds '11'"),
        ("a,b\nX,\n,\nX,X\n", "add a column of names"),
        ("a b\nf X\ng   X\n", "use commas or tabs"),
        ("a,b,c\n", "No row has labels"),
        ("\n\n", "empty"),
        ("a,b\n1,0\n".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_doubtful_class_is_refused_with_its_place(saved, text, message):
    with pytest.raises(InputError, match=f"file.csv: .*{message}"):
        read_hypotheses(saved(text))


@pytest.mark.parametrize(
    "text",
    [
        "0.5,0.375,0.125",
        "0.5\n.375\n1.25e-1\n",
        "\ufeffMasses\r\n\r\nweight\r\n1/2\r\n3 / 8\r\n1/8\r\n",
        "50%;37,5 %;12,5%\n",
        "0,5\n0,375\n0,125\n",
        "weight\n0,5\n0,375\n0,125\n",
        '"0,5","0,375","0,125"\n',
        "a,b,c\n0.5,0.375,0.125\n",
        "1,2,3\n0.5,0.375,0.125\n",
        "point\t1\t2\t3\nweight\t0.5\t0.375\t0.125\n",
        "a;0,5\nb;0,375\nc;0,125\nTotal;1\n",
        "weight,point\n0.5,a\n0.375,b\n0.125,c\n",
        "0,0.5\n1,0.375\n2,0.125\n",
        ",0\n0,0.5\n1,0.375\n2,0.125\n",
        ",0,1,2\n0,0.5,0.375,0.125\n",
        ",0\n2,0.125\n0,0.5\n1,0.375\n",
        '"x"\n"1" 0.5\n"2" 0.375\n"3" 0.125\n',
        '"","Var1","Freq"\n"1",10,0.5\n"2",20,0.375\n"3",30,0.125\n',
        "0.5\n0.375\n0.125\n\nSource: mine\n",
        "# weight\n5.0e-01\n3.75e-01\n1.25e-01\n",
        "none 0.5\nnan 0.375\ntotal 0.125\n",
        "index 0.5\n1984 0.375\n- 0.125\n",
        "rank,word,share\n1,the,0.5\n2,of,0.375\n3,a,0.125\n",
        "a,b,c,Total\n0.5,0.375,0.125,1\n",
    ],
)
def test_weights_as_people_save_them(saved, text):
    assert read_weights(saved(text)) == WEIGHTS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a;1,234\nb;5\n", "Row 1, column 2 .* thousands or decimals"),
        ("1,234\n5\n7\n", "Row 1, column 1 .* thousands or decimals"),
        ("0,5;1.234\n", "Row 1, column 2 .* one decimal mark"),
        ("50%,25,25\n", "Row 1, column 2 .* percentages"),
        ("1,-2,3\n", "Row 1, column 2 .* from 0 up"),
        ("1,1e999,3\n", "Row 1, column 2 .* finite"),
        ("1/0,1,1\n", "Row 1, column 1"),
        ("０．５\n1\n2\n", "Row 1, column 1"),
        ("NaN\n1\n2\n", "Row 1, column 1"),
        ("point,weight\na,\nb,1\nc,2\n", "Row 2, column 2 holds nothing"),
        ("point,weight\na,about 3\nb,1\nc,2\n", "Row 2, 'a, about 3', may be"),
        ("0.1,0.2,0.7\n0.3,0.3,0.4\n", "in column 1 .* or in column 2"),
        ("0,0,0\n", "Every weight is 0"),
    ],
)
def test_doubtful_weights_are_refused_with_their_place(saved, text, message):
    with pytest.raises(InputError, match=f"file.csv: .*{message}"):
        read_weights(saved(text))


@pytest.mark.parametrize("text", ["c,a,b\n0.125,0.5,0.375\n", "c;1/8\na;1/2\nb;3/8\n", "x;1/2\ny;3/8\nz;1/8\n"])
def test_named_weights_follow_the_header_of_the_class(saved, text):
    assert read_weights(saved(text), hypotheses=saved("name,a,b,c\nf,0,0,1\n", "class.csv")) == WEIGHTS


def test_binary_files(tmp_path):
    folder = tmp_path / "a[1]=2"
    folder.mkdir()
    np.save(folder / "class.npy", 2 * np.array(MATRIX) - 1)
    frame = pl.DataFrame(MATRIX, orient="row").insert_column(0, pl.Series("rule", NAMES))
    frame.write_parquet(folder / "class.parquet")
    np.save(folder / "weights.npy", np.array([WEIGHTS]))
    pl.DataFrame({"point": NAMES, "weight": WEIGHTS}).write_parquet(folder / "column.parquet")
    pl.DataFrame([WEIGHTS], orient="row").write_parquet(folder / "row.parquet")

    assert read_hypotheses(folder / "class.npy")[0].tolist() == MATRIX
    matrix, names = read_hypotheses(folder / "class.parquet")
    assert matrix.tolist() == MATRIX and names == NAMES
    for name in ("weights.npy", "column.parquet", "row.parquet"):
        assert read_weights(folder / name) == WEIGHTS


def test_a_missing_label_in_parquet_is_located(tmp_path):
    pl.DataFrame({"a": [True, False], "b": [True, None]}).write_parquet(tmp_path / "class.parquet")
    with pytest.raises(InputError, match="Row 2, column 2"):
        read_hypotheses(tmp_path / "class.parquet")


@pytest.mark.parametrize("read", [read_hypotheses, read_weights])
def test_files_that_are_not_tables(read, saved, tmp_path, monkeypatch):
    np.save(tmp_path / "objects.npy", np.array([[0, None]]), allow_pickle=True)
    monkeypatch.setattr("relsmart.inputs.text.MAX_TEXT_BYTES", 4)
    for path, message in [
        (tmp_path / "absent.csv", "no such file"),
        (saved("1", "book.xlsx"), "Save this file as"),
        (saved("1,0", "text.npy"), "not a .npy file"),
        (saved("", "empty.npy"), "not a .npy file"),
        (tmp_path / "objects.npy", "not a .npy file"),
        (saved("1,0", "text.parquet"), "not a Parquet file"),
        (saved("1,0,1"), "5 bytes"),
    ]:
        with pytest.raises(InputError, match=message):
            read(path)


def test_python_values():
    frame = pl.DataFrame(MATRIX, orient="row")
    for given in (MATRIX, np.array(MATRIX, float), frame, HypothesisClass(MATRIX)):
        assert as_hypotheses(given).tolist() == MATRIX
    for given, message in [([[0, 1], [1]], "differ in length"), ([0, 1], "shape"), ([["0", "1"]], "type")]:
        with pytest.raises(InputError, match=message):
            as_hypotheses(given)


def test_a_point_may_mark_thousands_in_a_file_with_semicolons(saved):
    with pytest.raises(InputError, match=r"Row 2, column 2 holds '1.200'; the point may mark thousands"):
        read_weights(saved("point;w\na;1.200\nb;250\n"))
    assert read_weights(saved("a;1.200\nb;2.5\nc;3\n")) == (1.2, 2.5, 3)
    assert read_weights(saved("a,1.200\nb,250\n")) == (1.2, 250)


@pytest.mark.parametrize(
    ("text", "notice"),
    [
        ("x_3,0.125\nX 2,0.375\nx1,0.5\n", None),
        ("point,weight\n3,0.125\n1,0.5\n2,0.375\n", None),
        ("c,0.5\nb,0.375\na,0.125\n", "by position"),
    ],
)
def test_weights_find_their_points_or_say_that_they_did_not(saved, caplog, text, notice):
    assert read_weights(saved(text), hypotheses=saved("x1,x2,x3\n0,1,1\n", "class.csv")) == WEIGHTS
    assert notice in caplog.text if notice else not caplog.text


def test_percentages_far_from_a_whole_are_pointed_out(saved, caplog):
    read_weights(saved("33%\n33%\n33%\n"))
    assert not caplog.text
    read_weights(saved("10%\n20%\n7%\n"))
    assert "add up to 37%" in caplog.text


def offered_keys(read, path):
    """The keys that the refusal of a file offers, each as a dict."""
    with pytest.raises(InputError, match="may be") as refusal:
        read(path)
    return [tomllib.loads(key) for key in re.findall(r"\((\w+ = [^)]+)\)", str(refusal.value))]


@pytest.mark.parametrize(
    ("text", "readings"),
    [
        ("word,count,year\na,5,1990\nb,3,1801\n", [(5, 3), (1990, 1801)]),
        ("flat,steep\n0.1,0.9\n0.2,0.1\n", [(0.1, 0.2), (0.9, 0.1)]),
        ("0,5\n1,25\n2,25\n", [(0.5, 1.25, 2.25), (5, 25, 25)]),
        ("a 0,5\nb 1,25\n", [(5, 25), (0.5, 1.25)]),
        ("point,weight\n4,0.5\n0,0.2\n1,0.3\n", [(0.5, 0.2, 0.3), (0.2, 0.3, 0.5)]),
        (",point,weight\n2,a,0.5\n1,b,0.3\n0,c,0.2", [(0.5, 0.3, 0.2), (0.2, 0.3, 0.5)]),
        ("a,5\nb,3\nTotal,7\n", [(5, 3), (5, 3, 7)]),
    ],
)
def test_each_key_in_a_refusal_gives_its_reading_of_the_weights(saved, text, readings):
    path = saved(text)
    assert [read_weights(Source(str(path), **key)) for key in offered_keys(read_weights, path)] == readings


@pytest.mark.parametrize(
    ("text", "readings"),
    [
        ("0,1\n1,1\n0,0\n", [["11", "00"], ["01", "11", "00"]]),
        ("name,a,b\nf,1,0\ng,0,1\nTotal,1,1\n", [["10", "01"], ["10", "01", "11"]]),
        (" a b\n0 1 1\n1 0 1\n", [["11", "01"], ["011", "101"]]),
        ("u,v,a\nf,0,1\nf,1,0\ng,0,0\n", [["1", "0", "0"], ["01", "10", "00"]]),
        ("V1\tV2\n1\t1\t0\n", [["10"], ["110"]]),
        ("0\n1\n", [["1"], ["0", "1"]]),
        (",a\n0,1\n1,0\n0,0\n", [["1", "0", "0"], ["01", "10", "00"]]),
    ],
)
def test_each_key_in_a_refusal_gives_its_reading_of_the_class(saved, text, readings):
    path = saved(text)
    matrices = [read_hypotheses(Source(str(path), **key))[0] for key in offered_keys(read_hypotheses, path)]
    assert [["".join(map(str, row)) for row in matrix.astype(int)] for matrix in matrices] == readings


@pytest.mark.parametrize("text", ['"1" 1 0\n', '"V1"\t"V2"\n"1"\t1\t0\n', '"","V1","V2"\n"1",1,0\n'])
def test_the_quotes_of_r_mark_the_number_of_a_single_row(saved, text):
    assert read_hypotheses(saved(text))[0].tolist() == [[1, 0]]
    assert read_weights(saved(text)) == (1, 0)


def test_any_token_may_be_a_word(saved):
    assert read_weights(saved('# 9\nthe 8\n" 7\n, 6\nof 5\n" 4\na 3\nall 2\n')) == (9, 8, 7, 6, 5, 4, 3, 2)


def test_the_heading_0_of_pandas_is_told_from_a_weight_by_the_number_of_points(saved):
    path = saved("0\n0.5\n0.25\n")
    assert read_marginal(path, Points(2)).values == (0.5, 0.25)
    assert read_marginal(path, Points(3)).values == (0, 0.5, 0.25)
    assert read_marginal(saved("a,0\nb,1\nc,1\nTotal,2\n"), Points(3)).values == (0, 1, 1)


def test_the_summary_names_what_was_used_and_skipped(saved):
    found = read_class(saved("Title\nid,title,a,b\nk1,Lake,0,1\nk2,Lake,1,1\nk3,Hill,0,0\n"))
    assert found.summary == (
        "Read file.csv: 3 hypotheses on 2 points (a, b); names from column 'id'; skipped row 1 (text), column 'title'."
    )
    assert read_marginal(saved("point,weight,note\nb,4,ok\na,6,rare\n"), Points(2, found.points)) == (
        (6, 4),
        "Read file.csv: 2 weights from column 'weight'; matched to the points by column 'point'; "
        "skipped column 'note'.",
    )


def test_a_pandas_index_in_parquet_is_never_data(tmp_path):
    def save(columns, index):
        table = pa.table(columns).replace_schema_metadata({"pandas": json.dumps({"index_columns": index})})
        pq.write_table(table, tmp_path / "file.parquet")
        return tmp_path / "file.parquet"

    assert read_weights(save({"w": [5, 20, 30, 45], "k": [3, 1, 0, 2]}, ["k"])) == (30, 20, 45, 5)
    backwards = {"kind": "range", "name": None, "start": 2, "stop": -1, "step": -1}
    assert read_weights(save({"w": [1, 2, 7]}, [backwards])) == (7, 2, 1)
    matrix, names = read_hypotheses(save({"a": [1, 0], "b": [1, 1], "k": [1, 0]}, ["k"]))
    assert (matrix.tolist(), names) == ([[1, 1], [0, 1]], ("1", "0"))


def test_random_tables_come_back_as_they_were_written(saved):
    rng = np.random.default_rng(10)

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    def written(rows):
        title = pick("", "Title\n", "# a comment\n", "The data of my second run of the year\n\n")
        return title + "\n".join(map(pick(",", ";", "\t", " ").join, rows))

    for _ in range(100):
        hypotheses, n = rng.integers(3, 7, 2)
        matrix, weights = rng.integers(2, size=(hypotheses, n)), rng.integers(1, 99, n)
        points, spelling = [f"p{i}" for i in range(n)], pick(("0", "1"), ("-1", "1"), ("no", "yes"), ("0.0", "1.0"))
        name = pick(None, "h{}".format, str)
        rows = [[name(i), *row] if name else row for i, row in enumerate(np.take(spelling, matrix).tolist())]
        path = saved(written([["name"] * bool(name) + points, *rows]), "class.csv")
        assert read_hypotheses(path)[0].tolist() == matrix.tolist()

        columns = [points, list(map(str, weights)), [pick("ok", "rare", "none") for _ in points]]
        table = np.array([["point", "count", "note"], *rng.permutation(np.transpose(columns))])
        text = written(table[:, rng.permutation(3)].tolist())
        assert read_weights(saved(text), hypotheses=path) == tuple(weights), text
