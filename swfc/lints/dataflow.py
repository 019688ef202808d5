"""Follows the shapes of a workflow's variables along every path, until nothing changes."""

import heapq
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from ..expressions import tree as t
from ..expressions.tree import Expr
from ..ir import nodes as ir
from ..ir.build import DATA
from ..ir.traverse import statements
from . import shapes
from .inference import Inference, Read, Variables, is_variable
from .schemas import of_schema
from .shapes import Shape
from .steps import Step, shared_targets, steps_of

# Forgetting is always safe, so these two keep the time in step with the number of tasks.
_MOST_VISITS = 8
_MOST_VARIABLES = 48


def reads(module: ir.Module) -> Iterator[Read]:
    """Every field that the user's expressions read, with the shape of what it is read from."""
    schemas = {name: _schema(value) for name, value in module.constants}
    for workflow in module.workflows:
        flow = _Flow(module, workflow, {name: shape for name, shape in schemas.items() if shape})
        for function in workflow.functions:
            schema = workflow.input_schema if function is workflow.functions[0] else None
            start: Variables = {DATA: of_schema(schema.document, schema.resources)} if schema else {}
            found: list[Read] = []
            for step, variables in flow.solve(steps_of(function), start).items():
                if step.value is not None:
                    Inference(module.origins, flow.seen(step, variables), found.append).shape(step.value)
            yield from found


class _Flow:
    def __init__(self, module: ir.Module, workflow: ir.Workflow, schemas: dict[t.Constant, Shape]) -> None:
        self._origins = module.origins
        self._schemas = schemas
        called = workflow.functions[1:]
        self._functions = {function.name for function in called}
        self._changed_by_calls = {each for function in called for each in shared_targets(function.body)}
        forks = (stmt for stmt in statements(workflow.functions[0].body) if isinstance(stmt, ir.Fork))
        self._changed_by_branches = self._changed_by_calls | shared_targets(tuple(forks))

    def solve(self, steps: list[Step], start: Variables) -> dict[Step, Variables]:
        """What is known before each step."""
        rank = {step: index for index, step in enumerate(steps)}
        before: dict[Step, Variables] = {steps[0]: start}
        visits: Counter[Step] = Counter()
        # Whole rounds, so that a step with many ways into it is visited once for all of them.
        waiting, queued = [(0, 0)], {steps[0]}
        while waiting:
            round, index = heapq.heappop(waiting)
            queued.remove(step := steps[index])
            visits[step] += 1
            after = self._after(step, before[step])
            for successor in step.successors:
                old = before.get(successor)
                new = after if old is None else _joined(old, after, visits[successor] >= _MOST_VISITS)
                if new != old:
                    before[successor] = new
                    if successor not in queued:
                        queued.add(successor)
                        heapq.heappush(waiting, (round + (rank[successor] <= index), rank[successor]))
        return before

    def seen(self, step: Step, variables: Variables) -> Variables:
        """In a branch, a shared variable may also hold what the other branches put there."""
        if not step.racing:
            return variables
        changed = self._changed_by_branches & variables.keys()
        return {**variables, **{name: shapes.either(variables[name], shapes.ANY) for name in changed}}

    def _after(self, step: Step, before: Variables) -> Variables:
        if step.forgets:
            return {}
        if step.value is None:
            return before
        after = dict(before)
        match step.value:
            case t.Intrinsic("check", (subject,), t.Constant() as schema) if is_variable(subject):
                if schema in self._schemas:
                    known = shapes.narrowed(before.get(subject, shapes.ANY), self._schemas[schema])
                    after[subject] = known
            case t.Intrinsic(receiver=t.Local() as changed) if changed in before:
                after[changed] = shapes.of_type(*sorted(before[changed].types))
            case ir.Await(call) if any(isinstance(a, t.Constant) and a in self._functions for a in call.args):
                after = {name: shape for name, shape in after.items() if name not in self._changed_by_calls}
        if step.target is not None:
            self._assign(step, step.target, step.value, before, after)
        return after

    def _assign(
        self, step: Step, target: Expr, value: Expr, before: Variables, after: dict[Expr, Shape]
    ) -> None:
        if isinstance(target, t.Index):
            after.pop(next(filter(is_variable, t.walk(target))), None)
            return
        known = before if isinstance(target, t.Attribute) else self.seen(step, before)
        shape = Inference(self._origins, known).shape(value)
        old, origin = after.pop(target, shapes.ANY), self._origins.of(value)
        if (
            origin is not None
            and shape.types == shapes.OBJECT
            and not shape.open
            and not _extends(value, target)
        ):
            gone = {**old.dropped, **dict.fromkeys(old.fields, origin.node.place)}
            dropped = {name: place for name, place in gone.items() if name not in shape.fields}
            shape = shapes.bounded(replace(shape, dropped=dropped))
        if shape is not shapes.ANY:
            after[target] = shape
        if len(after) > _MOST_VARIABLES:
            del after[next((name for name in after if isinstance(name, t.Local) and name != DATA), target)]


def _extends(value: Expr, variable: Expr) -> bool:
    """Whether the value is made from all of the variable, rather than built anew."""
    match value:
        case t.Binary(_, left, right) | t.If(_, left, right):
            return _extends(left, variable) or _extends(right, variable)
        case t.Pipe(left, right):
            return not isinstance(right, t.Object | t.Literal) and (
                _extends(left, variable) or _extends(right, variable)
            )
    return is_variable(value) and value == variable


def _joined(old: Variables, new: Variables, give_up: bool) -> Variables:
    joined = {name: shapes.either(shape, new.get(name, shapes.ANY)) for name, shape in old.items()}
    return {name: shape for name, shape in joined.items() if shape is old[name]} if give_up else joined


def _schema(value: Expr) -> Shape | None:
    match value:
        case t.Intrinsic("Schema", (t.Literal(document),)):
            return of_schema(document, {})
        case t.Intrinsic("Schema", (t.Literal(document), t.Literal(resources))):
            return of_schema(document, resources)
    return None
