"""The explicit route against values that were computed independently."""

import csv
import json
from fractions import Fraction
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import pytest

from relsmart_core.explicit import best_certifiable, explicit_instance, least_excess
from relsmart_core.marginals import Marginal
from relsmart_core.protocols import Setting
from relsmart_core.registry import find_problem

REFERENCE = Path(__file__).parents[2] / "reference"
ERRORS = list(csv.DictReader((REFERENCE / "errors.csv").read_text().splitlines()))


def with_weights(n, weights):
    return [row for row in product((0, 1), repeat=n) if sum(row) in weights]


@cache
def instance(problem, n, minority=0):
    if problem in ("thresholds", "intervals"):
        return find_problem(problem).build(Setting(n=n))
    weights = {
        "minority": (0, minority, n - minority),
        "singletons": (0, 1),
        "parity": range(0, n + 1, 2),
        "cube": range(n + 1),
    }
    return explicit_instance(with_weights(n, weights[problem]), Setting(), label=problem)


@pytest.mark.parametrize("row", ERRORS, ids=lambda row: "-".join(list(row.values())[:-1]))
def test_reference_errors(row):
    curve = instance(row["problem"], int(row["n"]), int(row["M"] or 0)).learners[row["learner"]]("exact")
    assert max(curve.prepare(int(row["m"])).values) == pytest.approx(float(row["error"]), abs=1e-10)


@pytest.mark.parametrize("case", json.loads((REFERENCE / "certifiable.json").read_text()), ids=lambda c: c["name"])
def test_reference_certifiable_errors(case):
    marginal = Marginal("weights", values=tuple(case["target"]))
    for nested in case["nested_families"]:
        family = tuple(Marginal("weights", values=tuple(float(Fraction(x)) for x in row)) for row in nested["family"])
        setting = Setting(marginal=marginal, family=family)
        curve = explicit_instance(case["class_matrix"], setting, label="c").certifiers["best"]("auto")
        assert curve.prepare(case["m"]).values == pytest.approx([nested["value"]], abs=1e-9)


@pytest.mark.parametrize(
    ("family", "worst"),
    [([Marginal()], 0), ([Marginal(), Marginal("weights", values=(1, 1, 0))], 3 / 65), ("subsets", 3 / 169)],
)
def test_the_least_excess_is_not_monotone_in_the_family(family, worst):
    assert least_excess(with_weights(3, (1, 2)), m=1, family=family).worst == pytest.approx(worst, abs=1e-9)


@pytest.mark.parametrize("m", [0, 1, 7, 60, 2000])
def test_nothing_can_be_learned_about_the_cube(m):
    """Off the sample a coin is best, and on it every sensible learner is right."""
    unseen = (1 - 1 / 5) ** m
    for learner, share in {"erm": 1, "erm-random": 0.5, "oig": 0.5, "optimal": 0.5}.items():
        values = instance("cube", 5).learners[learner]("exact").prepare(m).values
        assert max(values) == pytest.approx(share * unseen, rel=1e-9, abs=0)
    assert best_certifiable(with_weights(5, range(6)), m=m, family=None).error == pytest.approx(unseen / 2)


@pytest.mark.parametrize("problem", ["singletons", "parity", "cube"])
@pytest.mark.parametrize("learner", ["majority", "erm", "oig"])
def test_the_weight_formulas_agree(problem, learner):
    formula = find_problem(problem).build(Setting(n=7)).learners[learner]("exact")
    listed = instance(problem, 7).learners[learner]("exact")
    for m in (0, 1, 4, 9, 20):
        assert np.max(listed.prepare(m).values) == pytest.approx(np.max(formula.prepare(m).values), abs=1e-11)
