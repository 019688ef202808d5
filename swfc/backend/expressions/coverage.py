"""Which expressions still need libjq when they run."""

from swfc_runtime.jq import dates, numeric
from swfc_runtime.jq.oniguruma import translate

from ...expressions import tree as t
from ...expressions.analysis import signature
from ...expressions.jq.builtins import MATH, flags_position, takes_regex
from ...expressions.tree import Expr
from .catalogue import LEFT_TO_LIBJQ


def needs_libjq(expr: Expr) -> bool:
    return bool(libjq_calls(expr))


def libjq_calls(expr: Expr) -> list[str]:
    """The built-ins that do, also where that depends on a computed regular expression or date format."""
    return sorted({node.name for node in t.walk(expr) if isinstance(node, t.Call) and _is_foreign(node)})


def _is_foreign(call: t.Call) -> bool:
    name = signature(call)
    if takes_regex(name):
        position = flags_position(name)
        match call.args[0], t.Literal(None) if position is None else call.args[position]:
            case t.Literal(str(source)), t.Literal(str() | None as flags):
                return translate(source, flags or "") is None
        return True
    if call.name in ("strftime", "strflocaltime", "strptime"):
        match call.args[0]:
            case t.Literal(str(form)):
                return not dates.is_native(form, reading=call.name == "strptime")
        return True
    return name in LEFT_TO_LIBJQ or (name in MATH and call.name not in numeric.MATH)
