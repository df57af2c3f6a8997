"""A certifier on any construction, from the profiles of its levels or from drawn points."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

from numpy.random import Generator

from relsmart_core.classes.constructions import Construction
from relsmart_core.classes.target_tree import ListedLeaf, WeightLeaf, bare_leaves
from relsmart_core.levels import Level
from relsmart_core.limits import grouping_seconds
from relsmart_core.protocols import CERTIFICATE, MAX_M, Experiment, Floats, Route
from relsmart_core.routes.part_samples import PointCounter, ProfileSampler, Sample, pieces_of
from relsmart_core.routes.parts.curve import in_batches
from relsmart_core.sampling.levels import SECONDS_PER_LEVEL, level_bias, level_method
from relsmart_core.sampling.literal import MAX_DRAWS, SECONDS_PER_DRAW, check_literal, literal_draw, point_sampler


@dataclass(frozen=True)
class UnlabelledRoute:
    """Draws what a sample shows of each `by_weight` and `listed` part: from its points if `literal`."""

    construction: Construction
    literal: bool

    def __reduce__(self) -> tuple[type["UnlabelledRoute"], tuple[Construction, bool]]:
        """Nothing cached travels to workers."""
        return UnlabelledRoute, (self.construction, self.literal)

    @cached_property
    def leaves(self) -> list[WeightLeaf | ListedLeaf]:
        return bare_leaves(self.construction)

    @property
    def reach(self) -> int:
        return MAX_DRAWS if self.literal else MAX_M

    def route(self, m: int) -> Route:
        if self.literal:
            check_literal(self.construction.n, m)
            return Route("literal", self._seconds + 4 * SECONDS_PER_DRAW * m)
        return Route(level_method([self._widest], m), self._seconds)

    def experiment(self, m: int, outputs: Callable[[Sample], Floats]) -> Experiment:
        """The cell of a certifier with these outputs on a batch of samples."""
        return self.experiment_with_coins(m, lambda rng, sample: outputs(sample))

    def experiment_with_coins(self, m: int, outputs: Callable[[Generator, Sample], Floats]) -> Experiment:
        """The same, if the outputs need more of a sample than its profile, and draw that."""
        n = self.construction.n
        if self.literal:
            points, counter = point_sampler(self.construction.marginal, n), PointCounter(self.leaves)

            def from_points(rng: Generator, trials: int) -> Floats:
                return literal_draw(points, m, lambda drawn: outputs(rng, counter.count(drawn, n)))(rng, trials)

            return Experiment(CERTIFICATE, partial(in_batches, from_points, len(self._pieces)))
        profiles = ProfileSampler(self.leaves)

        def from_profiles(rng: Generator, trials: int) -> Floats:
            return outputs(rng, profiles.draw(rng, m, trials)).reshape(trials, -1)

        bias = level_bias(self._pieces, m)
        return Experiment(CERTIFICATE, partial(in_batches, from_profiles, 4 * len(self._pieces)), bias)

    @cached_property
    def _pieces(self) -> list[Level]:
        return [piece for leaf in self.leaves for piece in pieces_of(leaf)]

    @cached_property
    def _widest(self) -> Level:
        return max(self._pieces, key=lambda piece: piece.points)

    @cached_property
    def _seconds(self) -> float:
        graphs = (
            1e-7 * len(leaf.allowed.runs)
            if isinstance(leaf, WeightLeaf)
            else 5 * grouping_seconds(leaf.listed.size, leaf.listed.n)
            for leaf in self.leaves
        )
        return SECONDS_PER_LEVEL * len(self._pieces) + sum(graphs)
