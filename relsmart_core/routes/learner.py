"""What a built-in learner tells the routes.

A route draws some statistic of a sample, and a learner says what it loses given that statistic. A learner offers
the parts that it has, and runs wherever one of them applies.
"""

from dataclasses import dataclass
from fractions import Fraction
from typing import Protocol

from numpy.typing import ArrayLike

from relsmart_core.classes.constructions import Construction
from relsmart_core.classes.hypotheses import MAX_HYPOTHESES, HypothesisClass
from relsmart_core.classes.target_tree import Node, WorstWeights
from relsmart_core.classes.targets import Ranked
from relsmart_core.classes.weights import Seen, WeightClass
from relsmart_core.numerics import Counts
from relsmart_core.protocols import Curve, Floats, Ints, Sampler, Setting
from relsmart_core.routes.part_samples import Sample
from relsmart_core.sampling.literal import SortedSamples


class CurveBuilder(Protocol):
    """Builds a curve cheaply, or raises `InputError`. Every general certifier is one."""

    def __call__(self, construction: Construction, setting: Setting, sampler: Sampler) -> Curve: ...


class ListedLoss(Protocol):
    """A learner's loss on a listed class, from how often each point was drawn.

    Attributes
    ----------
    cap
        The loss tells counts apart only up to here: 1 or 2.
    predictable
        The most hypotheses for which `seconds` is about right, whatever the class.
    """

    cap: int = 1
    predictable: int = MAX_HYPOTHESES

    def loss(self, hypotheses: HypothesisClass, mass: Floats, counts: Ints, m: int) -> Floats:
        """Of shape (samples, hypotheses). Its mean over samples is the error on each target after m draws."""

    def seconds(self, size: int, points: int, m: int) -> float:
        """The modelled cost of one sample."""


class ProfileLoss(Protocol):
    """A learner's loss on a class defined by its weights, under the uniform marginal, at any n.

    The learner must treat all points alike, and both labels alike: the targets tried rely on that.
    """

    def loss(self, weight_class: WeightClass, target: int, seen: Seen, draws: int) -> Floats:
        """The loss on each sample, if the target has that weight."""

    def closed_form_reach(self, weight_class: WeightClass) -> int:
        """The largest m up to which a formula gives the error, the same on every target; −1 if there is none."""
        return -1

    def closed_form(self, weight_class: WeightClass, m: int) -> float:
        """That formula."""
        return float("nan")


class RankedLoss(Protocol):
    """A learner's loss on a class defined by its weights, from the points drawn under any marginal.

    Attributes
    ----------
    passes
        How often the loss of one target reads the whole sample. It feeds the modelled cost.
    """

    passes: int = 0

    def loss(self, weight_class: WeightClass, ranked: Ranked, ones: range, samples: SortedSamples) -> Floats:
        """The loss on each sample, if the target labels that range of the ranked points 1."""


class PartsLoss(Protocol):
    """A learner's loss on any construction, from the profiles of its levels.

    The learner must treat the points of a level alike, and its loss on a product must be the sum over the parts.
    """

    def losses(self, node: Node, sample: Sample) -> Floats:
        """One part's term in that sum, of shape (targets, trials)."""

    def is_exact(self, node: Node) -> bool:
        """Whether `losses` are the learner's own there, and not only lower bounds."""
        return True


class LabelLoss(Protocol):
    """The loss of a learner that reads only how many of its labels are 1. It needs nothing of the class."""

    def loss(self, share: Fraction | float, ones_drawn: Counts, m: int) -> Floats:
        """The loss on each sample, if the label 1 has mass `share` and was drawn that often."""

    def error(self, share: ArrayLike, m: int, rest: ArrayLike | None = None) -> Floats:
        """The mean of `loss`. `rest` is 1 − share, where subtracting would lose its digits."""

    def hardest_share(self, m: int) -> float:
        """The share at which the error peaks. It must rise up to there, and fall after."""


def _nothing_proved(weight_class: WeightClass, uniform: bool) -> None:
    return None


@dataclass(frozen=True)
class Learner:
    """A built-in learner.

    Attributes
    ----------
    extra_draws
        Draws beyond the m of the training sample that its losses are given, such as a test point.
    worst_weights
        What is proved of its worst target on a class defined by its weights, whatever the number of draws.
    own_curve
        Replaces the routes, for a learner that is no loss on a sample.
    """

    name: str
    extra_draws: int = 0
    on_listed: ListedLoss | None = None
    on_profiles: ProfileLoss | None = None
    on_ranked: RankedLoss | None = None
    on_parts: PartsLoss | None = None
    on_labels: LabelLoss | None = None
    worst_weights: WorstWeights = _nothing_proved
    own_curve: CurveBuilder | None = None
