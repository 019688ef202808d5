"""A graph as a Mermaid flowchart."""

import re
from collections.abc import Iterable, Iterator

from .model import Graph, Group

_SHAPES = {
    "start": "([%s])",
    "end": "([%s])",
    "fault": "([%s]):::error",
    "task": "[%s]",
    "choice": "{%s}",
    "loop": "{{%s}}",
    "fork": "[/%s\\]",
    "join": "[\\%s/]",
    "catch": "(%s):::error",
}
_ARROWS = {"flow": "-->", "error": "-.->", "call": "-.-o"}

# Even in quotes, Mermaid reads HTML, Markdown, maths, icons (`fa:`), comments and `direction TB`.
_SPECIAL = re.compile(
    r"[^\w .,:()=?'/|+{}…-]|(?<![^\W_])_|_(?![^\W_])|:(?! )|^[-+]|(?<=\d)[.)](?= |$)|(?<=direction) "
)


def as_mermaid(graph: Graph) -> str:
    lines = ["flowchart TD", *_members(graph.root, "  ")]
    for edge in graph.edges:
        label = f"|{_label(edge.lines)}|" if edge.lines else ""
        lines.append(f"  {edge.source} {_ARROWS[edge.kind]}{label} {edge.target}")
    if errors := [str(number) for number, edge in enumerate(graph.edges) if edge.kind == "error"]:
        lines += [f"  linkStyle {','.join(errors)} stroke:#c0392b", "  classDef error stroke:#c0392b"]
    return "\n".join(lines) + "\n"


def _members(group: Group, indent: str) -> Iterator[str]:
    for member in group.members:
        if isinstance(member, Group):
            yield f"{indent}subgraph {member.id} [{_label([member.title])}]"
            yield from _members(member, indent + "  ")
            yield f"{indent}end"
        else:
            yield indent + member.id + _SHAPES[member.kind] % _label(member.lines)


def _label(lines: Iterable[str]) -> str:
    text = "<br>".join(_SPECIAL.sub(lambda found: f"#{ord(found[0])};", line) for line in lines)
    return f'"{text or " "}"'
