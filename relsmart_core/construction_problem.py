"""The problem of a plain function that returns a construction."""

from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from functools import partial
from inspect import Parameter, signature
from math import ceil

from relsmart_core.classes.composites import Product, Union
from relsmart_core.classes.constructions import ByWeight, Construction
from relsmart_core.classes.target_tree import Placed
from relsmart_core.classes.weights import WeightRuns
from relsmart_core.errors import InputError, naming
from relsmart_core.instances import instance_of
from relsmart_core.learners.plugin_factory import name_of
from relsmart_core.protocols import MAX_M, Instance, Problem, Setting

LEARNERS = ("erm", "oig")
CERTIFIERS = ("sound", "floor")

_SPEC_KEYS = ("marginal", "family", "hypotheses")
_LANDMARKS = 4


def construction_problem(function: Callable[..., Construction]) -> Problem:
    """The problem whose instances `function` builds, from n, beta and its own parameters, all passed by name.

    >>> from relsmart_core.constructions import by_weight
    >>> def ball(n, radius=2):
    ...     return by_weight(n, range(radius + 1))
    >>> problem = construction_problem(ball)
    >>> problem.needs, problem.allows
    (('n',), ('radius', 'marginal', 'family'))
    """
    name = name_of(function)
    needs, allows = list[str](), list[str]()
    for key, parameter in signature(function).parameters.items():
        if key in _SPEC_KEYS:
            raise InputError(f"The function {name} has a parameter {key}, which is a key of the spec; rename it.")
        if parameter.kind is Parameter.POSITIONAL_ONLY:
            raise InputError(f"The function {name} takes {key} by position only; remove the / from its signature.")
        if parameter.kind not in (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD):
            (needs if parameter.default is Parameter.empty else allows).append(key)
    build = partial(_build, function, name, tuple(needs), tuple(allows))
    return Problem(build, tuple(needs), (*allows, "marginal", "family"), LEARNERS, CERTIFIERS)


def _build(
    function: Callable[..., Construction], name: str, needs: tuple[str, ...], allows: tuple[str, ...], setting: Setting
) -> Instance:
    given = {key: value for key, value in (("n", setting.n), ("beta", setting.beta)) if value is not None}
    given |= setting.parameters
    if missing := [key for key in needs if key not in given]:
        raise InputError(f"The problem {name} needs {missing[0]}; add it to the spec.")
    if extra := [key for key in given if key not in (*needs, *allows)]:
        raise InputError(f"The problem {name} has no {extra[0]}; remove it.")
    shown = (f"{key}={value:.4g}" if key == "n" else f"{key}={value!r}" for key, value in given.items())
    with naming(f"{name}({', '.join(shown)})"):
        construction, label = function(**given), name
        if not isinstance(construction, Construction):
            raise InputError(
                f"It returned a {type(construction).__name__}; return what by_weight, listed, product or union gives."
            )
        if setting.marginal_given or not setting.marginal.is_uniform:
            label = f"{name}, {construction.fit_marginal(setting.marginal).label}"
            construction = construction.under(setting.marginal)
    parts = Placed.whole(construction).split(Product, Union)
    instance = instance_of(construction, setting, label=label, horizon=_horizon(parts))
    return replace(instance, n=setting.n or construction.n, points=construction.n, landmarks=_landmarks(parts))


def _radius(part: Construction) -> int:
    """The most points with a member's rarer label. It takes about as many draws to learn the part."""
    if not isinstance(part, ByWeight):
        return part.n // 4
    return WeightRuns(part.n, part.weight_class.runs).radius


def _horizon(parts: list[Placed]) -> int:
    """Enough draws to learn every part, but for those too light to matter."""
    lightest = Fraction(1, 100 * len(parts))
    return min(MAX_M, max(ceil(16 * max(_radius(part), 2) / max(mass, lightest)) for part, _, mass in parts))


def _landmarks(parts: list[Placed]) -> tuple[int, ...]:
    """The first part's radius, and where the next parts start."""
    marks = [_radius(parts[0].construction), *(part.first for part in parts[1:])]
    return tuple(filter(None, marks))[:_LANDMARKS]
