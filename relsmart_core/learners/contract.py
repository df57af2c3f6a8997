"""What a user's learner or certifier offers. docs/plugins.md is the manual.

- A point is a number from 0 to n − 1, or `OUTSIDE` (−1) for a draw off those points, which every member labels 0.
- A learner that is a class, or a function that returns one, is built anew for every fit. An object is deep-copied.
- A constructor may ask by name for what `plugin_factory` lists. It never receives the target.
- All sources of randomness are seeded for every fit, as `relsmart_core.coins` describes.
- ``deterministic = True`` declares that the answers depend on the sample alone. Only then can a learner's error be
  exact: all ordered samples are enumerated, and each is fitted twice to check the claim.
- `seconds`, the cost of one fit with its predictions or of one call, feeds the modelled cost of a cell.
- A certifier's attribute `learner` names the learner that it vouches for.
- A plug-in's exceptions pass through untouched.
"""

from typing import Protocol

from numpy.typing import ArrayLike

from relsmart_core.protocols import Ints
from relsmart_core.sampling.parts import LabelledProfile, PartProfile


class PointLearner(Protocol):
    """A learner that sees its draws. It runs on up to 1e18 points and 1e6 draws."""

    def fit(self, points: Ints, labels: Ints, /) -> object:
        """Learn from the points, in the order drawn and with repeats, and their labels 0 and 1. There may be none."""

    def predict(self, points: Ints, /) -> ArrayLike:
        """For each point: 0, 1 or the chance of answering 1."""


class SemiSupervisedLearner(Protocol):
    """A `PointLearner` that also sees the draws past the label budget."""

    def fit(self, points: Ints, labels: Ints, /, unlabelled: Ints) -> object:
        """`unlabelled` is empty where every draw has a label."""

    def predict(self, points: Ints, /) -> ArrayLike:
        """For each point: 0, 1 or the chance of answering 1."""


class CountLearner(Protocol):
    """A learner that sees only counts, and so runs at any n. A seen point gets its label, and one outside gets 0."""

    def predict_unseen(self, profile: LabelledProfile, /) -> ArrayLike:
        """The chance of answering 1 on an unseen point, for each trial and part. Each row is a sample of its own.

        The shape is (trials, parts), or broadcasts to it, or is (trials,).
        """


class PointCertifier(Protocol):
    """A certifier that sees its draws. A plain function of the points serves too."""

    def certify(self, points: Ints, /) -> float:
        """A number from 0 to 1, from the points in the order drawn."""


class CountCertifier(Protocol):
    """A certifier that sees only counts, and so runs at any n."""

    def certify_profile(self, profile: PartProfile, /) -> ArrayLike:
        """A number from 0 to 1 for each trial: of shape (trials,) or (trials, 1), or one number for all."""
