"""What a curve's tallies are stored under, and its random streams derived from.

An identity is one dict of all that can change a curve's values. A field that has its default is left out. So a new
field of `Setting` or `Marginal` counts as soon as it is set, and until then changes no id.
"""

import json
from dataclasses import MISSING, fields, is_dataclass
from fractions import Fraction
from functools import cache
from hashlib import sha256
from typing import Any

import numpy as np
from numpy.typing import NDArray

from relsmart_core.marginals import Marginal
from relsmart_core.protocols import Sampler, Setting

_FIXED_MARGINAL_KEYS: dict[str, Any] = {"kind": "uniform", "outside": 0.0}
_FIXED_MARGINAL_KEYS |= dict.fromkeys(("heavy", "mass", "exponent", "values", "draws", "seed", "name"))


def instance_identity(problem: str, setting: Setting, sampler: Sampler) -> dict[str, Any]:
    """`problem` is a built-in's name, or a plug-in's fingerprint.

    >>> instance_identity("cube", Setting(n=8, marginal=Marginal("zipf", exponent=1.0, name="words")), "auto")
    {'problem': 'cube', 'n': 8, 'marginal': {'kind': 'zipf', 'exponent': 1.0}}
    """
    return {"problem": problem, **_described(setting), **({} if sampler == "auto" else {"sampler": sampler})}


def instance_digest(identity: dict[str, Any]) -> str:
    """An identity as short text.

    Some keys have fixed positions in it, which the ids in users' folders depend on. All others follow as JSON.
    """
    rest = dict(identity)
    family = rest.pop("family", None)
    family = [_marginal_digest(marginal) for marginal in family] if isinstance(family, list) else family
    shared = [rest.pop("problem"), _marginal_digest(rest.pop("marginal", {})), family, rest.pop("sampler", "auto")]
    listed = _digest([rest.pop("hypotheses"), rest.pop("names", None)]) if "hypotheses" in rest else ""
    fixed = f"{_digest(shared)}/{listed}/{rest.pop('n', None)}/{rest.pop('beta', None)!r}"
    return f"{fixed}/{_digest(rest)}" if rest else fixed


def curve_id(instance: str, *, role: str, name: str, fingerprint: str, version: str) -> str:
    """The id of a learner or certifier on the instance with that digest."""
    return sha256(f"{instance}/{role}/{name}/{fingerprint}/{version}".encode()).hexdigest()[:16]


def array_digest(array: NDArray[Any]) -> str:
    content = np.packbits(array) if array.dtype == bool else array.astype("<f8")
    return _digest([array.shape, sha256(content.tobytes()).hexdigest()])


def _described(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return array_digest(value)
    if isinstance(value, tuple) and value and is_dataclass(value[0]):
        return [_described(entry) for entry in value]
    if not is_dataclass(value):
        return value
    described = {}
    kind: Any = type(value)
    for name, default in _defaults(kind).items():
        entry = _described(getattr(value, name))
        if entry != default and not (isinstance(value, Marginal) and name == "name"):  # that only labels the tables
            described[name] = entry
    return described


@cache
def _defaults(kind: Any) -> dict[str, Any]:
    return {
        field.name: _described(field.default if field.default_factory is MISSING else field.default_factory())
        for field in fields(kind)
    }


def _marginal_digest(described: dict[str, Any]) -> str:
    return _digest(_FIXED_MARGINAL_KEYS | described)


def _exact(value: Any) -> Any:
    """The numbers that JSON lacks."""
    return value.item() if isinstance(value, np.generic) else str(Fraction(value))


def _digest(value: Any) -> str:
    return sha256(json.dumps(value, sort_keys=True, default=_exact).encode()).hexdigest()[:16]
