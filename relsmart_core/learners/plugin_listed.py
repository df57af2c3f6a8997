"""A user's learner on points, on a listed class. Every member is a target, and every point is tested."""

from collections.abc import Sequence
from functools import lru_cache, partial
from itertools import product
from math import inf

import numpy as np
from numpy.random import Generator, default_rng

from relsmart_core.classes.constructions import Listed
from relsmart_core.classes.hypotheses import pack
from relsmart_core.errors import InputError
from relsmart_core.learners.plugin_fits import MAX_PLUGIN_DRAWS, Fit, PluginLearner
from relsmart_core.levels import Level
from relsmart_core.limits import AUTO_SECONDS, EXACT_SECONDS, check_m, largest_m
from relsmart_core.marginals import OUTSIDE
from relsmart_core.protocols import Bools, Curve, Exact, Experiment, Floats, Ints, Route, Sampler

VERSION, VERSION_WITH_OUTSIDE = "plugin-3", "plugin-4"

_GOLDEN = (5**0.5 - 1) / 2


@lru_cache(maxsize=256)
def _labellings(listed: Listed, points: bytes) -> int:
    """How many ways the class labels some typical points: the number of fits that a trial will take."""
    mask = pack(np.isin(np.arange(listed.n), np.frombuffer(points, np.intp)))
    return len({row.tobytes() for row in listed.hypotheses.bits & mask})


def listed_learner_curve(listed: Listed, learner: PluginLearner, parts: Sequence[Level], sampler: Sampler) -> Curve:
    """``auto`` enumerates the samples of a deterministic learner where that is cheap."""
    if sampler == "exact" and not learner.deterministic:
        raise InputError(
            "An exact error needs a learner whose predictions depend on the sample alone. If they do, give it "
            "the attribute deterministic = True; otherwise use sampler = 'literal' or 'auto'."
        )
    mass = listed.mass if listed.mass[-1] else listed.mass[:-1]
    points = np.append(np.arange(listed.n), OUTSIDE)[: len(mass)]
    support, size, coins = np.flatnonzero(mass), listed.size, learner.factory.coins
    scattered = support[np.argsort(np.arange(len(support)) * _GOLDEN % 1)]

    def trial_seconds(m: int) -> float:
        fits = _labellings(listed, scattered[: learner.labelled(m)].tobytes())
        return 2e-5 + 3e-8 * m + size * (5e-7 + 3e-9 * len(mass)) + fits * (learner.seconds + 1e-5 + 5e-9 * m)

    def exact_seconds(m: int) -> float:
        return 2 * float(len(support)) ** min(m, 40) * trial_seconds(m) if learner.deterministic else inf

    def route(m: int) -> Route:
        check_m(m, MAX_PLUGIN_DRAWS)
        if sampler == "literal" or (sampler == "auto" and exact_seconds(m) > AUTO_SECONDS):
            return Route("literal", trial_seconds(m), guessed=True, targets=size)
        if exact_seconds(m) > EXACT_SECONDS:
            raise InputError(
                f"At m = {m} there are {len(support)}^{m} ordered samples, too many to fit a learner on. "
                f"Use sampler = 'literal' or 'auto', or m up to {reach}."
            )
        return Route("exact", exact_seconds(m), guessed=True)

    def losses(fit: Fit, targets: Bools, columns: Ints, rng: Generator) -> Floats:
        """The loss on each target, from one fit for each distinct labelling of the sample."""
        fitted: dict[bytes, Floats] = {}
        shown, answers = columns[: learner.labelled(len(columns))], np.empty(targets.shape)
        for row, labelling in enumerate(map(bytes, np.packbits(targets[:, np.bincount(shown).nonzero()[0]], axis=1))):
            if labelling not in fitted:
                fitted[labelling] = fit(rng, points[columns], targets[row].take(shown).astype(np.int64), points)
            answers[row] = fitted[labelling]
        answers -= targets
        return np.asarray(np.minimum(np.einsum("hx,x->h", np.abs(answers, out=answers), mass), 1))

    def draw(fit: Fit, matrix: Bools, m: int, rng: Generator, trials: int, chosen: Ints | None = None) -> Floats:
        samples, targets = rng.choice(len(mass), (trials, m), p=mass), matrix if chosen is None else matrix[chosen]
        with coins.drawn_from(rng):
            return np.array([losses(fit, targets, sample, rng) for sample in samples])

    def enumerate_samples(fit: Fit, matrix: Bools, m: int, probe: Generator) -> Exact:
        errors = np.zeros(size)
        for columns in product(support, repeat=m):
            sample = np.array(columns, np.int64)
            first = losses(fit, matrix, sample, probe)
            if not np.allclose(first, losses(fit, matrix, sample, probe), rtol=0, atol=1e-12):
                raise InputError(
                    f"The learner says that it is deterministic, but two fits on the points {points[sample].tolist()} "
                    "differ. Remove deterministic = True."
                )
            errors += mass[sample].prod() * first
        return Exact(listed.hypotheses.names, errors.clip(0, 1))

    def prepare(m: int) -> Experiment | Exact:
        fit, matrix = learner.fits(parts), np.pad(listed.hypotheses.matrix, ((0, 0), (0, len(mass) - listed.n)))
        if route(m).method == "literal":
            draw_some = partial(draw, fit, matrix, m)
            return Experiment(listed.hypotheses.names, draw_some, draw_targets=draw_some)
        probe = default_rng(0)  # The result never depends on it, or is refused.
        with coins.drawn_from(probe):
            return enumerate_samples(fit, matrix, m, probe)

    reach = MAX_PLUGIN_DRAWS
    if sampler == "exact":
        reach = largest_m(lambda m: exact_seconds(m) <= EXACT_SECONDS, reach)
    return Curve(VERSION_WITH_OUTSIDE if listed.mass[-1] else VERSION, reach, route, prepare)
