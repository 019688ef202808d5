"""Runs the branches of a fork one after another if none of them can wait, as the fork itself would.

%data = fork                %left = %data
branch left                 task left
  task left          =>       %left = %left.a
    %data = %data.a         %data = [%left]
  return %data
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import count

from ..expressions.tree import Array, Expr, Local
from ..ir import nodes as ir
from ..ir.build import DATA
from ..ir.traverse import expressions, free_variables, map_blocks, map_bodies, statements, substitute, targets
from .analysis.failing import disturbs

_FIRST_SERIAL = -2_000_000


def inline_forks(module: ir.Module) -> ir.Module:
    return map_bodies(module, partial(_block, owner=None, serials=count(_FIRST_SERIAL, -1)))


def only_computes(block: ir.Block) -> bool:
    """Whether it has no effect, and fails only by a `raise` or with a standard error."""
    return not any(
        isinstance(stmt, ir.Timeout | ir.Fork | ir.End) or any(map(disturbs, expressions(stmt)))
        for stmt in statements(block)
    )


def _block(block: ir.Block, owner: ir.TaskInfo | None, serials: Iterator[int]) -> ir.Block:
    written: list[ir.Stmt] = []
    for stmt in block:
        inner = stmt.info if isinstance(stmt, ir.Task) else None if isinstance(stmt, ir.Fork) else owner
        stmt = map_blocks(stmt, partial(_block, owner=inner, serials=serials))
        if isinstance(stmt, ir.Fork) and _can_inline(stmt, owner):
            outputs = []
            for branch in stmt.branches:
                *code, last = _with_own_variables(branch, serials)
                assert isinstance(last, ir.Return)
                written += code
                outputs.append(last.value)
            stmt = ir.Assign(stmt.target, Array(tuple(outputs)))
        written.append(stmt)
    return tuple(written)


def _can_inline(fork: ir.Fork, owner: ir.TaskInfo | None) -> bool:
    if fork.join != "fork" or fork.options or owner is None or owner.name is None:
        return False
    return all(_is_plain(branch.body, f"{owner.reference}/") for branch in fork.branches)


def _is_plain(body: ir.Block, prefix: str) -> bool:
    """A trace goes by the pointers of tasks, so theirs must lie inside that of the fork."""
    match body:
        case (ir.Task(info) as task, *labels, ir.Return(result)) if result == DATA:
            assigned = {
                target for stmt in statements(body) for target in targets(stmt) if isinstance(target, Local)
            }
            return (
                info.reference.startswith(prefix)
                and all(isinstance(label, ir.Label) for label in labels)
                and only_computes(body)
                and not any(isinstance(stmt, ir.Return) for stmt in statements(task.body))
                and assigned.isdisjoint(set(free_variables(body)) - {DATA})
            )
    return False


def _with_own_variables(branch: ir.Branch, serials: Iterator[int]) -> ir.Block:
    assigned = (target for stmt in statements(branch.body) for target in targets(stmt))
    own: dict[Expr, Local] = {
        old: replace(old, serial=next(serials)) for old in assigned if isinstance(old, Local)
    }
    own[DATA] = Local(branch.name, next(serials))
    body = substitute(branch.body, lambda node: own.get(node) if isinstance(node, Local) else None)
    return (ir.Assign(own[DATA], DATA), *body)
