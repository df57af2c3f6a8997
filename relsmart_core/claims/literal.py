"""Run a learner or a certifier from the paper's proofs on every ordered sample from a few points."""

from collections.abc import Callable, Iterator
from itertools import product
from typing import Any

import numpy as np

from relsmart_core.protocols import Bools, Floats, Ints


def _samples(marginals: Floats, m: int) -> Iterator[tuple[Ints, Floats]]:
    """Each sample that some marginal can draw, with its chance under each."""
    for points in product(np.flatnonzero(marginals.any(axis=0)), repeat=m):
        sample = np.array(points, np.int64)
        if (chances := marginals[:, sample].prod(axis=1)).any():
            yield sample, chances


def mistake_chances(learner: Any, targets: Bools, marginals: Floats, m: int) -> Floats:
    """The chance of a mistake after m draws, of shape (marginals, targets, test points)."""
    total, points = np.zeros((len(marginals), *targets.shape)), np.arange(targets.shape[1])
    for sample, chances in _samples(marginals, m):
        ones = np.array([learner.fit(sample, target[sample]).predict(points) for target in targets], np.float64)
        total += chances[:, None, None] * abs(ones - targets)
    return total


def worst_errors(learner: Any, targets: Bools, marginals: Floats, m: int) -> Floats:
    """The worst-case error after m draws, under each marginal."""
    return np.asarray((mistake_chances(learner, targets, marginals, m) * marginals[:, None]).sum(axis=2).max(axis=1))


def mean_certificates(certifier: Callable[[Ints], float], marginals: Floats, m: int) -> Floats:
    """The certifier's mean on m draws, under each marginal."""
    return np.asarray(sum(chances * certifier(sample) for sample, chances in _samples(marginals, m)))
