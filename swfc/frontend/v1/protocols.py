"""The arguments of AsyncAPI, gRPC, A2A and MCP calls."""

from collections.abc import Callable

from ...expressions.tree import Expr
from ...ir import build
from ...ir import nodes as ir
from ...ir.build import DATA, NULL
from ...source.nodes import Node
from . import events
from .authentication import authentication
from .resources import endpoint, resource
from .shapes import Shape, anything, count, list_of, mapping, one_of, record, text
from .site import Site, Task
from .values import duration, expression

_BROKERS = (
    "amqp amqp1 anypointmq googlepubsub http ibmmq jms kafka mercure mqtt mqtt5 nats pulsar redis sns "
    "solace sqs stomp ws"
)
_A2A_METHODS = (
    "message/send",
    "message/stream",
    *(f"tasks/{verb}" for verb in ("get", "list", "cancel", "resubscribe")),
    *(f"tasks/pushNotificationConfig/{verb}" for verb in ("set", "get", "list", "delete")),
    "agent/getAuthenticatedExtendedCard",
)
_MCP_METHODS = (
    "tools/list",
    "tools/call",
    "prompts/list",
    "prompts/get",
    "resources/list",
    "resources/read",
    "resources/templates/list",
)

_GRPC = record(
    {
        "proto": resource,
        "service": record(
            {"name": text, "host": text, "port": count, "authentication": authentication}, ("name", "host")
        ),
        "method": text,
        "arguments": mapping,
        "authentication": authentication,
    },
    ("proto", "service", "method"),
)
_A2A = record(
    {"agentCard": resource, "server": endpoint, "method": one_of(*_A2A_METHODS), "parameters": mapping},
    ["method"],
)
_MCP = record(
    {
        "protocolVersion": text,
        "method": one_of(*_MCP_METHODS),
        "parameters": mapping,
        "timeout": duration,
        "transport": record(
            {
                "http": record({"endpoint": endpoint, "headers": mapping}, ["endpoint"]),
                "stdio": record(
                    {"command": text, "arguments": list_of(text), "environment": mapping}, ["command"]
                ),
                "options": mapping,
            },
            (),
            ("http", "stdio"),
        ),
        "client": record({"name": text, "version": text}, ("name", "version")),
    },
    ("method", "transport"),
)


def _on_each_message(site: Site, node: Node) -> Expr:
    expression(site, node)
    return NULL


def _asyncapi(task: Task, node: Node) -> Expr:
    def foreach(site: Site, iterator: Node) -> Expr:
        events.Iterator(task, iterator, ("with", "subscription", "foreach"))
        return NULL

    consume = {"for": duration, "amount": count, "while": _on_each_message, "until": _on_each_message}
    subscription: dict[str, Shape] = {
        "filter": _on_each_message,
        "consume": record(consume, (), ("amount", "while", "until")),
        "foreach": foreach,
    }
    shape = record(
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
    return shape(task.site, node)


CALLS: dict[str, Callable[[Task, Node], Expr]] = {
    "asyncapi": _asyncapi,
    "grpc": lambda task, node: _GRPC(task.site, node),
    "a2a": lambda task, node: _A2A(task.site, node),
    "mcp": lambda task, node: _MCP(task.site, node),
}


def call(task: Task, name: str, arguments: Node) -> ir.Block:
    task.site.unit.not_performed(task.entries["call"], f"`call: {name}`")
    return (ir.Assign(DATA, build.perform(name, CALLS[name](task, arguments))),)
