"""Makes each branch of a fork a function, which takes the variables that the branches read.

%data = fork                  %data = await flow.fork([%left], %data, %item)
branch left           =>
  return %item                function %left(%data, %item)
                                return %item
"""

from dataclasses import replace
from itertools import count

from ..expressions.tree import Array, Constant
from ..ir import nodes as ir
from ..ir.build import DATA, FLOW, flow
from ..ir.traverse import free_variables, map_blocks, map_functions


def outline_branches(module: ir.Module) -> ir.Module:
    # Frontends count up from 0.
    serials = count(-1, -1)

    def outline(function: ir.Function) -> tuple[ir.Function, ...]:
        made: list[ir.Function] = []

        def block(old: ir.Block) -> ir.Block:
            return tuple(fork(stmt) if isinstance(stmt, ir.Fork) else map_blocks(stmt, block) for stmt in old)

        def fork(stmt: ir.Fork) -> ir.Stmt:
            read = (variable for branch in stmt.branches for variable in free_variables(branch.body))
            parameters = tuple(variable for variable in dict.fromkeys((DATA, *read)) if variable != FLOW)
            names = tuple(Constant(branch.name, next(serials)) for branch in stmt.branches)
            for name, branch in zip(names, stmt.branches, strict=True):
                made.extend(outline(ir.Function(name, parameters, branch.body)))
            return ir.Assign(
                stmt.target, ir.Await(flow(stmt.join, Array(names), *parameters, **dict(stmt.options)))
            )

        return (replace(function, body=block(function.body)), *made)

    return map_functions(module, outline)
