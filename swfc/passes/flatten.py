"""Dissolves tasks and scopes into the blocks around them, and marks which task is current.

task outer            enter outer
  scope               enter inner
    task inner   =>   %data = ...
      %data = ...     resume outer
  %data = .a          %data = .a
"""

from collections.abc import Iterator
from dataclasses import replace

from ..expressions.tree import Attribute, Literal, Local
from ..ir import nodes as ir
from ..ir.traverse import expressions, map_blocks, map_bodies, statements


def flatten(module: ir.Module) -> ir.Module:
    return map_bodies(module, lambda body: _Flattener(None).block(body))


class _Flattener:
    """Goes through the statements of one task, knowing whether a task inside it may be the current one."""

    def __init__(self, owner: ir.TaskInfo | None, has_tasks: bool = False) -> None:
        self._owner = owner
        self._has_tasks = has_tasks
        self._away = False

    def block(self, block: ir.Block) -> ir.Block:
        return tuple(new for stmt in block for new in self._statement(stmt))

    def _statement(self, stmt: ir.Stmt) -> Iterator[ir.Stmt]:
        if self._away and self._owner is not None and _may_fail(stmt):
            yield ir.Resume(self._owner)
            self._away = False
        match stmt:
            case ir.Task(info, body):
                has_tasks = any(isinstance(inner, ir.Task) for inner in statements(body))
                yield ir.Enter(info)
                yield from _Flattener(info, has_tasks).block(body)
                self._away = True
            case ir.Scope(body):
                yield from self.block(body)
            case ir.Label():
                self._away = self._has_tasks
                yield stmt
            case ir.Fork():
                yield map_blocks(stmt, lambda branch: _Flattener(None).block(branch))
            case ir.Try():
                body, after_body = self._from(self._away, stmt.body)
                handler, _ = self._from(False, stmt.handler)
                self._away |= after_body
                yield replace(stmt, body=body, handler=handler)
            case _:
                yield self._compound(stmt)

    def _compound(self, stmt: ir.Stmt) -> ir.Stmt:
        before = self._away or (isinstance(stmt, ir.ForEach) and self._has_tasks)
        after = [before]

        def visit(block: ir.Block) -> ir.Block:
            block, away = self._from(before, block)
            after.append(away)
            return block

        stmt = map_blocks(stmt, visit)
        self._away = any(after)
        return stmt

    def _from(self, away: bool, block: ir.Block) -> tuple[ir.Block, bool]:
        self._away = away
        return self.block(block), self._away


def _may_fail(stmt: ir.Stmt) -> bool:
    """Or has an effect: either way it has to know its task."""
    plain = all(isinstance(value, Local | Literal | Attribute) for value in expressions(stmt))
    return (
        not plain
        or isinstance(stmt, ir.Timeout | ir.Fork)
        or (isinstance(stmt, ir.Raise) and bool(stmt.error))
    )
