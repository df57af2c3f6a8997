from dataclasses import dataclass, replace

import numpy as np
import pytest

from relsmart.planning.catalog import build_catalog
from relsmart.planning.identity import instance_digest, instance_identity
from relsmart.specs.loading import load_spec
from relsmart_core import Marginal, Setting

RELEASED = [
    ({"problem": "minority", "n": "1e40", "beta": 0.1}, "8d1e91b1a78d5ab3"),
    ({"problem": "cube", "n": 5, "sampler": "exact"}, "b10695c73d2f12ab"),
    ({"problem": "intervals", "n": 3, "marginal": {"kind": "zipf", "exponent": 1, "outside": 0.1}}, "4fca59b0d68b64e3"),
    ({"problem": "thresholds", "n": 3, "marginal": [3, 2, 1], "family": "subsets"}, "fb961ae62a0026ef"),
    ({"problem": "thresholds", "n": 2, "family": [[1, 2], "uniform"]}, "232d553d7dfb3187"),
    ({"problem": "explicit", "hypotheses": [[0, 1], [1, 1]]}, "6c9ecc2717ca4898"),
    ({"problem": "set-system", "n": 12, "beta": 0.1}, "2fbe89c5b480c211"),
]


@pytest.mark.parametrize(("spec", "id_"), RELEASED)
def test_ids_are_those_of_the_first_release(spec, id_):
    assert list(build_catalog(load_spec({"m": 2, "learners": "erm", "certifiers": []} | spec)).curves) == [id_]


@dataclass(frozen=True)
class LaterMarginal(Marginal):
    tilt: float = 0.0


@dataclass(frozen=True, eq=False)
class LaterSetting(Setting):
    features: np.ndarray | None = None


def digest(setting):
    return instance_digest(instance_identity("cube", setting, "auto"))


def test_a_new_field_counts_once_it_is_set_and_not_before():
    later = LaterSetting(n=4, marginal=LaterMarginal("zipf", exponent=1.0))
    assert digest(later) == digest(Setting(n=4, marginal=Marginal("zipf", exponent=1.0)))
    changed = [
        replace(later, marginal=replace(later.marginal, tilt=0.5)),
        replace(later, marginal=Marginal("levels", levels=((1, 0.5),))),
        replace(later, features=np.ones(2)),
        replace(later, features=np.zeros(2)),
        replace(later, parameters={"gamma": 0.3}),
        replace(later, parameters={"gamma": 0.5}),
    ]
    assert len({digest(setting) for setting in [later, *changed]}) == 7
