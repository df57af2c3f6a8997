"""Classes given as a matrix, as problems for the pipeline."""

from collections.abc import Callable, Sequence
from functools import partial

from relsmart_core.classes.constructions import Listed, on_demand
from relsmart_core.classes.hypotheses import Hypotheses, HypothesisClass, check_size, intervals, thresholds
from relsmart_core.errors import InputError
from relsmart_core.instances import instance_of
from relsmart_core.protocols import Instance, Problem, Setting
from relsmart_core.solvers.sufficient import family_masses, family_members


def explicit_instance(
    hypotheses: Hypotheses, setting: Setting, *, label: str, names: Sequence[str] | None = None
) -> Instance:
    """The instance of a listed class, under the marginal and family of `setting`.

    `label` names the class; the marginal and the family are appended to it. Every hypothesis is a target.
    """
    found = HypothesisClass.of(hypotheses) if names is None else HypothesisClass(hypotheses, names)
    return listed_instance(Listed.of(found, setting.marginal), setting, label=label)


def listed_instance(listed: Listed, setting: Setting, *, label: str) -> Instance:
    n, marginal = listed.n, listed.marginal
    family_masses([marginal, *family_members(setting.family, n)], n)  # refuses those that do not fit the class
    return instance_of(listed, setting, label=f"{label}, {marginal.label}", horizon=max(4 * n, 32))


def _given(setting: Setting) -> Instance:
    if setting.hypotheses is None:
        raise InputError("The problem 'explicit' needs hypotheses: a 0/1 matrix with a hypothesis in each row.")
    return explicit_instance(HypothesisClass(setting.hypotheses, setting.names), setting, label="explicit")


def _built_in(build: Callable[[int], HypothesisClass], size: Callable[[int], int], setting: Setting) -> Instance:
    n = setting.n
    if n is None:
        raise InputError(f"The problem {build.__name__!r} needs n, the number of points.")
    check_size(size(n), n)
    return listed_instance(Listed(n, size(n), on_demand(build, n), setting.marginal), setting, label=build.__name__)


_problem = partial(Problem, allows=("marginal", "family"), learners=("majority", "erm", "oig"))

EXPLICIT = _problem(_given, needs=("hypotheses",))
THRESHOLDS = _problem(partial(_built_in, thresholds, lambda n: n + 1))
INTERVALS = _problem(partial(_built_in, intervals, lambda n: n * (n + 1) // 2 + 1))
