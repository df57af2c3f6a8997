import csv
from math import exp, log
from pathlib import Path

import cloudpickle
import numpy as np
import pytest
from numpy.random import default_rng

from relsmart_core import Exact, InputError, Marginal, Setting
from relsmart_core.classes.constructions import ByWeight
from relsmart_core.classes.weights import FewWeights, Periodic
from relsmart_core.instances import instance_of
from relsmart_core.protocols import MAX_M
from relsmart_core.registry import find_problem
from relsmart_core.weights.problems import LEARNERS
from tolerances import cdf_distance, cdf_slack, mean_slack

with (Path(__file__).parents[2] / "reference" / "errors.csv").open() as file:
    REFERENCE = [
        row
        for row in csv.DictReader(file)
        if row["problem"] in ("minority", "singletons", "parity", "cube") and row["learner"] in LEARNERS
    ]


def build(problem, **setting):
    return find_problem(problem).build(Setting(**setting))


def curve_on(weight_class, learner, sampler):
    return instance_of(ByWeight(weight_class, Marginal()), Setting(), label="c", horizon=1).learners[learner](sampler)


def reference_class(row):
    n, rare = int(row["n"]), int(row["M"] or 0)
    if row["problem"] == "minority":
        return FewWeights(n, (0, rare, n - rare))
    return {"singletons": FewWeights(n, (0, 1)), "parity": Periodic(n, 2), "cube": Periodic(n, 1)}[row["problem"]]


def assert_samples_to(curve, m, expected, trials=20_000):
    experiment = curve.prepare(m)
    losses = experiment.draw(default_rng(1), trials)
    assert losses.shape == (trials, len(experiment.targets))
    assert (np.abs(losses.mean(axis=0) - expected) <= mean_slack(losses) + experiment.bias).all()


@pytest.mark.parametrize("row", REFERENCE, ids=lambda row: "-".join(list(row.values())[:5]))
def test_reference_errors_by_every_route(row):
    weight_class, learner, m = reference_class(row), row["learner"], int(row["m"])
    errors = curve_on(weight_class, learner, "exact").prepare(m).values
    assert max(errors) == pytest.approx(float(row["error"]), abs=1e-11)
    for sampler in ("profile", "literal"):
        assert_samples_to(curve_on(weight_class, learner, sampler), m, errors)


@pytest.mark.parametrize(
    ("problem", "n", "beta"), [("minority", 10, 0.6), ("singletons", 6, None), ("parity", 6, None), ("cube", 6, None)]
)
def test_problems_build_the_reference_classes(problem, n, beta):
    instance = build(problem, n=n, beta=beta)
    rows = [row for row in REFERENCE if (row["problem"], row["n"]) == (problem, str(n))]
    errors = [max(instance.learners[row["learner"]]("exact").prepare(int(row["m"])).values) for row in rows]
    assert len(rows) >= 12
    assert errors == pytest.approx([float(row["error"]) for row in rows], abs=1e-11)


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("m", [42, 90, 700])
def test_profile_matches_literal_in_distribution(learner, m):
    weight_class, rng, trials = FewWeights(300, (0, 7, 40, 260)), default_rng(2), 10_000
    ours, theirs = (
        curve_on(weight_class, learner, sampler).prepare(m).draw(rng, trials) for sampler in ("profile", "literal")
    )
    for column in range(4):
        assert cdf_distance(ours[:, column].round(9), theirs[:, column].round(9)) < 2 * cdf_slack(trials)


@pytest.mark.parametrize("n", [10**6, 10**12, 10**12 + 1, 10**14, 10**40, 10**100])
def test_closed_forms_hold_at_every_size(n):
    minority = build("minority", n=n, beta=0.1)
    (rare,) = minority.landmarks
    assert_samples_to(minority.learners["oig"]("auto"), 2 * rare, exp(-2 * rare / n) / 2)
    assert_samples_to(build("cube", n=n).learners["erm"]("auto"), n, exp(-1))
    assert_samples_to(build("parity", n=n).learners["oig"]("auto"), 2 * n, exp(-2) / 2)
    for instance in (minority, build("parity", n=n)):
        for m in (2, 7, n):
            errors = instance.learners["majority"]("exact").prepare(m).values
            assert_samples_to(instance.learners["majority"]("auto"), m, errors)


def test_oig_error_falls_as_the_minority_over_m():
    minority = build("minority", n=10**100, beta=0.1)
    assert_samples_to(minority.learners["oig"]("auto"), 5 * 10**90, 1 / 5)


@pytest.mark.parametrize("n", [10**10, 10**14, 10**100])
@pytest.mark.parametrize(("extra", "chance"), [(0, 1), (1, 1 - exp(-0.5)), (2, 1 - 1.5 * exp(-0.5))])
def test_erm_turns_on_a_single_repeat(n, extra, chance):
    """Against all zeros, ERM can say 1 nearly everywhere while at most M = √n distinct points were seen."""
    instance = build("minority", n=n, beta=0.5)
    experiment = instance.learners["erm"]("auto").prepare(instance.landmarks[0] + extra)
    losses = experiment.draw(default_rng(3), 20_000)[:, experiment.targets.index("all zeros")]
    assert abs(losses.mean() - chance) < mean_slack(losses)


