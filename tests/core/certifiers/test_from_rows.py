"""The certificate from unlabelled rows, on populations that are known."""

from itertools import combinations, combinations_with_replacement

import numpy as np
import pytest
from numpy.random import default_rng
from scipy.stats import multinomial

from relsmart_core import Marginal
from relsmart_core.certifiers import from_rows
from relsmart_core.certifiers.from_rows import labels_needed
from relsmart_core.classes.on_points import HALFSPACES, STUMPS
from relsmart_core.explicit import expected_errors, orient


def test_averaged_over_all_sets_of_rows_it_bounds_the_populations_error():
    """Drawing the subsets with replacement would fall below the error here."""
    population, mass = np.array([[0.0], [1], [2]]), [0.5, 0.3, 0.2]
    mean = np.zeros(4)
    for sample in map(list, combinations_with_replacement(range(3), 4)):
        averages = labels_needed(default_rng(0), STUMPS, population[sample], [0.1])[1]
        mean += multinomial.pmf(np.bincount(sample, minlength=3), 4, mass) * np.array([a.mean for a in averages])
    stumps, marginal = STUMPS.on(population, "x"), Marginal("weights", values=tuple(mass))
    errors = [expected_errors("oig", stumps, m=labels, marginal=marginal).max() for labels in range(4)]
    assert (mean >= np.array(errors) - 1e-12).all()
    assert mean[1] == pytest.approx((1 - np.square(mass).sum()) / 2)  # a coin, unless the two draws are equal


def test_on_a_line_it_is_one_over_the_number_of_rows_drawn():
    """Stumps on k distinct points form a cycle, whose density is 1."""
    needs, averages = labels_needed(default_rng(0), STUMPS, np.arange(3000.0)[:, None], [0.22])
    assert [average.mean for average in averages[1:]] == pytest.approx([1 / (a.labels + 1) for a in averages[1:]])
    assert (needs[0].labels, needs[0].labels_any) == (4, 9) and 4 <= needs[0].labels_95 <= 5


@pytest.mark.parametrize("on_all", [10**4, 0])
def test_its_bounds_hold_the_average_over_every_subset(monkeypatch, on_all):
    monkeypatch.setattr(from_rows, "_MAX_ON_ALL", on_all)
    rows = np.array([[0, 0], [0, 1], [1, 0], [1, 1], [2, 2.0]])
    point = np.array([0, 0, 0, 0, 1, 1, 2, 2, 3, 3, 4])
    hypotheses = HALFSPACES.on(rows, "ab")
    sampled = [a for a in labels_needed(default_rng(0), HALFSPACES, rows[point], [0.45])[1] if not a.exact]
    assert sampled
    for average in sampled:
        exact = np.mean([float(orient(hypotheses, each).error) for each in combinations(point, average.labels + 1)])
        assert average.lo <= exact <= average.hi


def test_a_few_lucky_rows_give_no_confidence():
    (need,), _ = labels_needed(default_rng(0), STUMPS, np.zeros((4, 1)), [0.05])
    assert need.labels == 1 and need.labels_95 == need.labels_any == 39
