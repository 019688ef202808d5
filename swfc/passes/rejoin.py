"""Writes a value in the one place that reads it, where that is next in line anyway.

%total = .a + .b
%data = {total: %total}    =>    %data = {total: .a + .b}
"""

from dataclasses import replace

from ..expressions import tree as t
from ..expressions.paths import field_name
from ..expressions.tree import Expr, Local
from ..ir import nodes as ir
from ..ir.build import record
from ..ir.traverse import map_blocks, map_bodies
from .analysis.failing import cannot_fail
from .analysis.liveness import Liveness, variables

_MOST_JOINED = 100


def rejoin(module: ir.Module) -> ir.Module:
    return map_bodies(module, lambda body: _block(body, Liveness(body)))


def _block(block: ir.Block, live: Liveness) -> ir.Block:
    kept: list[ir.Stmt] = []
    for stmt in block:
        if isinstance(stmt, ir.Assign | ir.Return):
            kept.append(_absorbing(stmt, kept, live))
        else:
            kept.append(map_blocks(stmt, lambda inner: _block(inner, live)))
    return tuple(kept)


def _absorbing(stmt: ir.Assign | ir.Return, before: list[ir.Stmt], live: Liveness) -> ir.Stmt:
    """Takes what it absorbs out of `before`."""
    later = live.after[id(stmt)] - {stmt.target} if isinstance(stmt, ir.Assign) else frozenset()
    if isinstance(stmt, ir.Assign) and not isinstance(stmt.target, Local | None):
        later |= variables(stmt.target)
    value = stmt.value
    for _ in range(_MOST_JOINED):
        match before[-1] if before else None:
            case ir.Assign(Local() as variable, source) if variable not in later:
                if variable in live.on_fault[id(stmt)] and not cannot_fail(value):
                    break
                joined = _joined(value, variable, source)
            case _:
                break
        if joined is None:
            break
        value = joined
        before.pop()
    if value is stmt.value:
        return stmt
    if isinstance(value, t.Object) and all(field_name(key) for key, _ in value.entries):
        fields = {str(field_name(key)): item for key, item in value.entries}
        value = record(fields) if len(fields) == len(value.entries) else value
    return replace(stmt, value=value)


def _joined(value: Expr, variable: Local, source: Expr) -> Expr | None:
    if isinstance(source, ir.Await) or sum(node == variable for node in t.walk(value)) != 1:
        return None
    slot = _first_slot(value, variable)
    return None if slot is None else t.rewrite(value, lambda node: source if node is slot else None)


def _first_slot(expr: Expr, variable: Local) -> Expr | None:
    """The variable, if it is a part of what is being built and nothing can fail before it is read."""
    if expr == variable:
        return expr
    is_merge = isinstance(expr, t.Binary) and expr.operator == "+" and isinstance(expr.right, t.Object)
    if isinstance(expr, t.Object) or is_merge:
        parts = t.children(expr)
        for number, part in enumerate(parts):
            if variable in variables(part):
                is_plain = not isinstance(expr, t.Object) or all(
                    isinstance(key, t.Literal) for key, _ in expr.entries
                )
                # Around jq's `error`, the right side of a sum goes first.
                is_alone = not is_merge or number or cannot_fail(parts[1])
                return _first_slot(part, variable) if is_plain and is_alone else None
            if not cannot_fail(part):
                break
    return None
