"""The routes by parts, against the listed class, whose solvers know nothing of weights, levels or parts."""

from fractions import Fraction
from functools import cache
from math import exp

import cloudpickle
import numpy as np
import pytest
from numpy.random import default_rng

from relsmart_core import Exact, Marginal, Setting
from relsmart_core.classes.constructions import ByWeight
from relsmart_core.classes.target_tree import ListedLeaf, ProductNode, WeightLeaf, factors
from relsmart_core.classes.weights import WeightRuns
from relsmart_core.constructions import by_weight, listed, power, product, union
from relsmart_core.protocols import MAX_M
from relsmart_core.registry import LEARNERS, load
from relsmart_core.routes.choose import learner_curve
from relsmart_core.routes.part_samples import PointCounter
from relsmart_core.sampling.literal import point_sampler
from tolerances import mean_slack


def curve(construction, learner, sampler="auto"):
    return learner_curve(load(LEARNERS[learner]), construction, Setting(), sampler)


def measure(construction, learner, m, sampler="auto", trials=4000):
    """The largest mean loss, and how far it may be from the largest expected one."""
    cell = curve(construction, learner, sampler).prepare(m)
    if isinstance(cell, Exact):
        return max(cell.values), 1e-12
    losses = cell.draw(default_rng(m % 97), trials)
    assert losses.shape == (trials, len(set(cell.targets))) and losses.min() >= 0 and losses.max() <= 1
    return losses.mean(axis=0).max(), mean_slack(losses).max() + cell.bias


def some_masses(rng, count):
    tenths = rng.multinomial(10, np.full(count, 1 / count))
    return [Fraction(int(tenth), 10) for tenth in tenths]


def some_leaf(rng, most):
    n = int(rng.integers(1, most + 1))
    if rng.random() < 0.15:
        return listed(rng.random((4, n)) < 0.4, rng.integers(1, 4, n))
    cut = int(rng.integers(n))
    levels = list(zip((cut, n - cut), some_masses(rng, 2), strict=True)) if cut and rng.random() < 0.5 else None
    if rng.random() < 0.5:
        return by_weight(n, rng.integers(n + 1, size=rng.integers(1, 4)), levels)
    start = int(rng.integers(min(n + 1, 3)))
    run = range(start, int(rng.integers(start, n + 1)) + 1, int(rng.integers(1, 4)))
    return ByWeight(WeightRuns(n, (run,)), by_weight(n, run, levels).marginal)  # as a long run would be held


def some_tree(rng, shape, most):
    """`shape` has a letter for each depth: p for a product and u for a union."""
    if not shape:
        return some_leaf(rng, most)
    count = int(rng.integers(2, 4))
    parts = [some_tree(rng, shape[1:] if place == 0 or rng.random() < 0.3 else "", most) for place in range(count)]
    return {"p": product, "u": union}[shape[0]](*parts, masses=some_masses(rng, count))


SHAPES = ["", "p", "u", "pp", "uu", "pu", "up", "upu", "pup"]


