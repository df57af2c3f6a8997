"""The limit law of the number of colliding pairs among uniform draws."""

from fractions import Fraction
from math import comb, exp, lgamma, log, pi, sqrt

from scipy.special import gammaincc, ndtr

_NORMAL_MEAN = 1e6
"""SciPy's Poisson tail stops converging past this mean. The skewed normal is within `_NORMAL_ERROR` there."""

_NORMAL_ERROR = 5e-8
_FEWEST_POINTS = 50


def collision_error(n: int, draws: int) -> float:
    """An estimate, not a proved bound, of how far `collision_cdf` can be off.

    The first terms left out have order n^(−3/2). The constants cover the errors found by enumeration.
    """
    if n < _FEWEST_POINTS:
        return 1.0
    return float(min(2, 0.3 + 3 * sqrt(n / max(comb(draws, 2), 1))) * float(n) ** -1.5 + _NORMAL_ERROR)


def collision_cdf(n: int, draws: int, pairs: int, mean: Fraction | None = None) -> float:
    """The chance that at most `pairs` pairs of the draws collide: a Poisson law, with corrections.

    With t = z − 1, the log of the count's generating function is a sum over the 2-connected graphs on
    the draws. We keep those on up to four draws, and invert with Charlier polynomials.

    Parameters
    ----------
    mean
        Replaces the mean C(draws, 2)/n, to evaluate the law between two numbers of draws.

    >>> round(collision_cdf(365, 23, 0), 3)
    0.493
    """
    mean = Fraction(comb(draws, 2), n) if mean is None else mean
    mu, excess = float(mean), float(pairs - mean)
    if mu == 0:
        return 1.0
    sigma = sqrt(mu)
    if abs(excess) > 40 * sigma + 40:
        return float(excess > 0)
    # Each t stands for a difference of the Poisson law. Measuring it in units of 1/σ keeps all terms small.
    triangles = comb(draws, 3) / n**2 / mu / sigma
    squares = comb(draws, 4) / n**3 / mu / mu
    weights = {
        2: -0.5 / n,
        3: triangles,
        4: 3 * squares,
        5: 6 * squares / sigma,
        6: squares / mu + triangles**2 / 2,
    }
    charlier = [1.0, -excess / sigma]
    for k in range(1, 5):
        charlier.append((k - excess) / sigma * charlier[k] - k * charlier[k - 1])
    correction = sum((-1) ** k * weight * charlier[k - 1] for k, weight in weights.items())
    below, mass = _poisson(pairs, mu, excess)
    return min(1.0, max(0.0, below + sigma * mass * correction))


def _poisson(count: int, mean: float, excess: float) -> tuple[float, float]:
    """The chances of at most, and of exactly, a count that lies `excess` above the mean."""
    if mean < _NORMAL_MEAN:
        return float(gammaincc(count + 1, mean)), exp(count * log(mean) - mean - lgamma(count + 1))
    ratio, score = excess / mean, (excess + 0.5) / sqrt(mean)
    skew = (score**2 - 1) / 6 * exp(-(score**2) / 2) / sqrt(2 * pi * mean)
    return float(ndtr(score)) - skew, exp(-excess * ratio * (1 / 2 - ratio / 6)) / sqrt(2 * pi * count)
