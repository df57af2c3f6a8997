"""The label budget, from a spec to its tables and its figure."""

import polars as pl
import pytest
from matplotlib.figure import Figure

import relsmart
from relsmart.figures import plot_frontier
from relsmart.figures.gallery import sections
from relsmart_core import Curve, Exact, InputError, Instance, Problem, Route

THRESHOLD = 0.1 * 2.718281828459045 + 0.05


class Zeros:
    """Answers 0 on a point that has no label."""

    deterministic = True

    def fit(self, points, labels):
        self.ones = set(points[labels == 1].tolist())
        return self

    def predict(self, points):
        return [int(point in self.ones) for point in points]


def own_problem(setting):
    """Two learners that err 1/(m + 1), of which one claims to need no labels."""

    def curve(**keys):
        route = Route("exact", 1e-6)
        return lambda sampler: Curve("1", 10**9, lambda m: route, lambda m: Exact(["h"], [1 / (m + 1)]), **keys)

    return Instance("mine", setting.n, 1000, {"plain": curve(), "free": curve(handles_budget=True)})


OWN = Problem(own_problem, learners=("plain", "free"))


@pytest.mark.parametrize(("learner", "share"), [("oig", 0.5), ("erm", 1), (Zeros, 1)])
def test_a_supervised_learner_uses_the_labelled_draws_alone(learner, share):
    spec = {"problem": "cube", "n": 3, "m": [1, 2, 10**40], "labels": [0, 2], "learners": [learner], "sampler": "exact"}
    errors = relsmart.evaluate(spec).errors.sort("parameters", "m")
    assert errors["error"].to_list() == pytest.approx([share * (2 / 3) ** k for k in (0, 0, 0, 1, 2, 2)])


def test_a_search_stops_at_the_budget_and_says_what_it_found():
    results = relsmart.evaluate({"problem": OWN, "n": 5, "labels": [0, 2, 3, 40]})
    for labels, need in ((0, None), (2, None), (3, 3), (40, 3)):
        at = {"parameters": f'{{"labels": {labels}}}'}
        assert results.errors.filter(learner="plain", **at)["m"].max() == max(labels, 1)
        crossing = results.crossings.filter(learner="plain", **at).row(0, named=True)
        assert (crossing["m_learned"], crossing["status"]) == (need, "ok" if need else "not-learned")
        assert results.crossings.filter(learner="free", **at)["m_learned"].item() == 3


def test_a_learner_short_of_labels_refutes_no_certifier():
    """`majority` errs far above its certificate, and `oig` above what Theorem 3.2 allows."""
    spec = {"problem": "minority", "n": 1e20, "beta": 0.1, "m": [1e12, 1e40], "certifiers": ["repeat"], "trials": 2000}
    results = relsmart.evaluate(spec | {"labels": 0, "learners": ["majority", "oig"]})
    assert results.errors["lo"].min() > 0.45 > 0.1 > results.certificates["hi"].max()
    assert set(results.certificates["soundness"]) == {"proved"}
    assert all("all m draws labelled" in detail for detail in results.certificates["detail"])
    assert not any(map(str.isdigit, results.certificates["detail"][0]))  # so that all budgets share one note
    assert results.crossings["ceiling"].is_null().all()


@pytest.fixture(scope="module")
def preset():
    return relsmart.evaluate("semi-supervised", overrides={"n": [1e60, 1e80, 1e100], "labels": [1, 3]})


def test_points_grow_with_exponent_two_while_a_few_labels_suffice(preset):
    fits = preset.fits.filter(learner="leave-most-out")
    assert fits.select("problem", "status", "bound", "predicted").unique().sort("problem").rows() == [
        ("minority", "ok", "upper", 2),
        ("set-system", "ok", "upper", 2),
    ]
    assert fits["exponent"].to_list() == pytest.approx([2] * 4, abs=0.02)
    supervised = preset.crossings.filter(pl.col("learner") != "leave-most-out")
    assert set(supervised["status"]) == {"not-learned"}

    # With one label the error is 2s(1 − s), where s = M/m.
    one = preset.crossings.filter(problem="minority", learner="leave-most-out", n=1e100, parameters='{"labels": 1}')
    assert one["m_learned_lo"].item() <= 2e90 / (1 - (1 - 2 * THRESHOLD) ** 0.5) <= one["m_learned_hi"].item()


def test_the_frontier(preset):
    (section,) = (section for section in sections(preset) if section.name == "frontier")
    assert [panel["problem"] for panel in section.panels] == ["minority", "set-system"]
    ax = plot_frontier(preset, Figure().add_subplot(), **section.panels[0])
    budgets, needs = ax.containers[0].lines[0].get_data()
    assert list(budgets) == [1, 3] and 5e90 > needs[0] > needs[1] > 1e90 / THRESHOLD
    legend = [text.get_text() for text in ax.get_legend().get_texts()]
    assert legend == ["leave-most-out (upper bound)", "oig", "never comes down"]
    with pytest.raises(InputError, match="no crossing under a label budget"):
        plot_frontier(preset, Figure().add_subplot(), labels=7)
