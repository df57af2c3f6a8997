"""What is proved about the built-in learners and certifiers, for judging a measurement against it."""

from math import e, inf
from typing import TypeVar

import numpy as np

from relsmart_core.claims.conditions import CONDITIONS, in_force_from
from relsmart_core.protocols import Family, Floats

_Sizes = TypeVar("_Sizes", float, Floats)

LARGEST_EXPONENT = 2
"""Theorem 3.2: in the limit, OIG needs at most this power of the samples that any sound certifier needs."""

LEAST_M = 3
"""The proof of Theorem 3.2 is for certificates from at least this many samples."""

OIG = "oig"
OIGS = frozenset({OIG, "oig-worst"})
"""The learners that Definition A.3 allows."""

OPTIMAL = "optimal"
"""No learner errs less than this one, on the same marginal and with as many samples."""

AT_MOST_OIG = frozenset({*OIGS, OPTIMAL, "bayes", "blind", "vote"})
"""The learners that Theorem 3.2 binds: every OIG, and those whose error is a lower bound on an OIG's."""

FLOOR = "floor"
"""No certifier itself, but a lower bound on the rate of every one that is sound on every marginal."""

ALWAYS_SOUND = frozenset({"repeat", "sound", "transductive"})
"""The certifiers that are proved sound on every marginal, at every n."""

SOUND_ON_A_FAMILY = frozenset({"best"})
"""Certifiers that answer for the family of marginals that the spec names. See `sound_on_every_marginal`."""

_PAPER_CONDITIONS = {
    "minority": ("3: Eq5", "3: Eq6", "3: Eq6 with 2xi (case 2)", "3: case 3 Hoeffding", "3: Eq4 with xi/2"),
    "set-system": tuple(name for name in CONDITIONS if name.startswith(("4.2:", "4.3:", "4.4:"))),
}


def sound_on_every_marginal(certifier: str, family: Family) -> bool:
    """Whether a built-in certifier is proved sound at every n. The family ``"subsets"`` only stands in for all.

    >>> sound_on_every_marginal("best", "all"), sound_on_every_marginal("best", "subsets")
    (True, False)
    """
    return certifier in ALWAYS_SOUND or (certifier in SOUND_ON_A_FAMILY and family == "all")


def paper_sound_from(problem: str, beta: float) -> float:
    """The n from which Lemma 3.4 or 4.4 proves the certifier `paper` sound. Both fix β below 1/8.

    >>> print(f"{paper_sound_from('minority', 0.1):.2e}", paper_sound_from("minority", 0.5))
    1.87e+47 inf
    """
    return in_force_from(_PAPER_CONDITIONS[problem], beta) if beta < 1 / 8 else inf


def ceiling(m: _Sizes, eta: float) -> _Sizes:
    """Theorem 3.2: with this many samples, OIG errs at most e times what m samples certify, plus η."""
    return e * m * m / eta


def ceiling_binds(*, level: float, threshold: float) -> bool:
    """Whether Theorem 3.2 promises that OIG reaches `threshold` once a sound certifier reaches `level`.

    >>> ceiling_binds(level=0.1, threshold=0.3), ceiling_binds(level=0.1, threshold=0.2)
    (True, False)
    """
    return threshold > e * level * (1 + 1e-9)


def oig_error_bound(rate: Floats, m: Floats, samples: Floats) -> Floats:
    """The most that OIG can err on `samples` points, if a sound certifier has that rate on m points.

    It is Theorem 3.2, with the η at which the ceiling equals `samples` + 1.
    """
    m = m.clip(min=LEAST_M)
    share = (m / (samples + 1) ** 0.5).clip(max=1)  # from 1 on the bound is vacuous, and m² could overflow
    return np.asarray(e * (rate + share**2))
