"""Drops what is never read, unless computing it may fail.

%total = %a + 1              %total = %a + 1
%data = {total: %total}  =>  return %total
return %total
"""

from ..ir import nodes as ir
from ..ir.traverse import map_bodies, map_statements
from .analysis.liveness import Liveness


def drop_dead(module: ir.Module) -> ir.Module:
    return map_bodies(module, _drop)


def _drop(body: ir.Block) -> ir.Block:
    live = Liveness(body)
    return map_statements(
        body, lambda stmt: () if isinstance(stmt, ir.Assign) and live.is_dead(stmt) else (stmt,)
    )
