"""`guessing`, the learner of Theorem 5.3: it flips a coin with a small chance, and otherwise runs `validate`."""

from numpy.random import Generator

from relsmart_core.classes.set_system import SetSystem
from relsmart_core.learners import validate
from relsmart_core.protocols import Curve, Sampler


def guessing_curve(system: SetSystem, sampler: Sampler) -> Curve:
    return validate.bounded_learner_curve("guessing", guessing_bound, _drawn_loss, system, sampler)


def guess_chance(overlap: float, m: int) -> float:
    """How often the learner of Theorem 5.3 flips a coin, if sets share at most `overlap` of their points.

    The paper has 2c^m, which need not be a probability.
    """
    return float(min(1.0, 2 * overlap ** float(m)))


def guessing_bound(system: SetSystem, m: int) -> float:
    """Bound the error of the learner that flips a coin with `guess_chance`, and otherwise validates."""
    chance = guess_chance(system.overlap, m)
    return chance / 2 + (1 - chance) * validate.error_bound(system, m)


def _drawn_loss(rng: Generator, system: SetSystem, m: int) -> float:
    return 0.5 if rng.random() < guess_chance(system.overlap, m) else validate.drawn_loss(rng, system, m)
