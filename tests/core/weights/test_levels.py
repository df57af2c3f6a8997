"""The weight problems under marginals of levels, and `sparse`."""

from math import exp

import numpy as np
import pytest
from numpy.random import default_rng

from relsmart_core import Exact, Marginal, Setting
from relsmart_core.certifiers.on_levels import Collisions
from relsmart_core.classes.constructions import ByWeight
from relsmart_core.classes.weights import FewWeights, WeightRuns
from relsmart_core.instances import instance_of
from relsmart_core.registry import find_problem
from relsmart_core.sampling.literal import colliding_pairs, point_sampler
from relsmart_core.weights.problems import repeat_certifier
from tolerances import mean_slack

TWO_LEVEL = Marginal("two-level", heavy=0.1, mass=0.5)


def build(problem, n, beta=0.5, marginal=TWO_LEVEL):
    return find_problem(problem).build(Setting(n=n, beta=beta, marginal=marginal))


def values(curve, m, trials=2):
    cell = curve.prepare(m)
    return np.array([cell.values] * 2) if isinstance(cell, Exact) else cell.draw(default_rng(1), trials)


@pytest.mark.parametrize("problem", ["minority", "sparse", "singletons", "parity", "cube"])
@pytest.mark.parametrize(
    ("n", "marginal"),
    [
        (10**100, TWO_LEVEL),
        (10**13, Marginal(outside=0.1)),
        (10**8, Marginal(outside=1)),
        (10**30, Marginal("levels", levels=[(5, 0.2), (0.5, 0.8)])),
        (10**9, Marginal("zipf", exponent=1)),
    ],
)
@pytest.mark.filterwarnings("error")
def test_levels_work_at_any_size(problem, n, marginal):
    instance, defaults = build(problem, n, 0.1, marginal), find_problem(problem)
    assert instance.label.endswith("in steps") == (marginal.kind == "zipf")
    for name in (*defaults.learners, *defaults.certifiers):
        curve = {**instance.learners, **instance.certifiers}[name]("auto")
        for m in (0, instance.horizon, curve.reach):
            found = values(curve, m)
            assert curve.reach == 10**300 and ((found >= 0) & (found <= 1)).all()


@pytest.mark.parametrize(("n", "beta", "m"), [(10**8, 0.25, 10**4), (10**100, 0.02, 10**50)])
def test_repeat_passes_with_the_birthday_chance(n, beta, m):
    """With a small β the prefix is about √n long, so repeats are neither rare nor sure."""
    rule, curve = repeat_certifier(n, beta).rule(m), build("minority", n, beta).certifiers["repeat"]("auto")
    passing, outputs = exp(-(rule.prefix**2) / n / 2 * (0.25 / 0.1 + 0.25 / 0.9)), values(curve, m, 40_000)
    assert abs(outputs.mean() - 1 + (1 - rule.value) * passing) < mean_slack(outputs) < (1 - passing) / 2


def test_the_bounds_on_collisions_hold_and_decide_the_papers_test():
    n, draws = 10**5, 300
    pairs = colliding_pairs(point_sampler(TWO_LEVEL, n)(default_rng(0), 3000, draws))[:, None]
    for most in (0, 1, 3):
        low, high = Collisions(TWO_LEVEL.levels_at(n)).at_most(draws, most)
        passed = (pairs <= most) * 1.0
        assert low - mean_slack(passed) <= passed.mean() <= high + mean_slack(passed) and high - low < 0.1
    nearly_uniform = Marginal("two-level", heavy=0.5, mass=0.5 + 1e-9, outside=1e-40)
    for marginal, rate in ((TWO_LEVEL, 1), (nearly_uniform, 1 - exp(-1) * (1 - 3e-4))):
        outputs = values(build("minority", 10**40, 0.1, marginal).certifiers["paper"]("auto"), 10**40, 4000)
        assert abs(outputs.mean() - rate) < mean_slack(outputs)


@pytest.mark.parametrize("learner", ["erm", "oig"])
@pytest.mark.parametrize("runs", [(range(21),), (range(3, 40, 2),), (range(2), range(20, 41)), (range(22, 41),)])
def test_runs_of_weights_match_the_same_weights_one_by_one(learner, runs):
    def curve(weight_class):
        instance = instance_of(ByWeight(weight_class, Marginal()), Setting(), label="c", horizon=1)
        return instance.learners[learner]("exact")

    whole, single = curve(WeightRuns(40, runs)), curve(FewWeights(40, tuple(w for run in runs for w in run)))
    for m in (3, 24):
        ours, theirs = whole.prepare(m), single.prepare(m)
        errors = dict(zip(theirs.targets, theirs.values, strict=True))
        assert ours.values == pytest.approx([errors[name] for name in ours.targets])
        assert whole.route(m).bound == "lower" or max(ours.values) == pytest.approx(max(theirs.values))


@pytest.mark.parametrize("n", [10**10, 10**100])
def test_on_sparse_erm_starts_right_and_oig_guesses(n):
    instance = build("sparse", n, 0.2, Marginal())
    (rare,), erm, oig = instance.landmarks, instance.learners["erm"]("auto"), instance.learners["oig"]("auto")
    assert values(erm, 0).max() == pytest.approx(2 * rare / n)
    assert values(oig, rare // 2).max() == pytest.approx(exp(-rare / n / 2) / 2, rel=1e-3)
    assert erm.route(1).bound == oig.route(1).bound == "none"
