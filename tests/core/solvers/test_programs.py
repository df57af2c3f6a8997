from itertools import product

import numpy as np
import pytest
from scipy.optimize import linprog

from relsmart_core.errors import InputError
from relsmart_core.explicit import (
    HypothesisClass,
    best_certifiable,
    cover_size,
    excess,
    expected_errors,
    explicit_instance,
    hamming_ball,
    intervals,
    least_excess,
    optimal,
    thresholds,
)
from relsmart_core.marginals import Marginal
from relsmart_core.protocols import Setting
from relsmart_core.sampling.counts import masses

SUBSETS_OF_THREE = [Marginal("weights", values=row) for row in product((1, 0), repeat=3) if any(row)]


def random_case(seed):
    """Small whole weights give marginals that are partly proportional and partly off each other's support."""
    rng = np.random.default_rng(seed)
    weights = rng.integers(3, size=(3, 3)) + np.eye(3, dtype=int)
    family = [Marginal("weights", values=tuple(row), outside=rng.choice([0, 0, 0.25])) for row in weights.tolist()]
    return HypothesisClass(rng.random((6, 3)) < 0.5), family, int(rng.integers(4))


def certifiable_by_definition(hypotheses, family, m):
    """The program over ordered samples, with no statistic and no symmetry."""
    matrix = np.pad(hypotheses.matrix, ((0, 0), (0, 1)))
    samples = list(product(range(4), repeat=m))
    index = {sample: i for i, sample in enumerate(samples)}
    for sample, target, x in product(samples, matrix, range(4)):
        index.setdefault((sample, tuple(target[list(sample)]), x), len(index))
    rows, limits = [], []
    for mass, target in product([masses(marginal, 3) for marginal in family], matrix):
        rows.append(np.zeros(len(index)))
        limits.append(-mass @ target)
        for sample in samples:
            chance = mass[list(sample)].prod()
            rows[-1][index[sample]] = -chance
            for x in range(4):
                rows[-1][index[sample, tuple(target[list(sample)]), x]] += chance * mass[x] * (1 - 2 * target[x])
    cost = np.zeros(len(index))
    cost[: len(samples)] = -rows[0][: len(samples)]
    return linprog(cost, rows, limits, bounds=(0, 1)).fun


@pytest.mark.parametrize("seed", range(25))
def test_the_reduced_program_equals_the_full_one(seed):
    hypotheses, family, m = random_case(seed)
    found = best_certifiable(hypotheses, m=m, marginal=family[0], family=family[1:])
    assert found.error == pytest.approx(certifiable_by_definition(hypotheses, family, m), abs=1e-7)


@pytest.mark.parametrize("seed", range(12))
def test_the_certifier_found_is_sound_for_the_learner_found(seed):
    hypotheses, family, m = random_case(seed)
    found = best_certifiable(hypotheses, m=m, marginal=family[0], family=family[1:])
    for marginal in family:
        instance = explicit_instance(hypotheses, Setting(marginal=marginal), label="c")
        (mean,) = instance.plug_certifier(found.certifier, "exact").prepare(m).values
        errors = expected_errors(found.learner, hypotheses, m=m, marginal=marginal)
        assert errors.max() <= mean + 1e-7
        if marginal is family[0]:
            assert mean == pytest.approx(found.error, abs=1e-9)
            assert errors == pytest.approx(found.errors, abs=1e-9)


@pytest.mark.parametrize("seed", range(12))
def test_no_learner_beats_the_programs(seed):
    hypotheses, family, m = random_case(seed)
    floor = optimal(hypotheses, m=3 * m, marginal=family[0]).error
    least = least_excess(hypotheses, m=m, family=family)
    assert excess(least.learner, hypotheses, m=m, family=family).worst == pytest.approx(least.worst, abs=1e-9)
    for learner in ("majority", "erm", "erm-random", "oig"):
        assert floor <= expected_errors(learner, hypotheses, m=3 * m, marginal=family[0]).max() + 1e-7
        assert least.worst <= excess(learner, hypotheses, m=m, family=family).worst + 1e-7


