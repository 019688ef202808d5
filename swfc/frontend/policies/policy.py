"""A policy before and after it is compiled."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

from ...expressions.tree import Expr, Literal, Object
from ...ir import nodes as ir
from ...source.diagnostics import Report
from ...source.positions import Span
from ...source.suggest import nearest, unseen_difference


@dataclass(frozen=True)
class PolicyText:
    """It is a file, or a value in a workflow."""

    name: str
    text: str
    named_at: Span
    """Where the workflow brings it in."""
    span: Callable[[int, int], Span]
    """Where the characters at that offset, and of that length, were written."""


@dataclass(frozen=True)
class Rule:
    """The part of a policy that is wanted: a rule in Rego, or a decision in DMN."""

    name: str
    span: Span


@dataclass(frozen=True)
class Policy:
    report: Report
    call: Callable[[Expr], ir.Await]
    reads: Collection[str] = ()
    """The fields of its input that it is known to read."""

    def decide(self, input: Expr, span: Span) -> ir.Await:
        """The decision for that input, which is given at `span`."""
        if (given := _field_names(input)) is not None:
            spare = [name for name in given if name not in self.reads]
            for name in (name for name in self.reads if name not in given):
                hint = "pass it or, if it is meant as text, put it in quotes"
                if close := nearest(name, spare):
                    unseen = unseen_difference(name, close)
                    hint = f"rename `{close}`{unseen and '.'}{unseen}"
                message = f"the policy reads `{name}`, which is not given"
                self.report.warning(span, "missing-policy-input", message, hint)
        return self.call(input)


def _field_names(value: Expr) -> list[str] | None:
    match value:
        case Literal(dict(fields)):
            return list(fields)
        case Object(entries):
            names = [key.value for key, _ in entries if isinstance(key, Literal)]
            return names if len(names) == len(entries) else None
    return None
