"""The preset `learners`, at reduced sizes."""

import pytest

import relsmart
from relsmart.planning.catalog import build_catalog
from relsmart.specs.loading import load_spec


def test_the_preset_plans_and_a_majority_on_counts_has_no_blowup():
    spec = load_spec("learners", {"n": [1e10, 1e14, 1e18], "precision": 0.05})
    build_catalog(spec)
    fits = relsmart.evaluate(spec._replace(sweeps=spec.sweeps[:1])).fits.sort("learner")
    assert fits["exponent"].to_list() == pytest.approx([2, 2, 0], abs=0.1)
