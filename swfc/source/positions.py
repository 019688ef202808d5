"""Files, and places in them."""

from dataclasses import dataclass, field
from functools import cached_property


@dataclass(frozen=True, eq=False)
class Source:
    """A file's text, with `\\n` for every line end, under the name that messages call it by."""

    name: str
    text: str = field(repr=False)

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")


@dataclass(frozen=True, slots=True)
class Span:
    """`length` characters on one line. `line` and `column` count from 1."""

    source: Source
    line: int
    column: int
    length: int = 1
