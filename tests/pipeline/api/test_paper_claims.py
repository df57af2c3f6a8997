from math import log

import polars as pl
import pytest

import relsmart

INEXACT = {"Lemma 3.5, OIG", "Fact C.4", "Equation 4, next sentence", "Equation 10", "Corollary 5.1"}
INEXACT |= {"Theorem 5.3, guessing"}
NUMBERED = (
    "Theorem 3.1|Theorem 3.2|Lemma 3.4|Lemma 3.5|Remark 3.6|Lemma 3.7|Theorem 4.1|Lemma 4.2|Lemma 4.3|Lemma 4.4|"
    "Lemma 4.5|Corollary 5.1|Theorem 5.2|Theorem 5.3|Corollary 5.4|Remark A.4|Lemma B.2|Lemma B.3|Lemma B.4|"
    "Lemma C.1|Lemma C.3|Fact C.4|Lemma E.1|Singleton example|Parity example"
)


def by_claim(table):
    return {row["claim"]: row for row in table.iter_rows(named=True)}


@pytest.fixture(scope="module")
def default():
    return by_claim(relsmart.claims())


def test_at_the_defaults_all_holds_but_the_known_slips(default):
    assert {name.partition(",")[0] for name in default} >= set(NUMBERED.split("|"))
    for name, row in default.items():
        assert row["verdict"] == ("inexact as printed" if name in INEXACT else "holds"), name


def test_values_known_from_elsewhere(default):
    assert default["Lemma 3.5, OIG"]["value"] == pytest.approx(0.5 - 0.5e-5, abs=1e-10)
    assert default["Fact C.4"]["value"] == 1.5
    assert default["Equation 4"]["value"] == pytest.approx(1e5 / (18 * 64 * log(2e5)))
    assert default["Equation 4, next sentence"]["value"] == pytest.approx(1 / 4)
    assert default["Theorem 3.1, exponent"]["value"] == pytest.approx(95 / 65, abs=1e-4)  # ERM needs M samples
    assert default["Singleton example"]["value"] == 9
    assert default["Lemma 3.4"]["from_n"] == pytest.approx(3.49e94, rel=0.005)
    assert default["Lemma 4.2, supersets"]["from_n"] == pytest.approx(7.69e89, rel=0.005)
    three = default["Corollary 5.4, three points"]
    assert (three["value"], three["bound"]) == pytest.approx((3 / 65, 3 / 169), abs=1e-6)
    assert " 0 for the uniform marginal, 3/65 " in three["detail"]


@pytest.mark.parametrize(
    ("n", "beta", "lemma", "exponent"),
    [
        (1000, 0.05, "vacuous at this size", "not yet in force"),
        (1e60, 0.05, "not yet in force", "not yet in force"),
        ("1e60", 0.1, "holds", "vacuous at this size"),
    ],
)
def test_verdicts_change_with_n_and_beta(n, beta, lemma, exponent):
    rows = by_claim(relsmart.claims(n=n, beta=beta))
    assert rows["Lemma 3.4"]["verdict"] == rows["Lemma 4.4"]["verdict"] == lemma
    assert rows["Theorem 3.1, exponent"]["verdict"] == exponent


def test_the_table_is_written_and_repeats(tmp_path, default):
    table = relsmart.claims(out=tmp_path / "new")
    assert pl.read_parquet(tmp_path / "new/claims.parquet").equals(table)
    assert by_claim(table) == default


@pytest.mark.parametrize("n", [1, 1e101, 2.5, "many", [10, 20], [], None, True])
def test_a_bad_n_is_refused(n):
    with pytest.raises(relsmart.InputError, match=r"^n: |Got n = "):
        relsmart.claims(n=n)


@pytest.mark.parametrize("beta", [0, 0.125, -1, float("nan"), "0.1", None])
def test_a_bad_beta_is_refused(beta):
    with pytest.raises(relsmart.InputError, match="between 0 and 1/8"):
        relsmart.claims(beta=beta)
