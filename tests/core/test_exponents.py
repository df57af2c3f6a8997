import numpy as np
import pytest

from relsmart_core.exponents import bracketed_slope


def test_a_power_law_gives_its_power_at_any_size():
    xs = [10**k for k in (10, 50, 90)]
    assert bracketed_slope([(x, x) for x in xs], [(7 * x**3, 7 * x**3) for x in xs]) == pytest.approx((3, 3, 3))


@pytest.mark.parametrize("seed", range(40))
def test_bounds_hold_for_any_points_within_the_brackets(seed):
    rng = np.random.default_rng(seed)
    count = rng.integers(2, 8)
    lows = np.exp([np.arange(count) * 2 + rng.uniform(5, 6, count), rng.uniform(5, 25, count)]).astype(int)
    highs = (lows * rng.uniform(1, 2, lows.shape)).astype(int)
    slope = bracketed_slope(*(list(zip(lo, hi, strict=True)) for lo, hi in zip(lows, highs, strict=True)))
    for _ in range(100):
        x, y = np.log(np.where(rng.random(lows.shape) < 0.5, lows, highs))
        assert slope.lo <= np.polyfit(x, y, 1)[0] <= slope.hi
