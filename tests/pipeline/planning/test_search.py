import random

import pytest

from relsmart.model.brackets import ABOVE, BELOW, UNDECIDED, bracket
from relsmart.planning.search import between, coarse_grid, next_probes


def search(side, horizon, tolerance=0.01, reach=10**300):
    sides, probes = {}, coarse_grid(horizon, reach)
    while probes:
        sides |= {m: side(m) for m in probes}
        probes = next_probes(sides, horizon=horizon, reach=reach, tolerance=tolerance)
    return bracket(sides), sides


@pytest.mark.parametrize("seed", range(60))
def test_brackets_a_step_wherever_it_is(seed):
    rng = random.Random(seed)
    step, horizon = (rng.randrange(1, 10 ** rng.randrange(1, 100)) for _ in range(2))
    (lo, hi), sides = search(lambda m: BELOW if m >= step else ABOVE, horizon)
    assert lo <= step <= hi <= lo * 1.01
    assert len(sides) < 45


@pytest.mark.parametrize(("period", "late"), [(2, 1), (4, 2), (4, 3)])
def test_finds_the_last_crossing_of_a_curve_that_alternates(period, late):
    def side(m):
        return BELOW if m >= (700 if m % period == late else 90) else ABOVE

    truth = max(m for m in range(1, 1000) if side(m) == ABOVE) + 1
    (lo, hi), _ = search(side, 64)
    assert lo <= truth <= hi <= lo * 1.01


def test_looks_beyond_a_dip():
    (lo, hi), _ = search(lambda m: BELOW if 100 <= m < 200 or m >= 3000 else ABOVE, 128)
    assert lo <= 3000 <= hi


def test_undecided_probes_widen_the_bracket():
    (lo, hi), _ = search(lambda m: ABOVE if m < 9000 else UNDECIDED if m < 11000 else BELOW, 10**6)
    assert 9000 / 1.005 <= lo <= 9000
    assert 11000 <= hi <= 11000 * 1.005


def test_gives_up_at_the_reach():
    found, sides = search(lambda m: ABOVE, 100, reach=10**9)
    assert found == (10**9 + 1, None)
    assert max(sides) == 10**9


def test_a_finer_search_reuses_the_lattice():
    assert all(lo < between(lo, hi) < hi for lo in range(60) for hi in range(lo + 2, 70))
    coarse, fine = (search(lambda m: BELOW if m >= 7e20 else ABOVE, 10**22, tol)[1] for tol in (0.1, 0.001))
    assert coarse.keys() < fine.keys()
