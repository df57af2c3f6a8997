"""Our own result, which is not in the paper: on the minority class, no certifier does better than `repeat`."""

from collections.abc import Iterator

from relsmart_core.claims.verdicts import Claim, fixed_claim, show
from relsmart_core.protocols import Curve, Exact, Setting
from relsmart_core.weights.problems import MINORITY

_SIZES = ((10**40, 0.25), (10**100, 0.1))
_LEVEL = 0.1
_HALVINGS = 18


def claims() -> Iterator[Claim]:
    ratios = []
    for n, beta in _SIZES:
        certifiers = MINORITY.build(Setting(n, beta)).certifiers
        needed, enough = _crossing(certifiers["floor"]("auto"), n)[0], _crossing(certifiers["repeat"]("auto"), n)[1]
        ratios.append(enough / needed)
    sizes = " and at ".join(f"n = {show(n)}, β = {beta}" for n, beta in _SIZES)
    yield fixed_claim(
        "Our result: repeat is optimal",
        "Not in the paper. On the minority class, the samples with which repeat certifies 0.1 are within 2% of those "
        "that floor proves every sound certifier to need.",
        max(abs(ratio - 1) for ratio in ratios),
        "<=",
        0.02,
        "bound",
        detail=f"At {sizes}. The value is the gap, as a share.",
    )


def _crossing(curve: Curve, n: int) -> tuple[float, float]:
    """Two sizes from 1 to n, with the curve above the level at the first and not at the second, unless at an end."""
    low, high = 1.0, float(n)
    for _ in range(_HALVINGS):
        middle = (low * high) ** 0.5
        cell = curve.prepare(round(middle))
        assert isinstance(cell, Exact)
        low, high = (middle, high) if max(cell.values) > _LEVEL else (low, middle)
    return low, high
