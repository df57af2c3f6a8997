from math import log

import pytest
from scipy.stats import binom, hypergeom

from relsmart_core.classes.set_system import FAILURE, SetSystem
from relsmart_core.errors import InputError


def test_sizes_are_exact_integers():
    system = SetSystem(10**100, 0.1)
    assert (system.universe, system.tester_start) == (10**110, 10**80)
    assert SetSystem(10**10 + 1, 0.1).universe == 10**11 + 12


@pytest.mark.parametrize(("n", "beta"), [(300, 0.5), (1000, 0.3), (2000, 0.8)])
def test_overlap_and_zeros_survive_a_union_over_pairs(n, beta):
    system = SetSystem(n, beta)
    allowed = log(FAILURE) - 2 * system.log_sets
    shared = hypergeom(system.universe, n, n)

    def log_more_zeros(zeros):
        sizes = range(n + 1)
        return log(shared.pmf(sizes) @ binom.sf(zeros, sizes, 0.5))

    assert shared.logsf(int(system.overlap * n)) <= allowed < shared.logsf(int(0.7 * system.overlap * n))
    assert log_more_zeros(system.zeros) <= allowed < log_more_zeros(int(0.7 * system.zeros))


def test_a_small_system_promises_nothing():
    system = SetSystem(40, 0.1)
    assert (system.overlap, system.zeros) == (1, 40)


@pytest.mark.parametrize(("n", "beta", "key"), [(1, 0.1, "n"), (10**101, 0.1, "n"), (9, 1.0, "beta")])
def test_bad_sizes_are_refused(n, beta, key):
    with pytest.raises(InputError, match=f"Got {key} ="):
        SetSystem(n, beta)
