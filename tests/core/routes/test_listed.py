import subprocess
import sys
from itertools import product
from math import log, sqrt

import cloudpickle
import numpy as np
import pytest

from relsmart_core.errors import InputError
from relsmart_core.explicit import OIG, HypothesisClass, expected_errors, explicit_instance, hamming_ball, intervals
from relsmart_core.marginals import Marginal
from relsmart_core.protocols import Setting
from relsmart_core.registry import LEARNERS, find_problem, load

ON_SAMPLES = ("majority", "erm", "erm-random", "oig")
SKEWED = Marginal("weights", values=(5, 0, 2, 1), outside=0.2)
CLASS = HypothesisClass(np.random.default_rng(1).random((12, 4)) < 0.5)


def curve(learner, sampler, hypotheses=CLASS, marginal=SKEWED):
    return explicit_instance(hypotheses, Setting(marginal=marginal), label="c").learners[learner](sampler)


def by_definition(learner, matrix, mass, sample):
    """The loss on each target."""
    distance = (matrix[:, None] != matrix) @ mass
    agree = (matrix[:, None, sample] == matrix[:, sample]).all(axis=2)
    if learner == "erm":
        return (distance * agree).max(axis=1)
    if learner == "erm-random":
        return (distance * agree).sum(axis=1) / agree.sum(axis=1)
    if learner == "majority":
        return (matrix != (2 * matrix[:, sample].sum(axis=1) >= len(sample))[:, None]) @ mass
    fits = (OIG(matrix).fit(sample, target[sample]) for target in matrix)
    return abs(np.array([fit.predict(range(len(mass))) for fit in fits]) - matrix) @ mass


@pytest.mark.parametrize("learner", ON_SAMPLES)
@pytest.mark.parametrize("m", [0, 1, 2, 3])
def test_exact_errors_follow_the_definitions(learner, m):
    matrix, mass = np.pad(CLASS.matrix, ((0, 0), (0, 1))), np.array([0.5, 0, 0.2, 0.1, 0.2])
    samples = (np.array(sample, int) for sample in product((0, 2, 3, 4), repeat=m))
    truth = sum(mass[sample].prod() * by_definition(learner, matrix, mass, sample) for sample in samples)
    assert curve(learner, "exact").prepare(m).values == pytest.approx(truth, abs=1e-13)


@pytest.mark.parametrize("learner", ON_SAMPLES)
@pytest.mark.parametrize("m", [0, 1, 3, 6, 12])
def test_sampling_agrees_with_enumeration(learner, m):
    trials, false_alarm = 40_000, 1e-9
    losses = curve(learner, "literal").prepare(m).draw(np.random.default_rng(m), trials)
    assert losses.shape == (trials, len(CLASS)) and 0 <= losses.min() <= losses.max() <= 1
    slack = sqrt(log(2 * len(CLASS) / false_alarm) / (2 * trials))  # Hoeffding, over all targets
    assert losses.mean(axis=0) == pytest.approx(curve(learner, "exact").prepare(m).values, abs=slack)


@pytest.mark.parametrize("learner", ["erm", "erm-random"])
@pytest.mark.parametrize("marginal", [Marginal(), Marginal("zipf", exponent=0.5)], ids=["uniform", "zipf"])
@pytest.mark.parametrize("kind", ["random", "intervals", "ball"])
def test_short_cuts_in_large_cells_change_nothing(learner, marginal, kind):
    """The same samples come three times, so that lists of rivals are built in between."""
    rng, spread = np.random.default_rng(0), np.arange(70) * 34 // 70
    matrix = {
        "random": rng.random((600, 70)) < 0.5,
        "intervals": intervals(34).matrix[:, spread],
        "ball": hamming_ball(34, 2).matrix[:, spread],
    }[kind]
    weights = marginal.weights(70)
    samples = [rng.choice(70, size, replace=False) for size in (0, 1, 2, 3, 5, 7, 9)]
    counts = np.array([np.bincount(sample, minlength=71) for sample in samples])
    truth = np.array([by_definition(learner, matrix, weights, sample) for sample in samples])
    runs = [
        load(LEARNERS[learner]).on_listed.loss(HypothesisClass(matrix), np.append(weights, 0), counts, 0)
        for _ in range(3)
    ]
    assert abs(runs[0] - truth).max() < 1e-13
    assert (runs[0] == runs[1]).all() and (runs[0] == runs[2]).all()