@pytest.mark.parametrize("n", [10**14, 10**100])
def test_parity_is_learned_with_the_last_unseen_point(n):
    """OIG errs only while some point is unseen. With one such point on average, its out-degree is ln(n)/2."""
    m, trials = int(n * log(n)), 20_000
    losses = build("parity", n=n).learners["oig"]("auto").prepare(m).draw(default_rng(4), trials)
    assert abs((losses > 0).mean() - (1 - exp(-1))) < cdf_slack(trials)


@pytest.mark.parametrize("problem", ["parity", "cube"])
@pytest.mark.parametrize("m", [0, 1, 2, 4, 9, 30])
def test_majority_finds_the_worst_of_all_weights(problem, m):
    n = 101
    everything = FewWeights(n, tuple(range(0, n + 1, 2 if problem == "parity" else 1)))
    worst = max(curve_on(everything, "majority", "exact").prepare(m).values)
    assert max(build(problem, n=n).learners["majority"]("exact").prepare(m).values) == pytest.approx(worst)


@pytest.mark.parametrize("n", [1, 2, 3, 50, 10**9, 10**13, 10**100])
@pytest.mark.parametrize(
    ("problem", "beta"),
    [*(("minority", beta) for beta in (1e-9, 0.1, 0.5, 0.99)), ("singletons", None), ("parity", None)],
)
@pytest.mark.filterwarnings("error")
def test_every_curve_runs_from_zero_to_its_reach(problem, beta, n):
    instance = build(problem, n=n, beta=beta)
    builders = {**instance.learners, **instance.certifiers}
    for name in builders.keys() & {*LEARNERS, "paper", "repeat"}:
        curve = cloudpickle.loads(cloudpickle.dumps(builders[name]("auto")))
        assert curve.reach == MAX_M
        for m in (0, 1, 2, instance.horizon, n, 40 * n, 10**6 * n, MAX_M):
            cell = curve.prepare(m)
            assert isinstance(cell, Exact) == (curve.route(m).method == "exact")
            values = np.array(cell.values) if isinstance(cell, Exact) else cell.draw(default_rng(5), 2)
            assert ((values >= 0) & (values <= 1)).all()
            assert getattr(cell, "bias", 0) <= 5e-5


def test_the_minority_instance_states_the_theory():
    instance = build("minority", n=10**40, beta=0.1)
    assert (instance.label, instance.landmarks, instance.paper_bound) == ("minority", (10**36,), 0.6)
    assert instance.predicted["oig", "paper"] == pytest.approx(9 / 8)
    assert (instance.predicted["erm", "repeat"], instance.predicted["majority", "paper"]) == (2, 0)


def test_labels_tell_marginals_and_families_apart():
    zipf = Marginal("zipf", exponent=1)
    assert build("cube", n=3, marginal=zipf).label == "cube, zipf(exponent=1)"
    assert build("cube", n=3, family=(Marginal(), zipf)).label == "cube, family [uniform, zipf(exponent=1)]"


def test_a_small_class_is_listed_for_the_other_learners():
    instance = build("parity", n=4)
    assert max(instance.learners["optimal"]("auto").prepare(3).values) == pytest.approx(0.1640625)
    assert max(instance.learners["erm-random"]("exact").prepare(0).values) == pytest.approx(0.5)
    # Sound on its own marginal alone, `best` is `optimal`: one draw reveals nothing of the other three points.
    assert max(instance.certifiers["best"]("auto").prepare(1).values) == pytest.approx(3 / 4 / 2)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: build("minority", n=100, beta=1.0), "beta = 1.0"),
        (lambda: build("minority", n=100), "needs beta"),
        (lambda: build("cube", n=10**101), "from 1 to 1e"),
        (
            lambda: build("cube", n=10**8, marginal=Marginal("empirical", draws=9, seed=0)).learners["erm"]("auto"),
            "up to",
        ),
        (lambda: build("cube", n=40).learners["optimal"]("auto"), "at most 5000 members"),
        (lambda: build("cube", n=40).plug_learner(object(), "auto"), "has no fit"),
        (lambda: build("cube", n=10**20).learners["erm"]("literal"), r"n = 1e\+20"),
        (lambda: build("cube", n=100).learners["erm"]("literal").route(10**8), r"m = 1e\+08"),
        (lambda: build("singletons", n=100).learners["erm"]("exact").route(65), "use m up to 64"),
        (lambda: build("cube", n=40, marginal=Marginal("zipf", exponent=1)).learners["oig"]("profile"), "auto"),
    ],
)
def test_refusals_say_what_would_work(attempt, message):
    with pytest.raises(InputError, match=message):
        attempt()
