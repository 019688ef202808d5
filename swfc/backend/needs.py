"""What a workflow needs from its host, so that a run can be refused before its first task."""

from dataclasses import dataclass, field
from itertools import chain

from ..expressions.tree import Attribute, Constant, Expr, Intrinsic, Literal, Local, Object, walk
from ..ir import nodes as ir
from ..ir.build import FLOW
from ..ir.traverse import nodes, statements, targets

_LISTENING = frozenset({"listen", "completion", "first_event", "all_events", "dispatch"})
_CALLING = frozenset({"run_workflow", "start_workflow"})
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
                    case Intrinsic(name) if name in _LISTENING:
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


def callees_listen(module: ir.Module) -> bool:
    """Whether a sub-workflow listens, or a workflow that one continues as."""
    if not any(each.name in _CALLING for workflow in module.workflows for each in _intrinsics(workflow)):
        return False
    uses: dict[Expr, list[Intrinsic]] = {
        each.functions[0].name: _intrinsics(each) for each in module.workflows
    }
    reached = list({each.args[0] for found in uses.values() for each in found if each.name in _CALLING})
    for callee in reached:
        reached += {each.args[0] for each in uses[callee] if each.name == "continue_as"}.difference(reached)
    return any(each.name in _LISTENING for callee in reached for each in uses[callee])


def _intrinsics(workflow: ir.Workflow) -> list[Intrinsic]:
    found = (node for function in workflow.functions for node in nodes(function.body))
    return [node for node in found if isinstance(node, Intrinsic)]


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