def test_a_rare_point_at_a_huge_sample_size():
    m, rare = 10**12, Marginal("weights", values=(1, 1e-12))
    hypotheses = [[0, 0], [0, 1]]
    assert expected_errors("erm", hypotheses, m=m, marginal=rare) == pytest.approx(1e-12 / np.e, rel=1e-6, abs=0)
    assert expected_errors("oig", hypotheses, m=m, marginal=rare) == pytest.approx(5e-13 / np.e, rel=1e-6, abs=0)
    missed = curve("erm", "literal", hypotheses, rare).prepare(m).draw(np.random.default_rng(0), 40_000) > 0
    assert missed.mean() == pytest.approx(1 / np.e, abs=sqrt(log(2e9) / 80_000))


@pytest.mark.parametrize("learner", [*ON_SAMPLES, "optimal"])
def test_degenerate_cases(learner):
    for hypotheses, marginal in [([[0]], Marginal()), (CLASS, Marginal(outside=1))]:
        for m in (1, 100):
            assert max(curve(learner, "exact", hypotheses, marginal).prepare(m).values) == 0


@pytest.mark.parametrize("learner", [*ON_SAMPLES, "optimal"])
def test_duplicates_change_nothing(learner):
    doubled = np.vstack([CLASS.matrix, CLASS.matrix[:3]])
    first, second = (curve(learner, "auto", hypotheses).prepare(3) for hypotheses in (CLASS, doubled))
    assert first.targets == second.targets and (first.values == second.values).all()


def test_routes():
    large = intervals(60)
    assert curve("oig", "auto").route(10**9).method == "exact"
    assert [curve("erm", "auto", large, Marginal()).route(m).method for m in (1, 30)] == ["exact", "literal"]
    for learner, advice in [("oig", "sampler = 'literal'"), ("optimal", "such as oig")]:
        exact = curve(learner, "exact", intervals(25), Marginal())
        assert all(exact.route(m).method == "exact" for m in range(exact.reach + 1))
        with pytest.raises(InputError, match=advice):
            exact.route(exact.reach + 1)
    for learner, sampler in [("erm", "profile"), ("optimal", "profile")]:
        with pytest.raises(InputError, match='"auto"'):
            curve(learner, sampler)


def test_a_curve_travels():
    original = curve("oig", "literal")
    copies = original, cloudpickle.loads(cloudpickle.dumps(original))
    first, second = (copy.prepare(3).draw(np.random.default_rng(0), 8) for copy in copies)
    assert (first == second).all()


def test_labels_name_the_marginal_and_family_but_not_the_size():
    def label(**setting):
        return find_problem("thresholds").build(Setting(**setting)).label

    assert label(n=3) == label(n=5)
    assert (
        len({label(n=4), label(n=4, family="subsets"), label(n=4, family=(SKEWED,)), label(n=4, marginal=SKEWED)}) == 4
    )


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        (Setting(n=10**40), "at most"),
        (Setting(n=3, marginal=SKEWED), "4 weights"),
        (Setting(n=3, family=(SKEWED,)), "4 weights"),
        (Setting(n=3, family="subset"), "subsets"),
        (Setting(n=30, family="subsets"), "at most 12"),
    ],
)
def test_bad_settings(setting, message):
    with pytest.raises(InputError, match=message):
        find_problem("intervals").build(setting)


def test_planning_loads_no_solver():
    script = """
import sys
from relsmart_core.explicit.problems import INTERVALS, Setting
instance = INTERVALS.build(Setting(n=5, family="subsets"))
for build in [*instance.learners.values(), *instance.certifiers.values()]:
    build("auto").route(7)
print(sorted({"numba", "scipy.optimize", "scipy.stats"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


def test_equal_and_unequal_masses_share_their_compiled_code():
    """Two versions of a kernel could be swapped in Numba's cache, and the masses silently ignored."""
    from relsmart_core.kernels import erm

    for learner, marginal in product(("erm", "erm-random"), (Marginal(), SKEWED)):
        curve(learner, "literal", marginal=marginal).prepare(2).draw(np.random.default_rng(0), 2)
    assert [len(kernel.signatures) for kernel in (erm.farthest_consistent, erm.mean_consistent)] == [1, 1]
