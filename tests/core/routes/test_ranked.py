import numpy as np
import pytest
from numpy.random import default_rng

from relsmart_core import Marginal, Setting
from relsmart_core.classes.targets import Ranked
from relsmart_core.classes.weights import FewWeights, Periodic, members
from relsmart_core.explicit.problems import explicit_instance
from relsmart_core.registry import LEARNERS, load
from relsmart_core.routes.weights import labels
from relsmart_core.routes.weights.ranked import ranked_curve
from relsmart_core.weights.problems import MINORITY
from tolerances import mean_slack

CLASSES = [FewWeights(6, (0, 2, 4)), FewWeights(6, (0, 1)), Periodic(6, 2), Periodic(6, 1)]
MARGINALS = [
    Marginal("zipf", exponent=1),
    Marginal("weights", values=(9, 4, 4, 2, 1, 0), outside=0.2),
    Marginal("two-level", heavy=2, mass=0.36),
]


def listed_errors(weight_class, marginal, learner, m):
    """Each member's error, by the solvers for explicit classes, which know nothing of weights."""
    matrix = members(weight_class)
    instance = explicit_instance(matrix, Setting(marginal=marginal), label="listed")
    return dict(zip(map(tuple, matrix), instance.learners[learner]("exact").prepare(m).values, strict=True))


@pytest.mark.parametrize("weight_class", CLASSES)
@pytest.mark.parametrize("marginal", MARGINALS[:2])
@pytest.mark.parametrize("learner", ["erm", "oig"])
def test_each_target_matches_the_listed_class(weight_class, marginal, learner):
    ranked = Ranked(marginal, 6)
    built_in = load(LEARNERS[learner])
    curve = ranked_curve(weight_class, ranked, built_in, built_in.on_ranked)
    for m in (0, 2, 4):
        errors = listed_errors(weight_class, marginal, learner, m)
        expected = [errors[tuple(point in ones for point in range(6))] for ones in ranked.extremes(weight_class)]
        losses = curve.prepare(m).draw(default_rng(1), 20_000)
        assert (np.abs(losses.mean(axis=0) - expected) <= mean_slack(losses)).all()
        assert curve.route(m).bound == "lower" or max(expected) == pytest.approx(max(errors.values()))


@pytest.mark.parametrize("weight_class", CLASSES)
@pytest.mark.parametrize("marginal", MARGINALS)
def test_majority_is_the_worst_case_or_says_that_it_is_below(weight_class, marginal):
    given = weight_class, Ranked(marginal, 6), load(LEARNERS["majority"]).on_labels
    exact, literal = labels.ranked_exact_curve(*given), labels.ranked_literal_curve(*given)
    for m in (0, 1, 2, 5):
        worst, errors = max(listed_errors(weight_class, marginal, "majority", m).values()), exact.prepare(m).values
        if exact.route(m).bound == "none":
            assert max(errors) == pytest.approx(worst)
        assert max(errors) <= worst + 1e-12
        losses = literal.prepare(m).draw(default_rng(2), 10_000)
        assert (np.abs(losses.mean(axis=0) - errors) <= mean_slack(losses)).all()


@pytest.mark.parametrize(("mass", "bound", "error"), [(0.3, "none", 0.3), (0.9, "lower", 0.5)])
def test_majority_errs_on_the_heavy_points(mass, bound, error):
    marginal = Marginal("two-level", heavy=100, mass=mass)
    curve = MINORITY.build(Setting(n=10**4, beta=0.5, marginal=marginal)).learners["majority"]("auto")
    assert curve.route(301).bound == bound
    assert max(curve.prepare(301).values) == pytest.approx(error, abs=1e-3)
