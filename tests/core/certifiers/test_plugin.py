import numpy as np
import pytest
from numpy.random import default_rng

from relsmart_core import OUTSIDE, InputError, Marginal
from relsmart_core.certifiers.plugin import plugin_curve
from relsmart_core.certifiers.repeat import Repeat
from tolerances import mean_slack

MARGINAL = Marginal("weights", values=(3, 0, 1), outside=0.2)


class Strays:
    learner, seconds = "erm", 0.5

    def certify(self, points):
        return OUTSIDE in points


@pytest.mark.parametrize("certifier", [Strays, Strays(), Strays().certify])
def test_both_routes_give_the_closed_form(certifier):
    assert plugin_curve(certifier, 3, MARGINAL, "exact").prepare(3).values == pytest.approx([1 - 0.8**3])
    outputs = plugin_curve(certifier, 3, MARGINAL, "auto").prepare(3).draw(default_rng(1), 10_000)
    assert outputs.shape == (10_000, 1)
    assert abs(outputs.mean() - (1 - 0.8**3)) < mean_slack(outputs)


def test_attributes_are_read():
    curve = plugin_curve(Strays, 3, MARGINAL, "auto")
    assert (curve.certifies, curve.route(0).seconds) == ("erm", 0.5)
    assert plugin_curve(len, 3, MARGINAL, "auto").certifies == "majority"


@pytest.mark.parametrize("m", [0, 1, 4])
def test_a_built_in_certifier_runs_as_a_plug_in(m):
    certify = Repeat(6, 1)
    (rate,) = plugin_curve(certify, 6, Marginal(), "exact").prepare(m).values
    assert rate == pytest.approx(certify.rate(certify.rule(m)))


@pytest.mark.parametrize("value", [-0.1, 1.5, np.nan, None, "0.5", np.zeros(2)])
def test_a_bad_value_is_an_error(value):
    with pytest.raises(InputError, match="a number from 0 to 1"):
        plugin_curve(lambda points: value, 3, MARGINAL, "auto").prepare(2).draw(default_rng(2), 2)


def test_exceptions_pass_through():
    with pytest.raises(IndexError):
        plugin_curve(lambda points: points[5], 3, MARGINAL, "exact").prepare(2)


@pytest.mark.parametrize(
    ("certifier", "sampler", "m", "message"),
    [
        (0.5, "auto", 1, "use a function"),
        (type("Free", (Strays,), {"seconds": 0}), "auto", 1, "seconds = 0"),
        (type("Odd", (Strays,), {"learner": len}), "auto", 1, "use a name"),
        (Strays, "profile", 1, "auto"),
        (Strays, "exact", 13, "use m up to 12"),
        (Strays, "auto", 10**8, "one by one"),
    ],
)
def test_refusals(certifier, sampler, m, message):
    with pytest.raises(InputError, match=message):
        plugin_curve(certifier, 3, MARGINAL, sampler).route(m)
