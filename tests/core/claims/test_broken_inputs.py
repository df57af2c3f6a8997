"""Every row that holds must fail on some broken input, unless it is labelled an identity."""

from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest

from relsmart_core.certifiers import paper
from relsmart_core.claims import families, final_union, floors, minority, pools, set_system, small_classes, tags, tester
from relsmart_core.claims.checks import all_claims
from relsmart_core.classes.set_system import SetSystem
from relsmart_core.explicit import hamming_ball, orient
from relsmart_core.protocols import MAX_M, Curve, Exact, Route

N, BETA = 10**100, 0.05
START = 10**65  # m(n)


def formula(value):
    """Builds a curve with that value, which may be a function of m."""
    at = value if callable(value) else lambda m: value
    return lambda *_: Curve("broken", MAX_M, lambda m: Route("exact", 0), lambda m: Exact(["any"], [at(m)]))


def with_curve(name, value):
    """Breaks a problem, by replacing one of its learners or certifiers."""

    def build(problem, setting):
        instance = problem.build(setting)
        role = "learners" if name in instance.learners else "certifiers"
        return replace(instance, **{role: getattr(instance, role) | {name: formula(value)}})

    return lambda problem: replace(problem, build=partial(build, problem))


def with_more_draws(name, factor):
    """Breaks a problem, by giving one of its certifiers that many times the draws."""

    def build(problem, setting):
        instance = problem.build(setting)
        curve = instance.certifiers[name]("auto")
        moved = formula(lambda m: curve.prepare(round(factor * m)).values[0])
        return replace(instance, certifiers=instance.certifiers | {name: moved})

    return lambda problem: replace(problem, build=partial(build, problem))


def with_fields(**fields):
    """Breaks a function, by replacing fields of what it returns."""
    return lambda function: lambda *args, **keys: replace(function(*args, **keys), **fields)


def returning(value):
    return lambda _: lambda *args, **keys: value


def quick(m):
    """A learner that needs only a little more than m(n) samples."""
    return 0.5 if m < 100 * START else 0.0


def scaled(factor):
    return lambda function: lambda *args, **keys: factor * function(*args, **keys)


def too_sparse(hypotheses):
    """An orientation that understates its largest out-degree."""
    graph = orient(hypotheses)
    return SimpleNamespace(
        edges=graph.edges, out_degrees=graph.out_degrees, error=graph.error, density=graph.density / 2
    )


def set_system_with(**attributes):
    return lambda _: type("Broken", (SetSystem,), attributes)


