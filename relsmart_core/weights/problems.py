"""The minority class of Theorem 3.1, and the sparse, singleton, parity and cube classes."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from fractions import Fraction
from functools import partial

from relsmart_core.certifiers.paper import Paper, paper_bound, paper_curve
from relsmart_core.certifiers.repeat import Repeat, repeat_curve
from relsmart_core.certifiers.sound import certified_curve, sound_curve
from relsmart_core.certifiers.transductive import on_a_row
from relsmart_core.classes.allowed import weight_class_of
from relsmart_core.classes.constructions import ByWeight
from relsmart_core.classes.weights import FewWeights, Periodic, WeightClass
from relsmart_core.errors import InputError
from relsmart_core.instances import instance_of
from relsmart_core.marginals import Marginal
from relsmart_core.numerics import as_decimal, ceil_power, floor_power
from relsmart_core.protocols import MAX_N, Curve, Instance, Problem, Sampler, Setting

LEARNERS = ("majority", "erm", "oig")

_BIRTHDAY = ("repeat", "sound", "floor")
"""These come down at about √M samples."""


def minority_size(n: int, beta: float) -> int:
    """M = ⌈n^(1−β)⌉, the number of points with the rarer label.

    >>> minority_size(10**8, 0.5)
    10000
    """
    if not 0 < beta < 1:
        raise InputError(f"Got beta = {beta}; use a number strictly between 0 and 1.")
    return ceil_power(n, 1 - as_decimal(beta))


def repeat_certifier(n: int, beta: float) -> Repeat:
    """The minority class's `repeat` certifier, as a function of a sample."""
    return Repeat(n, minority_size(n, beta))


def paper_certifier(n: int, beta: float) -> Paper:
    """The minority class's `paper` certifier, as a function of a sample."""
    xi = Fraction(minority_size(n, beta), n)
    return Paper(n, xi, floor_power(n, Fraction(1, 2) + 3 * as_decimal(beta)), min(1.0, float(3 * xi)))


def _minority(setting: Setting) -> Instance:
    n, beta, marginal = _size(setting), _beta("minority", setting), _marginal(setting)
    rare = minority_size(n, beta)
    certifiers: dict[str, Callable[[Sampler], Curve]] = {
        "paper": lambda sampler: paper_curve(paper_certifier(n, beta), marginal, sampler),
        "repeat": partial(repeat_curve, Repeat(n, rare), marginal),
    }
    exponents = {"paper": (1 - beta) / (0.5 + 3 * beta)} | dict.fromkeys(_BIRTHDAY, 2.0)
    predicted: dict[tuple[str, str], float] = {
        (learner, certifier): 0.0 if learner == "majority" else exponent
        for learner in (*LEARNERS, "leave-most-out")
        for certifier, exponent in exponents.items()
    }
    weight_class = FewWeights(n, tuple(sorted({0, rare, n - rare})))
    instance = _instance("minority", weight_class, setting, 16 * rare, certifiers)
    row = ByWeight(weight_class, marginal)  # here the mass off the row may take either label
    on_the_row: dict[str, Callable[[Sampler], Curve]] = {
        "transductive": partial(on_a_row, row, setting),
        "sound": partial(sound_curve, row, setting, transductive=on_a_row),
    }
    learners = dict(instance.learners)
    learners["certified"] = partial(certified_curve, row, setting, transductive=on_a_row)
    instance = replace(instance, learners=learners, certifiers={**instance.certifiers, **on_the_row})
    if not marginal.is_uniform:
        return replace(instance, landmarks=(rare,))
    return replace(instance, predicted=predicted, paper_bound=paper_bound(beta), landmarks=(rare,))


def _sparse(setting: Setting) -> Instance:
    """At most M ones. They weigh no more than the M heaviest points, so `repeat` is sound as on `minority`."""
    n, marginal = _size(setting), _marginal(setting)
    rare = minority_size(n, _beta("sparse", setting))
    certifiers = {"repeat": partial(repeat_curve, Repeat(n, rare), marginal)}
    instance = _instance("sparse", weight_class_of(n, [range(rare + 1)]), setting, 16 * rare, certifiers)
    exponents = {"majority": 0.0, "erm": 0.0, "oig": 2.0, "leave-most-out": 2.0} if marginal.is_uniform else {}
    predicted = {(learner, certifier): exponent for learner, exponent in exponents.items() for certifier in _BIRTHDAY}
    return replace(instance, predicted=predicted, landmarks=(rare,))


def _singletons(setting: Setting) -> Instance:
    n = _size(setting)
    certifiers = {"repeat": partial(repeat_curve, Repeat(n, 1), _marginal(setting))}
    return replace(_instance("singletons", FewWeights(n, (0, 1)), setting, 64, certifiers), landmarks=(1,))


def _periodic(name: str, step: int, setting: Setting) -> Instance:
    n = _size(setting)
    return _instance(name, Periodic(n, step), setting, 8 * n, {})


def _size(setting: Setting) -> int:
    if setting.n is None or not 1 <= setting.n <= MAX_N:
        raise InputError(f"Got n = {setting.n}; use a number of points from 1 to {MAX_N:.0e}.")
    return setting.n


def _beta(name: str, setting: Setting) -> float:
    if setting.beta is None:
        raise InputError(f"The {name} problem needs beta; use a number strictly between 0 and 1.")
    return setting.beta


def _marginal(setting: Setting) -> Marginal:
    return setting.marginal.at(_size(setting))


def _instance(
    name: str,
    weight_class: WeightClass,
    setting: Setting,
    horizon: int,
    certifiers: Mapping[str, Callable[[Sampler], Curve]],
) -> Instance:
    marginal = _marginal(setting)
    label = name if marginal.is_uniform else f"{name}, {marginal.label}"
    return instance_of(ByWeight(weight_class, marginal), setting, label=label, horizon=horizon, certifiers=certifiers)


_ALLOWS = ("marginal", "family")
MINORITY = Problem(_minority, ("n", "beta"), _ALLOWS, LEARNERS, ("paper", "repeat"))
SPARSE = Problem(_sparse, ("n", "beta"), _ALLOWS, LEARNERS, ("sound", "floor"))
SINGLETONS = Problem(_singletons, ("n",), _ALLOWS, LEARNERS)
PARITY = Problem(partial(_periodic, "parity", 2), ("n",), _ALLOWS, LEARNERS)
CUBE = Problem(partial(_periodic, "cube", 1), ("n",), _ALLOWS, LEARNERS)
