"""Which weight belongs to which point."""

import logging
import re
from collections.abc import Sequence

from relsmart.inputs.complaints import AmbiguityError, key
from relsmart.inputs.table import NAME_HEADINGS, Column, is_numbering, is_rising, number
from relsmart_core.errors import InputError

log = logging.getLogger("relsmart")


def match_points(
    columns: list[Column], points: Sequence[str], *, chosen: bool = False
) -> tuple[Column | None, list[int] | None]:
    """The column that names the points, and each point's row. No rows means the order of the file.

    `columns` are those beside the weights. `points` are the names in the class's header, if it has one.
    `chosen` says that the user picked the one column as that of the names.
    """
    # An unnamed index, or a count of the rows, yields to a column that says more.
    telling = [column for column in columns if column.heading != "" and not is_numbering(column.cells)]
    for group in (telling, columns):
        orders = {column: order for column in group if (order := _order_by_name(column.cells, points))}
        if len({tuple(order) for order in orders.values()}) > 1:
            raise AmbiguityError("The points' names", *((f"in {c}", key("names", c.key)) for c in orders))
        if orders:
            for column in telling if group is columns else ():
                _check_unrelated(column.cells, points)
            return next(iter(orders.items()))

    for column in telling or columns:
        _check_unrelated(column.cells, points)
    shuffled = [column for column in columns if _is_numbers(column.cells) and not is_rising(column.cells)]
    if shuffled:
        return _by_number(shuffled, columns, chosen=chosen)
    names = next(iter(telling or columns), None)
    if names and points and not is_numbering(names.cells):
        log.warning(
            "The weights' names (%s, …) are not the points' (%s, …), so they go by position.", names.cells[0], points[0]
        )
    return None, None


def _by_number(shuffled: list[Column], columns: list[Column], *, chosen: bool) -> tuple[Column, list[int]]:
    """Numbers out of order put the rows in order, if they plainly number the points."""
    column = next((column for column in shuffled if column.heading and column.is_headed(NAME_HEADINGS)), shuffled[0])
    alone = all(other is column or is_numbering(other.cells) for other in columns)
    plainly = (alone and not column.is_headed(("rank",))) or column.is_headed(("point",))
    if chosen and not column.is_distinct:
        raise InputError(f"The {column} repeats a number, so it cannot name the points.")
    if chosen or (plainly and _order_by_count(column.cells)):
        return column, _ascending(column.cells)
    raise _rows_or(column)


def check_not_names(column: Column, points: Sequence[str]) -> None:
    """Refuse to skip a column of numbers that could as well put the points in another order."""
    order = _order_by_name(column.cells, points) or _order_by_count(column.cells)
    if order and order != sorted(order):
        raise _rows_or(column)


def _rows_or(column: Column) -> AmbiguityError:
    return AmbiguityError(
        "The points",
        ("in the order of the rows", key("names", False)),
        (f"in that of {column}", key("names", column.key)),
    )


def _ascending(cells: Sequence[str]) -> list[int]:
    return sorted(range(len(cells)), key=lambda row: number(cells[row]) or 0)


def _order_by_count(cells: Sequence[str]) -> list[int] | None:
    """The rows in order, if the cells count from 0 or from 1 when sorted."""
    order = _ascending(cells)
    return order if is_numbering([cells[row] for row in order]) else None


def _is_numbers(cells: Sequence[str]) -> bool:
    return all(number(cell) is not None for cell in cells)


def _folded(names: Sequence[str]) -> list[str]:
    """Names without case, spaces and underscores, and with 2.0 as 2."""
    return [re.sub(r"[\s_]|(?<=\d)\.0+$", "", name.casefold()) for name in names]


def _order_by_name(names: Sequence[str], points: Sequence[str]) -> list[int] | None:
    if len(names) != len(points):
        return None
    for ours, theirs in ((names, points), (_folded(names), _folded(points))):
        rows = {name: row for row, name in enumerate(ours)}
        if len(rows) == len(ours) and rows.keys() == set(theirs):
            return [rows[name] for name in theirs]
    return None


def _check_unrelated(names: Sequence[str], points: Sequence[str]) -> None:
    """Refuse names of which only some are the points'. Counting from 0 here and from 1 there is no mistake."""
    ours, theirs = _folded(names), _folded(points)
    shared = set(ours) & set(theirs)
    counts = is_numbering(points) and _order_by_count(names)
    if shared and ours != theirs and not counts:
        faults = [f"the point {p!r} has no weight" for p, k in zip(points, theirs, strict=True) if k not in shared]
        faults += [f"there is no point {n!r}" for n, k in zip(names, ours, strict=True) if k not in shared]
        raise InputError(
            f"The weights' names and the class's header differ: {[*faults, 'a name is repeated'][0]}. "
            f"To take the weights in their order, give the file the key {key('names', False)}."
        )
