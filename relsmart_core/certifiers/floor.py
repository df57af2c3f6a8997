"""`floor`: a lower bound on the mean output of every sound certifier, and so on Definition 2.4's benchmark.

It is no certifier. A sound one must cover its learner's error under every marginal, also under those that move mass
to a random pool of points. Until a pool point is drawn twice, such a marginal looks like the true one. The argument is
Le Cam's (1973), with a mixture on one side; the bound is not in the paper. docs/floor.md has the proofs.
"""

from functools import partial
from math import inf

import numpy as np

from relsmart_core.classes.composites import Composite, Product
from relsmart_core.classes.constructions import ByWeight, Construction, Listed
from relsmart_core.protocols import CERTIFICATE, MAX_M, Curve, Exact, Route, Sampler, Setting
from relsmart_core.solvers.hard_weights import weight_hardness
from relsmart_core.solvers.matchings import listed_hardness
from relsmart_core.solvers.pools import Hardness, hardest, least_certificate
from relsmart_core.solvers.programs import Program, checked_seconds, program_fits
from relsmart_core.solvers.sufficient import Size

VERSION = "floor-1"

_ALSO_LISTED = 256
"""A construction with at most so many members is also tried as a listed class."""

_ROUNDING = 1e-9
"""The share of the bound that is given up to cover rounding."""

_PROGRAM_POINTS, _PROGRAM_M, _PROGRAM_SECONDS = 12, 64, 0.05
_SECONDS_PER_PART = 3e-4


def floor(construction: Construction, m: int) -> float:
    """No certifier that is sound on every marginal has a lower mean on m draws from the construction's.

    >>> from relsmart_core.constructions import by_weight
    >>> round(floor(by_weight(10**40, [0, 10**20]), 10**10), 3)
    0.433
    """
    bound = least_certificate(_hardness(construction, 1.0, m), m) * (1 - _ROUNDING)
    if _program_seconds(construction, m):
        listed = construction.listed("floor")
        bound = max(bound, Program(listed.hypotheses, listed.mass[None], m).certify(0).lo)
    return bound


def floor_curve(construction: Construction, setting: Setting, sampler: Sampler) -> Curve:
    """Nothing is sampled, so every sampler gives the same curve. Fewer labels could only raise the benchmark."""
    return Curve(VERSION, MAX_M, partial(_route, construction), partial(_cell, construction))


def _route(construction: Construction, m: int) -> Route:
    return Route("exact", _SECONDS_PER_PART * _parts(construction) + _program_seconds(construction, m), "lower")


def _program_seconds(construction: Construction, m: int) -> float:
    """The modelled cost of the linear program for `optimal`, where it is small enough to be solved. Elsewhere 0."""
    if construction.n > _PROGRAM_POINTS or construction.size is None or m > _PROGRAM_M:
        return 0.0
    size = Size(construction.size, construction.n, construction.listed("floor").mass[None])
    seconds = checked_seconds(size, m) if program_fits(size, m) else inf
    return seconds if seconds <= _PROGRAM_SECONDS else 0.0


def _cell(construction: Construction, m: int) -> Exact:
    return Exact(CERTIFICATE, (floor(construction, m),))


def _parts(construction: Construction) -> int:
    return sum(map(_parts, construction.parts)) if isinstance(construction, Composite) else 1


def _hardness(construction: Construction, share: float, m: int) -> Hardness:
    """`share` is the chance that a draw comes from this construction's marginal."""
    options: list[Hardness] = []
    if isinstance(construction, ByWeight):
        options += weight_hardness(construction, share, m)
    if isinstance(construction, Composite):
        shares = (share * (1 - construction.outside) * float(mass) for mass in construction.masses)
        parts = [_hardness(part, own, m) for part, own in zip(construction.parts, shares, strict=True)]
        options += [Hardness(*np.sum(parts, axis=0))] if isinstance(construction, Product) else parts
    if isinstance(construction, Listed) or (construction.size is not None and construction.size <= _ALSO_LISTED):
        options += listed_hardness(construction.listed("floor"), share, m)
    return hardest(options)
