"""Exact errors of a learner, and how far they exceed the best certifiable ones across a family."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from relsmart_core.classes.constructions import Listed
from relsmart_core.classes.hypotheses import Hypotheses, HypothesisClass
from relsmart_core.errors import InputError, unknown
from relsmart_core.learners.plugin import plugin_learner_curve
from relsmart_core.limits import EXACT_SECONDS
from relsmart_core.marginals import Marginal
from relsmart_core.protocols import Exact, Floats, Setting
from relsmart_core.registry import LEARNERS, load
from relsmart_core.routes.choose import learner_curve
from relsmart_core.solvers.arguments import FamilyLike, MarginalLike, as_family, as_marginal
from relsmart_core.solvers.programs import Program, TableLearner
from relsmart_core.solvers.sufficient import family_masses


@dataclass(frozen=True, eq=False)
class Excess:
    """A learner's worst-case `errors` beside the best `certifiable` ones, under each of the `marginals`."""

    learner: Any
    marginals: tuple[Marginal, ...]
    errors: Floats
    certifiable: Floats

    @property
    def worst(self) -> float:
        """The largest excess."""
        return float((self.errors - self.certifiable).max())

    @property
    def worst_marginal(self) -> Marginal:
        return self.marginals[(self.errors - self.certifiable).argmax()]


def expected_errors(learner: Any, hypotheses: Hypotheses, *, m: int, marginal: MarginalLike = None) -> Floats:
    """A learner's exact expected error after m draws, on each distinct hypothesis as the target.

    The learner is a built-in, such as "erm" or "oig", or a deterministic plug-in.

    >>> expected_errors("erm", [[0, 0], [0, 1], [1, 1]], m=1)
    array([0.25, 0.5 , 0.25])
    """
    listed = Listed.of(HypothesisClass.of(hypotheses), as_marginal(marginal))
    if not isinstance(learner, str):
        curve = plugin_learner_curve(listed, learner, "exact")
    elif learner in LEARNERS:
        curve = learner_curve(load(LEARNERS[learner]), listed, Setting(), "exact")
    else:
        raise unknown("learner", learner, LEARNERS)
    cell = curve.prepare(m)
    assert isinstance(cell, Exact)
    return np.asarray(cell.values)


def _benchmark(hypotheses: HypothesisClass, family: FamilyLike, m: int) -> tuple[tuple[Marginal, ...], Program, Floats]:
    marginals = as_family(family, hypotheses.points)
    if not marginals:
        raise InputError(f"Got family = {family!r}; list at least one marginal, or use 'subsets'.")
    program = Program(hypotheses, family_masses(marginals, hypotheses.points), m)
    if program.seconds * len(marginals) > 10 * EXACT_SECONDS:
        raise InputError(
            f"At m = {m}, a linear program for each of {len(marginals):,} marginals is too much work; "
            "use a smaller m, class or family."
        )
    return marginals, program, np.array([program.certify(index).error for index in range(len(marginals))])


def excess(learner: Any, hypotheses: Hypotheses, *, m: int, family: FamilyLike, learner_m: int | None = None) -> Excess:
    """A learner's excess over the best error that m draws can certify, under each marginal of the family.

    The learner is as in `expected_errors`. It gets `learner_m` draws, by default m as well.
    """
    hypotheses = HypothesisClass.of(hypotheses)
    marginals, _, certifiable = _benchmark(hypotheses, family, m)
    draws = m if learner_m is None else learner_m
    errors = [expected_errors(learner, hypotheses, m=draws, marginal=marginal).max() for marginal in marginals]
    return Excess(learner, marginals, np.array(errors), certifiable)


def least_excess(hypotheses: Hypotheses, *, m: int, family: FamilyLike) -> Excess:
    """The one learner whose worst excess across the family is least, with m draws on both sides.

    >>> non_constant = [[0, 0, 1], [0, 1, 0], [0, 1, 1], [1, 0, 0], [1, 0, 1], [1, 1, 0]]
    >>> round(least_excess(non_constant, m=1, family="subsets").worst * 169, 6)
    3.0
    """
    marginals, program, certifiable = _benchmark(HypothesisClass.of(hypotheses), family, m)
    predictions = program.least_excess(certifiable)
    learner = TableLearner(program.statistic, predictions)
    return Excess(learner, marginals, program.errors(predictions).max(axis=1), certifiable)
