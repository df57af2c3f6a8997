"""The minority class of Theorem 3.1, and the singleton, parity and cube classes."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from fractions import Fraction
from functools import cache, partial
from typing import Any, get_args

from relsmart_core.certifiers.paper import Paper, paper_bound, paper_curve
from relsmart_core.certifiers.plugin import plugin_curve
from relsmart_core.certifiers.repeat import Repeat, repeat_curve
from relsmart_core.errors import InputError
from relsmart_core.numerics import ceil_power, floor_power, typed
from relsmart_core.protocols import MAX_N, Curve, Instance, Problem, Sampler, Setting
from relsmart_core.weights.classes import MAX_MEMBERS, Listed, Periodic, WeightClass, is_small, members
from relsmart_core.weights.exact import exact_curve
from relsmart_core.weights.literal import literal_curve
from relsmart_core.weights.losses import Learner
from relsmart_core.weights.profile import profile_curve
from relsmart_core.weights.targets import Ranked
from relsmart_core.weights.uneven import uneven_curve

LEARNERS: tuple[Learner, ...] = get_args(Learner)

_UNIFORM_CURVES = {"auto": profile_curve, "profile": profile_curve, "literal": literal_curve, "exact": exact_curve}


def minority_size(n: int, beta: float) -> int:
    """M = ⌈n^(1−β)⌉, the number of points with the rarer label.

    >>> minority_size(10**8, 0.5)
    10000
    """
    if not 0 < beta < 1:
        raise InputError(f"Got beta = {beta}; use a number strictly between 0 and 1.")
    return ceil_power(n, 1 - typed(beta))


def repeat_certifier(n: int, beta: float) -> Repeat:
    """The minority class's `repeat` certifier, as a function of a sample."""
    return Repeat(n, minority_size(n, beta))


def paper_certifier(n: int, beta: float) -> Paper:
    """The minority class's `paper` certifier, as a function of a sample."""
    xi = Fraction(minority_size(n, beta), n)
    return Paper(n, xi, floor_power(n, Fraction(1, 2) + 3 * typed(beta)), min(1.0, float(3 * xi)))


def _minority(setting: Setting) -> Instance:
    n, beta, marginal = _size(setting), setting.beta, setting.marginal
    if beta is None:
        raise InputError("The minority problem needs beta; use a number strictly between 0 and 1.")
    rare = minority_size(n, beta)
    certifiers: dict[str, Callable[[Sampler], Curve]] = {
        "paper": lambda sampler: paper_curve(paper_certifier(n, beta), marginal, sampler),
        "repeat": partial(repeat_curve, Repeat(n, rare), marginal),
    }
    exponents = {"paper": (1 - beta) / (0.5 + 3 * beta), "repeat": 2.0}
    predicted: dict[tuple[str, str], float] = {
        (learner, certifier): 0.0 if learner == "majority" else exponent
        for learner in LEARNERS
        for certifier, exponent in exponents.items()
    }
    weight_class = Listed(n, tuple(sorted({0, rare, n - rare})))
    instance = _instance("minority", weight_class, setting, 16 * rare, certifiers)
    if not marginal.is_uniform:
        return replace(instance, landmarks=(rare,))
    return replace(instance, predicted=predicted, paper_bound=paper_bound(beta), landmarks=(rare,))


def _singletons(setting: Setting) -> Instance:
    n = _size(setting)
    certifiers = {"repeat": partial(repeat_curve, Repeat(n, 1), setting.marginal)}
    return replace(_instance("singletons", Listed(n, (0, 1)), setting, 64, certifiers), landmarks=(1,))


def _periodic(name: str, step: int, setting: Setting) -> Instance:
    n = _size(setting)
    return _instance(name, Periodic(n, step), setting, 8 * n, {})


def _size(setting: Setting) -> int:
    if setting.n is None or not 1 <= setting.n <= MAX_N:
        raise InputError(f"Got n = {setting.n}; use a number of points from 1 to {MAX_N:.0e}.")
    return setting.n


def _instance(
    name: str,
    weight_class: WeightClass,
    setting: Setting,
    horizon: int,
    certifiers: Mapping[str, Callable[[Sampler], Curve]],
) -> Instance:
    """Use the weight formulas where they apply, and list the class for everything else."""
    n, marginal = weight_class.n, setting.marginal
    label = _label(name, setting)
    ranked = None if marginal.is_uniform else Ranked(marginal, n)

    @cache
    def listed() -> Instance:
        from relsmart_core.explicit.problems import explicit_instance  # loads solvers that most sweeps skip

        return explicit_instance(members(weight_class), setting, label=label)

    def explicit(user: str) -> Instance:
        if not is_small(weight_class):
            raise InputError(
                f"Got n = {n:.4g}, but {user} lists the {name} class; use an n at which it has at most "
                f"{MAX_MEMBERS} members, or one of {', '.join([*LEARNERS, *certifiers])}."
            )
        return listed()

    def by_weights(learner: Learner, sampler: Sampler) -> Curve:
        if ranked is None:
            return _UNIFORM_CURVES[sampler](weight_class, learner)
        if is_small(weight_class):
            return by_listing(learner, sampler)
        return uneven_curve(weight_class, ranked, learner, sampler)

    def by_listing(learner: str, sampler: Sampler) -> Curve:
        return explicit(learner).learners[learner](sampler)

    def plug_learner(learner: Any, sampler: Sampler) -> Curve:
        plug = explicit("a plug-in learner").plug_learner
        assert plug is not None
        return plug(learner, sampler)

    return Instance(
        label,
        n,
        horizon,
        learners={
            **{learner: partial(by_weights, learner) for learner in LEARNERS},
            **{learner: partial(by_listing, learner) for learner in ("erm-random", "optimal")},
        },
        certifiers={**certifiers, "best": lambda sampler: explicit("best").certifiers["best"](sampler)},
        plug_learner=plug_learner,
        plug_certifier=lambda certifier, sampler: plugin_curve(certifier, n, marginal, sampler),
    )


def _label(name: str, setting: Setting) -> str:
    parts = [name] if setting.marginal.is_uniform else [name, setting.marginal.label]
    if isinstance(setting.family, str):
        parts.append(f"family {setting.family}")
    elif setting.family is not None:
        parts.append(f"family {{{', '.join(marginal.label for marginal in setting.family)}}}")
    return ", ".join(parts)


_ALLOWS = ("marginal", "family")
MINORITY = Problem(_minority, ("n", "beta"), _ALLOWS, LEARNERS, ("paper", "repeat"))
SINGLETONS = Problem(_singletons, ("n",), _ALLOWS, LEARNERS)
PARITY = Problem(partial(_periodic, "parity", 2), ("n",), _ALLOWS, LEARNERS)
CUBE = Problem(partial(_periodic, "cube", 1), ("n",), _ALLOWS, LEARNERS)
