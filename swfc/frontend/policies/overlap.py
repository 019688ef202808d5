"""Finds the rules of a table that one input is sure to match both of.

The constants of a column cut its values into regions: each constant, and the gaps around them. A cell is a
set of regions, kept as the bits of a number. One that depends on other input is taken to match nothing.
"""

import datetime as dt
from collections.abc import Hashable, Iterator, Sequence
from decimal import Decimal
from functools import reduce
from itertools import pairwise
from operator import and_, or_
from typing import Any

from swfc_runtime.policies import feel

from ...expressions.feel import VARIES, Cell, value_of

_NULL = 1


def overlaps(
    columns: Sequence[tuple[str, Cell]], rules: Sequence[Sequence[Cell]], outcomes: Sequence[Hashable]
) -> Iterator[tuple[int, int]]:
    """Each rule after the first that it overlaps with another outcome. None is an unknown outcome.

    A column is a type and its values.
    """
    alike = _rules_by(outcomes)
    meets = [
        0 if outcome is None else (1 << later) - 1 & ~alike[outcome] & ~alike.get(None, 0)
        for later, outcome in enumerate(outcomes)
    ]
    for at, (kind, allowed) in enumerate(columns):
        cells = [rule[at] for rule in rules]
        regions = _Regions([allowed, *cells], is_whole=kind in ("integer", "long"))
        possible = regions.of(allowed) or regions.of(Cell())
        sets = [regions.of(cell) & possible for cell in cells]
        rules_of = _rules_by(sets)
        meeting = {
            one: reduce(or_, (numbers for other, numbers in rules_of.items() if one & other), 0)
            for one in rules_of
        }
        meets = [numbers & meeting[found] for numbers, found in zip(meets, sets, strict=True)]
    for later, numbers in enumerate(meets):
        if numbers:
            yield (numbers & -numbers).bit_length() - 1, later


def _rules_by(keys: Sequence[Any]) -> dict[Any, int]:
    """For each key, the positions that have it, as bits."""
    found: dict[Any, int] = {}
    for number, key in enumerate(keys):
        found[key] = found.get(key, 0) | 1 << number
    return found


class _Regions:
    def __init__(self, cells: Sequence[Cell], *, is_whole: bool) -> None:
        operands = (operand for cell in cells for bounds in cell.alternatives for _, operand in bounds)
        values = [value for value in map(value_of, operands) if value is not None and value is not VARIES]
        kinds = {type(_point(value)) for value in values}
        self._is_known = len(kinds) <= 1 and list not in kinds
        points = (
            sorted({False, True} if kinds == {bool} else set(map(_point, values))) if self._is_known else []
        )
        # Null comes first, and then a gap, a point, a gap and so on.
        self._place = {point: 2 + 2 * at for at, point in enumerate(points)}
        self._all = (1 << 2 + 2 * len(points)) - 1
        step = dt.timedelta(1) if kinds == {dt.date} else 1 if is_whole and kinds == {Decimal} else None
        for low, high in pairwise(points):
            if step is not None and high - low == step:
                self._all &= ~(2 << self._place[low])
        if kinds == {bool}:
            self._all = _NULL | sum(1 << place for place in self._place.values())

    def of(self, cell: Cell) -> int:
        if not cell.alternatives:
            return self._all
        found = 0
        for bounds in cell.alternatives:
            values = [(operator, value_of(operand)) for operator, operand in bounds]
            if self._is_known and not any(value is VARIES or op in ("?", "in") for op, value in values):
                found |= reduce(and_, (self._kept(*bound) for bound in values))
            elif cell.negated:
                return 0
        return self._all & (~found & ~_NULL if cell.negated else found)

    def _kept(self, operator: str, value: Any) -> int:
        if value is None:
            return {"=": _NULL, "!=": ~_NULL}.get(operator, 0)
        at = 1 << self._place[_point(value)]
        below, above = at - 1, -at << 1
        sides = {"=": at, "!=": ~at, "<": below, "<=": below | at, ">": above, ">=": above | at}
        return sides[operator] & ~_NULL


def _point(value: Any) -> Any:
    if type(value) in (int, float):
        return Decimal(repr(value))
    return feel.placed(value) if type(value) in (dt.datetime, dt.time) else value
