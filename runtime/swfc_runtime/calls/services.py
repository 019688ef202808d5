"""Calls a named function over HTTP. Its arguments find their places in the request by their names.

The function is a `method` and a `uri`, an embedded OpenAPI `operation`, or a remote `document` and an
`operationId`. `data` is the body if no argument is left over for it.
"""

from dataclasses import dataclass, field
from urllib.parse import urlsplit

from ..errors import Fault, Json
from ..uris import PLACEHOLDER, expand, is_remote
from . import http, openapi
from .context import CallContext

_WITHOUT_BODY = ("GET", "HEAD", "DELETE")


@dataclass
class _Sorted:
    declared: dict[str, Json] = field(default_factory=dict)
    query: dict[str, Json] = field(default_factory=dict)
    headers: dict[str, Json] = field(default_factory=dict)
    body: Json = None


async def perform(args: dict[str, Json], context: CallContext, key: str) -> Json:
    common = {"authentication": args.get("authentication"), "redirect": True, "output": "lenient"}
    if "uri" in args:
        return await http.perform(_request(args, context) | common, context, key)
    operation = args.get("operation") or await openapi.remote_operation(args, context)
    return await openapi.perform(_operation(operation, args, context) | common, context, key)


def _request(args: dict[str, Json], context: CallContext) -> dict[str, Json]:
    names = PLACEHOLDER.findall(args["uri"])
    placed = _sort(args, args["method"], names)
    for name in names:
        if placed.declared.get(name) in (None, ""):
            raise Fault("validation", f"The function {args['function']!r} needs the argument `{name}`")
    uri = expand(args["uri"], placed.declared)
    if is_remote(uri):
        parts = urlsplit(uri)
        origin = f"{parts.scheme}://{parts.netloc}"
        uri = _base(args, context, origin) + uri[len(origin) :]
    else:
        uri = f"{_base(args, context, '')}/{uri.lstrip('/')}"
    request = {"method": args["method"], "uri": uri, "query": placed.query, "headers": placed.headers}
    return request if placed.body is None else request | {"body": placed.body}


def _operation(operation: dict[str, Json], args: dict[str, Json], context: CallContext) -> dict[str, Json]:
    parameters = operation.get("parameters", [])
    placed = _sort(args, operation["method"], [parameter["name"] for parameter in parameters])
    given = placed.declared | placed.query | placed.headers
    known = {(parameter["in"], parameter["name"]) for parameter in parameters}
    extra = [
        {"in": place, "name": name}
        for place, names in (("query", placed.query), ("header", placed.headers))
        for name in names
        if (place, name) not in known
    ]
    if placed.body is not None:
        # Swagger 2 makes the body a parameter, with a name of its own.
        name = operation.get("body", {}).get("name")
        is_named = isinstance(placed.body, dict) and placed.body.keys() == {name}
        given["body"] = placed.body[name] if is_named else placed.body
    written: Json = operation.get("declared_server", operation["server"])
    server = _base(args, context, written, operation["server"])
    return {
        "operation": operation | {"server": server, "parameters": parameters + extra},
        "parameters": given,
    }


def _sort(args: dict[str, Json], method: str, declared: list[str]) -> _Sorted:
    arguments, placed = args["arguments"], _Sorted()
    has_body = method.upper() not in _WITHOUT_BODY
    if not isinstance(arguments, dict):
        if not has_body and arguments is not None:
            raise Fault("expression", f"A {method.upper()} has no body, so its arguments must be an object")
        return _Sorted(body=arguments)
    others = {}
    for name, value in arguments.items():
        if name in declared:
            placed.declared[name] = value
        elif name.startswith("QUERY_"):
            placed.query[name.removeprefix("QUERY_")] = value
        elif name.startswith("HEADER_"):
            placed.headers[name.removeprefix("HEADER_")] = value
        else:
            others[name] = value
    if has_body:
        placed.body = others or args.get("data")
    else:
        placed.query |= others
    return placed


def _base(args: dict[str, Json], context: CallContext, written: str, fallback: str = "") -> str:
    """The function's own base URL wins over an absolute address, and that over the base URL for all."""
    name, bases = args["function"], context.resources.settings.base_urls
    if is_remote(written) or written.startswith("//"):
        return bases.get(name, fallback or written).rstrip("/")
    if (base := bases.get(name, bases.get(""))) is not None:
        return f"{base.rstrip('/')}/{written.lstrip('/')}".rstrip("/")
    if is_remote(fallback):
        return fallback
    raise Fault("configuration", f"The function {name!r} has no absolute address: give one with --base-url")
