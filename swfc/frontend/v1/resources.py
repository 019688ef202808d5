"""Endpoints, and the documents and schemas that a workflow names."""

from collections.abc import Callable

from swfc_runtime import jq

from ...expressions.tree import Expr, Intrinsic, Literal
from ...ir import build
from ...ir import nodes as ir
from ...ir.build import NULL
from ...source.nodes import Node
from ..embedding import is_remote
from . import shapes
from .addresses import uri as uri
from .authentication import authentication
from .site import Site, Unit
from .values import DEEPEST_VALUE, is_expression


def endpoint_fields(site: Site, node: Node) -> dict[str, Expr]:
    """`uri`, and perhaps `authentication`."""
    if isinstance(node.value, dict):
        return shapes.fields_of(site, node, {"uri": uri, "authentication": authentication}, ["uri"])
    return {"uri": uri(site, node)}


def endpoint(site: Site, node: Node) -> Expr:
    return build.record(endpoint_fields(site, node))


def locate(site: Site, node: Node) -> Node | Expr | None:
    """For an external resource: the URI of a local file, or the endpoint of a remote one."""
    entries = site.fields.mapping(node, ("name", "endpoint"), ["endpoint"])
    site.fields.text(entries.get("name"))
    if (address := entries.get("endpoint")) is None:
        return None
    fields = endpoint_fields(site, address)
    address = address.value.get("uri") if isinstance(address.value, dict) else address
    if address is None or not isinstance(address.value, str):
        return None
    if isinstance(fields["uri"], Literal) and not is_remote(address.value) and not is_expression(address):
        return address
    message = "this document is fetched when it is first used, so it cannot be checked now"
    site.report.warning(
        address.span, "remote-document", message, "to embed it, keep a copy beside the workflow"
    )
    return build.record(fields)


def resource(site: Site, node: Node) -> Expr:
    """For the calls that are checked but not performed."""
    found = locate(site, node)
    if isinstance(found, Node):
        site.unit.folder.find(found, required=False)
        return Literal({"uri": found.value})
    return found or NULL


def constant(unit: Unit, owner: Node, name: str, data: Callable[[], object]) -> Expr:
    return unit.compilation.constant((owner, "data"), name, lambda: _literal(data()))


def validation(site: Site, node: Node | None, subject: Expr, name: str) -> ir.Block:
    """Checks the subject against a `schema`."""
    if node is None:
        return ()
    fields, folder = site.fields, site.unit.folder
    entries = fields.mapping(node, ("format", "document", "resource"))
    if fields.text(entries.get("format"), "json").partition(":")[0] != "json":
        message = f"the schema format `{entries['format'].value}` is not supported"
        site.report.error(entries["format"].span, "invalid-value", message, "use `json`, for JSON Schema")
        return ()
    match fields.one_key(node, entries, ("document", "resource")):
        case "document":
            embedded = folder.inline_schema(entries["document"])
        case "resource":
            found = locate(site, entries["resource"])
            if isinstance(found, Expr):
                return _fetched(site, found, subject, name)
            embedded = None if found is None else folder.schema_file(found)
        case _:
            embedded = None
    if embedded is None:
        return ()
    parts = {"document": embedded.document} | (
        {"resources": embedded.resources} if embedded.resources else {}
    )
    if embedded.remote:
        return _fetched(site, constant(site.unit, node, f"{name} schema", lambda: parts), subject, name)
    site.unit.schemas[node] = ir.Schema(embedded.document, embedded.resources)
    schema = Intrinsic("Schema", tuple(map(_literal, parts.values())))
    receiver = site.unit.compilation.constant(node, f"{name} schema", lambda: schema)
    return (ir.Assign(None, Intrinsic("check", (subject,), receiver)),)


def _fetched(site: Site, where: Expr, subject: Expr, name: str) -> ir.Block:
    schema = site.unit.compilation.local(f"{name} schema")
    return (
        ir.Assign(schema, build.perform("schema", where)),
        ir.Assign(None, Intrinsic("check_fetched", (schema, subject))),
    )


def _literal(data: object) -> Expr:
    return (
        Intrinsic("parse_json", (Literal(jq.tojson(data)),))
        if _depth(data) > DEEPEST_VALUE
        else Literal(data)
    )


def _depth(data: object) -> int:
    if not isinstance(data, dict | list):
        return 0
    return 1 + max(map(_depth, data.values() if isinstance(data, dict) else data), default=0)
