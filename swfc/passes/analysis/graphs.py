"""Graph algorithms for the passes. None recurses, since a workflow may be one long chain."""

import heapq
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import TypeVar

N = TypeVar("N", bound=Hashable)
Graph = Mapping[N, Sequence[N]]
"""Each node's successors, all of which are nodes."""


def predecessors(graph: Graph[N]) -> dict[N, list[N]]:
    found: dict[N, list[N]] = {node: [] for node in graph}
    for node, successors in graph.items():
        for successor in successors:
            found[successor].append(node)
    return found


def reachable(graph: Graph[N], starts: Iterable[N]) -> set[N]:
    return set(_postorder(graph, starts, set()))


def cycles(graph: Graph[N]) -> list[list[N]]:
    """The strongly connected components that hold a cycle, each in the graph's own order (Kosaraju)."""
    rank = {node: index for index, node in enumerate(graph)}
    backwards = predecessors(graph)
    seen: set[N] = set()
    components = (_postorder(backwards, [node], seen) for node in reversed(_postorder(graph, graph, set())))
    return [
        sorted(found, key=rank.__getitem__)
        for found in components
        if len(found) > 1 or (found and found[0] in graph[found[0]])
    ]


def topological(graph: Graph[N]) -> list[N]:
    """An order for a graph without cycles, as near to its own as can be."""
    nodes = list(graph)
    rank = {node: index for index, node in enumerate(nodes)}
    waiting = Counter(successor for successors in graph.values() for successor in successors)
    ready = [rank[node] for node in nodes if not waiting[node]]
    order = []
    while ready:
        order.append(nodes[heapq.heappop(ready)])
        for successor in graph[order[-1]]:
            waiting[successor] -= 1
            if not waiting[successor]:
                heapq.heappush(ready, rank[successor])
    return order


def dominators(graph: Graph[N], order: Sequence[N]) -> dict[N, N]:
    """The last node that every path to a node passes. `order` is topological, and its first reaches all."""
    rank = {node: index for index, node in enumerate(order)}
    before = predecessors(graph)
    parent: dict[N, N] = {}
    for node in order[1:]:
        common, *others = sorted(before[node], key=rank.__getitem__, reverse=True)
        for other in others:
            while common != other:
                if rank[common] > rank[other]:
                    common = parent[common]
                else:
                    other = parent[other]
        parent[node] = common
    return parent


def _postorder(graph: Graph[N], starts: Iterable[N], seen: set[N]) -> list[N]:
    order: list[N] = []
    path: list[N] = []
    stack = [iter(starts)]
    while stack:
        for node in stack[-1]:
            if node not in seen:
                seen.add(node)
                path.append(node)
                stack.append(iter(graph[node]))
                break
        else:
            stack.pop()
            if path:
                order.append(path.pop())
    return order
