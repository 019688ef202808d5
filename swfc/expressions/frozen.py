"""The decorator for the nodes of the expression tree and of the IR."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import Any, TypeVar, dataclass_transform

Node = TypeVar("Node")


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen(*, eq: bool = True) -> Callable[[type[Node]], type[Node]]:
    """A dataclass with slots, which mypy keeps frozen.

    `dataclass` compiles each method that it adds, and inspects a class that has no docstring. For sixty
    classes that takes an eighth of a small `swfc run`, so they get only what they need.
    """

    def decorate(cls: Any) -> Any:
        cls.__doc__ = cls.__doc__ or cls.__name__
        cls.__repr__ = _written
        return dataclass(cls, slots=True, eq=eq, unsafe_hash=eq, repr=False)

    return decorate


def _written(self: Any) -> str:
    parts = (repr(getattr(self, part.name)) for part in fields(self) if part.repr)
    return f"{type(self).__name__}({', '.join(parts)})"
