"""A graph in Graphviz's DOT language."""

from collections.abc import Iterable, Iterator

from .model import Graph, Group

_RED = 'color="#c0392b"'
_SHAPES = {
    "start": "shape=oval",
    "end": "shape=oval",
    "fault": f"shape=oval, {_RED}",
    "task": "shape=box",
    "choice": "shape=diamond",
    "loop": "shape=hexagon",
    "fork": "shape=trapezium",
    "join": "shape=invtrapezium",
    "catch": f"shape=box, style=rounded, {_RED}",
}
_ARROWS = {"flow": [], "error": ["style=dashed", _RED], "call": ["style=dotted", "arrowhead=odot"]}

# Graphviz expands backslash sequences and HTML entities in any label.
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})


def as_dot(graph: Graph) -> str:
    lines = [
        f"digraph {_text([graph.root.title])} {{",
        '  graph [fontname="Helvetica", color="gray"]',
        '  node [fontname="Helvetica"]',
        '  edge [fontname="Helvetica", fontsize=11]',
        *_members(graph.root, "  "),
    ]
    for edge in graph.edges:
        looks = [*([f"label={_text(edge.lines)}"] if edge.lines else []), *_ARROWS[edge.kind]]
        lines.append(f"  {edge.source} -> {edge.target}" + (f" [{', '.join(looks)}]" if looks else ""))
    return "\n".join([*lines, "}\n"])


def _members(group: Group, indent: str) -> Iterator[str]:
    for member in group.members:
        if isinstance(member, Group):
            yield f"{indent}subgraph cluster_{member.id} {{"
            yield f"{indent}  label={_text([member.title])}"
            yield from _members(member, indent + "  ")
            yield f"{indent}}}"
        else:
            yield f"{indent}{member.id} [label={_text(member.lines)}, {_SHAPES[member.kind]}]"


def _text(lines: Iterable[str]) -> str:
    return '"' + "\\n".join(line.translate(_ESCAPES) for line in lines) + '"'
