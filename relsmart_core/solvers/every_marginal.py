"""Definition 2.4's benchmark itself, with soundness on every marginal, between two proved ends.

On each target, the mean certificate less the learner's error is a polynomial in the marginal: the *slack*. Asking
it to be non-negative at a few marginals is a linear program, whose value is a lower bound. A search of the simplex
then proves how far that solution can fall short anywhere, and finds marginals to add. Mending the shortfall gives a
sound pair, and so an upper bound. `docs/certifiable.md` has the proofs.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, vstack

from relsmart_core.classes.hypotheses import HypothesisClass
from relsmart_core.protocols import Floats, Ints
from relsmart_core.solvers.bernstein import Basis
from relsmart_core.solvers.highs import TOLERANCE, minimise
from relsmart_core.solvers.sufficient import Statistic, spanned_points

WIDTH = 0.003
"""The work stops once the ends are this close. While it is cheap, it goes on to `_SHARE` of a small rate."""

_SHARE, _NARROWEST = 0.05, 1e-5
_ROUNDS = 60
_PULL = 0.4
_IDLE_ROUNDS = 8
_NEW_ROWS = 400
_SEARCH_EFFORT = 3 * 10**7
_CHEAP_EFFORT = 10**7
_TOTAL_EFFORT = 2 * 10**9


@dataclass(frozen=True, eq=False)
class SoundPair:
    """A learner's and a certifier's tables, sound on every marginal.

    The certifier's mean is `hi`, no sound certifier's is below `lo`, and `errors` are the learner's on each target.
    """

    statistic: Statistic
    predictions: Floats
    values: Floats
    lo: float
    hi: float
    errors: Floats


class _Slack:
    """The Bernstein coefficients of the slack on each target, as an affine map of (predictions, values).

    Of m + 1 draws, a random one is the test point, and the others train the learner and feed the certifier.
    """

    def __init__(self, hypotheses: HypothesisClass, points: int, m: int) -> None:
        # Under these two marginals no two points keep their proportion, so the statistic is the whole multiset.
        family = np.zeros((2, hypotheses.points + 1))
        family[:, :points] = np.ones(points), np.arange(1, points + 1)
        self.statistic = statistic = Statistic(hypotheses, family / family.sum(axis=1, keepdims=True), m)
        self.basis = basis = Basis(points, m + 1)
        self.targets, self.multisets = len(hypotheses), len(basis.counts)

        rows, columns, entries = [], [], []
        self.constant = np.zeros(self.targets * self.multisets)
        for support in statistic.supports.values():
            for value, totals in enumerate(support.totals):
                for test, counts in enumerate(np.eye(points, dtype=np.int64)):
                    counts[support.points] += totals
                    share = counts[test] / (m + 1)
                    row = np.arange(self.targets) * self.multisets + basis.row(counts)
                    asked = support.question[:, test] >= 0
                    is_one = statistic.labels[asked, test]
                    self.constant[row[asked]] -= share * is_one
                    rows += [row, row[asked]]
                    columns += [
                        np.full(self.targets, statistic.predictions + support.first_value + value),
                        support.first_prediction + value * support.questions + support.question[asked, test],
                    ]
                    entries += [np.full(self.targets, share), np.where(is_one, share, -share)]
        shape = (len(self.constant), statistic.predictions + statistic.values)
        self.slopes = csr_array((np.concatenate(entries), (np.concatenate(rows), np.concatenate(columns))), shape)

    def coefficients(self, tables: Floats) -> Floats:
        return np.asarray(self.slopes @ tables + self.constant).reshape(self.targets, self.multisets)

    def at(self, targets: Ints, marginals: Floats) -> tuple[csr_array, Floats]:
        """The slopes and the constant of the slack, on each target under its marginal."""
        chances = self.basis.chances(marginals)
        row, multiset = np.nonzero(chances)
        columns = targets[row] * self.multisets + multiset
        means = csr_array((chances[row, multiset], (row, columns)), (len(targets), len(self.constant)))
        return means @ self.slopes, means @ self.constant


def sound_pair(hypotheses: HypothesisClass, mass: Floats, m: int) -> SoundPair:
    """Close in on the least mean certificate under `mass`, until the ends are `WIDTH` apart or the effort is spent."""
    points = spanned_points(mass)
    slack = _Slack(hypotheses, points, m)
    questions = slack.statistic.predictions
    own_slopes, own_constant = slack.at(np.arange(slack.targets), np.tile(mass[:points], (slack.targets, 1)))
    is_value = np.arange(slack.slopes.shape[1]) >= questions
    cost = own_slopes[[0]].toarray()[0] * is_value
    safe = np.where(is_value, 1.0, 0.5)  # a coin, certified at 1, has a slack of at least 1/2

    slopes, constant, idle = own_slopes, own_constant, np.zeros(slack.targets)
    lo, best, work, aim = 0.0, safe, 0, WIDTH
    mean: Floats | None = None
    for _ in range(_ROUNDS):
        tables = minimise(cost, (-slopes).tocoo(), constant, np.ones(len(cost)), unit=1.0)
        lo = max(lo, float(cost @ tables) - TOLERANCE)
        tables = np.where((abs(slopes).sum(axis=0) == 0) | (is_value & (cost == 0)), safe, tables)
        # Solutions jump between far corners of the program. Their running mean is steadier, and so nearer to sound.
        mean = tables if mean is None else mean + _PULL * (tables - mean)
        found = slack.basis.search(slack.coefficients(mean), tolerance=0.3 * aim, effort=_SEARCH_EFFORT)
        mended = mean + (safe - mean) * found.least / (found.least - 1 / 2)
        best = min(best, mended, key=lambda pair: float(cost @ pair))
        work += found.work
        width = float(cost @ best) - lo
        if width <= min(WIDTH, max(_SHARE * lo, _NARROWEST)) or work > (
            _CHEAP_EFFORT if width <= WIDTH else _TOTAL_EFFORT
        ):
            break
        aim = min(WIDTH, width / 2) if width <= WIDTH else WIDTH

        # Rows that have long had room to spare are dropped. Any set of rows gives a lower bound.
        idle = np.where(slopes @ tables + constant > WIDTH, idle + 1, 0)
        kept = np.flatnonzero(idle < _IDLE_ROUNDS)
        new_slopes, new_constant = slack.at(*_spread(found.polynomials, found.marginals))
        slopes, constant = vstack([slopes[kept], new_slopes], format="csr"), np.append(constant[kept], new_constant)
        idle = np.append(idle[kept], np.zeros(len(new_constant)))

    hi = min(float(cost @ best), 1.0)
    errors = (hi - own_slopes @ best - own_constant).clip(0, 1)
    return SoundPair(slack.statistic, best[:questions], best[questions:], lo, hi, errors)


def _spread(targets: Ints, marginals: Floats) -> tuple[Ints, Floats]:
    """The first few pairs, taking no two with the same target and nearly the same marginal."""
    _, first = np.unique(np.column_stack([targets, (8 * marginals).round()]), axis=0, return_index=True)
    first = np.sort(first)[:_NEW_ROWS]
    return targets[first], marginals[first]
