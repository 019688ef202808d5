"""`=`, `|=` and the other assignments."""

from ...expressions import tree as t
from ...expressions.paths import as_setpath, static_path
from .code import Code, Flow
from .rewriting import SELF
from .scope import Scope

_OPERAND = t.Variable("operand", -1)


def assign(expr: t.Assign, input: Code, scope: Scope) -> Flow:
    out = scope.out
    if not scope.exact and (plain := as_setpath(expr)) is not None:
        return scope.flow(plain, input)
    if expr.operator not in ("=", "|="):
        change = t.Binary(expr.operator[:-1], SELF, _OPERAND)
        return scope.flow(t.Bind(expr.value, _OPERAND, t.Assign("|=", expr.target, change)), input)
    keys = static_path(expr.target)
    path = None if keys is None else t.Array(keys)
    if expr.operator == "=" and path is not None:
        return scope.flow(t.Call("setpath", (path, expr.value)), input)
    paths = scope.iterable(path or t.Call("path", (expr.target,)), input)
    if expr.operator == "=":
        new = scope.operand(expr.value, input)
        return scope.combine([Flow(paths), new], lambda *args: out.jq("assign", input, *args), backwards=True)

    def first_value(old: Code) -> Code:
        flow = scope.operand(expr.value, old)
        return (
            out.jq("first", out.iterable(flow), Code(out.runtime("NOTHING"))) if flow.clauses else flow.value
        )

    return Flow(out.jq("update", input, paths, out.function(first_value, "old"), hint=input.hint))
