import csv
from itertools import product
from pathlib import Path

import numpy as np
import pytest

from relsmart_core import InputError, Marginal, Setting
from relsmart_core.claims.literal import mean_certificates, worst_errors
from relsmart_core.explicit import (
    HypothesisClass,
    best_certifiable,
    expected_errors,
    explicit_instance,
    hamming_ball,
    least_excess,
    optimal,
    thresholds,
)
from relsmart_core.registry import find_problem
from relsmart_core.solvers import every_marginal
from relsmart_core.solvers.bernstein import Basis

with (Path(__file__).parents[2] / "reference" / "benchmark.csv").open() as table:
    REFERENCE = [row for row in csv.DictReader(table) if row["quantity"] == "best on all"]


def marginals_on(rng, points):
    """A lattice with the faces of the simplex, and random marginals near them and inside."""
    lattice = np.array([row for row in product(range(5), repeat=points) if any(row)])
    weights = np.vstack([lattice, rng.dirichlet(np.full(points, 0.3), 2000), rng.dirichlet(np.full(points, 3), 2000)])
    return weights / weights.sum(axis=1, keepdims=True)


@pytest.mark.parametrize("row", REFERENCE, ids=lambda row: f"{row['problem']}-{row['m']}")
def test_the_ends_are_close_and_meet_the_reference(row):
    curve = find_problem(row["problem"]).build(Setting(n=int(row["n"]), family="all")).certifiers["best"]("auto")
    cell = curve.prepare(int(row["m"]))
    lo, (hi,) = cell.at_least, cell.values
    assert lo <= hi <= lo + 0.005 and lo <= float(row["hi"]) and float(row["lo"]) <= hi
    assert curve.route(3).bound == "upper" and not curve.restricted


@pytest.mark.parametrize("seed", range(12))
def test_the_pair_is_sound_by_brute_force_and_a_shaved_copy_is_not(seed):
    rng, m = np.random.default_rng(seed), seed % 4
    hypotheses, weights = HypothesisClass(rng.random((6, 3)) < 0.5), rng.dirichlet(np.ones(3)) * [1, 1, seed % 5 > 0]
    marginal = Marginal("weights", values=tuple(weights), outside=0.2 * (seed % 3 == 0))
    best = best_certifiable(hypotheses, m=m, marginal=marginal, family="all")

    own = np.append(marginal.weights(3), marginal.outside)
    marginals = np.vstack([own, marginals_on(rng, 4)])  # the last point is the outside
    errors = worst_errors(best.learner, np.pad(hypotheses.matrix, ((0, 0), (0, 1))), marginals, m)
    rates = mean_certificates(lambda points: best.certifier(np.where(points == 3, -1, points)), marginals, m)
    assert (errors <= rates + 1e-12).all() and not (errors <= 0.8 * rates).all()
    assert rates[0] == pytest.approx(best.hi) and best.hi == best.error <= best.lo + 0.005
    assert best.errors == pytest.approx(expected_errors(best.learner, hypotheses, m=m, marginal=marginal), abs=1e-9)
    assert optimal(hypotheses, m=m, marginal=marginal).lo <= best.lo + 1e-6
    assert best_certifiable(hypotheses, m=m, marginal=marginal, family="subsets").lo <= best.hi


@pytest.mark.parametrize("limit", ["_ROUNDS", "_SEARCH_EFFORT"])
def test_work_cut_short_gives_wider_ends_that_are_still_true(monkeypatch, limit):
    hypotheses, marginals = thresholds(3), marginals_on(np.random.default_rng(0), 3)
    close = best_certifiable(hypotheses, m=2, family="all")
    monkeypatch.setattr(every_marginal, limit, 1)
    wide = best_certifiable(hypotheses, m=2, family="all")
    assert wide.lo <= close.hi < wide.hi
    errors = worst_errors(wide.learner, hypotheses.matrix, marginals, 2)
    assert (errors <= mean_certificates(wide.certifier, marginals, 2)).all()


def test_the_search_finds_a_dip_that_no_corner_shows():
    """(2p − q)² − 0.01 has its least value at p = 1/3, which halving never reaches."""
    found = Basis(2, 2).search(np.array([[4.0, -2, 1]]) - 0.01, tolerance=1e-4, effort=10**6)
    assert -0.014 < found.least <= -0.01 and found.marginals[0] == pytest.approx([1 / 3, 2 / 3], abs=0.02)


def test_one_point_needs_no_search():
    assert best_certifiable([[0], [1]], m=0, family="all").hi == pytest.approx(0.5, abs=1e-6)


def test_what_is_too_large_or_cannot_be_listed_is_refused():
    with pytest.raises(InputError, match="m up to"):
        best_certifiable(hamming_ball(4, 4), m=1000, family="all")
    with pytest.raises(InputError, match="fewer points"):
        explicit_instance(thresholds(50), Setting(family="all"), label="c").certifiers["best"]("auto")
    with pytest.raises(InputError, match="cannot be listed"):
        least_excess(thresholds(3), m=1, family="all")
