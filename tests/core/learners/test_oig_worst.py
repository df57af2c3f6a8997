import csv
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import linprog

from relsmart_core import InputError, Marginal, Setting
from relsmart_core.classes.weights import FewWeights, members
from relsmart_core.explicit import expected_errors, orient
from relsmart_core.learners import oig_worst
from relsmart_core.registry import find_problem
from relsmart_core.routes.weights.exact import exact_curve

with (Path(__file__).parents[2] / "reference" / "benchmark.csv").open() as table:
    REFERENCE = [row for row in csv.DictReader(table) if row["quantity"] == "oig-worst"]


@pytest.mark.parametrize("row", REFERENCE, ids=lambda row: f"{row['problem']}-{row['m']}")
def test_it_matches_the_reference(row):
    curve = find_problem(row["problem"]).build(Setting(n=int(row["n"]))).learners["oig-worst"]("exact")
    assert max(curve.prepare(int(row["m"])).values) == pytest.approx(float(row["lo"]), abs=1e-9)


@pytest.mark.parametrize("seed", range(20))
def test_it_is_never_kinder_than_oig(seed):
    rng = np.random.default_rng(seed)
    hypotheses, weights, m = rng.random((9, 4)) < 0.5, rng.random(4), int(rng.integers(6))
    kind, worst = (expected_errors(name, hypotheses, m=m, marginal=weights) for name in ("oig", "oig-worst"))
    assert (kind <= worst + 1e-12).all()


def test_it_is_the_worst_orientation_of_the_whole_graph():
    """A square and a lone edge: the square's density lets the edge point wholly away from the target."""
    hypotheses = [[0, 0, 0, 0], [0, 1, 0, 0], [1, 0, 0, 0], [1, 1, 0, 0], [0, 0, 1, 1], [0, 1, 1, 1]]
    expected = np.zeros(6)
    for sample in product(range(4), repeat=3):
        if sorted(sample) != list(sample) or not len((graph := orient(hypotheses, sample)).edges):
            continue
        ends = np.eye(len(graph.out_degrees))[graph.edges]
        slopes, base = (ends[:, 0] - ends[:, 1]).T, ends[:, 1].sum(axis=0)
        most = [
            base[v] - linprog(-slopes[v], slopes, float(graph.density) - base, bounds=(0, 1)).fun for v in graph.vertex
        ]
        expected += np.array(most) / 3 * (6 if len(set(sample)) == 3 else 3) / 4**3
    assert expected_errors("oig-worst", hypotheses, m=2) == pytest.approx(expected)


@pytest.mark.parametrize("weights", [(0, 1), (0, 2, 5), (3,), (1, 2, 6), (0, 3, 4), (6, 7), (2, 7)])
def test_the_formula_in_the_weights_is_exact_or_an_upper_bound_as_it_says(weights):
    weight_class = FewWeights(7, weights)
    listed, needed = members(weight_class), oig_worst._unseen_needed(weight_class)
    formula = exact_curve(weight_class, oig_worst._BY_WEIGHT, oig_worst._OnProfiles())
    for m in range(8):
        value, truth = max(formula.prepare(m).values), expected_errors("oig-worst", listed, m=m).max()
        assert value == pytest.approx(truth) if not needed or m + 1 + needed <= 7 else value >= truth - 1e-12


def test_past_the_proof_a_large_class_is_an_upper_bound_or_refused():
    def curve(marginal):
        return find_problem("minority").build(Setting(10_000, 0.5, marginal)).learners["oig-worst"]("auto")

    assert [curve(Marginal()).route(m).bound for m in (9899, 9900)] == ["none", "upper"]
    with pytest.raises(InputError, match="up to 9899"):
        curve(Marginal("zipf", exponent=1)).route(9900)
