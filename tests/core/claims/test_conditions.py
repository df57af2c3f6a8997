import csv
from pathlib import Path

import pytest

from relsmart_core.claims.conditions import CONDITIONS, in_force_from, threshold

REFERENCE = list(csv.DictReader((Path(__file__).parents[2] / "reference/conditions.csv").open()))


def test_every_reference_condition_is_computed():
    assert [row["condition"] for row in REFERENCE] == list(CONDITIONS)


@pytest.mark.parametrize("beta", [0.05, 0.1, 0.12])
def test_thresholds_match_the_reference(beta):
    for row in REFERENCE:
        text = row[f"beta={beta}"]
        found = threshold(row["condition"], beta)
        assert (f"{found:.2e}" if "e" in text else f"{found:.0f}") == text, row["condition"]


def test_a_threshold_past_the_floats_is_infinite():
    assert threshold("3: xi<1/2", 0.001) == float("inf")  # 2^1000
    assert threshold("3: xi<1/2", 0.002) == pytest.approx(2.0**500, rel=1e-9)


def test_conditions_hold_together_from_the_latest():
    assert in_force_from(["3: Eq6", "3: xi<1/2"], 0.1) == 2307
