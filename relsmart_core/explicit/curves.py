"""The learning curves of the built-in learners, by enumeration or by sampling."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.random import Generator

from relsmart_core.errors import InputError
from relsmart_core.explicit.classes import HypothesisClass
from relsmart_core.explicit.losses import LOSSES, majority_errors
from relsmart_core.explicit.samples import count_samples, draw_counts, list_samples
from relsmart_core.protocols import Curve, Exact, Experiment, Floats, Route, Sampler

VERSION = "explicit-2"
MAX_DRAWS = 10**12
"""The largest m. NumPy's binomial draws are not to be trusted far beyond it."""

AUTO_SECONDS = 0.25
"""The modelled cost up to which `auto` enumerates."""

EXACT_SECONDS = 60.0
"""The modelled cost past which exact work is refused."""

MAX_SAMPLES = 5 * 10**6
"""The most samples that are ever enumerated."""

BATCH_ENTRIES = 2**20


def check_sampler(sampler: Sampler) -> None:
    if sampler == "profile":
        raise InputError("Got sampler = 'profile'; an explicit class takes 'auto', 'exact' or 'literal'.")


def check_m(m: int, most: int = MAX_DRAWS) -> None:
    if not isinstance(m, int | np.integer) or not 0 <= m <= most:
        raise InputError(f"Got m = {m}; on this explicit class use an integer m from 0 to {most:,}.")


def largest_m(allowed: Callable[[int], bool], most: int = MAX_DRAWS) -> int:
    """The last m up to `most` of which `allowed` holds, given that it fails from some m on; at least 0."""
    low, high = 0, most + 1
    while high - low > 1:
        middle = min(2 * low + 1, (low + high) // 2)
        low, high = (middle, high) if allowed(middle) else (low, middle)
    return low


def learner_curve(name: str, hypotheses: HypothesisClass, mass: Floats, sampler: Sampler) -> Curve:
    """The worst-case error of one of `LOSSES`, with a column for every hypothesis."""
    check_sampler(sampler)
    loss, size, points = LOSSES[name], len(hypotheses), hypotheses.points
    batch = max(1, BATCH_ENTRIES // (size + points))

    def trial_seconds(m: int) -> float:
        return loss.seconds(size, points, m) + 4e-9 * points + 4e-8 * min(m, points)

    def exact_seconds(m: int) -> float:
        if name == "majority":
            return 1e-4 + size * (1e-6 + 2e-9 * points)
        samples = count_samples(mass, m + loss.extra, loss.cap)
        return 2e-4 + samples * trial_seconds(points // 2) if samples <= MAX_SAMPLES else np.inf

    def route(m: int) -> Route:
        check_m(m)
        seconds = exact_seconds(m)
        if sampler == "literal" or (sampler == "auto" and seconds > AUTO_SECONDS and name != "majority"):
            return Route("literal", trial_seconds(m), guessed=size > loss.predictable)
        if seconds > EXACT_SECONDS:
            raise InputError(
                f"At m = {m} there are too many samples to enumerate for {name} on {size:,} hypotheses and "
                f"{points:,} points. Use sampler = 'literal' or 'auto', or m up to {reach}."
            )
        return Route("exact", seconds)

    def draw(m: int, rng: Generator, trials: int) -> Floats:
        losses = np.empty((trials, size))
        for start in range(0, trials, batch):
            counts = draw_counts(rng, mass, m + loss.extra, min(batch, trials - start))
            losses[start : start + batch] = loss.of(hypotheses, mass, counts, m)
        return losses

    def prepare(m: int) -> Experiment | Exact:
        if route(m).method == "literal":
            return Experiment(hypotheses.names, partial(draw, m))
        if name == "majority":
            return Exact(hypotheses.names, majority_errors(hypotheses, mass, m))
        errors = np.zeros(size)
        for counts, chance in list_samples(mass, m + loss.extra, loss.cap, batch):
            errors += np.einsum("s,sh->h", chance, loss.of(hypotheses, mass, counts, m))
        return Exact(hypotheses.names, errors.clip(0, 1))

    reach = largest_m(lambda m: exact_seconds(m) <= EXACT_SECONDS) if sampler == "exact" else MAX_DRAWS
    return Curve(VERSION, reach, route, prepare)
