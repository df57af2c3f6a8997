"""The posterior of a prior on a listed class, for a batch of samples and every target at once."""

import numpy as np

from relsmart_core.kernels.cells import Words, members, partition, popcount
from relsmart_core.kernels.jit import inline, kernel
from relsmart_core.protocols import Floats

_ONE = np.uint64(1)


@inline
def _lowest(word: np.uint64) -> np.uint64:
    """The place of the lowest 1."""
    return np.uint64(popcount(~word & (word - _ONE)))


@kernel
def posterior_losses(bits: Words, prior: Floats, mass: Floats, seen: Words, ramp: float) -> tuple[Floats, Floats]:
    """For each row of `seen`: the Bayes error of the prior, and a learner's loss on each target.

    The learner answers with the posterior's majority. Where the posterior is within `ramp` > 0 of a half, its
    answer is random, with a chance that is linear in the posterior. Labels are counted against the first member of
    each cell, so the work grows with how much the members of a cell differ.
    """
    size, words = bits.shape
    bayes, losses = np.full(len(seen), 0.0), np.full((len(seen), size), 0.0)
    against, gain = np.full((words, 64), 0.0), np.full((words, 64), 0.0)
    varies = np.empty(words, np.uint64)
    for trial in range(len(seen)):
        cell, first, _, _ = partition(bits, seen[trial])
        start, order = members(cell, len(first))
        for c in range(len(first)):
            if start[c + 1] - start[c] == 1:
                continue
            total, leader, leader_loss = 0.0, first[c], 0.0
            varies[:] = 0
            for h in order[start[c] : start[c + 1]]:
                weight = prior[h]
                total += weight
                for w in range(words):
                    differ = bits[h, w] ^ bits[leader, w]
                    varies[w] |= differ
                    while differ:
                        against[w, _lowest(differ)] += weight
                        differ &= differ - _ONE
            for w in range(words):
                differ = varies[w]
                while differ:
                    x = _lowest(differ)
                    point_mass, weight = mass[64 * w + np.int64(x)], against[w, x]
                    bayes[trial] += point_mass * max(0.0, min(weight, total - weight))
                    lead = weight / total - 0.5 if total > 0 else 0.0
                    dissent = min(1.0, max(0.0, 0.5 + lead / (2 * ramp)))
                    leader_loss += point_mass * dissent
                    gain[w, x], against[w, x] = point_mass * (1 - 2 * dissent), 0.0
                    differ &= differ - _ONE
            for h in order[start[c] : start[c + 1]]:
                loss = leader_loss
                for w in range(words):
                    differ = bits[h, w] ^ bits[leader, w]
                    while differ:
                        loss += gain[w, _lowest(differ)]
                        differ &= differ - _ONE
                losses[trial, h] = min(1.0, max(0.0, loss))
    return bayes, losses
