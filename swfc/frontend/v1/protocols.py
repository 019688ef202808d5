"""Calls by protocol, and the arguments of gRPC."""

import json
from collections.abc import Callable
from pathlib import PurePosixPath

from ...expressions.tree import Expr, Literal
from ...ir import nodes as ir
from ...ir.build import NULL
from ...source.nodes import Node
from . import agent_calls, asyncapi
from .authentication import authentication
from .performing import performing as performing
from .resources import locate
from .shapes import Shape, count, record, text, typed
from .site import Task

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


CALLS: dict[str, Callable[[Task, Node], ir.Block]] = {
    "asyncapi": asyncapi.call,
    "grpc": lambda task, node: performing(task, *_grpc(task, node)),
    "a2a": lambda task, node: performing(task, *agent_calls.a2a(task, node)),
    "mcp": lambda task, node: performing(task, *agent_calls.mcp(task, node)),
}


def call(task: Task, name: str, arguments: Node) -> ir.Block:
    return CALLS[name](task, arguments)
