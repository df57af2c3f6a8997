"""What a problem offers to the pipeline.

A `Problem` turns a `Setting` into an `Instance`. An instance names its learners and certifiers, each a
`Curve`: a quantity in [0, 1] as a function of the sample size m. At one m a curve is an `Experiment` to
sample, or an `Exact` value. The pipeline knows these types and no particular problem.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from relsmart_core.marginals import Marginal

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Sampler = Literal["auto", "exact", "literal", "profile"]
Method = Literal["exact", "literal", "profile", "asymptotic"]
Bound = Literal["none", "lower", "upper"]
Family = str | Sequence[Marginal] | None

MAX_N = 10**100
MAX_M = 10**300

CERTIFICATE = ("certificate",)
"""The targets of a certifier's cell. It sees no labels, so it has this one column."""


@dataclass(frozen=True)
class Route:
    """How one cell is computed.

    Attributes
    ----------
    seconds
        Modelled cost of one trial over all targets, or of the whole cell if it is exact. It comes from a
        fixed formula and never from a clock, because it sets the block boundaries and so the streams.
    bound
        Whether the cell's value is the quantity itself, or bounds it from below or above.
    guessed
        A trial may cost a thousand times `seconds`, as a user's code can. Blocks then start at two trials, and
        are drawn in short steps, between which a run can stop and later go on.
    targets
        How many targets a sampled cell has, where that can be many. Such a cell drops those that cannot be the worst.
    setup_seconds
        Modelled cost of preparing a sampled cell, where that is large. Each process that draws from it pays once.
    """

    method: Method
    seconds: float
    bound: Bound = "none"
    guessed: bool = False
    targets: int = 1
    setup_seconds: float = 0.0


@dataclass(frozen=True)
class Experiment:
    """A cell to sample. Its value is the largest, over targets, of the expected loss.

    Attributes
    ----------
    draw
        ``draw(rng, trials)`` gives losses in [0, 1] of shape (trials, targets). Rows are independent and
        identically distributed; columns may share a sample.
    bias
        How far a limit law can move an expected loss. Intervals are widened by it.
    ripple
        How far the curve can rise above its value here at slightly larger m, if it is a sawtooth.
    at_least
        Set where the cell only brackets its quantity: the losses give the upper end, and this is the lower.
    draw_targets
        ``draw_targets(rng, trials, targets)`` gives losses of shape (trials, len(targets)), for these ascending
        positions in `targets` alone. A column has the law that it has in `draw`, whichever others are asked for.
        Give it where fewer targets cost less: a cell with many drops those that cannot be the worst.
    """

    targets: Sequence[str]
    draw: Callable[[Generator, int], Floats]
    bias: float = 0.0
    ripple: float = 0.0
    at_least: float | None = None
    draw_targets: Callable[[Generator, int, Ints], Floats] | None = None


@dataclass(frozen=True)
class Exact:
    """A cell computed without sampling: an expected loss for each target, or just for the worst one.

    `ripple` and `at_least` are as in `Experiment`.
    """

    targets: Sequence[str]
    values: Sequence[float] | Floats
    ripple: float = 0.0
    at_least: float | None = None


@dataclass(frozen=True)
class Curve:
    """A learner's worst-case error, or a certifier's expected output, as a function of m.

    A curve travels to workers by cloudpickle.

    Attributes
    ----------
    version
        Changes whenever a result, a random stream or a modelled cost does. It is part of a cell's identity.
    reach
        The largest m that a search may probe. `route` accepts every m from 0 to it.
    route
        Takes microseconds. Raises `InputError` at an m that the chosen sampler cannot do.
    prepare
        Runs on a worker, and does the costly set-up for one m.
    certifies
        For a certifier, the name of the learner whose error it bounds.
    seams
        Values of m at which the curve can be up again, as where its formula changes. A search always probes them.
    restricted
        For a certifier, that it is sound only on a family of marginals, so that Theorem 3.2 does not bind it.
    handles_budget
        For a learner, that it reads `Setting.labels` itself. Any other is given only the labelled draws.
    constant_past_reach
        The value at `reach` holds at every larger m, as past a label budget.
    """

    version: str
    reach: int
    route: Callable[[int], Route]
    prepare: Callable[[int], Experiment | Exact]
    certifies: str | None = None
    seams: tuple[int, ...] = ()
    restricted: bool = False
    handles_budget: bool = False
    constant_past_reach: bool = False


