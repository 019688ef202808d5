"""What a workflow needs from its host, so that a run can be refused before its first task."""

from dataclasses import dataclass, field
from itertools import chain

from ..expressions.tree import Attribute, Constant, Expr, Intrinsic, Literal, Local, Object, walk
from ..ir import nodes as ir
from ..ir.build import FLOW
from ..ir.traverse import nodes, statements, targets

_OF_A_PURE_FLOW = frozenset({"initial_context", "runs_if", "raised", "due", "checkpoint"})


@dataclass
class Needs:
    effects: set[str] = field(default_factory=set)
    functions: set[str] = field(default_factory=set)
    optional_functions: set[str] = field(default_factory=set)


def needs(module: ir.Module) -> Needs:
    """Those of all the module's workflows, since they run as one."""
    found = Needs()
    for workflow in module.workflows:
        for function in workflow.functions:
            for node in nodes(function.body):
                match node:
                    case Intrinsic("perform", (Literal(kind), _)):
                        found.effects.add(kind)
                    case Intrinsic("listen" | "completion" | "first_event" | "all_events" | "dispatch"):
                        found.effects.add("receive")
                    case Intrinsic("call_bound", (Literal(name), *_)):
                        found.effects.add("function")
                        found.functions.add(name)
                    case Intrinsic("call_defined", (Literal(name), Literal(kind), *_)):
                        found.effects.add(kind)
                        found.optional_functions.add(name)
                    case Intrinsic("call" | "apply", (Literal(name), Constant(), *_)):
                        found.optional_functions.add(name)
    found.optional_functions -= found.functions
    return found


def is_pure(module: ir.Module) -> bool:
    """Whether the workflow asks nothing of its flow that takes a scheduler."""
    body = module.workflows[0].functions[0].body
    if any(isinstance(stmt, ir.Timeout | ir.End) for stmt in statements(body)):
        return False
    assigned = (node for stmt in statements(body) for target in targets(stmt) for node in walk(target))
    uses = 0
    for node in chain(nodes(body), assigned):
        match node:
            case Attribute(owner, name) | Intrinsic(name, receiver=Local() as owner) if owner == FLOW:
                uses -= name in _OF_A_PURE_FLOW
            case Local() if node == FLOW:
                uses += 1
    return not uses


def keys_of(arguments: Expr) -> list[str] | None:
    """None unless it is an object whose keys are known before the run."""
    match arguments:
        case Literal(dict(fields)):
            return list(fields)
        case Object(entries):
            keys = [key.value if isinstance(key, Literal) else None for key, _ in entries]
            return [str(key) for key in keys] if all(isinstance(key, str) for key in keys) else None
    return None