def test_excess_names_its_marginal_and_falls_with_more_draws():
    """With no draws majority answers 1, so on the zero target it errs fully; a coin certifies a half."""
    family = [Marginal("weights", values=(1, 0)), Marginal("weights", values=(0, 1))]
    found = excess("majority", [[0, 0], [0, 1]], m=0, family=family)
    assert found.worst == pytest.approx(0.5) and found.errors.tolist() == [1, 1]
    assert excess("majority", [[0, 0], [0, 1]], m=0, family=family, learner_m=1).worst == pytest.approx(-0.5)
    assert excess("majority", [[0, 1], [1, 1]], m=0, family=family).worst_marginal == family[0]


@pytest.mark.parametrize(("marginal", "sizes"), [(Marginal(), (8, 40, 10**6)), (Marginal("zipf", exponent=1), (4, 30))])
def test_a_larger_family_certifies_less_even_at_large_m(marginal, sizes):
    previous = 1.0
    for m in sizes:
        error = best_certifiable(intervals(4), m=m, marginal=marginal, family="subsets").error
        assert optimal(intervals(4), m=m, marginal=marginal).error - 1e-7 <= error < previous
        previous = error


def test_a_wrong_answer_from_the_solver_is_caught(monkeypatch):
    monkeypatch.setattr("scipy.optimize.linprog", lambda c, **options: linprog(-c, **options))
    with pytest.raises(ArithmeticError):
        optimal(thresholds(3), m=2)


def test_a_table_is_for_one_sample_size():
    with pytest.raises(InputError, match="samples of 2"):
        optimal(thresholds(3), m=2).learner.fit([0], [1])


def test_nearly_equal_weights_give_the_uniform_value():
    cube = hamming_ball(3, 3)
    near = best_certifiable(cube, m=2, marginal=[0.33333333, 0.33333333, 0.33333334], family="subsets")
    assert near.error == pytest.approx(certifiable_by_definition(cube, SUBSETS_OF_THREE, 2), abs=1e-6)


@pytest.mark.parametrize("seed", range(40))
def test_a_slight_change_of_weights_changes_the_value_slightly(seed):
    """Equal weights become nearly equal and zeros become tiny, on which the solver's first setting can stall."""
    rng = np.random.default_rng(seed)
    hypotheses = [hamming_ball(3, 3), intervals(3), thresholds(3)][seed % 3]
    plain, m = SUBSETS_OF_THREE[rng.choice([0, 0, 1, 3, 6])], int(rng.integers(1, 4))
    weights = plain.values + 10 ** -rng.uniform(7.5, 11) * rng.random(3)
    found = best_certifiable(hypotheses, m=m, marginal=weights, family="subsets")
    assert found.error == pytest.approx(certifiable_by_definition(hypotheses, [plain, *SUBSETS_OF_THREE], m), abs=1e-6)


@pytest.mark.parametrize("given", [[5, 3, 2], np.array([0.5, 0.3, 0.2]), {"kind": "weights", "values": [5, 3, 2]}])
def test_a_marginal_may_be_given_as_its_weights(given):
    """On the cube, a learner can only guess on a new point, and the worst ERM errs on it."""
    cube, unseen = hamming_ball(3, 3), sum(p * (1 - p) ** 2 for p in (0.5, 0.3, 0.2))
    assert optimal(cube, m=2, marginal=given).error == pytest.approx(unseen / 2)
    assert expected_errors("erm", cube, m=2, marginal=given) == pytest.approx(unseen)
    assert cover_size([[0, 0, 0], [0, 0, 1]], radius=0.25, marginal=given).upper == 1
    for family in ([given], given):
        assert best_certifiable(cube, m=2, marginal=given, family=family).error == pytest.approx(unseen / 2)
        assert excess("erm", cube, m=2, family=family).worst == pytest.approx(unseen / 2)
        assert least_excess(cube, m=2, family=family).worst == pytest.approx(0, abs=1e-7)


@pytest.mark.parametrize("given", [0.5, [1, 2], [], [[1, 2, 3]], [1, -1, 1], ["a", "b", "c"], "zipf", {"a": 1}, {1, 2}])
def test_anything_else_is_refused_as_a_marginal(given):
    with pytest.raises(InputError):
        optimal(thresholds(3), m=2, marginal=given)
