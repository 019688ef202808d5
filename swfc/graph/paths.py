"""Control flow in full detail, and the edges that are left of it when only nodes are drawn."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ..expressions.tree import Expr
from .model import Edge, EdgeKind, Node, line

SKIPPED = "skipped"

Setting = tuple[Expr, str]
"""A variable in which the compiler notes where to go later, and a value of it."""


class Link(NamedTuple):
    target: "Point"
    label: str = ""
    kind: EdgeKind = "flow"
    sets: Setting | None = None
    needs: Setting | None = None
    """If that is so, this link is the only way on. Otherwise it is closed."""


@dataclass(eq=False)
class Point:
    node: Node | None = None
    inside: bool = False
    """Whether this is a place within the node's task, to which a loop or a retry comes back."""
    links: list[Link] = field(default_factory=list)


def edges(points: list[Point]) -> Iterator[Edge]:
    """One edge of a kind between two nodes, with all its labels."""
    found: dict[tuple[str, str, EdgeKind], dict[str, None]] = {}
    for point in points:
        assert point.node is not None
        for target, kind, label in _next_nodes(point):
            found.setdefault((point.node.id, target.id, kind), {})[label] = None
    for (source, target_id, kind), labels in found.items():
        if "" in labels:
            # Run or skipped, the task leads to the same place.
            labels.pop(SKIPPED, None)
        yield Edge(source, target_id, kind, tuple(line(label) for label in labels if label))


def _next_nodes(start: Point) -> Iterator[tuple[Node, EdgeKind, str]]:
    stack: list[tuple[Link, EdgeKind, str, Setting | None]] = [
        (link, "flow", "", None) for link in reversed(start.links)
    ]
    seen = set()
    while stack:
        link, kind, label, setting = stack.pop()
        point, label, setting = link.target, link.label or label, link.sets or setting
        kind = kind if link.kind == "flow" else link.kind
        if (state := (point, kind, label, setting)) in seen:
            continue
        seen.add(state)
        if point.node is None:
            chosen = [each for each in point.links if setting is not None and each.needs == setting]
            ways = chosen or [each for each in point.links if each.needs is None]
            stack += [(each, kind, label, setting) for each in reversed(ways)]
        elif not (point.inside and point.node is start.node):
            yield point.node, kind, label
