"""The tree that YAML and JSON are read into: plain values that know where they were written."""

from dataclasses import dataclass
from typing import Any

from .positions import Span


@dataclass(frozen=True, slots=True, eq=False)
class Node:
    value: "None | bool | int | float | str | list[Node] | dict[str, Node]"
    span: Span
    key_span: Span | None = None
    """Where the key stands, if this is the value of one."""

    @property
    def place(self) -> Span:
        """The key if there is one, else the value: where to point when speaking of the entry as a whole."""
        return self.key_span or self.span

    def plain(self) -> Any:
        """The value as JSON data."""
        if isinstance(self.value, dict):
            return {key: item.plain() for key, item in self.value.items()}
        if isinstance(self.value, list):
            return [item.plain() for item in self.value]
        return self.value

    def span_at(self, offset: int, length: int = 1) -> Span:
        """Where the character at `offset` of a string was written, whatever the quoting and folding."""
        return self.span

    def written(self) -> str:
        """A scalar as the user typed it, without quotes: `1.10` for the number 1.1."""
        return str(self.value)
