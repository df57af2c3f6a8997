"""What a learner loses on the mass off a minority row, in the paper's union of all rows (Section 3.1).

`minority` puts that mass on one point, which every hypothesis labels 0. In the paper it may lie on another
row, whose hypotheses are 0 on this row. A long enough row shatters any number of points, so that mass can carry
both labels, in any shares. A certifier sees `OUTSIDE` for each such draw, and must answer for the worst case.
"""

import numpy as np

from relsmart_core.learners.majority import worst_majority_error
from relsmart_core.protocols import Bound

TARGET = "another row's"


def worst_error(learner: str | None, outside: float, m: int) -> tuple[float, Bound]:
    """The worst error on a target from another row, which holds the mass `outside`; and whether that is a bound.

    `learner` names a built-in, or is None for any other.

    Majority's error depends only on the mass of the label 1, which can be anything up to `outside`. For the others,
    spread that mass over ever more shattered points, so that the test point is new. The worst ERM then errs
    on all of it, and any learner at all on half of it, on average over the labelings.

    >>> worst_error("majority", 1.0, 3), worst_error("oig", 0.5, 3)
    ((0.5, 'none'), (0.25, 'lower'))
    """
    if learner == "majority":
        return float(worst_majority_error(np.array(outside), m)), "none"
    return outside if learner == "erm" else outside / 2, "lower"
