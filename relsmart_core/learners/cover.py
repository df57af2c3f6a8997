"""`cover`: the distribution-fixed learner of Benedek and Itai (1991), reference [8] of the paper.

It knows the marginal, takes a cover of the class under it, and returns the member of the cover with the fewest
mistakes on the sample. An adversary breaks ties, as for `erm`.
"""

from dataclasses import dataclass, replace
from functools import lru_cache
from math import log
from numbers import Real

import numpy as np

from relsmart_core.classes.constructions import Construction, Listed
from relsmart_core.classes.hypotheses import HypothesisClass
from relsmart_core.errors import InputError
from relsmart_core.limits import check_sampler
from relsmart_core.protocols import Bools, Curve, Floats, Ints, Sampler, Setting
from relsmart_core.routes.learner import Learner, ListedLoss
from relsmart_core.routes.listed import listed_curve
from relsmart_core.routes.switching import switching

NAME = "cover"
MAX_HYPOTHESES = 5000
MAX_EXACT_M = 32
"""The loss reads whole counts, so enumerating it lists every multiset of m points."""


def choose_cover(hypotheses: HypothesisClass, mass: Floats, m: int, radius: float | None) -> Ints:
    """The rows of a cover. `mass` is that of each point.

    The cover starts at the member nearest to the class's mean, and adds the farthest member until all are within
    `radius`. By default it stops at the first size k whose radius is at most ln(k)/m: telling k members apart
    costs an error of that order, so a finer cover would gain little.
    """
    labels = hypotheses.matrix
    rows, nearest = [int(_distances(labels, mass, labels.mean(axis=0)).argmin())], np.ones(len(labels))
    while True:
        nearest = np.minimum(nearest, _distances(labels, mass, 1.0 * labels[rows[-1]]))
        nearest[rows[-1]] = 0
        if m * nearest.max() <= log(len(rows)) if radius is None else nearest.max() <= radius + 1e-12:
            return np.array(rows)
        rows.append(int(nearest.argmax()))


def _distances(labels: Bools, mass: Floats, centre: Floats) -> Floats:
    """Rounded, so that equal distances tie whatever the order of the sum."""
    return np.asarray(np.einsum("hx,x->h", labels, mass * (1 - 2 * centre)) + mass @ centre).round(13).clip(0, 1)


@lru_cache(maxsize=1)
def _recent_cover(
    hypotheses: HypothesisClass, known: bytes, mass: bytes, m: int, radius: float | None
) -> tuple[Ints, Floats]:
    """The cover under the `known` masses, and the distance under the true ones from each member to each of its rows."""
    rows, labels = choose_cover(hypotheses, np.frombuffer(known), m, radius), hypotheses.matrix
    return rows, np.column_stack([_distances(labels, np.frombuffer(mass), 1.0 * labels[row]) for row in rows])


@dataclass(frozen=True)
class _OnListed(ListedLoss):
    """`known` is the class under the marginal that the learner is told, which in an audit is not the true one."""

    known: Listed
    radius: float | None
    cap: int = MAX_EXACT_M
    predictable: int = 256

    def loss(self, hypotheses: HypothesisClass, mass: Floats, counts: Ints, m: int) -> Floats:
        known = self.known.mass[:-1].tobytes()
        rows, distances = _recent_cover(hypotheses, known, mass[:-1].tobytes(), m, self.radius)
        losses = np.empty((len(counts), len(hypotheses)))
        for loss, inside in zip(losses, counts[:, :-1], strict=True):
            seen = np.flatnonzero(inside)
            signs = 2.0 * hypotheses.matrix[:, seen] - 1
            agreement = (signs * inside[seen]) @ signs[rows].T  # whole numbers, so ties are exact
            loss[:] = distances.max(axis=1, where=agreement == agreement.max(axis=1, keepdims=True), initial=0)
        return losses

    def seconds(self, size: int, points: int, m: int) -> float:
        return 3e-5 + size * size * (4e-9 + 1e-10 * min(m, points))


def _radius(setting: Setting) -> float | None:
    radius = setting.parameters.get("radius")
    if radius is None:
        return None
    if isinstance(radius, bool) or not isinstance(radius, Real) or not 0 <= float(radius) <= 1:
        raise InputError(f"Got radius = {radius!r}; use a mass from 0 to 1.")
    return float(radius)


def _curve(construction: Construction, setting: Setting, sampler: Sampler) -> Curve:
    check_sampler(sampler, ("exact", "literal"), "the class is listed")
    listed = construction.listed(NAME)
    known = listed if setting.assumed is None else construction.under(setting.assumed).listed(NAME)
    rule = _OnListed(known, _radius(setting))
    if listed.size > MAX_HYPOTHESES:
        raise InputError(f"Got {listed.size:,} hypotheses; {NAME} takes at most {MAX_HYPOTHESES:,}.")
    few, many = listed_curve(LEARNER, rule, listed, sampler), listed_curve(LEARNER, rule, listed, "literal")

    def at(m: int) -> Curve:
        if m > MAX_EXACT_M and sampler == "exact":
            raise InputError(f'Got m = {m}; {NAME} is exact for m up to {MAX_EXACT_M}. Use sampler = "auto".')
        return few if m <= MAX_EXACT_M else many

    reach = min(few.reach, MAX_EXACT_M) if sampler == "exact" else many.reach
    return switching(replace(few, reach=reach), at)


LEARNER = Learner(NAME, own_curve=_curve)
