from fractions import Fraction
from math import ceil, comb, floor, log

import numpy as np
import pytest
from numpy.random import default_rng
from scipy.stats import binom, norm, poisson

from relsmart_core import OUTSIDE, Exact, InputError, Marginal
from relsmart_core.certifiers import paper
from relsmart_core.certifiers.paper import Paper, paper_curve
from relsmart_core.weights.problems import paper_certifier
from tolerances import mean_slack


def rate(certifier, m):
    """The mean of the law that a cell draws from, checked against its draws."""
    cell = paper_curve(certifier, Marginal(), "auto").prepare(m)
    if isinstance(cell, Exact):
        return cell.values[0]
    mean = certifier.value + (1 - certifier.value) * certifier.tester.rejection(m)[0]
    outputs = cell.draw(default_rng(0), 20_000)
    assert abs(outputs.mean() - mean) < mean_slack(outputs)
    return mean


def test_tester_follows_its_definition():
    tester = paper.Tester(10, 0.5, 0.5)  # 25 parts; three draws allow ⌊3 · 1.125/10⌋ = 0 pairs
    good, bad = [0, 1, 2], [0, 1, 0]
    samples = [
        good * 13 + bad * 12 + [5],
        good * 12 + bad * 13 + [5],
        good * 25 + [OUTSIDE],
    ]
    assert tester.accepts(np.array(samples)).tolist() == [True, False, False]
    assert not tester.accepts(np.arange(49)[None] % 10)[0]  # parts of one point


def test_certifier_waits_for_m_of_n():
    certify = paper_certifier(10**4, 0.15)
    assert (certify.start, certify.value) == (6309, 3 * 2512 / 10**4)
    assert (certify(np.arange(6308)), certify(np.arange(6309))) == (1, certify.value)
    assert certify(np.zeros(6309, int)) == 1
    assert paper_certifier(10**4, 0.1)(np.arange(10**4)) == 1  # 3ξ > 1


@pytest.mark.parametrize(("n", "size", "sampler"), [(3000, 60, "literal"), (400, 36, "literal"), (60, 30, "profile")])
def test_limit_law_matches_exact_draws(n, size, sampler):
    certifier = Paper(n, 0.45, 0, 0.1)
    m = size * certifier.tester.parts + 5
    curve = paper_curve(certifier, Marginal(), sampler)
    outputs = curve.prepare(m).draw(default_rng(1), 5000)
    chance, error = certifier.tester.rejection(m)
    assert 0.02 < chance < 0.98
    assert abs(outputs.mean() - (0.1 + 0.9 * chance)) < mean_slack(outputs) + error


@pytest.mark.parametrize("sampler", ["literal", "profile"])
def test_two_points_match_a_binomial(sampler):
    certifier, size = Paper(2, 0.3, 0, 0.0), 8
    tester, heads = certifier.tester, np.arange(size + 1)
    pairs = np.array([comb(k, 2) + comb(size - k, 2) for k in heads])
    accept = binom.pmf(heads, size, 0.5)[pairs <= comb(size, 2) * (1 + 0.3**2 / 2) / 2].sum()
    curve = paper_curve(certifier, Marginal(), sampler)
    outputs = curve.prepare(size * tester.parts).draw(default_rng(2), 5000)
    assert curve.route(size * tester.parts).method == sampler
    assert abs(outputs.mean() - binom.cdf(tester.parts // 2, tester.parts, accept)) < mean_slack(outputs)


@pytest.mark.parametrize("power", [12, 16])
def test_rate_at_m_of_n_matches_the_poisson_limit(power):
    n = 10**power
    certifier = paper_certifier(n, 0.1)
    xi = float(certifier.xi)
    parts = ceil(18 * log(2 / xi))
    mean = comb(certifier.start // parts, 2) / n
    rejection = binom.cdf(parts // 2, parts, poisson.cdf(floor(mean * (1 + xi**2 / 2)), mean))
    assert rate(certifier, certifier.start) == pytest.approx(3 * xi + (1 - 3 * xi) * rejection, abs=1e-5)
    assert rate(certifier, certifier.start - 1) == 1


def test_a_threshold_within_rounding_of_the_mean_is_resolved():
    tester = paper.Tester(10**100, Fraction(1, 10**12), 0.5)
    size = 3 * 10**73  # the threshold is 1 + 5e-25 times the mean, and 0.15/√2 deviations above it
    expected = binom.cdf(12, 25, norm.cdf(0.15 / 2**0.5))
    assert tester.rejection(25 * size)[0] == pytest.approx(expected, abs=1e-9)


def test_ripple_covers_the_teeth():
    certifier = paper_certifier(10**15, 0.1)
    curve, start = paper_curve(certifier, Marginal(), "auto"), 3 * certifier.start
    sizes = [start + step * 10**5 for step in range(300)]
    rates = np.array([rate(certifier, m) for m in sizes])
    later = np.maximum.accumulate(rates[::-1])[::-1]
    ripples = np.array([curve.prepare(m).ripple for m in sizes])
    assert (later - rates).max() > ripples.max() / 2 > 0
    assert (later <= rates + ripples + 1e-9).all()


def test_rate_is_continuous_where_acceptance_becomes_certain():
    certifier = paper_certifier(10**12, 0.1)
    curve = paper_curve(certifier, Marginal(), "auto")
    sizes = [certifier.start * 2**k for k in range(14)]
    first = [curve.route(m).method for m in sizes].index("exact")
    assert first > 0
    assert rate(certifier, sizes[first - 1]) == pytest.approx(certifier.value, abs=1e-12)
    assert rate(certifier, sizes[first]) == certifier.value


def test_a_far_marginal_is_rejected():
    curve = paper_curve(Paper(100, 0.3, 0, 0.1), Marginal("two-level", heavy=5, mass=0.5), "auto")
    assert (curve.prepare(5000).draw(default_rng(3), 20) == 1).all()


def test_exact_route_is_refused_without_a_closed_form():
    certifier = paper_certifier(10**12, 0.1)
    with pytest.raises(InputError, match="no closed form"):
        paper_curve(certifier, Marginal(), "exact").route(certifier.start)
