"""Telling secrets from data, so that a credential can be passed on by name."""

from collections.abc import Mapping

from ..expressions.tree import Expr, Index, Intrinsic, Literal, walk
from ..ir import build
from ..source.diagnostics import Report
from ..source.nodes import Node


def policy_of(scheme: str, fields: Mapping[str, Expr]) -> Expr:
    """The `authentication` of an effect."""
    secrets = {name: path for name, value in fields.items() if (path := secret_path(value))}
    others = {name: value for name, value in fields.items() if name not in secrets}
    parts = {"fields": build.record(others)} if others else {}
    return build.record(
        {"scheme": Literal(scheme), **parts, **({"secrets": Literal(secrets)} if secrets else {})}
    )


def secret_path(value: Expr) -> list[str | int]:
    """`["a", "b"]` for `$secrets.a.b`, and nothing for any other expression."""
    match value:
        case Intrinsic("secret", (Literal(name),)) | Index(Intrinsic("nested"), Literal(str(name))):
            return [name]
        case Index(target, Literal(str() | int() as key)) if path := secret_path(target):
            return [*path, key]
    return []


def warn_of_secrets(report: Report, node: Node, value: Expr, better: str) -> Expr:
    """Gives the value back. `better` is where the language lets a secret be named instead."""
    if any(isinstance(part, Intrinsic) and part.name in ("secret", "secrets") for part in walk(value)):
        message = "a secret becomes data here, which a durable run would store"
        report.warning(node.span, "secret-in-data", message, f"where you can, name it in {better} instead")
    return value
