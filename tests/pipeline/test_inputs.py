import numpy as np
import polars as pl
import pytest

from relsmart.inputs import as_hypotheses, read_hypotheses, read_weights, sheets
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
        ("0,1\n1,1\n0,0\n", "Row 1, column 1 .* may be a hypothesis"),
        ("0,1,x\n0,1,1\n1,1,0\n", "Row 1, column 3 holds 'x'"),
        ("0,0,1\nO,1,1\n1,1,0\n", "Row 2, column 1 holds 'O'"),
        ("a,b,c\n?,?,?\n1,1,0\n", "Row 2, column 1 holds '\\?'"),
        ("a,b,c\n\n0,,1\n1,1,0\n", "Row 3, column 2 holds nothing"),
        ("0,0,1\n0,1\n1,1,0\n", "Row 2, column 3 holds nothing; the table has 3"),
        ("0,0,1\n0,1,1,1\n1,1,0\n", "Row 2, column 4"),
        ("a,b,c,d\n0,0,1\n0,1,1\n", "Row 1, column 4"),
        ("0,0,1\n0,-1,1\n", "Row 2, column 2 .* both 0 and -1"),
        ("0,0,1\n0,0.5,1\n", "Row 2, column 2 holds '0.5'"),
        ("name,a,b\nf,1,0\ng,0,1\nTotal,1,1\n", "Row 4, column 1 .* or the total"),
        ("a,b,name\n1,0,f\n0,1,g\n1,1,Total\n", "Row 4, column 3 .* or the total"),
        ("id,name,a,b\n1,f,1,0\n2,g,0,1\n,Total,1,1\n", "Row 4, column 2 .* or the total"),
        ("name,a,b\nf,1,-1\ng,-1,1\nh,1,-1\nSum,1,-1\n", "Row 5, column 1 .* or the total"),
        ("a,b,c\n", "no row has labels"),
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
    ],
)
def test_weights_as_people_save_them(saved, text):
    assert read_weights(saved(text)) == WEIGHTS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a;1,234\nb;5\n", "Row 1, column 2 .* thousands or decimals"),
        ("1,234\n5\n7\n", "Row 1, column 1 .* thousands or decimals"),
        ("0,5\n1,25\n2,25\n", "Row 1, column 1 .* decimal comma or two columns"),
        ("0,5;1.234\n", "Row 1, column 2 .* one decimal mark"),
        ("50%,25,25\n", "Row 1, column 2 .* percentages"),
        ("1,-2,3\n", "Row 1, column 2 .* from 0 up"),
        ("1,1e999,3\n", "Row 1, column 2 .* finite"),
        ("1/0,1,1\n", "Row 1, column 1"),
        ("０．５\n1\n2\n", "Row 1, column 1"),
        ("NaN\n1\n2\n", "Row 1, column 1"),
        ("point,weight\na,\nb,1\nc,2\n", "Row 2, column 2 holds nothing"),
        ("point,weight\na,about 3\nb,1\nc,2\n", "Row 2, column 2 holds 'about 3'"),
        ("point,weight\n4,0.5\n0,0.2\n1,0.3\n", "Row 2, column 1 .* in order"),
        ("0.1,0.2,0.7\n0.3,0.3,0.4\n", "Row 1, column 1 .* one row or column"),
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
    monkeypatch.setattr(sheets, "MAX_TEXT_BYTES", 4)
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


def test_a_shuffled_index_does_not_reorder_named_weights(saved):
    with pytest.raises(InputError, match="in order"):
        read_weights(saved(",point,weight\n2,a,0.5\n1,b,0.3\n0,c,0.2"))
