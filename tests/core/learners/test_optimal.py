from itertools import product

import numpy as np
import pytest
from numpy.random import default_rng

from relsmart_core import InputError, Marginal, Setting
from relsmart_core.explicit import HypothesisClass, explicit_instance, optimal
from relsmart_core.learners.optimal import _bracket
from relsmart_core.registry import find_problem
from relsmart_core.solvers.priors import bayes_error, bayes_lower_bound
from tolerances import mean_slack


@pytest.mark.parametrize("seed", range(4))
def test_the_bracket_holds_the_programs_value(seed):
    rng = default_rng(seed)
    hypotheses, marginal = rng.random((14, 6)) < 0.4, Marginal("weights", values=tuple(rng.random(6)), outside=0.1)
    cell = explicit_instance(hypotheses, Setting(marginal=marginal), label="c").learners["optimal"]("literal")
    cell, truth = cell.prepare(2 * seed), optimal(hypotheses, m=2 * seed, marginal=marginal).error
    losses = cell.draw(rng, 20_000)
    assert cell.at_least <= truth <= (losses.mean(axis=0) + mean_slack(losses)).max()
    assert losses.mean(axis=0).max() - cell.at_least < 0.02


def test_past_the_program_a_cell_is_a_bracket_that_repeats():
    curve = find_problem("intervals").build(Setting(n=20)).learners["optimal"]("auto")
    assert [(curve.route(m).method, curve.route(m).bound) for m in (1, 3)] == [("exact", "none"), ("literal", "upper")]
    cell = curve.prepare(3)
    assert 0 < cell.draw(default_rng(0), 8000).mean(axis=0).max() - cell.at_least < 0.02
    _bracket.cache_clear()
    assert curve.prepare(3).at_least == cell.at_least


def test_a_class_past_the_bracket_is_refused():
    with pytest.raises(InputError, match="too large for optimal"):
        find_problem("intervals").build(Setting(n=500)).learners["optimal"]("auto")


@pytest.mark.parametrize("m", range(3))
def test_the_bayes_error_matches_its_definition_across_words(m):
    rng, points = default_rng(m), [0, 5, 63, 64, 69]
    hypotheses, prior, mass = HypothesisClass(rng.random((9, 70)) < 0.5), rng.dirichlet(np.ones(9)), np.zeros(71)
    prior[:2], mass[points] = (0, prior[0] + prior[1]), rng.dirichlet(np.ones(5))
    labels, expected = hypotheses.matrix, 0
    for sample, seen in product(map(list, product(points, repeat=m)), product((0, 1), repeat=m)):
        weights = prior * (labels[:, sample] == seen).all(axis=1)
        expected += mass[sample].prod() * np.minimum(weights @ labels, weights @ ~labels) @ mass[:-1]
    assert bayes_error(hypotheses, prior, mass, m) == pytest.approx(expected)
    assert expected - 0.03 < bayes_lower_bound(rng, hypotheses, prior, mass, m, trials=4000) < expected
