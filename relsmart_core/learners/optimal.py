"""`optimal`: the distribution-fixed learner (Definition 2.2) with the least worst-case error.

It is a linear program where that is small enough. Elsewhere a cell brackets it: from below by the Bayes error of a
hard prior, which may be too high with chance `priors.FAILURE`, and from above by the losses of a learner built on it.
"""

from dataclasses import replace
from functools import lru_cache
from hashlib import sha256

import numpy as np

from relsmart_core.classes.constructions import Construction, Listed
from relsmart_core.classes.hypotheses import HypothesisClass
from relsmart_core.errors import InputError
from relsmart_core.limits import check_m, check_sampler
from relsmart_core.numerics import EXACT_COUNT
from relsmart_core.protocols import Curve, Exact, Experiment, Route, Sampler, Setting
from relsmart_core.routes.learner import Learner
from relsmart_core.routes.listed import VERSION
from relsmart_core.routes.program import program_curve
from relsmart_core.routes.switching import switching
from relsmart_core.solvers.priors import bayes_lower_bound, hard_priors, sample_seconds
from relsmart_core.solvers.programs import program_fits
from relsmart_core.solvers.sufficient import Size

SETUP_SECONDS = 40.0
"""The modelled cost of finding a prior and bounding its error. It is shared equally between the two."""

_FEWEST_TRIALS, _MOST_TRIALS = 1000, 16_000


@lru_cache(maxsize=4)
def _bracket(hypotheses: HypothesisClass, masses: bytes, m: int, trials: int) -> Experiment:
    """The stream follows from the cell alone, so every worker builds the same learner and the same lower end."""
    seed = sha256(f"{hypotheses.digest}/{m}/".encode() + masses).digest()
    rng, mass = np.random.default_rng(np.frombuffer(seed, "<u4")), np.frombuffer(masses)
    found = hard_priors(rng, hypotheses, mass, m, trials=trials)
    lower = bayes_lower_bound(rng, hypotheses, found.mean, mass, m, trials=trials)
    return Experiment((), found.losses, at_least=lower)


def _bracket_curve(listed: Listed) -> Curve:
    seconds = sample_seconds(listed.size, listed.n)
    trials = min(int(SETUP_SECONDS / 2 / seconds), _MOST_TRIALS)
    if trials < _FEWEST_TRIALS:
        raise InputError(
            f"Got {listed.size:,} hypotheses on {listed.n:,} points, which is too large for optimal. Use a class "
            "with up to about ten million labels in all, or another learner, such as oig."
        )

    def route(m: int) -> Route:
        check_m(m)
        return Route("literal", seconds, "upper", targets=listed.size, setup_seconds=2 * trials * seconds)

    def prepare(m: int) -> Experiment:
        hypotheses = listed.hypotheses
        return replace(_bracket(hypotheses, listed.mass.tobytes(), m, trials), targets=hypotheses.names)

    return Curve(VERSION, EXACT_COUNT, route, prepare)


def _curve(construction: Construction, setting: Setting, sampler: Sampler) -> Curve:
    check_sampler(sampler, ("exact", "literal"), "the class is listed")
    listed = construction.listed("optimal")
    family = listed.mass[None]
    if sampler == "literal" or (sampler == "auto" and not program_fits(Size(listed.size, listed.n, family), 0)):
        return _bracket_curve(listed)
    program = program_curve(listed, family, sampler, lambda best: Exact(listed.hypotheses.names, best.errors))
    if sampler == "exact":
        return program
    bracket = _bracket_curve(listed)
    return switching(bracket, lambda m: program if m <= program.reach else bracket)


LEARNER = Learner("optimal", own_curve=_curve)
