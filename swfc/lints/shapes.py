"""What a value may look like. A shape allows every value that can occur, so `ANY` is always right."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, lru_cache, reduce
from typing import Any

from swfc_runtime.jq import type_name

from ..source.positions import Span

# Bounds the work for each statement, however much the tasks before it have built.
LARGEST = 500


@dataclass(frozen=True, eq=False)
class Shape:
    types: frozenset[str]
    """jq's names for them."""
    fields: Mapping[str, "Shape"] = field(default_factory=dict)
    """Those that an object may have."""
    sure: frozenset[str] = frozenset()
    """The fields that the value has in any case."""
    open: bool = False
    """Whether an object may have other fields too."""
    items: "Shape | None" = None
    """An array's, if anything is known of them."""
    dropped: Mapping[str, Span] = field(default_factory=dict)
    """The fields that were there until the value was replaced at that place, on some path."""

    @cached_property
    def size(self) -> int:
        return 1 + sum(each.size for each in self.fields.values()) + (self.items.size if self.items else 0)

    def lacks(self, name: str) -> bool:
        return name not in self.fields and not self.open and bool(self.types - {"null"})

    def field(self, name: str) -> "Shape":
        if name not in self.fields:
            return ANY
        return self.fields[name] if name in self.sure else either(self.fields[name], NULL)

    def element(self) -> "Shape":
        """What `.[]` gives."""
        return self.items if self.items and "object" not in self.types else ANY


@cache
def of_type(*names: str) -> Shape:
    return Shape(frozenset(names), open="object" in names)


ANY = of_type("array", "boolean", "null", "number", "object", "string")
NOTHING = of_type()
NULL = of_type("null")
OBJECT = frozenset({"object"})


def record(fields: Mapping[str, Shape]) -> Shape:
    return bounded(Shape(OBJECT, fields, frozenset(fields)))


def array(items: Shape) -> Shape:
    return bounded(Shape(frozenset({"array"}), items=items))


def of_value(value: Any) -> Shape:
    if isinstance(value, dict):
        return record({name: of_value(item) for name, item in value.items()})
    if isinstance(value, list):
        return array(any_of(map(of_value, value)))
    return of_type(type_name(value))


def any_of(shapes: Iterable[Shape]) -> Shape:
    return reduce(either, shapes, NOTHING)


def either(a: Shape, b: Shape) -> Shape:
    """`a` itself if it allows all that `b` does, which is how a search knows that it is over."""
    if a is b or not b.types:
        return a
    if not a.types:
        return b
    return _union(a, b)


def added(a: Shape, b: Shape) -> Shape:
    """jq's `+`, in which null is neutral and the right side's fields win."""
    types = a.types & b.types
    types |= (b.types if "null" in a.types else set()) | (a.types if "null" in b.types else set())
    types -= set() if "null" in a.types & b.types else {"null"}
    if "object" not in types:
        return bounded(Shape(types, items=_items(a, b))) if types else ANY
    fields = {**a.fields, **b.fields}
    for name in fields if b.open else b.fields:
        if name not in b.sure:
            fields[name] = either(_if_present(a, name), _if_present(b, name))
    dropped = {name: at for name, at in a.dropped.items() if name not in b.fields and not b.open}
    dropped |= {name: at for name, at in b.dropped.items() if name not in a.fields and not a.open}
    return bounded(Shape(types, fields, a.sure | b.sure, a.open or b.open, _items(a, b), dropped))


def without(shape: Shape, name: str) -> Shape:
    fields = {key: value for key, value in shape.fields.items() if key != name}
    return replace(shape, fields=fields, sure=shape.sure - {name})


def narrowed(known: Shape, checked: Shape) -> Shape:
    """A value that has both shapes: the one that says more."""
    if not known.open:
        return known
    fields = {**known.fields, **checked.fields} if checked.open else checked.fields
    return bounded(replace(checked, fields=fields, dropped=known.dropped))


def bounded(shape: Shape) -> Shape:
    """Forgets the largest parts of a shape that is too large."""
    if len(shape.dropped) > LARGEST:
        shape = replace(shape, dropped=dict(list(shape.dropped.items())[-LARGEST // 2 :]))
    if shape.size <= LARGEST:
        return shape
    if len(shape.fields) >= LARGEST:
        return of_type(*sorted(shape.types))
    fields = dict(shape.fields)
    excess = sum(each.size for each in fields.values()) + 1 - LARGEST
    for name in sorted(fields, key=lambda name: -fields[name].size):
        if excess > 0:
            excess -= fields[name].size - 1
            fields[name] = ANY
    return replace(shape, fields=fields, items=None)


# Shapes share their parts, so the same pairs meet again and again.
@lru_cache(maxsize=1024)
def _union(a: Shape, b: Shape) -> Shape:
    fields = {**a.fields, **b.fields}
    for name, shape in fields.items():
        if shape is not a.fields.get(name) or name not in b.fields:
            fields[name] = either(_if_present(a, name), _if_present(b, name))
    dropped = {**b.dropped, **a.dropped}
    parts = (a.types | b.types, fields, a.sure & b.sure, a.open or b.open, _items(a, b), dropped)
    return a if parts == (a.types, a.fields, a.sure, a.open, a.items, a.dropped) else bounded(Shape(*parts))


def _if_present(shape: Shape, name: str) -> Shape:
    return shape.fields.get(name, ANY if shape.open else NOTHING)


def _items(*shapes: Shape) -> Shape | None:
    known = [shape.items for shape in shapes if "array" in shape.types]
    return any_of(filter(None, known)) if known and all(known) else None
