"""The effect of a call."""

from ...expressions.tree import Expr, Literal, Local
from ...ir import build
from ...ir import nodes as ir
from ...ir.build import DATA
from .site import Task


def performing(task: Task, kind: str, fields: dict[str, Expr], target: Local = DATA) -> ir.Block:
    """The call, which also gives `$authorization` if the task reads that."""
    if not task.authorization.is_read:
        return (ir.Assign(target, build.perform(kind, build.record(fields))),)
    reply = task.site.local("reply")
    # A durable host stores the answer, so the credential is in it only if it is read.
    reveal = Literal(True if task.reads_credential else "scheme")
    return (
        ir.Assign(reply, build.perform(kind, build.record({**fields, "reveal": reveal}))),
        *task.authorization.saving(build.field(reply, "authorization")),
        ir.Assign(target, build.field(reply, "output")),
    )
