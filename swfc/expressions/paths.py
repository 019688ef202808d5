"""Chains of subscripts, and assignments to them."""

from . import tree as t
from .analysis import is_single
from .tree import Expr


def subscripts(expr: Expr) -> tuple[Expr, tuple[Expr, ...]]:
    """What the chain starts from, and its keys."""
    keys: list[Expr] = []
    while isinstance(expr, t.Index):
        keys.append(expr.key)
        expr = expr.target
    return expr, tuple(reversed(keys))


def field_name(key: Expr) -> str | None:
    return key.value if isinstance(key, t.Literal) and isinstance(key.value, str) else None


def static_path(target: Expr) -> tuple[Expr, ...] | None:
    """The keys, if the target is one chain of subscripts on the input."""
    start, keys = subscripts(target)
    return keys if isinstance(start, t.Identity) and all(map(is_single, keys)) else None


def as_setpath(expr: t.Assign) -> Expr | None:
    """`.a.b += 1` as `setpath(["a", "b"]; .a.b + 1)`, where it has one path and one value.

    If two of its parts fail, this may meet the other failure first.
    """
    keys = static_path(expr.target)
    if keys is None or not is_single(expr.value):
        return None
    if any(isinstance(node, t.Intrinsic) for node in t.walk(expr.target)):
        return None
    old = expr.target
    if expr.operator == "=":
        new = expr.value
    elif expr.operator == "|=":
        new = t.Pipe(old, expr.value)
    elif expr.operator == "//=":
        # Its right side is evaluated, and may fail, even where it is not needed.
        return None
    else:
        new = t.Binary(expr.operator[:-1], old, expr.value)
    return t.Call("setpath", (t.Array(keys), new)) if keys else new
