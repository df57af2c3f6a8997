"""`sound` and `transductive` from end to end: the exponents of constructions, and audits."""

import tomllib

import pytest

import relsmart
from relsmart_core import OUTSIDE
from relsmart_core.certifiers.repeat import Repeat
from relsmart_core.certifiers.transductive import transductive_certificate
from relsmart_core.constructions import by_weight, power, product, union
from relsmart_core.explicit import best_certifiable, thresholds

SIZES = [1e60, 1e80, 1e100]


def two_parts(n, gamma):
    rare, free = power(n, 0.8), power(n, gamma)
    return product(by_weight(n, [0, rare, n - rare]), by_weight(free, range(free + 1)), masses=[0.7, 0.3])


def exponents(spec):
    fits = relsmart.evaluate(spec | {"n": SIZES, "certifiers": "sound", "blowup": {"tolerance": 0.2}}).fits
    assert set(fits["status"]) == {"ok"}
    return fits.sort("parameters", "learner")["exponent"].to_list()


def test_two_parts_has_the_exponents_of_its_harder_part_to_certify():
    spec = {"problem": two_parts, "parameters": {"gamma": [0.3, 0.5]}, "learners": "oig"}
    assert exponents(spec) == pytest.approx([2, 1.6], abs=0.01)


def test_the_preset_separates_erm_from_oig():
    preset = tomllib.loads(relsmart.init("constructions"))
    rows, pair = preset.pop("sweep")
    assert exponents(preset | pair) == pytest.approx([2, 1.5], abs=0.01)
    assert exponents(preset | rows | {"parameters": {"share": 0.8}, "learners": "oig"}) == pytest.approx([2], abs=0.01)


@pytest.mark.parametrize(
    "spec",
    [
        {"problem": "thresholds", "n": 3, "m": 2, "certifiers": "transductive"},
        {"problem": "minority", "n": 10_000, "beta": 0.5, "m": 25, "certifiers": "sound"},
        {"problem": two_parts, "n": 10**10, "parameters": {"gamma": 0.1}, "m": 30_000, "certifiers": "sound"},
    ],
    ids=["transductive", "sound", "sound-composed"],
)
def test_an_audit_finds_no_violation(spec, tmp_path):
    found = relsmart.audit(spec, tmp_path, inline=True)
    assert found.violation is None and found.learner == found.vouched_for


def test_an_audit_breaks_transductive_shaved_by_a_fifth(tmp_path):
    """On the cube of 6 points, OIG errs 5/12 after one draw, against a certificate of ½."""
    cube = by_weight(6, range(7)).listed("the test").hypotheses

    def shaved(points):
        return 0.8 * transductive_certificate(cube, points)

    spec = {"problem": "cube", "n": 6, "m": 1, "sampler": "exact"}
    assert relsmart.audit(spec, tmp_path, certifier=shaved, learner="oig", inline=True).violation is not None


def test_an_audit_breaks_sound_shaved_by_a_fifth(tmp_path):
    """Here `sound` is `repeat`, whose value is the least that covers its learner."""
    rule = Repeat(10_000, 100).rule(8)

    def shaved(points):
        return 0.8 * (rule.value if len(set(points[: rule.prefix].tolist()) - {OUTSIDE}) == rule.prefix else 1)

    spec = {"problem": "minority", "n": 10_000, "beta": 0.5, "m": 8}
    rates = relsmart.evaluate(spec | {"learners": [], "certifiers": ["sound", "repeat"]}).certificates["rate"]
    assert rates[0] == pytest.approx(rates[1])
    assert relsmart.audit(spec, tmp_path, certifier=shaved, learner="certified", inline=True).violation is not None


def test_an_audit_breaks_the_best_pair_shaved_by_a_fifth(tmp_path):
    best = best_certifiable(thresholds(2), m=1, family="all")

    def shaved(points):
        return 0.8 * best.certifier(points)

    spec = {"problem": "thresholds", "n": 2, "m": 1, "sampler": "exact"}
    assert relsmart.audit(spec, tmp_path, certifier=shaved, learner=best.learner, inline=True).violation is not None


def test_the_deepest_construction_runs():
    """All the mass is on the innermost cube, where with no draw nothing beats a coin."""
    whole = part = by_weight(20, range(21))
    for depth in range(50):
        whole = (product, union)[depth % 2](whole, part, masses=[1, 0])
    spec = {"problem": lambda: whole, "m": 0, "learners": "oig", "certifiers": "floor", "trials": 16}
    results = relsmart.evaluate(spec)
    assert [*results.errors["error"], *results.certificates["rate"]] == pytest.approx([0.5, 0.5])
