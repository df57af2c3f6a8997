"""The best learner for a marginal, and the best certifiable error in a family, by linear program.

On a finite family, all values are exact to `highs.TOLERANCE`, 1e-7: the solver's answer is checked against its dual.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from math import comb, inf
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from relsmart_core.classes.examples import consistent
from relsmart_core.classes.hypotheses import Hypotheses, HypothesisClass, check_points
from relsmart_core.errors import InputError
from relsmart_core.limits import EXACT_SECONDS, check_m, largest_m
from relsmart_core.marginals import Marginal
from relsmart_core.protocols import Floats, Ints
from relsmart_core.sampling.counts import masses
from relsmart_core.solvers.arguments import FamilyLike, MarginalLike, as_family, as_marginal
from relsmart_core.solvers.highs import TOLERANCE, minimise
from relsmart_core.solvers.sufficient import ALL, Size, Statistic, family_masses, spanned_points


class TableLearner:
    """A learner found by linear program, for samples of one size. It predicts the chance of answering 1.

    Where the sample implies a label it gives that label. Where the program left it free, it gives ½.
    """

    name = "best"
    deterministic = True

    def __init__(self, statistic: Statistic, table: Floats) -> None:
        self._statistic, self._table = statistic, table

    def __deepcopy__(self, memo: object) -> "TableLearner":
        """Copies share the table, which never changes."""
        return TableLearner(self._statistic, self._table)

    def fit(self, points: ArrayLike, labels: ArrayLike) -> Self:
        matrix = self._statistic.labels
        rows = consistent(matrix, points, labels)
        self._chance = np.where(matrix[rows].all(axis=0), 1.0, 0.5 * matrix[rows].any(axis=0))
        if found := self._statistic.locate(points):
            support, value = found
            question = support.question[rows[0]]
            first = support.first_prediction + value * support.questions
            self._chance[question >= 0] = self._table[first + question[question >= 0]]
        return self

    def predict(self, points: ArrayLike) -> Floats:
        return self._chance[check_points(points, self._statistic.labels)]


class TableCertifier:
    """A certifier found by linear program. On a sample that the family cannot draw it returns 1.

    It serves as a plug-in certifier at the sample size for which it was solved.
    """

    learner = "best"

    def __init__(self, statistic: Statistic, table: Floats) -> None:
        self._statistic, self._table = statistic, table

    def __call__(self, points: ArrayLike) -> float:
        found = self._statistic.locate(check_points(points, self._statistic.labels))
        return 1.0 if found is None else float(self._table[found[0].first_value + found[1]])


@dataclass(frozen=True, eq=False)
class Solution:
    """The least error that can be certified at a marginal, with a learner and a certifier that reach it.

    `errors` holds the learner's error on each target, under that marginal. The least error is proved to lie from
    `lo` to `hi`. On the family ``"all"`` they are apart, and `error` is `hi`.
    """

    error: float
    learner: TableLearner
    certifier: TableCertifier
    errors: Floats
    lo: float
    hi: float


class Program:
    """The linear programs of one class, family and sample size."""

    def __init__(self, hypotheses: HypothesisClass, family: Floats, m: int) -> None:
        from scipy.sparse import coo_array

        def assemble(terms: Iterator[tuple[Ints, Ints, Floats]], shape: tuple[int, int]) -> coo_array:
            rows, columns, entries = map(np.concatenate, zip(*terms, strict=True))
            return coo_array((entries, (rows, columns)), shape)

        self.seconds = checked_seconds(Size(len(hypotheses), hypotheses.points, family), m)
        self.statistic = statistic = Statistic(hypotheses, family, m)
        self.marginals, self.targets = len(family), len(hypotheses)
        self.means = assemble(statistic.certificate_terms(), (self.marginals, statistic.values))
        self.slopes = assemble(statistic.error_terms(), (self.marginals * self.targets, statistic.predictions))
        rows = self.slopes.shape[0]
        self.base = np.bincount(self.slopes.row, (-self.slopes.data).clip(0), rows).astype(float)
        self.owner = coo_array((np.ones(rows), (np.arange(rows), np.arange(rows) // self.targets)))

    def errors(self, predictions: Floats) -> Floats:
        """A learner's error under each marginal on each target."""
        errors: Floats = self.slopes.tocsr() @ predictions + self.base
        return errors.clip(0, 1).reshape(self.marginals, self.targets)

    def certify(self, marginal: int) -> Solution:
        """Minimise E[C] under one marginal, subject to error(A, D, h) ≤ e_D ≤ E_D[C] for all D and h."""
        from scipy.sparse import block_array, eye_array

        blocks = [[self.slopes, None, -self.owner], [None, -self.means, eye_array(self.marginals)]]
        chance = self.means.tocsr()[[marginal]].toarray()[0]
        cost = np.concatenate([np.zeros(self.statistic.predictions), chance, np.zeros(self.marginals)])
        limit = np.append(-self.base, np.zeros(self.marginals))
        x = minimise(cost, block_array(blocks, format="coo"), limit, np.ones(len(cost)), unit=self.base.max())
        predictions, values = np.split(x[: -self.marginals], [self.statistic.predictions])
        error = min(float(chance @ values), 1.0)
        return Solution(
            error,
            TableLearner(self.statistic, predictions),
            TableCertifier(self.statistic, values),
            self.errors(predictions)[marginal],
            max(error - TOLERANCE, 0.0),
            min(error + 4 * TOLERANCE, 1.0),  # two rows may each be off, and mending a shortfall costs twice as much
        )

    def least_excess(self, allowances: Floats) -> Floats:
        """The predictions that minimise the largest of error(A, D, h) − allowances[D]."""
        from scipy.sparse import hstack

        # The excess may be negative, so the last variable is the excess plus the largest allowance.
        matrix = hstack([self.slopes, -np.ones((len(self.base), 1))], format="coo")
        limit = self.owner.tocsr() @ (allowances - allowances.max()) - self.base
        cost = np.append(np.zeros(self.statistic.predictions), 1.0)
        return minimise(cost, matrix, limit, 1 + cost, unit=float(abs(limit).max()))[:-1]