@dataclass(frozen=True)
class Instance:
    """One class under one marginal, at one size.

    Attributes
    ----------
    label
        Names the class, marginal and family, but not n or β: a fit runs over the sizes that share it.
    horizon
        The learning curves are drawn from m = 1 to here. A search goes further only if it must.
    learners, certifiers
        Each entry builds a curve for a sampler, cheaply, or raises `InputError`.
    plug_learner, plug_certifier
        Build the curve of a user's object, where the instance can run one.
    predicted
        The exponent that theory expects of a (learner, certifier) pair.
    paper_bound
        The exponent that the paper proves as a lower bound.
    landmarks
        Numbers of points at which the class changes behaviour. An audit concentrates mass on that many.
    points
        The number of points, where it can differ from the size `n` that the spec asked for.
    targets
        How many targets a learner's cell has, where that can be many. The limit on memory counts them.
    marginal
        The marginal, where the instance is a construction.
    """

    label: str
    n: int
    horizon: int
    learners: Mapping[str, Callable[[Sampler], Curve]]
    certifiers: Mapping[str, Callable[[Sampler], Curve]] = field(default_factory=dict)
    plug_learner: Callable[[Any, Sampler], Curve] | None = None
    plug_certifier: Callable[[Any, Sampler], Curve] | None = None
    predicted: Mapping[tuple[str, str], float] = field(default_factory=dict)
    paper_bound: float | None = None
    landmarks: tuple[int, ...] = ()
    points: int | None = None
    targets: int | None = None
    marginal: Marginal | None = None


@dataclass(frozen=True, eq=False)
class Setting:
    """The parameters of one instance. Those that the spec leaves out keep their defaults.

    Attributes
    ----------
    hypotheses
        A 0/1 matrix with a hypothesis in each row and a point in each column.
    names
        A name for each row of `hypotheses`.
    family
        The marginals on which a certifier must be sound, listed or by name.
    parameters
        The values of the problem's own parameters, from the spec's ``[parameters]``.
    marginal_given
        The spec names a marginal for a construction. Even the uniform one then replaces the construction's own.
    labels
        The label budget: of the m draws, only the first so many are labelled.
    points
        Examples: a row of features for each. Rows may repeat.
    columns
        A name for each feature.
    assumed
        The marginal that learners and certifiers are told, where it is not the true one. An audit sets it.
    """

    n: int | None = None
    beta: float | None = None
    marginal: Marginal = field(default_factory=Marginal)
    hypotheses: NDArray[np.bool_] | None = None
    names: tuple[str, ...] | None = None
    family: str | tuple[Marginal, ...] | None = None
    parameters: Mapping[str, Any] = field(default_factory=dict)
    marginal_given: bool = False
    labels: int | None = None
    points: Floats | None = None
    columns: tuple[str, ...] | None = None
    assumed: Marginal | None = None


@dataclass(frozen=True)
class Problem:
    """A kind of instance, with the spec keys that it takes.

    Attributes
    ----------
    build
        Is cheap, and raises `InputError` on a setting that it cannot take.
    needs, allows
        The required and the optional keys. Any name but n, beta, marginal, hypotheses, points, columns and family
        is a parameter of the problem's own, which a spec gives under ``[parameters]``.
    learners, certifiers
        What runs when the spec names none.
    """

    build: Callable[[Setting], Instance]
    needs: tuple[str, ...] = ("n",)
    allows: tuple[str, ...] = ()
    learners: tuple[str, ...] = ()
    certifiers: tuple[str, ...] = ()
