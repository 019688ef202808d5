"""Taking one operation out of a local OpenAPI document."""

from pathlib import Path
from typing import Any

from swfc_runtime.calls.operations import UnknownOperation, extract
from swfc_runtime.uris import is_remote

from ...source.diagnostics import Report
from ...source.nodes import Node
from ...source.suggest import choices, suggest
from .documents import extracted
from .files import Files


def embed_operation(files: Files, path: Path, uri: Node, operation_id: Node) -> dict[str, Any] | None:
    wanted = operation_id.written()
    try:
        operation = extracted(
            files, path, uri, lambda root, load: extract(root, wanted, load), "invalid-openapi", wanted
        )
    except UnknownOperation as error:
        otherwise = "" if error.known else "give the operation an `operationId` in the document"
        message = f"`{uri.value}` has no operation `{wanted}`"
        files.report.error(
            operation_id.span, "unknown-operation", message, suggest(wanted, error.known, otherwise)
        )
        return None
    if operation is None:
        return None
    if not (is_remote(operation["server"]) or operation["server"].startswith("//")):
        message = f"`{uri.value}` gives no absolute server for `{wanted}`, so the call has nowhere to go"
        hint = "give the document `servers: [{url: https://...}]`, or in Swagger 2 a `host`"
        files.report.warning(uri.span, "no-server", message, hint)
    return operation


def check_parameters(operation: dict[str, Any], parameters: Node | None, call: Node, report: Report) -> None:
    """Warn where the parameters as written cannot suit the operation. `call` is its `operationId`."""
    given = {} if parameters is None else parameters.value
    if not isinstance(given, dict):
        return
    declared = {parameter["name"]: parameter for parameter in operation.get("parameters", [])}
    for name, parameter in declared.items():
        if parameter.get("required") and name not in given:
            message = f"`{operation['id']}` requires the parameter `{name}`, so this call will fail"
            span = parameters.place if parameters else call.span
            report.warning(span, "missing-parameter", message, f"add `{name}` to `parameters`")
    if "body" in operation:
        return
    for name, node in given.items():
        if name not in declared and name != "body":
            message = f"`{operation['id']}` declares neither `{name}` nor a body, yet it will be sent as one"
            otherwise = f"it declares {choices(declared) or 'no parameters'}"
            report.warning(node.place, "unknown-parameter", message, suggest(name, declared, otherwise))
