"""The out-degree in a run of layers of a cube: the one-inclusion graph of a class defined by its weights."""

import numpy as np
from scipy.special import betainc, gammaln

from relsmart_core.numerics import EXACT_COUNT
from relsmart_core.protocols import Floats

_DEVIATIONS = 10
"""A fair binomial has mass below 1e-21 beyond this many standard deviations from its mean."""


def out_degree(s: Floats, low: Floats, high: Floats) -> Floats:
    """The edges per vertex among the layers `low` to `high` of the s-cube: Σ w·C(s, w) / Σ C(s, w).

    The upper sum leaves out w = low. Past s = 1e12 the result can be off by √s.

    >>> out_degree(np.array([4.0]), np.array([0.0]), np.array([2.0])) * 11
    array([16.])
    """
    # By symmetry, let `high` be the end nearer to the middle layer.
    mirror = low + high > s
    low, high = np.where(mirror, s - high, low), np.where(mirror, s - low, high)
    degree = np.minimum(high, s / 2)
    cut = np.flatnonzero((high > 0) & (high < np.minimum(s, (s + _DEVIATIONS * np.sqrt(s)) / 2)) & (s <= EXACT_COUNT))
    if len(cut):
        degree[cut] = _cut_degree(s[cut], low[cut], high[cut])
    return degree


def _cut_degree(s: Floats, low: Floats, high: Floats) -> Floats:
    """Each vertex has s edges in the cube. Take away those that leave the top and the bottom layers."""
    vertices, leaving = _layers_below(s, high), s - high
    near = np.flatnonzero((low > 0) & (high - low < _DEVIATIONS * np.sqrt(s)))
    if len(near):
        size, bottom = s[near], low[near]
        layer = np.exp(_log_layer(size, bottom) - _log_layer(size, high[near]))
        vertices[near] -= layer * (_layers_below(size, bottom) - 1)
        leaving[near] += layer * bottom
    return (s - leaving / vertices) / 2


def _layers_below(s: Floats, top: Floats) -> Floats:
    """Σ_{w ≤ top} C(s, w) / C(s, top)."""
    central = s - 2 * top < _DEVIATIONS * np.sqrt(s)
    ratio = np.empty_like(s)
    size, layer = s[central], top[central]
    ratio[central] = betainc(size - layer, layer + 1, 0.5) / np.exp(_log_layer(size, layer))
    ratio[~central] = _tail_fraction(s[~central], top[~central])
    return ratio


def _tail_fraction(s: Floats, top: Floats) -> Floats:
    """`_layers_below` far under the middle, by the continued fraction of DLMF 8.17.22 for I_½(a, b)."""
    a, b = s - top, top + 1
    numerator, denominator = np.ones_like(s), 1 / (1 - (a + b) / (2 * a + 2))
    ratio = denominator / 2
    for k in range(1, 40):
        even = k * (b - k) / (2 * (a + 2 * k - 1) * (a + 2 * k))
        odd = -(a + k) * (a + b + k) / (2 * (a + 2 * k) * (a + 2 * k + 1))
        for term in (even, odd):
            numerator, denominator = 1 + term / numerator, 1 / (1 + term * denominator)
            step = numerator * denominator
            ratio *= step
        if np.abs(step - 1).max(initial=0) < 1e-13:
            break
    return ratio


def _log_layer(s: Floats, w: Floats) -> Floats:
    """log(C(s, w) / 2^s) for 0 < w < s, arranged so that no large terms cancel."""
    tilt = (2 * w - s) / s
    entropy = s / 2 * (np.log1p(-tilt * tilt) + 2 * tilt * np.arctanh(tilt))
    stirling = _stirling_error(s) - _stirling_error(w) - _stirling_error(s - w)
    return np.asarray(stirling - entropy - np.log(2 * np.pi * w * (s - w) / s) / 2, np.float64)


def _stirling_error(k: Floats) -> Floats:
    """log k! minus Stirling's formula."""
    direct = gammaln(k + 1) - (k + 0.5) * np.log(k) + k - np.log(2 * np.pi) / 2
    return np.where(k < 200, direct, (1 / 12 - 1 / (360 * k * k)) / k)
