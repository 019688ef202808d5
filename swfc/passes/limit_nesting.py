"""Moves blocks that lie too deep for CPython, which stops at 20, into functions of their own.

    loop                  loop
      break        =>       %signal = await flow.nested(%part, %frame)
                            if %signal == "break"
                              break

                          function %part(%frame)
                            return "break"

The variables of such a function live in one dictionary, so that all parts see them even after a fault.
"""

from dataclasses import replace
from functools import partial
from itertools import count

from ..expressions.tree import Binary, Constant, Expr, Index, Literal, Local
from ..ir import nodes as ir
from ..ir.build import FLOW, NULL, flow, record
from ..ir.traverse import blocks, map_blocks, map_functions, substitute

_DEEPEST = 16

# To Python's compiler each `elif` is one level deeper, and it recurses.
_MOST_ARMS = 100

_FRAME = Local("frame", -1)
_SIGNAL = Local("signal", -1)
_RESULT = Index(_FRAME, Literal(""))
_EXITS: dict[str, ir.Stmt] = {"break": ir.Break(), "continue": ir.Continue(), "return": ir.Return(_RESULT)}


def limit_nesting(module: ir.Module) -> ir.Module:
    serials = count()

    def limit(function: ir.Function) -> tuple[ir.Function, ...]:
        if _fits(function.body, 0):
            return (function,)
        splitter = _Splitter(f"{function.name.name} {next(serials)} part")
        start = ir.Assign(_FRAME, record({_key(parameter): parameter for parameter in function.parameters}))
        body = splitter.block(substitute(function.body, _in_frame), 0)
        return (replace(function, body=(start, *body)), *splitter.parts)

    return map_functions(module, limit)


def _cost(stmt: ir.Stmt) -> int:
    return 2 if isinstance(stmt, ir.Try | ir.UntilEnd) else 1


def _fits(block: ir.Block, depth: int) -> bool:
    return (not block or depth <= _DEEPEST) and all(
        not _too_long(stmt) and all(_fits(inner, depth + _cost(stmt)) for inner in blocks(stmt))
        for stmt in block
    )


def _too_long(stmt: ir.Stmt) -> bool:
    return isinstance(stmt, ir.If) and len(stmt.arms) > _MOST_ARMS


def _key(variable: Local) -> str:
    return f"{variable.name} {variable.serial}"


def _in_frame(node: Expr) -> Expr | None:
    return Index(_FRAME, Literal(_key(node))) if isinstance(node, Local) and node != FLOW else None


class _Splitter:
    def __init__(self, name: str) -> None:
        self.parts: list[ir.Function] = []
        self._name = name
        self._serials = count()

    def block(self, block: ir.Block, depth: int) -> ir.Block:
        if depth >= _DEEPEST and any(map(blocks, block)):
            return self._outline(block)
        return tuple(self._statement(stmt, depth) for stmt in block)

    def _statement(self, stmt: ir.Stmt, depth: int) -> ir.Stmt:
        if isinstance(stmt, ir.If) and _too_long(stmt):
            head = map_blocks(ir.If(stmt.arms[:_MOST_ARMS]), lambda inner: self.block(inner, depth + 1))
            assert isinstance(head, ir.If)
            return ir.If(head.arms, self._outline((ir.If(stmt.arms[_MOST_ARMS:], stmt.orelse),)))
        return map_blocks(stmt, lambda inner: self.block(inner, depth + _cost(stmt)))

    def _outline(self, block: ir.Block) -> ir.Block:
        name = Constant(self._name, next(self._serials))
        signals: dict[str, None] = {}
        body = _signalling(self.block(block, 0), signals, in_loop=False)
        self.parts.append(ir.Function(name, (_FRAME,), (*body, ir.Return(NULL))))
        call = ir.Await(flow("nested", name, _FRAME))
        if not signals:
            return (ir.Assign(None, call),)
        arms = (ir.Arm(Binary("==", _SIGNAL, Literal(signal)), (_EXITS[signal],)) for signal in signals)
        return (ir.Assign(_SIGNAL, call), ir.If(tuple(arms)))


def _signalling(block: ir.Block, signals: dict[str, None], *, in_loop: bool) -> ir.Block:
    """The block, returning the name of each jump that would leave it."""
    changed: list[ir.Stmt] = []
    for stmt in block:
        if isinstance(stmt, ir.Return) or (isinstance(stmt, ir.Break | ir.Continue) and not in_loop):
            signal = type(stmt).__name__.lower()
            signals[signal] = None
            if isinstance(stmt, ir.Return):
                changed.append(ir.Assign(_RESULT, stmt.value))
            changed.append(ir.Return(Literal(signal)))
        else:
            looping = in_loop or isinstance(stmt, ir.Loop | ir.ForEach)
            changed.append(map_blocks(stmt, partial(_signalling, signals=signals, in_loop=looping)))
    return tuple(changed)
