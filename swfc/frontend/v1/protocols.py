"""Calls by protocol, and the arguments of AsyncAPI and gRPC."""

import json
from collections.abc import Callable
from pathlib import PurePosixPath

from ...expressions.tree import Expr, Literal
from ...ir import build
from ...ir import nodes as ir
from ...ir.build import DATA, NULL
from ...source.nodes import Node
from . import agent_calls, events
from .authentication import authentication
from .resources import locate, resource
from .shapes import Shape, anything, count, fields_of, mapping, one_of, record, text, typed
from .site import Site, Task
from .values import duration, expression

_BROKERS = (
    "amqp amqp1 anypointmq googlepubsub http ibmmq jms kafka mercure mqtt mqtt5 nats pulsar redis sns "
    "solace sqs stomp ws"
)

_GRPC: dict[str, Shape] = {
    "service": record(
        {"name": text, "host": text, "port": count, "authentication": authentication}, ("name", "host")
    ),
    "method": text,
    "arguments": typed("a mapping, a list or `${ }`", dict, list),
    "authentication": authentication,
}


def _grpc(task: Task, node: Node) -> tuple[str, dict[str, Expr]]:
    site, unit = task.site, task.site.unit
    entries = site.fields.mapping(node, ("proto", *_GRPC), ("proto", "service", "method"))
    fields = {key: _GRPC[key](site, item) for key, item in entries.items() if key in _GRPC}
    given = entries.get("service", node).value
    service = given if isinstance(given, dict) else {}
    if "authentication" in entries and "authentication" in service:
        site.fields.clash("authentication", entries["authentication"], "service.authentication")
    proto = locate(site, entries["proto"]) if "proto" in entries else None
    if isinstance(proto, Node):
        embedded = unit.folder.proto(
            proto,
            service.get("name", Node(None, node.span)),
            entries.get("method", Node(None, node.span)),
            entries.get("arguments"),
            computed=lambda item: isinstance(item.value, str) and (unit.loose or "${" in item.value),
        )
        name = PurePosixPath(str(proto.value)).name
        proto = unit.compilation.constant(json.dumps(embedded), name, lambda: Literal(embedded))
    return "grpc", {"proto": proto or NULL, **fields}


def _on_each_message(site: Site, node: Node) -> Expr:
    expression(site, node)
    return NULL


def _asyncapi(task: Task, node: Node) -> tuple[str, dict[str, Expr]]:
    task.site.unit.not_performed(task.entries["call"], "`call: asyncapi`")

    def foreach(site: Site, iterator: Node) -> Expr:
        events.Iterator(task, iterator, ("with", "subscription", "foreach"))
        return NULL

    consume = {"for": duration, "amount": count, "while": _on_each_message, "until": _on_each_message}
    subscription: dict[str, Shape] = {
        "filter": _on_each_message,
        "consume": record(consume, (), ("amount", "while", "until")),
        "foreach": foreach,
    }
    return "asyncapi", fields_of(
        task.site,
        node,
        {
            "document": resource,
            "channel": text,
            "operation": text,
            "server": record({"name": text, "variables": mapping}, ["name"]),
            "protocol": one_of(*_BROKERS.split()),
            "message": record({"payload": anything, "headers": mapping}),
            "subscription": record(subscription, ["consume"]),
            "authentication": authentication,
        },
        ["document"],
        ("channel", "operation"),
        ("message", "subscription"),
    )


# Each gives the kind of the effect, and its arguments.
CALLS: dict[str, Callable[[Task, Node], tuple[str, dict[str, Expr]]]] = {
    "asyncapi": _asyncapi,
    "grpc": _grpc,
    "a2a": agent_calls.a2a,
    "mcp": agent_calls.mcp,
}


def call(task: Task, name: str, arguments: Node) -> ir.Block:
    return performing(task, *CALLS[name](task, arguments))


def performing(task: Task, kind: str, fields: dict[str, Expr]) -> ir.Block:
    """The call, which also gives `$authorization` if the task reads that."""
    if not task.authorization.is_read:
        return (ir.Assign(DATA, build.perform(kind, build.record(fields))),)
    reply = task.site.local("reply")
    # A durable host stores the answer, so the credential is in it only if it is read.
    reveal = Literal(True if task.reads_credential else "scheme")
    return (
        ir.Assign(reply, build.perform(kind, build.record({**fields, "reveal": reveal}))),
        *task.authorization.saving(build.field(reply, "authorization")),
        ir.Assign(DATA, build.field(reply, "output")),
    )
