"""A workflow as a graph, and the formats that it can be drawn in."""

from .building import build_graph
from .dot import as_dot
from .mermaid import as_mermaid
from .model import Edge, Graph, Group, Node

FORMATS = {"mermaid": as_mermaid, "dot": as_dot}

__all__ = ["FORMATS", "Edge", "Graph", "Group", "Node", "build_graph"]
