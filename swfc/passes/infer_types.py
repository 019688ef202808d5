"""Notes the types that literals, operators and checked schemas make sure, and folds constants.

The backend drops the checks that a known type makes needless.

    %data = {n: 60 * 60}           %data = {n: 3600}
    return %data.n + 1       =>    return %data.n + 1        (Python: `data["n"] + 1`)
"""

from collections.abc import Mapping

from ..expressions.tree import Constant, Expr, Intrinsic, Literal, Local
from ..ir import nodes as ir
from ..ir.traverse import map_bodies, nodes
from .analysis.failing import disturbs
from .analysis.forward import Forward, noting
from .analysis.inference import infer
from .analysis.shapes import ANY, Shape, either, of_schema

Facts = dict[Local, Shape]


def infer_types(module: ir.Module) -> ir.Module:
    schemas = {}
    for name, value in module.constants:
        match value:
            case Intrinsic("Schema", (Literal(document), *_)):
                schemas[name] = of_schema(document)
    return map_bodies(module, lambda body: _Types(schemas).block(body, {})[0])


class _Types(Forward[Shape]):
    def __init__(self, schemas: Mapping[Constant, Shape]) -> None:
        super().__init__()
        self._schemas = schemas

    def meet(self, one: Facts, other: Facts) -> Facts:
        both = ((name, either(shape, other[name])) for name, shape in one.items() if name in other)
        return {name: shape for name, shape in both if shape.kind}

    def read(self, expr: Expr, facts: Facts, stmt: ir.Stmt) -> Expr:
        return infer(expr, ANY, facts)[0]

    def assign(self, stmt: ir.Assign, target: Local, facts: Facts) -> tuple[ir.Block, Facts]:
        value, shape = infer(stmt.value, ANY, facts)
        self.evaluated(value, facts)
        return (ir.Assign(target, value),), _noting(facts, target, shape)

    def unknown(self, target: Local, facts: Facts) -> Facts:
        return noting(facts, target, None)

    def disturbed(self, facts: Facts) -> Facts:
        return {
            name: shape if shape.size == 1 and not shape.closed else Shape(shape.kind)
            for name, shape in facts.items()
        }

    def each_pass(self, loop: ir.ForEach, before: Facts, facts: Facts) -> Facts:
        facts = super().each_pass(loop, before, facts)
        item = infer(loop.items, ANY, before)[1].item
        if (
            item
            and isinstance(loop.item, Local)
            and not any(isinstance(node, Intrinsic) and disturbs(node) for node in nodes(loop.body))
        ):
            facts = _noting(facts, loop.item, item)
        return _noting(facts, loop.index, Shape("integer")) if isinstance(loop.index, Local) else facts

    def after(self, stmt: ir.Stmt, facts: Facts) -> tuple[ir.Block, Facts]:
        match stmt:
            case ir.Assign(None, Intrinsic("check", (Local() as checked,), Constant() as schema)):
                if checked not in facts or not facts[checked].closed:
                    return (), _noting(facts, checked, self._schemas.get(schema, ANY))
        return (), facts


def _noting(facts: Facts, variable: Local, shape: Shape) -> Facts:
    return noting(facts, variable, shape if shape.kind else None)
