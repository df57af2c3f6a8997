"""Every claim at one size, in the order of the paper."""

import re
from functools import cache

from numpy.random import Generator

from relsmart_core.claims import families, final_union, floors, minority, pools, set_system, small_classes, tags, tester
from relsmart_core.claims.verdicts import Claim

_UNNUMBERED = {
    "Singleton": "3.3",
    "Parity": "3.3",
    "Equation 2": "3.6",
    "Equation 3": "3.6",
    "Equation 4": "C.3",
    "Equation 10": "E.1",
    "Our result": "Z",
}
"""The numbered statement that each of these follows. Our own results come last."""


def all_claims(rng: Generator, *, n: int, beta: float) -> list[Claim]:
    """Compute each claim, for n from 2 to 1e100 and β strictly between 0 and 1/8."""
    found = [
        *minority.claims(rng, n, beta),
        *tester.claims(n, beta),
        *set_system.claims(rng, n, beta),
        *families.claims(rng, n, beta),
        *_on_fixed_instances(),
    ]
    return sorted(found, key=_place)


@cache
def _on_fixed_instances() -> tuple[Claim, ...]:
    return (*small_classes.claims(), *pools.claims(), *final_union.claims(), *tags.claims(), *floors.claims())


def _place(claim: Claim) -> str:
    if number := re.search(r"\w\.\d", claim.name):
        return number[0]
    return next(place for start, place in _UNNUMBERED.items() if claim.name.startswith(start))
