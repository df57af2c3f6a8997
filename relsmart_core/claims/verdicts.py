"""A claim as an inequality, and the one rule that turns it into a verdict."""

import operator
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from math import isinf
from statistics import fmean
from typing import Literal, get_args

import numpy as np
from numpy.random import Generator

from relsmart_core.claims.conditions import LARGEST
from relsmart_core.protocols import Curve, Exact, Method

Verdict = Literal["holds", "vacuous at this size", "not yet in force", "inexact as printed"]

Measured = tuple[float, Method]

TRIALS = 4096

_RELATIONS = {"<=": operator.le, ">=": operator.ge, ">": operator.gt}


@dataclass(frozen=True)
class Claim:
    """The paper says that `value` stands in `relation` to `bound`.

    Attributes
    ----------
    method
        How `value` was found. A "bound" is proved to lie on the side that decides the verdict. An "identity"
        is true by algebra and runs nothing that could be wrong, so it is no evidence.
    scope
        What was checked. A statement about every n or every class is only ever checked on instances.
    from_n
        The least n from which every step of the proof holds.
    vacuous
        Whether the bound is so weak here that meeting it shows nothing.
    rounding
        How far arithmetic can have moved `value` against the claim.
    """

    name: str
    statement: str
    value: float
    relation: Literal["<=", ">=", ">"]
    bound: float
    method: Method | Literal["bound", "identity"] = "exact"
    scope: Literal["this n and beta", "fixed instances"] = "this n and beta"
    from_n: float = 1.0
    vacuous: bool = False
    rounding: float = 0.0
    detail: str = ""

    @property
    def met(self) -> bool:
        """Whether the inequality is true of these numbers, in force or not."""
        if np.isnan(self.value) or np.isnan(self.bound):
            raise FloatingPointError(f"{self.name} compares {self.value} with {self.bound}.")
        favour = -self.rounding if self.relation == "<=" else self.rounding
        return bool(_RELATIONS[self.relation](self.value + favour, self.bound))

    def verdict(self, n: int) -> Verdict:
        """The paper promises nothing before `from_n`, so only a failure from there on counts against it.

        >>> [Claim("Lemma", "3 ≤ 2", 3, "<=", 2, from_n=10).verdict(n) for n in (9, 10)]
        ['not yet in force', 'inexact as printed']
        """
        if self.vacuous:
            return "vacuous at this size"
        if n < self.from_n:
            return "not yet in force"
        return "holds" if self.met else "inexact as printed"


fixed_claim = partial(Claim, scope="fixed instances")


def measure(rng: Generator, curve: Curve, m: int) -> Measured:
    """A curve's value at m, as the mean of `TRIALS` trials unless it is exact, and its method."""
    cell = curve.prepare(m)
    values = cell.values if isinstance(cell, Exact) else map(fmean, cell.draw(rng, TRIALS).T)
    return float(max(values)), curve.route(m).method


def weakest(methods: Iterable[Method]) -> Method:
    """The method of a value that rests on all of these.

    >>> weakest(["exact", "asymptotic", "profile"])
    'asymptotic'
    """
    return max(methods, key=get_args(Method).index)


def show(size: float) -> str:
    """A size, for a sentence.

    >>> show(1043), show(1.87e47), show(float("inf"))
    ('1043', '1.87e47', 'past 1e300')
    """
    text = f"past {LARGEST:.0e}" if isinf(size) else f"{size:.0f}" if size < 1e7 else f"{size:.3g}"
    return text.replace("e+0", "e").replace("e+", "e")
