"""Carries facts about variables through structured code, in the order in which it runs."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import Generic, TypeVar

from ...expressions.tree import Expr, Index, Local, children
from ...ir import nodes as ir
from .failing import cannot_fail, disturbs

Fact = TypeVar("Fact")

# Older facts give way to newer ones, so that each statement takes a bounded time.
_MOST_FACTS = 48


def noting(facts: dict[Local, Fact], variable: Local, fact: Fact | None) -> dict[Local, Fact]:
    """The facts, with that one in place of the variable's. Only for facts that it is safe to lose."""
    facts = dict(facts)
    facts.pop(variable, None)
    if fact is not None:
        facts[variable] = fact
    if len(facts) > _MOST_FACTS:
        del facts[next(iter(facts))]
    return facts


@dataclass
class _Jumps(Generic[Fact]):
    breaks: list[dict[Local, Fact] | None] = field(default_factory=list)
    continues: list[dict[Local, Fact] | None] = field(default_factory=list)


class Forward(ABC, Generic[Fact]):
    """Rewrites a block. No dictionary of facts is changed once it is made, and None means unreachable.

    A loop's body is visited until its facts settle, so a visit must give the same for the same facts.
    """

    def __init__(self) -> None:
        self.loops: list[_Jumps[Fact]] = []
        self.handlers: list[dict[Local, Fact] | None] = []
        """For each handler around this place, what holds wherever it may be reached from."""
        self._heads: dict[int, dict[Local, Fact]] = {}

    @abstractmethod
    def meet(self, one: dict[Local, Fact], other: dict[Local, Fact]) -> dict[Local, Fact]:
        """What holds where two paths join."""

    @abstractmethod
    def read(self, expr: Expr, facts: dict[Local, Fact], stmt: ir.Stmt) -> Expr:
        """The new form of an expression whose value goes to no local variable."""

    @abstractmethod
    def assign(
        self, stmt: ir.Assign, target: Local, facts: dict[Local, Fact]
    ) -> tuple[ir.Block, dict[Local, Fact]]:
        """It must call `evaluated` for each value that it leaves."""

    @abstractmethod
    def unknown(self, target: Local, facts: dict[Local, Fact]) -> dict[Local, Fact]:
        """The variable has been given some value."""

    @abstractmethod
    def disturbed(self, facts: dict[Local, Fact]) -> dict[Local, Fact]:
        """Any array or object may have been changed in place."""

    def each_pass(
        self, loop: ir.ForEach, before: dict[Local, Fact], facts: dict[Local, Fact]
    ) -> dict[Local, Fact]:
        return self._bound(loop.index, self._bound(loop.item, facts))

    def after(self, stmt: ir.Stmt, facts: dict[Local, Fact]) -> tuple[ir.Block, dict[Local, Fact]]:
        """What follows an `if`, a loop, or a value that goes to no local variable."""
        return (), facts

    def evaluated(self, value: Expr, facts: dict[Local, Fact]) -> None:
        if self.handlers and not cannot_fail(value):
            self._may_leave(self.disturbed(facts) if disturbs(value) else facts)

    def block(
        self, block: ir.Block, facts: dict[Local, Fact] | None
    ) -> tuple[ir.Block, dict[Local, Fact] | None]:
        written: list[ir.Stmt] = []
        for stmt in block:
            if facts is None:
                written.append(stmt)
                continue
            code, facts = self._statement(stmt, facts)
            written += code
        return tuple(written), facts

    def _statement(
        self, stmt: ir.Stmt, facts: dict[Local, Fact]
    ) -> tuple[ir.Block, dict[Local, Fact] | None]:
        match stmt:
            case ir.Assign(Local() as target, value):
                early, late = _disturbance(value)
                code, facts = self.assign(stmt, target, self.disturbed(facts) if early else facts)
                return code, self.disturbed(facts) if late else facts
            case ir.Assign(target, value):
                value, facts = self._read(value, facts, stmt)
                following, facts = self.after(stmt, facts if target is None else self._bound(target, facts))
                return (ir.Assign(target, value), *following), facts
            case ir.Return(value) | ir.End(value) | ir.Raise(Expr() as value):
                value, facts = self._read(value, facts, stmt)
                if not isinstance(stmt, ir.Return):
                    self._may_leave(facts)
                return (type(stmt)(value),), None
            case ir.Raise():
                self._may_leave(facts)
                return (stmt,), None
            case ir.Break() | ir.Continue():
                jumps = self.loops[-1]
                (jumps.breaks if isinstance(stmt, ir.Break) else jumps.continues).append(facts)
                return (stmt,), None
            case ir.If():
                return self._if(stmt, facts)
            case ir.Loop() | ir.ForEach():
                return self._loop(stmt, facts)
            case ir.Timeout(seconds, body):
                seconds, facts = self._read(seconds, facts, stmt)
                self._may_leave(facts)
                body, end = self.block(body, facts)
                return (ir.Timeout(seconds, body),), end
            case ir.Try() | ir.UntilEnd():
                return self._guarded(stmt, facts)
        return (stmt,), facts

    def _read(self, value: Expr, facts: dict[Local, Fact], stmt: ir.Stmt) -> tuple[Expr, dict[Local, Fact]]:
        early, late = _disturbance(value)
        value = self.read(value, self.disturbed(facts) if early else facts, stmt)
        self.evaluated(value, facts)
        return value, self.disturbed(facts) if late else facts

    def _bound(self, target: ir.Variable, facts: dict[Local, Fact]) -> dict[Local, Fact]:
        if isinstance(target, Local):
            return self.unknown(target, facts)
        return self.disturbed(facts) if isinstance(target, Index) else facts

    def _may_leave(self, facts: dict[Local, Fact] | None) -> None:
        if self.handlers:
            self.handlers[-1] = self._join(self.handlers[-1], facts)

    def _join(self, *paths: dict[Local, Fact] | None) -> dict[Local, Fact] | None:
        joined = None
        for facts in paths:
            if facts is not None:
                joined = facts if joined is None or joined is facts else self.meet(joined, facts)
        return joined

    def _if(self, stmt: ir.If, facts: dict[Local, Fact]) -> tuple[ir.Block, dict[Local, Fact] | None]:
        arms, ends = [], []
        for arm in stmt.arms:
            test, facts = self._read(arm.test, facts, stmt)
            body, end = self.block(arm.body, facts)
            arms.append(ir.Arm(test, body, arm.note))
            ends.append(end)
        orelse, end = self.block(stmt.orelse, facts)
        return self._followed(stmt, ir.If(tuple(arms), orelse), self._join(*ends, end))

    def _followed(
        self, old: ir.Stmt, new: ir.Stmt, facts: dict[Local, Fact] | None
    ) -> tuple[ir.Block, dict[Local, Fact] | None]:
        following, facts = ((), None) if facts is None else self.after(old, facts)
        return (new, *following), facts

    def _loop(
        self, stmt: ir.Loop | ir.ForEach, facts: dict[Local, Fact]
    ) -> tuple[ir.Block, dict[Local, Fact] | None]:
        loop = stmt
        if isinstance(stmt, ir.ForEach):
            items, facts = self._read(stmt.items, facts, stmt)
            loop = replace(stmt, items=items)
            self._may_leave(facts)
        # Starting from what an earlier visit found keeps nested loops from taking exponential time.
        head = self.meet(facts, self._heads.get(id(stmt), facts))
        while True:
            self.loops.append(jumps := _Jumps[Fact]())
            start = self.each_pass(loop, facts, head) if isinstance(loop, ir.ForEach) else head
            # A timeout may end the loop at its checkpoint.
            self._may_leave(start)
            body, end = self.block(stmt.body, start)
            self.loops.pop()
            if (again := self._join(head, end, *jumps.continues) or {}) == head:
                break
            head = again
        self._heads[id(stmt)] = head
        end = self._join(head if isinstance(stmt, ir.ForEach) else None, *jumps.breaks)
        return self._followed(stmt, replace(loop, body=body), end)

    def _guarded(
        self, stmt: ir.Try | ir.UntilEnd, facts: dict[Local, Fact]
    ) -> tuple[ir.Block, dict[Local, Fact] | None]:
        self.handlers.append(facts)
        body, end = self.block(stmt.body, facts)
        left = self.handlers.pop() or {}
        # What this one does not handle goes on to the next.
        self._may_leave(left)
        if isinstance(stmt, ir.UntilEnd):
            return (replace(stmt, body=body),), self._join(end, self._bound(stmt.target, left))
        handler, handled = self.block(stmt.handler, self._bound(stmt.error, left))
        orelse, end = self.block(stmt.orelse, end)
        return (replace(stmt, body=body, handler=handler, orelse=orelse),), self._join(end, handled)


def _disturbance(value: Expr) -> tuple[bool, bool]:
    """Whether values may change before all of it has been read, and whether they may by its end."""
    if isinstance(value, ir.Await):
        return any(map(disturbs, children(value.call))), True
    return (disturbs(value),) * 2