def optimal(hypotheses: Hypotheses, *, m: int, marginal: MarginalLike = None) -> Solution:
    """The least worst-case error after m draws, over all learners that know the marginal (default: uniform).

    The marginal is a `Marginal`, or a weight for each point.

    >>> round(optimal([[0, 0], [0, 1], [1, 1]], m=1).error, 6)
    0.166667
    """
    return best_certifiable(hypotheses, m=m, marginal=marginal, family=None)


def best_certifiable(hypotheses: Hypotheses, *, m: int, family: FamilyLike, marginal: MarginalLike = None) -> Solution:
    """The least mean certificate at `marginal`, over all learners and their sound certifiers.

    Sound (Definition 2.3) means here: under `marginal` and under each member of `family`, the certifier's
    mean on m draws is at least the learner's worst-case error. The family is a list of marginals,
    ``"subsets"`` for all that are uniform on a set of points, or ``"all"`` for every marginal.

    >>> best = best_certifiable([[0, 0], [0, 1], [1, 1]], m=1, family="all")
    >>> 1 / 6 - 1e-6 < best.lo < best.hi < best.lo + 0.005
    True
    """
    hypotheses = HypothesisClass.of(hypotheses)
    if isinstance(family, str) and family == ALL:
        return best_on_all(hypotheses, masses(as_marginal(marginal), hypotheses.points), m)
    return Program(hypotheses, with_marginal(as_marginal(marginal), family, hypotheses.points), m).certify(0)


def best_on_all(hypotheses: HypothesisClass, mass: Floats, m: int) -> Solution:
    """The best certifiable error under `mass`, with soundness on every marginal."""
    from relsmart_core.solvers.every_marginal import sound_pair  # SciPy's solvers are slow to import

    checked_seconds_on_all(len(hypotheses), mass, m)
    pair = sound_pair(hypotheses, mass, m)
    learner, certifier = TableLearner(pair.statistic, pair.predictions), TableCertifier(pair.statistic, pair.values)
    return Solution(pair.hi, learner, certifier, pair.errors, pair.lo, pair.hi)


def with_marginal(marginal: Marginal, family: FamilyLike, points: int) -> Floats:
    """The family's masses with those of `marginal` in front, and no row twice."""
    rows = family_masses([marginal, *as_family(family, points)], points)
    return np.array(list({row.tobytes(): row for row in rows}.values()))


def _seconds(size: Size, m: int) -> float:
    sets, entries = size.at(m)
    building = 5e-3 + sets * (1.5e-4 + 1e-8 * size.hypotheses * size.points)
    return building + 4e-7 * entries + 6e-12 * entries**2


def program_fits(size: Size, m: int) -> bool:
    return _seconds(size, m) <= EXACT_SECONDS


def program_reach(size: Size) -> int:
    return largest_m(lambda m: program_fits(size, m))


def checked_seconds(size: Size, m: int) -> float:
    """The modelled cost of a program, which is refused if it is too large."""
    check_m(m)
    seconds = _seconds(size, m)
    if seconds > EXACT_SECONDS:
        smaller = f"m up to {program_reach(size)}, " if program_fits(size, 0) else ""
        raise InputError(
            f"At m = {m} the linear program for {size.hypotheses:,} hypotheses on {size.points:,} points is "
            f"too large. Use {smaller}a smaller class or family, or a learner that can be sampled, such as oig."
        )
    return seconds


def _seconds_on_all(size: int, mass: Floats, m: int) -> float:
    """It grows with the coefficients of the polynomials, and with the dimension of the simplex to search."""
    points = spanned_points(mass)
    if points > 6 or m > 64:
        return inf
    multisets = comb(points + m, m + 1)
    return 0.1 + size * multisets * (1e-5 * 4.2**points + 1.2e-5 * multisets)


def reach_on_all(size: int, mass: Floats) -> int:
    return largest_m(lambda m: _seconds_on_all(size, mass, m) <= EXACT_SECONDS)


def checked_seconds_on_all(size: int, mass: Floats, m: int) -> float:
    """The modelled cost of `best_on_all`, which is refused if it is too large."""
    check_m(m)
    seconds = _seconds_on_all(size, mass, m)
    if seconds > EXACT_SECONDS:
        smaller = f"m up to {reach_on_all(size, mass)}, " if _seconds_on_all(size, mass, 0) <= EXACT_SECONDS else ""
        raise InputError(
            f"At m = {m}, family = 'all' is too large for {size:,} hypotheses on {len(mass) - 1:,} points. "
            f"Use {smaller}a class on fewer points, or the certifiers sound and floor, which bracket it."
        )
    return seconds
