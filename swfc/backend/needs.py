"""What a workflow needs from its host, so that a run can be refused before its first task."""

from dataclasses import dataclass, field

from ..expressions.tree import Constant, Intrinsic, Literal
from ..ir import nodes as ir
from ..ir.traverse import nodes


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
                    case Intrinsic("listen"):
                        found.effects.add("receive")
                    case Intrinsic("call_bound", (Literal(name), *_)):
                        found.effects.add("function")
                        found.functions.add(name)
                    case Intrinsic("call", (Literal(name), Constant(), *_)):
                        found.optional_functions.add(name)
    found.optional_functions -= found.functions
    return found
