"""Every step of the paper that holds only "for sufficiently large n", and the n from which it does."""

from collections.abc import Callable, Iterable
from functools import lru_cache

import numpy as np
from numpy import exp, log, sqrt
from numpy.typing import NDArray

from relsmart_core.protocols import Floats

LARGEST = 1e300
"""Thresholds are sought up to here. A later one is reported as infinite."""

Condition = Callable[["Symbols"], NDArray[np.bool_]]


class Symbols:
    """The paper's quantities at many n at once, in floating point.

    Attributes
    ----------
    M, m, xi
        M(n), m(n) and ξ(n) of Equation 1.
    zeta
        The ξ(n) of Section 4, n^(−β/2).
    overlap, shattered
        n^(1−β/2) and 2n^(1−β), the two sizes of Lemma 4.2.
    subsets
        The logarithm of the bound on the number of subsets in Equation 8, without its leading factor.
    """

    def __init__(self, n: Floats, beta: float) -> None:
        self.n, self.beta = n, beta
        self.M = np.ceil(n ** (1 - beta))
        self.m = np.floor(n ** (0.5 + 3 * beta))
        self.xi = self.M / n
        self.zeta = n ** (-beta / 2)
        self.overlap = n * self.zeta
        self.shattered = 2 * n ** (1 - beta)
        self.subsets = (1 + 2 * beta * log(n)) * self.shattered

    def tester(self, xi: Floats, delta: Floats) -> Floats:
        """m_Test(n, ξ, δ) of Lemma B.2."""
        return np.asarray(18 * 64 * sqrt(self.n) * log(2 / delta) / xi**2)

    def votes(self, minority: Floats) -> Floats:
        """The samples that Hoeffding's bound asks for, to find the majority label with chance 1 − ξ."""
        return np.where(minority < 0.5, log(2 / self.xi) / (2 * (0.5 - minority) ** 2), np.inf)


def _near_tie(xi: Floats) -> Floats:
    return np.asarray(log(16 / (1 + 2 * xi)) / (2 * xi**2))


CONDITIONS: dict[str, Condition] = {
    "3: xi<1/2": lambda s: s.xi < 1 / 2,
    "3: xi<1/4 (4xi<1)": lambda s: s.xi < 1 / 4,
    "3: 4xi<1/2 (gap to OIG)": lambda s: s.xi < 1 / 8,
    "3: m(n)<M(n)": lambda s: s.m < s.M,
    "3: Eq5": lambda s: s.votes(s.xi) <= s.M,
    "3: Eq6": lambda s: s.m >= s.votes(s.xi),
    "3: Eq6 with 2xi (case 2)": lambda s: s.m >= s.votes(2 * s.xi),
    "3: case 3 Hoeffding": lambda s: s.m >= _near_tie(s.xi),
    "3: Eq4 as printed": lambda s: s.m >= s.tester(s.xi, s.xi),
    "3: Eq4 with xi/2": lambda s: s.m >= s.tester(s.xi / 2, s.xi),
    "3: mTest(xi/2)<M(n)": lambda s: s.tester(s.xi / 2, s.xi) < s.M,
    "4.2: n^(b/2)>=9": lambda s: s.n ** (s.beta / 2) >= 9,
    "4.2: n^b>=4 (also 4.5 non-vacuous)": lambda s: s.n**s.beta >= 4,
    "4.2: 2n^(-b/2)ln(2n^b)<1/8": lambda s: 2 * s.zeta * log(2 * s.n**s.beta) < 1 / 8,
    "4.2: union a": lambda s: log(s.shattered) <= s.subsets,
    "4.2: union b": lambda s: log(32 * s.subsets) <= s.overlap / 8,
    "4.2: union c": lambda s: log(8 * s.overlap) <= s.overlap / 8,
    "4.2: success>0": lambda s: log(3) < s.overlap / 6,
    "4.3: Chernoff": lambda s: 2 * s.beta * log(s.n) + log(2) * s.shattered <= s.overlap / 16,
    "4.3: union": lambda s: log(48 * (log(2 * s.shattered) + s.subsets + log(2) * s.shattered)) <= s.overlap / 16,
    "4.4: Eq10": lambda s: 4 * exp(-s.m * s.zeta**2) <= s.zeta,
    "4.4: exp(-m/144)<=xi": lambda s: exp(-s.m / 144) <= s.zeta,
    "4.4: xi<=1/4": lambda s: s.zeta <= 1 / 4,
    "4.4: xi<=1/8": lambda s: s.zeta <= 1 / 8,
    "4.4: xi<=1/24": lambda s: s.zeta <= 1 / 24,
    "4.4: majority<=3/4 on T1": lambda s: s.m / 2 >= _near_tie(s.zeta),
    "4.4: tester as printed": lambda s: s.m >= s.tester(s.zeta, s.zeta),
    "4.4: tester with xi/2": lambda s: s.m >= s.tester(s.zeta / 2, s.zeta),
    "4: 7xi<1": lambda s: 7 * s.zeta < 1,
    "4: 7xi<1/2-2n^-b": lambda s: 7 * s.zeta < 1 / 2 - 2 * s.zeta**2,
    "4.2: NECESSARY (double counting)": lambda s: s.shattered * s.beta * log(s.n) <= s.overlap / 8 + log(2),
}
"""Keyed by section or lemma. The last is no step of a proof: no set system can meet Lemma 4.2 without it."""


@lru_cache(maxsize=1024)
def threshold(name: str, beta: float) -> float:
    """The least n from which the named condition holds at every larger size.

    >>> threshold("3: xi<1/2", 0.1)
    1043.0
    """

    def last_failure(sizes: Floats) -> int:
        with np.errstate(divide="ignore"):
            return int(np.flatnonzero(~CONDITIONS[name](Symbols(sizes, beta))).max(initial=-1))

    sizes = np.unique(np.geomspace(1, LARGEST, 20_000).round())
    index = last_failure(sizes)
    if index == len(sizes) - 1:
        return np.inf
    if index < 0:
        return 1.0
    for _ in range(6):
        sizes = np.linspace(sizes[index], sizes[index + 1], 1000).round()
        index = last_failure(sizes)
    # Rounding M(n) up can make a condition fail again, up to some tens of 1/β sizes later.
    sizes = sizes[index] + np.arange(20_000)
    return float(sizes[last_failure(sizes)] + 1)


def in_force_from(names: Iterable[str], beta: float) -> float:
    """The least n from which all of the named conditions hold."""
    return max(threshold(name, beta) for name in names)
