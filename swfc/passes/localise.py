"""Makes a shared variable a local one if only the workflow's own function uses it.

flow.shared.context = {}     =>     %context = {}
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from ..expressions.tree import Attribute, Expr, Local
from ..ir import nodes as ir
from ..ir.build import SHARED
from ..ir.traverse import nodes, statements, substitute, targets


def localise(module: ir.Module) -> ir.Module:
    return replace(module, workflows=tuple(map(_localise, module.workflows)))


def _localise(workflow: ir.Workflow) -> ir.Workflow:
    own, *others = workflow.functions
    private = set(_shared(own.body)).difference(*(_shared(function.body) for function in others))
    if not private:
        return workflow

    def local(node: Expr) -> Expr | None:
        if isinstance(node, Attribute) and node.owner == SHARED and node.name in private:
            return Local(node.name, -1)
        return None

    return replace(workflow, functions=(replace(own, body=substitute(own.body, local)), *others))


def _shared(block: ir.Block) -> Iterator[str]:
    assigned = (target for stmt in statements(block) for target in targets(stmt))
    return (
        node.name
        for node in chain(nodes(block), assigned)
        if isinstance(node, Attribute) and node.owner == SHARED
    )
