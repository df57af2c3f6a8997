"""A curve whose every cell is a linear program on a listed class."""

from collections.abc import Callable

from relsmart_core.classes.constructions import Listed
from relsmart_core.limits import check_sampler
from relsmart_core.protocols import Curve, Exact, Floats, Route, Sampler
from relsmart_core.routes.listed import VERSION
from relsmart_core.solvers.programs import Program, Solution, checked_seconds, program_reach
from relsmart_core.solvers.sufficient import Size


def program_curve(listed: Listed, family: Floats, sampler: Sampler, cell: Callable[[Solution], Exact]) -> Curve:
    """The least mean certificate under the first marginal of `family`. `cell` picks what to report of it."""
    check_sampler(sampler, ("exact",), "this is a linear program")
    size = Size(listed.size, listed.n, family)
    checked_seconds(size, 0)
    return Curve(
        VERSION,
        program_reach(size),
        lambda m: Route("exact", checked_seconds(size, m)),
        lambda m: cell(Program(listed.hypotheses, family, m).certify(0)),
    )