BREAKS = [
    ("Theorem 3.1", minority, "MINORITY", with_curve("erm", quick)),
    ("Theorem 3.1", minority, "MINORITY", with_curve("oig", quick)),
    ("Theorem 3.1, exponent", minority, "MINORITY", with_curve("erm", quick)),
    ("Theorem 3.1, exponent", minority, "MINORITY", with_curve("oig", quick)),
    ("Theorem 3.2", minority, "MINORITY", with_curve("repeat", 0.0)),
    ("Theorem 3.2", minority, "MINORITY", with_curve("oig-worst", 0.1)),
    ("Theorem 3.2, small classes", small_classes, "best_certifiable", returning(SimpleNamespace(error=0.0))),
    ("Theorem 3.2, small classes", small_classes, "expected_errors", returning(np.array([0.2]))),
    ("Singleton example", small_classes, "hamming_ball", lambda _: lambda n, radius: hamming_ball(n, radius + 1)),
    ("Parity example, dimension", small_classes, "Periodic", lambda periodic: lambda n, step: periodic(n, 4)),
    ("Parity example, OIG", small_classes, "Periodic", lambda periodic: lambda n, step: periodic(n, 1)),
    ("Lemma 3.4", minority, "paper_certifier", with_fields(start=10**50)),
    ("Lemma 3.4, soundness", minority, "paper_certifier", with_fields(value=1.5e-5)),
    ("Lemma 3.5, ERM", minority, "MINORITY", with_curve("erm", 0.99)),
    ("Remark 3.6", small_classes, "block_diag", lambda join: lambda *parts: join(*parts)[:4]),
    ("Lemma 3.7", small_classes, "expected_errors", scaled(1.5)),
    ("Equation 2", pools, "best_certifiable", with_fields(certifier=lambda points: 0.0)),
    ("Equation 3", pools, "optimal", returning(SimpleNamespace(error=0.4))),
    ("Lemma 3.7, resampling", pools, "mistake_chances", scaled(1.5)),
    ("Lemma 3.7, OIG against resampling", pools, "mistake_chances", scaled(0.8)),
    ("Theorem 4.1, final union", final_union, "_majority", returning(True)),
    ("Theorem 4.1, final union on one sample", final_union, "block_diag", lambda join: lambda a, b: ~join(~a, ~b)),
    ("Theorem 5.2, smart learner", tags, "_tag", returning(0)),
    ("Theorem 4.1", set_system, "bayes_curve", lambda _: formula(quick)),
    ("Theorem 4.1, exponent", set_system, "bayes_curve", lambda _: formula(quick)),
    ("Lemma 4.2, intersections", set_system, "SetSystem", set_system_with(log_sets=1e99)),
    ("Lemma 4.2, supersets", set_system, "SetSystem", set_system_with(log_sets=3e96)),
    ("Lemma 4.3", set_system, "SetSystem", set_system_with(log_sets=2e96)),
    ("Lemma 4.4", set_system, "paper_certifier", with_fields(start=10**50)),
    ("Lemma 4.4, soundness", set_system, "paper_certifier", with_fields(value=1e-3)),
    ("Lemma 4.5", set_system, "bayes_curve", lambda _: formula(0.499)),
    ("Theorem 5.2", families, "TAGGED", with_curve("blind", quick)),
    ("Theorem 5.3", families, "SET_SYSTEM", with_curve("bayes", quick)),
    ("Corollary 5.4, one marginal", families, "SET_SYSTEM", with_curve("validate", 0.1)),
    ("Corollary 5.4, the sets' marginals", families, "SET_SYSTEM", with_curve("bayes", quick)),
    ("Corollary 5.4", families, "SET_SYSTEM", with_curve("occam", 0.1)),
    ("Corollary 5.4", families, "SET_SYSTEM", with_curve("repeat", 0.0)),
    ("Corollary 5.4, three points", families, "members", returning(hamming_ball(3, 3))),
    ("Remark A.4", small_classes, "orient", lambda _: too_sparse),
    ("Lemma B.2", tester, "Tester", lambda _: lambda n, xi, delta: paper.Tester(n, xi / 100, delta)),
    ("Lemma B.4", tester, "_test_size", lambda size: lambda *args: size(*args) // 1000),
    ("Lemma C.1, majority", minority, "MINORITY", with_curve("majority", 1e-4)),
    ("Lemma C.1, ERM", minority, "MINORITY", with_curve("erm", 0.99)),
    ("Lemma C.3", tester, "paper_certifier", with_fields(start=10**50)),
    ("Lemma C.3, in practice", tester, "paper_certifier", with_fields(start=10**55)),
    ("Equation 4", tester, "paper_certifier", with_fields(start=START // 10)),
    ("Our result: repeat is optimal", floors, "MINORITY", with_more_draws("floor", 1.03)),
    ("Our result: repeat is optimal", floors, "MINORITY", with_more_draws("repeat", 0.97)),
    ("Our result: repeat is optimal", floors, "MINORITY", with_more_draws("repeat", 1.03)),
    ("Lemma E.1", tester, "set_certifier", with_fields(start=10**50)),
]


def rows(module):
    rng = np.random.default_rng(0)
    return module.claims(
        *{small_classes: (), floors: (), pools: (), final_union: (), tags: (), tester: (N, BETA)}.get(
            module, (rng, N, BETA)
        )
    )


@pytest.mark.parametrize(("name", "module", "attribute", "damage"), BREAKS, ids=[row[0] for row in BREAKS])
def test_a_broken_input_turns_the_verdict(monkeypatch, name, module, attribute, damage):
    if not name.startswith("Theorem 3.2"):
        monkeypatch.setattr(small_classes, "_theorem_3_2", lambda: SimpleNamespace(name="skipped, as it is slow"))
    if not name.startswith("Equation"):
        monkeypatch.setattr(pools, "_equations", tuple)
    monkeypatch.setattr(module, attribute, damage(getattr(module, attribute)))
    claim = next(claim for claim in rows(module) if claim.name == name)
    assert claim.verdict(N) == "inexact as printed"


def test_no_row_that_holds_is_left_out():
    claims = all_claims(np.random.default_rng(0), n=N, beta=BETA)
    holding = {claim.name for claim in claims if claim.verdict(N) == "holds" and claim.method != "identity"}
    assert holding == {name for name, *_ in BREAKS}
