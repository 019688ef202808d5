"""What is sure about a value before the run."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ...expressions import tree as t
from ...expressions.tree import Expr

NUMBERS: frozenset[str | None] = frozenset({"integer", "number"})

_KINDS = {bool: "boolean", int: "integer", float: "number", str: "string", list: "array", dict: "object"}
_WRITTEN_KINDS = {t.Object: "object", t.Array: "array", t.Text: "string", t.Not: "boolean"}

# Detail beyond this is forgotten, so that time stays linear however values are built from each other.
_LARGEST = 160

Key = str | int


@dataclass(frozen=True, slots=True)
class Shape:
    kind: str | None = None
    fields: Mapping[Key, "Shape"] = field(default_factory=dict)
    """Keys, or positions, that it is sure to have."""
    closed: bool = False
    """It is an object with no other keys."""
    item: "Shape | None" = None
    """What holds for every item of an array."""
    size: int = 1


ANY, NULL = Shape(), Shape("null")


def object_of(fields: Mapping[Key, Shape], *, closed: bool) -> Shape:
    if len(fields) >= _LARGEST // 2:
        return Shape("object")
    if (size := 1 + sum(inner.size for inner in fields.values())) > _LARGEST:
        fields, size = {key: Shape(inner.kind) for key, inner in fields.items()}, 1 + len(fields)
    return Shape("object", fields, closed, size=size)


def array_of(item: Shape, first: tuple[Shape, ...] = ()) -> Shape:
    size = 1 + item.size + sum(inner.size for inner in first)
    if size > _LARGEST:
        return Shape("array")
    return Shape("array", dict(enumerate(first)), item=None if item == ANY else item, size=size)


def either(one: Shape, other: Shape) -> Shape:
    """What holds for both."""
    if one is other:
        return one
    if one.kind != other.kind:
        return Shape("number") if {one.kind, other.kind} == NUMBERS else ANY
    fields = {
        key: either(inner, other.fields[key]) for key, inner in one.fields.items() if key in other.fields
    }
    if one.kind == "array":
        return array_of(either(one.item or ANY, other.item or ANY), tuple(fields.values()))
    if one.kind == "object":
        return object_of(
            fields, closed=one.closed and other.closed and one.fields.keys() == other.fields.keys()
        )
    return one


def kind_of(expr: Expr) -> str | None:
    if isinstance(expr, t.Literal):
        return _KINDS.get(type(expr.value), "null")
    return expr.kind or _WRITTEN_KINDS.get(type(expr))


def of_value(value: Any, depth: int = 4) -> Shape:
    if isinstance(value, dict) and depth:
        return object_of({key: of_value(item, depth - 1) for key, item in value.items()}, closed=True)
    return Shape(_KINDS.get(type(value), "null"))


def of_schema(schema: Any, depth: int = 4) -> Shape:
    """What holds for a value that has passed this JSON Schema, in any dialect."""
    # Up to draft 7, whatever stands beside a `$ref` is ignored.
    if not isinstance(schema, dict) or "$ref" in schema or not depth:
        return ANY
    match schema.get("type"):
        case "integer" | "number":
            # 1.0 is an integer to a schema.
            return Shape("number")
        case "string" | "boolean" as kind:
            return Shape(kind)
        case "array":
            return array_of(ANY if "prefixItems" in schema else of_schema(schema.get("items"), depth - 1))
        case "object":
            required, properties = schema.get("required", []), schema.get("properties", {})
            if isinstance(required, list) and isinstance(properties, dict):
                names = (name for name in required if isinstance(name, str))
                return object_of(
                    {name: of_schema(properties.get(name), depth - 1) for name in names}, closed=False
                )
    return ANY
