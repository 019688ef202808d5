"""The one expression tree. Its meaning is jq's: a node takes an input and gives a stream of values.

The IR holds only closed trees with exactly one value: they do not read their input, and every variable
that they do not bind themselves has been replaced by one of the IR's own nodes at the end of this file.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, fields, replace
from functools import cache
from operator import is_
from typing import Any


@dataclass(frozen=True, slots=True)
class Expr:
    kind: str | None = field(default=None, compare=False, kw_only=True, repr=False)
    """The JSON type that a pass has shown all its values to have, or `integer`.

    A `record` is an item of a loop that only has its fields read.
    """


@dataclass(frozen=True, slots=True)
class Identity(Expr):
    pass


@dataclass(frozen=True, slots=True)
class Literal(Expr):
    value: Any
    """Any JSON value."""


@dataclass(frozen=True, slots=True)
class Index(Expr):
    target: Expr
    key: Expr
    present: bool = field(default=False, compare=False, kw_only=True, repr=False)
    """Whether a pass has shown that the target has this key."""


@dataclass(frozen=True, slots=True)
class Pipe(Expr):
    left: Expr
    right: Expr


@dataclass(frozen=True, slots=True)
class Object(Expr):
    entries: tuple[tuple[Expr, Expr], ...]


@dataclass(frozen=True, slots=True)
class Array(Expr):
    """The values of all the items, in order."""

    items: tuple[Expr, ...]


@dataclass(frozen=True, slots=True)
class Binary(Expr):
    operator: str
    """One of `+ - * / % == != < <= > >= and or //`."""
    left: Expr
    right: Expr


@dataclass(frozen=True, slots=True)
class Not(Expr):
    operand: Expr


@dataclass(frozen=True, slots=True)
class Try(Expr):
    body: Expr
    handler: Expr | None


@dataclass(frozen=True, slots=True)
class Call(Expr):
    """A built-in. The compiler's own have names that start with `%`."""

    name: str
    args: tuple[Expr, ...] = ()


@dataclass(frozen=True, slots=True)
class One(Expr):
    """Exactly one value: the body's if it has one, null if it has none, an array if it has several."""

    body: Expr


@dataclass(frozen=True, slots=True)
class Iterate(Expr):
    target: Expr


@dataclass(frozen=True, slots=True)
class Comma(Expr):
    """The values of all the items, in order. With no items it is jq's `empty`."""

    items: tuple[Expr, ...]


@dataclass(frozen=True, slots=True)
class Negate(Expr):
    operand: Expr


@dataclass(frozen=True, slots=True)
class Text(Expr):
    """An interpolated string. A part that is not a string is written as JSON."""

    parts: tuple[Expr, ...]


@dataclass(frozen=True, slots=True)
class If(Expr):
    condition: Expr
    then: Expr
    otherwise: Expr


@dataclass(frozen=True, slots=True)
class Assign(Expr):
    operator: str
    """One of `= |= += -= *= /= %= //=`."""
    target: Expr
    value: Expr


@dataclass(frozen=True, slots=True)
class Variable(Expr):
    """`$name`. The serial tells namesakes apart, and is 0 if the expression does not bind the name itself."""

    name: str
    serial: int = 0


@dataclass(frozen=True, slots=True)
class Bind(Expr):
    source: Expr
    variable: Variable
    body: Expr


@dataclass(frozen=True, slots=True)
class Reduce(Expr):
    source: Expr
    variable: Variable
    start: Expr
    update: Expr


@dataclass(frozen=True, slots=True)
class Foreach(Expr):
    source: Expr
    variable: Variable
    start: Expr
    update: Expr
    extract: Expr


@dataclass(frozen=True, slots=True)
class Label(Expr):
    variable: Variable
    body: Expr


@dataclass(frozen=True, slots=True)
class Break(Expr):
    variable: Variable


@dataclass(frozen=True, slots=True)
class Function(Expr):
    """The name of a function that the expression defines, or of a parameter that takes a filter."""

    name: str
    serial: int


@dataclass(frozen=True, slots=True)
class Define(Expr):
    function: Function
    parameters: tuple[Variable | Function, ...]
    body: Expr
    rest: Expr


@dataclass(frozen=True, slots=True)
class Invoke(Expr):
    function: Function
    args: tuple[Expr, ...] = ()


# The IR's own nodes. Each gives one value and ignores its input.


@dataclass(frozen=True, slots=True)
class Local(Expr):
    """A variable of the generated function. The name is any text; `serial` tells namesakes apart."""

    name: str
    serial: int = 0


@dataclass(frozen=True, slots=True)
class Constant(Expr):
    """A value that the module defines once, at its top."""

    name: str
    serial: int = 0


@dataclass(frozen=True, slots=True)
class Attribute(Expr):
    owner: Expr
    name: str


@dataclass(frozen=True, slots=True)
class Intrinsic(Expr):
    """A function of the runtime, or a method of `receiver`.

    It may read the clock or raise a fault that jq's `try` does not catch, so it is never dropped, repeated
    or evaluated early. A `boolean` one gives `True` or `False`.
    """

    name: str
    args: tuple[Expr, ...] = ()
    receiver: Expr | None = None
    boolean: bool = False
    keywords: tuple[tuple[str, Expr], ...] = ()


def _find_parts(node_type: type) -> tuple[str, ...]:
    """The fields that can hold nodes."""
    plain = (str, int, bool, Any)
    return tuple(part.name for part in fields(node_type) if not part.kw_only and part.type not in plain)


_parts: Callable[[type], tuple[str, ...]] = cache(_find_parts)


def children(expr: Expr) -> list[Expr]:
    """The nodes directly below."""
    found: list[Expr] = []
    for name in _parts(type(expr)):
        part = getattr(expr, name)
        if type(part) is tuple:
            for item in part:
                found += [each for each in item if type(each) is not str] if type(item) is tuple else [item]
        elif part is not None:
            found.append(part)
    return found


def walk(expr: Expr) -> Iterator[Expr]:
    """The node and everything below it, parents first."""
    stack = [expr]
    while stack:
        yield (node := stack.pop())
        if _parts(type(node)):
            stack += children(node)[::-1]


def map_children(expr: Expr, change: Callable[[Expr], Expr]) -> Expr:
    """The node with each of those directly below it changed, in order. If none changes it is the same."""

    def visit(item: Any) -> Any:
        if type(item) is tuple:
            new = tuple([visit(each) for each in item])
            return item if all(map(is_, new, item)) else new
        return change(item) if isinstance(item, Expr) else item

    changed = {}
    for name in _parts(type(expr)):
        if (new := visit(old := getattr(expr, name))) is not old:
            changed[name] = new
    return replace(expr, **changed) if changed else expr


def rewrite(expr: Expr, change: Callable[[Expr], Expr | None]) -> Expr:
    """Replace each outermost node for which `change` gives something."""

    def visit(node: Expr) -> Expr:
        changed = change(node)
        return map_children(node, visit) if changed is None else changed

    return visit(expr)
