"""The problems of the preset `constructions`. Each is an ordinary function, as a problem of your own would be."""

from relsmart_core.constructions import Construction, by_weight, power, product, union


def minority_row(n: int, exponent: float) -> Construction:
    """One row of Theorem 3.1's class: the rarer label lies on ⌈n^exponent⌉ of the n points."""
    rare = power(n, exponent)
    return by_weight(n, [rare, n - rare])


def union_of_rows(n: int, beta: float, share: float = 1.0) -> Construction:
    """Three rows of Theorem 3.1's class, of n, n/2 and n/4 points. The first has the mass `share`.

    A member is 0 off its own row. With `share` = 1 the marginal is the paper's.
    """
    rows = [minority_row(size, round(1 - beta, 12)) for size in (n, n // 2, n // 4)]
    return union(*rows, masses=[share, (1 - share) / 2, (1 - share) / 2])


def two_rows(n: int) -> Construction:
    """A heavy row that is learned from n^0.6 samples, beside a lighter one that takes n^0.8.

    Until it has learned the lighter row, ERM errs on all of its mass, 0.4, and OIG on half of that.
    """
    return product(minority_row(n, 0.6), minority_row(n, 0.8), masses=[0.6, 0.4])
