"""Lemmas 3.4 and 4.4, which say the same of two classes: the paper's certifier is small, and it is sound."""

from collections.abc import Callable, Iterator

import numpy as np

from relsmart_core.certifiers.paper import Paper
from relsmart_core.claims.tester import far_acceptance, uniform_rejection
from relsmart_core.claims.verdicts import Claim, show
from relsmart_core.protocols import Floats


def certificate_claims(
    name: str, certifier: Paper, *, times: int, rare: float, error: Callable[[Floats, int], Floats], from_n: float
) -> Iterator[Claim]:
    """The two halves of a lemma that certifies the rate `times`·ξ on m(n) samples.

    Parameters
    ----------
    rare
        The most mass that the uniform marginal gives to a target's rarer label.
    error
        Bounds the learner's error, given a bound on that mass and the sample size.
    """
    xi, m, value = float(certifier.xi), certifier.start, certifier.value
    yield Claim(
        name,
        f"On m(n) uniform samples, the mean certificate for {certifier.learner} is at most {times}ξ.",
        value + (1 - value) * uniform_rejection(certifier.tester, m),
        "<=",
        times * xi,
        "bound",
        from_n=from_n,
        vacuous=times * xi >= 1,
        detail=f"m(n) = {show(m)}.",
    )
    near, far = error(np.array([min(1.0, rare + xi), 1.0]), m)
    yield Claim(
        f"{name}, soundness",
        f"Under every marginal, the error of {certifier.learner} is at most that mean certificate.",
        float(max(near / value, far / (1 - (1 - value) * far_acceptance(certifier.tester, m)))),
        "<=",
        1,
        "bound",
        from_n=from_n,
        vacuous=value >= 1,
        detail="The largest ratio of error to certificate at m(n), within ξ of uniform and beyond.",
    )
