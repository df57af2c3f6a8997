"""Priors on a listed class. No learner's worst-case error is below the Bayes error of any of them.

Here `mass` holds the mass of each point and then the mass outside, and a prior sums to 1.
"""

from dataclasses import dataclass
from math import log, sqrt

import numpy as np
from numpy.random import Generator

from relsmart_core.classes.hypotheses import HypothesisClass, pack
from relsmart_core.limits import BATCH_ENTRIES, grouping_seconds
from relsmart_core.protocols import Floats, Ints
from relsmart_core.sampling.counts import draw_counts, list_samples

FAILURE = 1e-9
"""The chance with which a sampled lower bound may be too high."""

_RAMP = 0.1
_STEP = 0.2
_STEPS = 1000
_KEPT = 100
_LOG_RANGE = 20.0


def _batch(hypotheses: HypothesisClass) -> int:
    return max(1, BATCH_ENTRIES // (len(hypotheses) + hypotheses.points))


def _posterior(hypotheses: HypothesisClass, prior: Floats, mass: Floats, counts: Ints) -> tuple[Floats, Floats]:
    from relsmart_core.kernels.bayes import posterior_losses  # Numba is slow to import

    prior, mass = np.array(prior, np.float64), np.array(mass, np.float64)  # the kernel takes one set of types
    return posterior_losses(hypotheses.bits, prior, mass, pack(counts[:, :-1] > 0), _RAMP)


def sample_seconds(size: int, points: int) -> float:
    """The modelled cost of the posterior on one sample."""
    return grouping_seconds(size, points) + 2e-8 * points + size * (2e-8 + 1e-9 * points)


def bayes_losses(hypotheses: HypothesisClass, prior: Floats, mass: Floats, counts: Ints) -> Floats:
    """The least error given each row of `counts`, on average over the prior. It lies in [0, 1/2].

    Its mean over samples of m draws is the Bayes error.
    """
    batches = np.array_split(counts, len(counts) // _batch(hypotheses) + 1)
    return np.concatenate([_posterior(hypotheses, prior, mass, rows)[0] for rows in batches])


def bayes_error(hypotheses: HypothesisClass, prior: Floats, mass: Floats, m: int) -> float:
    """The exact Bayes error after m draws. It lists ``count_samples(mass, m, 1)`` samples.

    >>> bayes_error(HypothesisClass([[0, 0], [0, 1]]), np.array([0.5, 0.5]), np.array([0.5, 0.5, 0]), 1)
    0.125
    """
    samples = list_samples(mass, m, 1, _batch(hypotheses))
    return sum(float(chance @ bayes_losses(hypotheses, prior, mass, counts)) for counts, chance in samples)


def bayes_lower_bound(
    rng: Generator, hypotheses: HypothesisClass, prior: Floats, mass: Floats, m: int, *, trials: int
) -> float:
    """At most the Bayes error, except with chance `FAILURE` (Maurer and Pontil, 2009, Theorem 4)."""
    batch, level = _batch(hypotheses), log(2 / FAILURE)
    samples = (draw_counts(rng, mass, m, min(batch, trials - start)) for start in range(0, trials, batch))
    losses = np.concatenate([bayes_losses(hypotheses, prior, mass, counts) for counts in samples])
    slack = sqrt(2 * losses.var(ddof=1) * level / trials) + 7 * level / (6 * (trials - 1))
    return max(0.0, float(losses.mean()) - slack)


@dataclass(frozen=True, eq=False)
class HardPriors:
    """Priors that favour the targets on which learning is hard, one in each row.

    Their learner picks one at random, and follows its posterior.
    """

    hypotheses: HypothesisClass
    mass: Floats
    m: int
    priors: Floats

    @property
    def mean(self) -> Floats:
        """The Bayes error is concave, so this prior's is at least the mean of theirs."""
        return np.asarray(self.priors.mean(axis=0))

    def losses(self, rng: Generator, trials: int) -> Floats:
        """The learner's loss on each target, in independent trials."""
        losses, picks = np.empty((trials, len(self.hypotheses))), rng.integers(len(self.priors), size=trials)
        for pick in np.unique(picks):
            rows = np.flatnonzero(picks == pick)
            for part in np.array_split(rows, -(-len(rows) // _batch(self.hypotheses))):
                counts = draw_counts(rng, self.mass, self.m, len(part))
                losses[part] = _posterior(self.hypotheses, self.priors[pick], self.mass, counts)[1]
        return losses


def hard_priors(rng: Generator, hypotheses: HypothesisClass, mass: Floats, m: int, *, trials: int) -> HardPriors:
    """Multiplicative weights on sampled losses (Freund and Schapire, 1999), keeping priors from its second half."""
    logs, spread, kept = np.zeros(len(hypotheses)), 0.0, []
    for step in range(1, _STEPS + 1):
        prior = np.exp(logs) / np.exp(logs).sum()
        if 2 * step > _STEPS and step % (_STEPS // (2 * _KEPT)) == 0:
            kept.append(prior)
        counts = draw_counts(rng, mass, m, max(1, trials // _STEPS))
        losses = _posterior(hypotheses, prior, mass, counts)[1].mean(axis=0)
        # Steps are in units of the losses' recent spread, so small errors are learnt as fast as large ones.
        # A share of their mean is added, or else the steps would grow as the losses even out, and overshoot.
        mean = (prior * losses).sum()
        spread += ((prior * (losses - mean) ** 2).sum() + (mean / 3) ** 2 - spread) / min(step, 20)
        if spread > 0:
            logs += _STEP * min(1.0, sqrt(100 / step)) * losses / sqrt(spread)
            logs = (logs - logs.max()).clip(-_LOG_RANGE)
    return HardPriors(hypotheses, mass, m, np.array(kept))
