"""EventMesh's catalog operations: `file://TITLE.yaml#operationId` names a channel of an AsyncAPI document."""

from pathlib import PurePosixPath
from typing import Any

from ..expressions.tree import Expr, Intrinsic, Literal, Local
from ..ir import build
from ..ir import nodes as ir
from ..ir.build import DATA, FLOW
from ..source.nodes import Node
from .compilation import Compilation
from .neighbours import Neighbours


def dispatch(
    compilation: Compilation, neighbours: Neighbours, operation: Node, task: str
) -> tuple[ir.Block, ir.Await]:
    """What comes first, and the call that publishes the data and gives the worker's answer or null."""
    before: ir.Block = ()
    channel: Expr = Literal(_local_channel(neighbours, operation.written()))
    if channel == Literal(None):
        message = "no local AsyncAPI document has this operation, so a run will ask a Catalog server"
        hint = "put the document beside the workflow; its title is the name before `.yaml`"
        compilation.report.warning(operation.span, "remote-document", message, hint)
        channel = Local("channel")
        before = (ir.Assign(channel, build.perform("channel", Literal({"operation": operation.written()}))),)
    callback = (("callback", Literal(task)),) if compilation.dialect == "eventmesh" else ()
    return before, ir.Await(Intrinsic("dispatch", (FLOW, channel, DATA), keywords=callback))


def _local_channel(neighbours: Neighbours, operation: str) -> str | None:
    """A document is known by its title, or else by the name of its file."""
    address, _, identity = operation.rpartition("#")
    file = PurePosixPath(address.removeprefix("file://"))
    by_file_name = None
    for document in neighbours.mentioning(identity, below=True) if identity else ():
        match document.root.plain():
            case {"asyncapi": _, "info": {"title": title}} as api if channel := _channel(api, identity):
                if not address or str(title) == file.stem:
                    return channel
                if document.path is not None and document.path.name == file.name:
                    by_file_name = by_file_name or channel
    return by_file_name


def _channel(api: dict[str, Any], identity: str) -> str | None:
    channels = api.get("channels")
    if not isinstance(channels, dict):
        return None
    operations = api.get("operations")
    match operations.get(identity) if isinstance(operations, dict) else None:
        case {"channel": {"$ref": str(reference)}}:
            name = reference.removeprefix("#/channels/").replace("~1", "/").replace("~0", "~")
            return (
                str(channels[name].get("address") or name) if isinstance(channels.get(name), dict) else None
            )
    for name, channel in channels.items():
        match channel:
            case {"publish": {"operationId": found}} if found == identity:
                return str(name)
    return None
