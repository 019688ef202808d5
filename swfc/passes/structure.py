"""Recovers loops from cycles, and moves code to the one jump that reaches it. All jumps left go forward.

    a:                    loop
    enter a                 enter a
    if c           =>       if c
      goto a                  goto a'
    enter b                 goto b
                            a':
                          b:
                          enter b

A cycle with several ways in gets one: a dispatch on a variable that says where to go on.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import count, pairwise

from ..expressions.tree import Binary, Literal, Local
from ..ir import nodes as ir
from ..ir.nodes import Block, Goto, Label
from ..ir.traverse import blocks, goes_on, gotos, map_blocks, map_bodies, map_statements, statements
from .analysis.graphs import cycles, dominators, predecessors, reachable, topological

Parts = dict[Label, Block]
"""Code cut at its labels. The first part is the way in, and each ends in a jump of some kind."""

# Cycles that nest deeper than this become one dispatch loop, which stays flat however they are tangled.
_DEEPEST_LOOP = 6

# Code of this many statements that far outweighs its alternatives goes after the `if`, not inside it.
_HEAVY = 8


def structure(module: ir.Module) -> ir.Module:
    return map_bodies(module, lambda body: _block(body, count()))


def _block(block: Block, serials: Iterator[int]) -> Block:
    end = Label("done")
    parts = _cut(tuple(map_blocks(stmt, lambda inner: _block(inner, serials)) for stmt in block), end)
    arranged = _arrange(parts, serials, depth=0)
    if arranged[-1] == Goto(end):
        arranged = arranged[:-1]
    return (*arranged, end) if end in gotos(arranged) else arranged


def _cut(block: Block, end: Label) -> Parts:
    parts: Parts = {}
    code: list[ir.Stmt] = []
    label, live = Label("start"), True
    for stmt in (*_with_labels_after_jumps(block), end):
        if isinstance(stmt, Label):
            parts[label] = (*code, Goto(stmt)) if live else tuple(code)
            label, code, live = stmt, [], True
        elif live:
            code.append(stmt)
            live = goes_on(stmt)
    return parts


def _with_labels_after_jumps(block: Block) -> Iterator[ir.Stmt]:
    """What follows the last jump of a cycle is no part of it."""
    own = {stmt for stmt in block if isinstance(stmt, Label)}
    for stmt, following in pairwise((*block, None)):
        assert stmt is not None
        yield stmt
        if own and not isinstance(following, Label | Goto | None) and not own.isdisjoint(gotos((stmt,))):
            yield Label(following.task.name or "next" if isinstance(following, ir.Enter) else "next")


def _graph(parts: Parts) -> dict[Label, list[Label]]:
    return {label: [target for target in gotos(code) if target in parts] for label, code in parts.items()}


def _arrange(parts: Parts, serials: Iterator[int], depth: int) -> Block:
    if len(parts) == 1:
        return next(iter(parts.values()))
    graph = _graph(parts)
    reached = reachable(graph, [next(iter(parts))])
    parts = {label: code for label, code in parts.items() if label in reached}
    return _lay_out(_with_loops(parts, {label: graph[label] for label in parts}, serials, depth))


def _with_loops(parts: Parts, graph: dict[Label, list[Label]], serials: Iterator[int], depth: int) -> Parts:
    """The parts with each cycle as a single part, which is a loop."""
    before = predecessors(graph)
    detours: dict[Label, Block] = {}
    loops: dict[Label, list[Label]] = {}
    heads: Parts = {}
    for members in cycles(graph):
        inside = set(members)
        entries = [label for label in members if not inside.issuperset(before[label])]
        if len(entries) > 1 or depth >= _DEEPEST_LOOP:
            head, step = Label("dispatch"), Local("step", next(serials))
            values = _step_values(members if depth >= _DEEPEST_LOOP else entries)
            detours |= {label: (ir.Assign(step, value), Goto(head)) for label, value in values.items()}
            *arms, last = (
                ir.Arm(Binary("==", step, value), (Goto(label),)) for label, value in values.items()
            )
            heads[head], entries = (ir.If(tuple(arms), last.body),) if arms else last.body, [head]
        loops[members[0]] = [entries[0], *(label for label in members if label is not entries[0])]

    code = {label: _retarget(block, detours) for label, block in parts.items()} | heads
    looped = {label for members in loops.values() for label in members}
    result: Parts = {}
    for label in parts:
        if label in loops:
            head, again = loops[label][0], Label("again")
            body = {member: _retarget(code[member], {head: (Goto(again),)}) for member in loops[label]}
            result[head] = (ir.Loop((*_arrange(body, serials, depth + 1), again)),)
        elif label not in looped:
            result[label] = code[label]
    return result


def _step_values(labels: list[Label]) -> dict[Label, Literal]:
    distinct = len({label.name for label in labels}) == len(labels)
    return {label: Literal(label.name if distinct else number) for number, label in enumerate(labels)}


def _retarget(block: Block, detours: Mapping[Label, Block]) -> Block:
    if not detours:
        return block
    return map_statements(
        block, lambda stmt: detours.get(stmt.label, (stmt,)) if isinstance(stmt, Goto) else (stmt,)
    )


def _lay_out(parts: Parts) -> Block:
    """One block from parts without cycles. Each part follows, or lies inside, the one that dominates it."""
    graph = _graph(parts)
    order = topological(graph)
    parent = dominators(graph, order)
    jumps = Counter(target for targets in graph.values() for target in targets)
    children: dict[Label, list[Label]] = {label: [] for label in order}
    for label, dominator in parent.items():
        children[dominator].append(label)
    weight: dict[Label, int] = {}
    for label in reversed(order):
        weight[label] = sum(1 for _ in statements(parts[label])) + sum(
            weight[child] for child in children[label]
        )

    def write(start: Label) -> Block:
        written: list[ir.Stmt] = []
        waiting = [start]
        while waiting:
            label = waiting.pop()
            code = parts[label]
            sites = dict(_open_sites(code))
            inside = [child for child in children[label] if jumps[child] == 1 and child in sites]
            if inside:
                heaviest = max(reversed(inside), key=weight.__getitem__)
                others = sum(weight[child] for child in inside) - weight[heaviest]
                if (
                    code[-1] == Goto(heaviest)
                    or sites[heaviest]
                    or weight[heaviest] >= max(_HEAVY, 2 * others)
                ):
                    inside.remove(heaviest)
            moved = {child: write(child) for child in inside}
            written += (label,) * (label is not start) + _retarget(code, moved)
            waiting += reversed([child for child in children[label] if child not in moved])
        return tuple(written)

    return write(order[0])


def _open_sites(block: Block, in_loop: bool = False) -> Iterator[tuple[Label, bool]]:
    """The jumps that their target's code can replace, and whether each is in a loop.

    Inside anything else, such as the body of a `try` or a timeout, that code would mean something new.
    """
    for stmt in block:
        if isinstance(stmt, Goto):
            yield stmt.label, in_loop
        elif isinstance(stmt, ir.If | ir.Loop):
            for inner in blocks(stmt):
                yield from _open_sites(inner, in_loop or isinstance(stmt, ir.Loop))
        elif isinstance(stmt, ir.Try):
            yield from _open_sites(stmt.handler, in_loop)
