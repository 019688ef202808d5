"""Replaces a jump to a plain `return` by that `return`.

if c                  if c
  goto end              return %data
...            =>     ...
end:                  end:
return %data          return %data
"""

from ..expressions.tree import Local
from ..ir import nodes as ir
from ..ir.traverse import blocks, map_bodies, map_statements


def thread_jumps(module: ir.Module) -> ir.Module:
    return map_bodies(module, _thread)


def _thread(body: ir.Block) -> ir.Block:
    returns: dict[ir.Label, ir.Return] = {}
    _find_returns(body, None, returns)
    return map_statements(
        body, lambda stmt: (returns.get(stmt.label, stmt) if isinstance(stmt, ir.Goto) else stmt,)
    )


def _find_returns(block: ir.Block, following: ir.Return | None, returns: dict[ir.Label, ir.Return]) -> None:
    for stmt in reversed(block):
        match stmt:
            case ir.Return(Local()):
                following = stmt
            case ir.Goto(label):
                following = returns.get(label)
            case ir.Label():
                if following is not None:
                    returns[stmt] = following
            case _:
                for inner in blocks(stmt):
                    _find_returns(inner, following if isinstance(stmt, ir.If | ir.Timeout) else None, returns)
                following = None
