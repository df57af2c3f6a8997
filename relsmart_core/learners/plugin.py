"""The learning curve of a user's learner, on a listed class."""

from functools import lru_cache, partial
from itertools import product
from math import inf
from typing import Any

import numpy as np
from numpy.random import Generator, default_rng

from relsmart_core.classes.constructions import Listed
from relsmart_core.classes.hypotheses import pack
from relsmart_core.coins import is_deterministic
from relsmart_core.errors import InputError
from relsmart_core.learners.contract import (
    MAX_PLUGIN_DRAWS,
    VERSION,
    Factory,
    factory,
    predictions,
    read_only,
    seconds_per_fit,
)
from relsmart_core.limits import AUTO_SECONDS, EXACT_SECONDS, check_m, check_sampler, largest_m
from relsmart_core.protocols import Curve, Exact, Experiment, Floats, Ints, Route, Sampler

_GOLDEN = (5**0.5 - 1) / 2


def _losses(fresh: Factory, matrix: Ints, mass: Floats, sample: Ints, rng: Generator) -> Floats:
    """The loss on each target, from one fit for each distinct labelling of the sample."""
    fitted: dict[bytes, Floats] = {}
    answers = np.empty(matrix.shape)
    for row, labelling in enumerate(map(bytes, np.packbits(matrix[:, np.bincount(sample).nonzero()[0]], axis=1))):
        if labelling not in fitted:
            learner = fresh(matrix, rng)
            learner.fit(sample.copy(), matrix[row].take(sample))
            fitted[labelling] = predictions(learner, len(mass))
        answers[row] = fitted[labelling]
    answers -= matrix
    return np.asarray(np.minimum(np.einsum("hx,x->h", np.abs(answers, out=answers), mass), 1))


@lru_cache(maxsize=256)
def _labellings(listed: Listed, points: bytes) -> int:
    """How many ways the class labels some typical points: the number of fits that a trial will take."""
    mask = pack(np.isin(np.arange(listed.n), np.frombuffer(points, np.intp)))
    return len({row.tobytes() for row in listed.hypotheses.bits & mask})


def plugin_learner_curve(listed: Listed, learner: Any, sampler: Sampler) -> Curve:
    """The worst-case error of a learner that follows `contract`."""
    check_sampler(sampler, ("exact", "literal"), "the class is listed")
    fresh, fit_seconds = factory(learner), seconds_per_fit(learner)
    deterministic = is_deterministic(learner)
    if sampler == "exact" and not deterministic:
        raise InputError(
            "An exact error needs a learner whose predictions depend on the sample alone. If they do, give it "
            "the attribute deterministic = True; otherwise use sampler = 'literal' or 'auto'."
        )
    mass = listed.mass if listed.mass[-1] else listed.mass[:-1]
    support, size = np.flatnonzero(mass), listed.size

    scattered = support[np.argsort(np.arange(len(support)) * _GOLDEN % 1)]

    def trial_seconds(m: int) -> float:
        fits = _labellings(listed, scattered[:m].tobytes())
        return 2e-5 + 3e-8 * m + size * (5e-7 + 3e-9 * len(mass)) + fits * (fit_seconds + 1e-5 + 5e-9 * m)

    def exact_seconds(m: int) -> float:
        return 2 * float(len(support)) ** min(m, 40) * trial_seconds(m) if deterministic else inf

    def route(m: int) -> Route:
        check_m(m, MAX_PLUGIN_DRAWS)
        if sampler == "literal" or (sampler == "auto" and exact_seconds(m) > AUTO_SECONDS):
            return Route("literal", trial_seconds(m), guessed=True)
        if exact_seconds(m) > EXACT_SECONDS:
            raise InputError(
                f"At m = {m} there are {len(support)}^{m} ordered samples, too many to fit a learner on. "
                f"Use sampler = 'literal' or 'auto', or m up to {reach}."
            )
        return Route("exact", exact_seconds(m), guessed=True)

    def draw(matrix: Ints, m: int, rng: Generator, trials: int) -> Floats:
        samples = rng.choice(len(mass), (trials, m), p=mass)
        with fresh.coins.drawn_from(rng):
            return np.array([_losses(fresh, matrix, mass, sample, rng) for sample in samples])

    def enumerate_samples(matrix: Ints, m: int, probe: Generator) -> Exact:
        errors = np.zeros(size)
        for points in product(support, repeat=m):
            sample = np.array(points, np.int64)
            losses = _losses(fresh, matrix, mass, sample, probe)
            if not np.allclose(losses, _losses(fresh, matrix, mass, sample, probe), rtol=0, atol=1e-12):
                raise InputError(
                    f"The learner says that it is deterministic, but two fits on the points {sample.tolist()} "
                    "differ. Remove deterministic = True."
                )
            errors += mass[sample].prod() * losses
        return Exact(listed.hypotheses.names, errors.clip(0, 1))

    def prepare(m: int) -> Experiment | Exact:
        matrix = read_only(np.pad(listed.hypotheses.matrix, ((0, 0), (0, len(mass) - listed.n))))
        if route(m).method == "literal":
            return Experiment(listed.hypotheses.names, partial(draw, matrix, m))
        probe = default_rng(0)  # The result never depends on it, or is refused.
        with fresh.coins.drawn_from(probe):
            return enumerate_samples(matrix, m, probe)

    reach = MAX_PLUGIN_DRAWS
    if sampler == "exact":
        reach = largest_m(lambda m: exact_seconds(m) <= EXACT_SECONDS, reach)
    return Curve(VERSION, reach, route, prepare)
