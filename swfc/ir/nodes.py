"""The IR's nodes.

Frontends use the first two groups of statements. The passes turn the second group into the third, and
the backend writes the first and the third.
"""

from dataclasses import dataclass, field
from typing import Any

from ..expressions.tree import Attribute, Constant, Expr, Index, Intrinsic, Local
from ..source.positions import Span
from .origins import Origins

Variable = Local | Attribute | Index


@dataclass(frozen=True, slots=True)
class Await(Expr):
    """Stands only as the whole value of an `Assign` or `Return`, or as an `Arm`'s test, perhaps negated."""

    call: Intrinsic


@dataclass(frozen=True, slots=True, eq=False)
class TaskInfo:
    name: str | None
    """None for a stage of the workflow itself."""
    reference: str
    """A JSON Pointer. A task's starts with that of the task around it."""
    span: Span
    note: str = ""
    """Source text worth quoting beside the code."""


@dataclass(frozen=True, slots=True, eq=False)
class Stmt:
    pass


Block = tuple[Stmt, ...]


# Statements of every stage


@dataclass(frozen=True, slots=True)
class Assign(Stmt):
    target: Variable | None
    value: Expr


@dataclass(frozen=True, slots=True)
class Arm:
    test: Expr
    body: Block
    note: str = ""


@dataclass(frozen=True, slots=True)
class If(Stmt):
    arms: tuple[Arm, ...]
    orelse: Block = ()


@dataclass(frozen=True, slots=True)
class ForEach(Stmt):
    item: Variable
    index: Variable
    items: Expr
    body: Block


@dataclass(frozen=True, slots=True)
class Try(Stmt):
    """A fault in the body goes to the handler, with its error object in `error`."""

    owner: TaskInfo
    body: Block
    error: Variable
    handler: Block
    orelse: Block = ()


@dataclass(frozen=True, slots=True)
class Timeout(Stmt):
    seconds: Expr
    body: Block


@dataclass(frozen=True, slots=True)
class Raise(Stmt):
    error: Expr | None
    """An error object, or None to pass on the fault that is being handled."""


@dataclass(frozen=True, slots=True)
class Return(Stmt):
    value: Expr


@dataclass(frozen=True, slots=True)
class End(Stmt):
    """Leaves branches and functions, up to the workflow's `UntilEnd`."""

    value: Expr


@dataclass(frozen=True, slots=True)
class UntilEnd(Stmt):
    target: Variable
    body: Block


# Statements that passes remove


@dataclass(frozen=True, slots=True)
class Task(Stmt):
    info: TaskInfo
    body: Block


@dataclass(frozen=True, slots=True)
class Scope(Stmt):
    """Tasks that can jump to each other by name. `noun` is what their language calls one."""

    body: Block
    noun: str


@dataclass(frozen=True, slots=True)
class Jump(Stmt):
    """To the task of that name in the innermost `Scope`."""

    name: str
    span: Span


@dataclass(frozen=True, slots=True, eq=False)
class Label(Stmt):
    name: str


@dataclass(frozen=True, slots=True)
class Goto(Stmt):
    """To a label of this block or of one around it, in the same function or branch."""

    label: Label


@dataclass(frozen=True, slots=True)
class Branch:
    name: str
    body: Block
    """Works on its own copy of the variables, and ends in a `Return`."""


@dataclass(frozen=True, slots=True)
class Fork(Stmt):
    target: Variable
    join: str
    """The method of the flow that runs the branches, such as `fork` or `compete`."""
    branches: tuple[Branch, ...]
    options: tuple[tuple[str, Expr], ...] = ()


# Statements that passes add


@dataclass(frozen=True, slots=True)
class Enter(Stmt):
    task: TaskInfo


@dataclass(frozen=True, slots=True)
class Resume(Stmt):
    """The tasks inside this one are done, and what follows is its own work."""

    task: TaskInfo
    faulted: bool = False


@dataclass(frozen=True, slots=True)
class Loop(Stmt):
    body: Block


@dataclass(frozen=True, slots=True)
class Break(Stmt):
    pass


@dataclass(frozen=True, slots=True)
class Continue(Stmt):
    pass


# Definitions


@dataclass(frozen=True, slots=True)
class Function:
    name: Constant
    parameters: tuple[Local, ...]
    """Those after the flow."""
    body: Block
    summary: str = ""


@dataclass(frozen=True, slots=True)
class Schema:
    """A JSON Schema, with the documents that it refers to by their URIs."""

    document: Any
    resources: dict[str, Any]


@dataclass(frozen=True, slots=True)
class Workflow:
    namespace: str
    name: str
    version: str
    file: str
    """Without its folder."""
    summary: str
    functions: tuple[Function, ...]
    """The first is the workflow's own."""
    error_types: str
    """What the types of standard errors start with."""
    input_schema: Schema | None = None
    output_schema: Schema | None = None
    schedule: dict[str, Any] | None = None
    """When a server starts it, as `swfc_runtime.definitions.Workflow` says. A `Constant` names a function."""


@dataclass(frozen=True, slots=True)
class Module:
    workflows: tuple[Workflow, ...]
    """The one that `run` runs, then its sub-workflows."""
    constants: tuple[tuple[Constant, Expr], ...]
    origins: Origins = field(default_factory=Origins, compare=False, repr=False)