@cache
def examples(shape, count, points):
    rng, found = default_rng([len(shape), *map(ord, shape)]), []
    while len(found) < count:
        tree = some_tree(rng, shape, min(9, max(2, points // (len(shape) + 1))))
        if tree.n <= points and tree.size is not None and tree.size <= 600:
            found.append(
                tree.under(Marginal("two-level", heavy=1, mass=0.3, outside=0.2)) if len(found) == 1 < tree.n else tree
            )
    return found


def labelings(node, n):
    """The node's targets, as rows of labels on all n points."""
    if isinstance(node, WeightLeaf):
        pieces = np.array([(np.arange(n) >= piece.first) & (np.arange(n) < piece.stop) for piece in node.pieces])
        return node.labels @ pieces
    if isinstance(node, ListedLeaf):
        return np.pad(node.listed.hypotheses.matrix[node.rows], ((0, 0), (node.first, n - node.first - node.listed.n)))
    parts = [labelings(part, n) for part in node.parts]
    if isinstance(node, ProductNode):
        return np.any([rows[choice] for rows, choice in zip(parts, node.choices.T, strict=True)], axis=0)
    return node.stack(np.zeros(n, bool), parts)


@pytest.mark.parametrize("name", ["erm", "oig"])
@pytest.mark.parametrize("shape", SHAPES)
def test_every_loss_is_that_of_the_listed_class_on_the_same_sample(shape, name):
    learner, rng = load(LEARNERS[name]), default_rng(1)
    for construction in examples(shape, 14, 16):
        n, whole = construction.n, construction.listed("the test")
        assert whole.size == len(whole.hypotheses)
        row_of = {row.tobytes(): number for number, row in enumerate(whole.hypotheses.matrix)}
        nodes = [node for group in factors(construction, lambda *_: None) for node in group]
        picks = [rng.integers(len(node.names), size=30) for node in nodes]
        targets = np.any([labelings(node, n)[pick] for node, pick in zip(nodes, picks, strict=True)], axis=0)
        for draws in (2, n, 2 * n):
            points = point_sampler(construction.marginal, n)(rng, 20, draws)
            counts = np.array([np.bincount(row % (n + 1), minlength=n + 1) for row in points])
            truth = learner.on_listed.loss(whole.hypotheses, whole.mass, counts, draws - 1)
            truth = truth[:, [row_of[target.tobytes()] for target in targets]].T
            sample = PointCounter([leaf for node in nodes for leaf in node.leaves()]).count(points, n)
            ours = sum(learner.on_parts.losses(node, sample)[pick] for node, pick in zip(nodes, picks, strict=True))
            assert (ours <= truth + 1e-9).all(), construction
            assert not all(map(learner.on_parts.is_exact, nodes)) or np.allclose(ours, truth, rtol=0, atol=1e-9)


@pytest.mark.parametrize("name", ["majority", "erm", "oig"])
@pytest.mark.parametrize("shape", SHAPES)
def test_the_profile_route_finds_the_worst_case_or_says_lower(shape, name):
    proved = 0
    for construction, m in zip(examples(shape, 6, 8), (0, 2, 3, 4, 1, 3), strict=True):
        if construction is construction.listed("the test"):
            continue
        truth, _ = measure(construction.listed("the test"), name, m, "exact")
        value, slack = measure(construction, name, m, "profile")
        assert value <= truth + slack
        if curve(construction, name, "profile").route(m).bound == "none":
            assert value >= truth - slack
            proved += 1
    assert proved or (name == "oig" and "up" in shape)


def row(n, rare):
    return by_weight(n, [0, rare, n - rare])


LARGE = [
    union(row(300, 7), product(row(100, 3), by_weight(20, range(21))), by_weight(50, range(2, 30, 3))),
    by_weight(400, [0, range(10, 40)], levels=[(20, 0.5), (380, 0.5)]).under(
        Marginal("zipf-steps", exponent=1, outside=0.1)
    ),
    product(row(200, 10), listed([[0, 1, 1], [1, 0, 0], [1, 1, 1]], [1, 2, 7])),
]


@pytest.mark.parametrize("name", ["majority", "erm", "oig"])
@pytest.mark.parametrize("construction", LARGE)
def test_profiles_match_drawn_points(construction, name):
    for m in (25, 300):
        ours, theirs = (
            curve(construction, name, sampler).prepare(m).draw(default_rng(2), 2000)
            for sampler in ("profile", "literal")
        )
        assert (abs(ours.mean(axis=0) - theirs.mean(axis=0)) <= mean_slack(ours) + mean_slack(theirs)).all()


@pytest.mark.parametrize("n", [10**6, 10**12, 10**14, 10**40, 10**100])
def test_closed_forms_hold_at_every_size(n):
    """On cubes ERM errs on the unseen mass, and OIG on half of it."""
    cubes = product(by_weight(n, range(n + 1), [(n // 10, 0.5), (n - n // 10, 0.5)]), by_weight(n, range(n + 1)))
    unseen = exp(-2.5) / 4 + exp(-0.25 / 0.9) / 4 + exp(-0.5) / 2
    for name, expected in (("erm", unseen), ("oig", unseen / 2)):
        value, slack = measure(cubes, name, n)
        assert abs(value - expected) <= slack
        assert curve(cubes, name).route(n).method == ("profile" if n <= 10**12 else "asymptotic")
        assert curve(cubes, name).route(n).bound == "none"


@pytest.mark.parametrize("n", [10**10, 10**14, 10**100])
@pytest.mark.parametrize(("extra", "chance"), [(0, 1), (1, 1 - exp(-0.52)), (2, 1 - 1.52 * exp(-0.52))])
def test_erm_turns_on_a_single_repeat_across_levels(n, extra, chance):
    """Against all zeros, ERM can say 1 nearly everywhere while at most √n distinct points were seen."""
    rare = power(n, 0.5)
    cell = curve(by_weight(n, [0, rare, n - rare], [(n // 2, 0.6), (n // 2, 0.4)]), "erm").prepare(rare + extra)
    losses = cell.draw(default_rng(3), 5000)[:, cell.targets.index("all zeros")]
    assert abs(losses.mean() - chance) < mean_slack(losses)


def test_erm_must_learn_both_of_two_rows():
    """With M = 1e50, ERM errs on a whole row until that row has had M draws, and OIG on half of it until 2M."""
    rows = product(row(10**100, 10**50), row(10**100, 10**50), masses=[0.6, 0.4])
    for name, times, expected in (("erm", 1, 1), ("erm", 2, 0.4), ("erm", 3, 0), ("oig", 3, 0.5), ("oig", 4, 0.45)):
        value, slack = measure(rows, name, times * 10**50)
        assert abs(value - expected) <= slack and curve(rows, name).route(1).bound == "none"


def test_a_union_of_singletons_is_the_singletons():
    parts = union(*(by_weight(size * 10**60, [0, 1]) for size in (1, 2, 5)), masses=[0.125, 0.25, 0.625])
    value, slack = measure(parts, "oig", 3)
    assert abs(value - 1 / 5) <= slack and curve(parts, "oig").route(3).bound == "none"  # a star with four edges


def test_many_parts_share_a_target_if_equal_and_take_a_pilot_if_not():
    n, m = 10**40, 10**21
    equal, unequal = (product(*(row(n + step * part, 10**20) for part in range(20))) for step in (0, 1))
    assert [curve(parts, "erm").route(m).bound for parts in (equal, unequal)] == ["none", "lower"]
    for parts in (equal, unequal):
        value, slack = measure(parts, "erm", m, trials=1000)
        assert abs(value - 1) <= slack  # each row has had only M/2 draws, so all zeros is its worst target


@pytest.mark.parametrize("seed", range(20))
def test_majority_gets_the_hardest_mass_or_says_lower(seed):
    """The masses that members label 1, by dynamic programming over the levels."""
    rng = default_rng(seed)

    def part():
        n, start, step = int(rng.integers(20, 60)), int(rng.integers(3)), int(rng.integers(1, 3))
        cut = int(rng.integers(1, n))
        levels = [(cut, 0.75), (n - cut, 0.25)] if rng.random() < 0.4 else None
        allowed = range(start, int(rng.integers(4, n + 1)), step) if rng.random() < 0.6 else [0, 2, n - 2]
        built, masses = by_weight(n, allowed, levels), {(0, 0.0)}
        for level in built.levels:
            each = float(level.mass) / level.points
            masses = {(w + k, mass + k * each) for w, mass in masses for k in range(level.points + 1)}
        return built, np.unique([mass for weight, mass in masses if weight in allowed])

    (left, on_left), (right, on_right) = part(), part()
    for construction, masses in (
        (left, on_left),
        (product(left, right, masses=[0.7, 0.3]), np.add.outer(0.7 * on_left, 0.3 * on_right)),
        (union(left, right, masses=[0.7, 0.3]), np.append(0.7 * on_left, 0.3 * on_right)),
    ):
        p = masses.clip(0, 1)
        for m, errors in ((1, 2 * p * (1 - p)), (2, p * (1 - p) ** 2 + (1 - p) * (1 - (1 - p) ** 2))):
            value, _ = measure(construction, "majority", m, "exact")
            assert np.abs(errors - value).min() < 1e-12
            assert curve(construction, "majority").route(m).bound == "lower" or errors.max() - value < 1e-9


@pytest.mark.parametrize("name", ["majority", "erm", "oig"])
@pytest.mark.parametrize("n", [4, 10**13, 10**100])
@pytest.mark.filterwarnings("error")
def test_every_curve_travels_and_runs_from_zero_to_its_reach(n, name):
    stepped = by_weight(n, range(1, n + 1, max(2, n // 1000)), [(1, 1e-60), (1, 0), (n - 2, 1.0)])
    whole = union(
        product(row(n, 1), by_weight(n, range(n + 1))), stepped, listed([[1, 0], [1, 1]]), masses=[0.5, 0.3, 0.2]
    )
    built = curve(whole, name, "profile")
    assert built.reach == MAX_M and len(cloudpickle.dumps(built)) < 10**4
    copy = cloudpickle.loads(cloudpickle.dumps(built))
    for m in (0, 1, n, 10**6 * n, MAX_M):
        first, second = (each.prepare(m).draw(default_rng(5), 2) for each in (built, copy))
        assert (first == second).all() and ((first >= 0) & (first <= 1)).all()
