"""Gives a statement of its own to each stage of a pipe that builds on the one before.

%data = %data | .n += 1 | {n}     =>     %data = %data | setpath(["n"]; %data.n + 1)
                                         %data = {n: %data.n}
"""

from collections.abc import Iterator
from functools import partial, reduce
from itertools import count

from ..expressions import tree as t
from ..expressions.analysis import is_single, reads_input
from ..expressions.binding import applied
from ..expressions.paths import as_setpath
from ..expressions.tree import Expr, Local
from ..ir import nodes as ir
from ..ir.traverse import map_blocks, map_bodies
from .analysis.liveness import variables

_FIRST_SERIAL = -3_000_000


def unnest(module: ir.Module) -> ir.Module:
    return map_bodies(module, lambda body: _block(body, count(_FIRST_SERIAL, -1), guarded=False))


def _block(block: ir.Block, serials: Iterator[int], *, guarded: bool) -> ir.Block:
    written: list[ir.Stmt] = []
    for stmt in block:
        if isinstance(stmt, ir.Assign) and stmt.target is not None:
            written += _steps(stmt.target, stmt.value, serials, guarded)
        else:
            inside = guarded or isinstance(stmt, ir.Try)
            written.append(map_blocks(stmt, partial(_block, serials=serials, guarded=inside)))
    return tuple(written)


def _steps(target: ir.Variable, value: Expr, serials: Iterator[int], guarded: bool) -> Iterator[ir.Stmt]:
    while isinstance(value, t.Bind) and is_single(value.source):
        variable = Local(value.variable.name, next(serials))
        yield ir.Assign(variable, value.source)
        value = _substituted(value.body, value.variable, variable)
    first, *stages = _stages(value)
    # A number that JSON cannot hold must not reach a variable.
    if not stages or stages[-1] == t.Call("%finite"):
        yield ir.Assign(target, value)
        return
    # The target can carry the steps, unless something is to read what it was.
    is_free = (
        not guarded and isinstance(target, Local) and not any(target in variables(each) for each in stages)
    )
    carrier = target if is_free else Local("step", next(serials))
    waiting = [first]
    for stage in stages:
        plain = as_setpath(stage) if isinstance(stage, t.Assign) else stage if _builds(stage) else None
        so_far = reduce(t.Pipe, waiting)
        if plain is None or not is_single(so_far):
            waiting.append(stage)
            continue
        if not isinstance(so_far, Local):
            yield ir.Assign(carrier, so_far)
            so_far = carrier
        if isinstance(plain, t.Call) and plain.name == "setpath":
            waiting = [so_far, t.Call("setpath", tuple(applied(each, so_far) for each in plain.args))]
        else:
            waiting = [applied(plain, so_far)]
    yield ir.Assign(target, reduce(t.Pipe, waiting))


def _substituted(body: Expr, bound: t.Variable, variable: Local) -> Expr:
    return t.rewrite(body, lambda node: variable if node == bound else None)


def _stages(expr: Expr) -> list[Expr]:
    return [*_stages(expr.left), *_stages(expr.right)] if isinstance(expr, t.Pipe) else [expr]


def _builds(stage: Expr) -> bool:
    is_merge = isinstance(stage, t.Binary) and stage.operator == "+" and isinstance(stage.right, t.Object)
    return (is_merge or isinstance(stage, t.Object)) and reads_input(stage)
