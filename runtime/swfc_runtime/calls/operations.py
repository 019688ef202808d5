"""Extracting one operation from a Swagger 2 or OpenAPI 3 document. The compiler uses this too.

The result is plain data, with whatever is at its default left out:

    {"id": "addStock", "method": "POST", "server": "https://shop.example/v3", "path": "/shelves/{shelf}",
     "parameters": [{"name": "shelf", "in": "path", "required": True}],
     "body": {"type": "application/json", "required": True}, "accept": "application/json"}

A parameter may also have `style`, `explode`, `allowReserved` and `json`, and a body the `name` that Swagger
gives it and the `fields` of its form. `server` stays relative if the document has it so.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote, urldefrag, urljoin

from .. import jq
from ..errors import Json
from ..uris import PLACEHOLDER
from .media import FORM, MULTIPART, essence, is_json

Load = Callable[[str, "Part"], "Part"]
"""Gives the document at a URI, to which the part refers."""

_METHODS = ("get", "put", "post", "delete", "options", "head", "patch", "trace", "query")
_DELIMITED = ("spaceDelimited", "pipeDelimited", "tabDelimited")
_STYLES = {
    "path": ("simple", "label", "matrix", *_DELIMITED),
    "query": ("form", "deepObject", *_DELIMITED),
    "header": ("simple", *_DELIMITED),
    "cookie": ("form", "cookie"),
}
_COLLECTION_FORMATS = {"ssv": "spaceDelimited", "pipes": "pipeDelimited", "tsv": "tabDelimited"}
_TYPE_NAMES: dict[type, str] = {dict: "an object", list: "an array", str: "a string"}


@dataclass(frozen=True)
class Part:
    """A value, with the document and the place in it that it comes from. An absent one is null."""

    value: Json
    uri: str
    path: tuple[str | int, ...] = ()

    def __getitem__(self, key: str) -> "Part":
        return Part(self.of(dict).get(key), self.uri, (*self.path, key))

    def of(self, kind: type) -> Any:
        """The value, which must be of that type; an empty one if it is absent."""
        if self.value is None:
            return kind()
        if not isinstance(self.value, kind):
            name = f"`{self.path[-1]}`" if self.path and isinstance(self.path[-1], str) else "this"
            raise DocumentError(self, f"{name} must be {_TYPE_NAMES[kind]}")
        return self.value

    def items(self) -> list["Part"]:
        return [Part(item, self.uri, (*self.path, index)) for index, item in enumerate(self.of(list))]

    def __or__(self, other: "Part") -> "Part":
        return other if self.value is None else self


class DocumentError(Exception):
    def __init__(self, part: Part, message: str) -> None:
        super().__init__(message)
        self.part = part


class UnknownOperation(Exception):
    def __init__(self, known: list[str]) -> None:
        super().__init__(known)
        self.known = known


def extract(document: Part, operation_id: str, load: Load) -> dict[str, Json]:
    if not isinstance(document.value, dict) or not document.value.keys() & {"openapi", "swagger"}:
        raise DocumentError(document, "this is not an OpenAPI document: it has no `openapi` or `swagger`")
    swagger = "openapi" not in document.value
    path, method, item = _find(document, operation_id, load)
    operation = item[method]
    declared: dict[tuple[str, str], Part] = {}
    for written in item["parameters"].items() + operation["parameters"].items():
        parameter = resolve(written, load)
        if not parameter["name"].of(str) or not parameter["in"].of(str):
            raise DocumentError(parameter, "a parameter needs `name` and `in`")
        declared[parameter["name"].value, parameter["in"].value] = parameter

    parameters = {
        (name, place): _parameter(parameter, place, swagger)
        for (name, place), parameter in declared.items()
        if not (swagger and place in ("body", "formData"))
    }
    implied: list[dict[str, Json]] = [
        {"name": name, "in": "path", "required": True} for name in PLACEHOLDER.findall(path)
    ]
    for each in (*implied, *_credentials(document, operation, load)):
        parameters.setdefault((each["name"], each["in"]), each)
    if swagger:
        server, body = _swagger_server(document, operation), _swagger_body(document, operation, declared)
        replies = _strings(operation["produces"] | document["produces"])
    else:
        server, body = _server(operation, item, document), _body(resolve(operation["requestBody"], load))
        replies = _reply_types(operation)
    described = {"parameters": list(parameters.values()), "body": body, "accept": _json_type(replies)}
    return {"id": operation_id, "method": method.upper(), "server": server, "path": path} | present(described)


def _find(document: Part, operation_id: str, load: Load) -> tuple[str, str, Part]:
    known = []
    for path, item in _path_items(document, load):
        for method in _METHODS:
            operation = item.value.get(method)
            if isinstance(operation, dict) and "operationId" in operation:
                known.append(jq.tostring(operation["operationId"]))
                if known[-1] == operation_id:
                    return path, method, item
    raise UnknownOperation(known)


def _path_items(document: Part, load: Load) -> Iterator[tuple[str, Part]]:
    """Those that are written in place come first, so that no other document is loaded without need."""
    paths = resolve(document["paths"], load)
    items = [(path, paths[path]) for path, item in paths.of(dict).items() if isinstance(item, dict)]
    for path, item in sorted(items, key=lambda entry: "$ref" in entry[1].value):
        if not path.startswith("x-") and (resolved := resolve(item, load)).of(dict):
            yield path, resolved


def resolve(part: Part, load: Load) -> Part:
    seen = set()
    while (reference := part["$ref"]).value is not None:
        if (part.uri, part.path) in seen:
            raise DocumentError(reference, f"the `$ref` to `{reference.value}` leads back to itself")
        seen.add((part.uri, part.path))
        try:
            address, pointer = urldefrag(reference.of(str))
            uri = urljoin(part.uri, address)
        except ValueError:
            raise DocumentError(reference, "this `$ref` is not a well-formed URI") from None
        part = load(uri, reference)
        for escaped in unquote(pointer).removeprefix("/").split("/") if pointer else ():
            step = escaped.replace("~1", "/").replace("~0", "~")
            if isinstance(part.value, dict) and step in part.value:
                part = part[step]
            elif isinstance(part.value, list) and step in map(str, range(len(part.value))):
                part = part.items()[int(step)]
            else:
                raise DocumentError(reference, f"the `$ref` to `{reference.value}` leads nowhere")
    return part


def _parameter(parameter: Part, place: str, swagger: bool) -> dict[str, Json]:
    if place not in _STYLES:
        raise DocumentError(parameter["in"], f"a parameter cannot be in `{place}`")
    required = place == "path" or parameter["required"].value is True
    described = {"name": parameter["name"].value, "in": place} | present({"required": required})
    if not swagger:
        as_json = _json_type(list(parameter["content"].of(dict))) is not None
        return described | _style(parameter, place) | present({"json": as_json})
    layout = parameter["collectionFormat"].of(str) or "csv"
    if layout in _COLLECTION_FORMATS:
        return described | {"style": _COLLECTION_FORMATS[layout]}
    if layout not in ("csv", "multi"):
        raise DocumentError(parameter["collectionFormat"], f"`{layout}` is not a collection format")
    joined = layout == "csv" and place == "query" and parameter["type"].value == "array"
    return described | ({"explode": False} if joined else {})


def _style(parameter: Part, place: str) -> dict[str, Json]:
    style, explode = parameter["style"].of(str), parameter["explode"].value
    if style and style not in _STYLES[place]:
        raise DocumentError(parameter["style"], f"a {place} parameter cannot have the style `{style}`")
    described = present({"style": style, "allowReserved": parameter["allowReserved"].value is True})
    return described | ({"explode": explode} if isinstance(explode, bool) else {})


def _credentials(document: Part, operation: Part, load: Load) -> Iterator[dict[str, Json]]:
    """What the operation's security schemes ask for, as parameters: it must not end up in the body."""
    schemes = document["securityDefinitions"] | document["components"]["securitySchemes"]
    for requirement in (operation["security"] | document["security"]).items():
        for name in requirement.of(dict):
            scheme = resolve(resolve(schemes, load)[name], load)
            if scheme["type"].value != "apiKey":
                yield {"name": "Authorization", "in": "header"}
            elif scheme["name"].of(str) and scheme["in"].value in ("header", "query", "cookie"):
                yield {"name": scheme["name"].value, "in": scheme["in"].value}


def _server(*levels: Part) -> str:
    servers = next((found for level in levels if (found := level["servers"].items())), None)
    if not servers:
        return "/"
    url: str = servers[0]["url"].of(str)
    for name in PLACEHOLDER.findall(url):
        default = servers[0]["variables"][name]["default"].value
        if default is None:
            raise DocumentError(servers[0]["url"], f"the server variable `{name}` has no `default`")
        url = url.replace(f"{{{name}}}", jq.tostring(default))
    return url


def _swagger_server(document: Part, operation: Part) -> str:
    base = "/" + str(document["basePath"].of(str)).lstrip("/")
    if not (host := document["host"].of(str)):
        return base
    schemes = _strings(operation["schemes"] | document["schemes"])
    scheme = next((f"{scheme}:" for scheme in schemes if scheme in ("http", "https")), "")
    return f"{scheme}//{host}{base}"


def _body(body: Part) -> dict[str, Json] | None:
    if body.value is None:
        return None
    content_type = _request_type(list(body["content"].of(dict)))
    encoding = body["content"][content_type]["encoding"]
    styled = encoding.of(dict) if essence(content_type) == FORM else {}
    fields = [{"name": name} | _style(encoding[name], "query") for name in styled]
    return {"type": content_type} | present({"required": body["required"].value is True, "fields": fields})


def _swagger_body(
    document: Part, operation: Part, declared: dict[tuple[str, str], Part]
) -> dict[str, Json] | None:
    types = _strings(operation["consumes"] | document["consumes"])
    fields = []
    for (name, place), parameter in declared.items():
        if place == "body":
            required = parameter["required"].value is True
            return {"type": _request_type(types), "name": name} | present({"required": required})
        if place == "formData":
            fields.append(_parameter(parameter, "query", swagger=True))
            del fields[-1]["in"]
    forms = [essence(each) for each in types]
    multipart = MULTIPART in forms and FORM not in forms
    return {"type": MULTIPART if multipart else FORM, "fields": fields} if fields else None


def _reply_types(operation: Part) -> list[str]:
    replies = [reply for reply in operation["responses"].of(dict).values() if isinstance(reply, dict)]
    return [kind for reply in replies if isinstance(reply.get("content"), dict) for kind in reply["content"]]


def _request_type(types: list[str]) -> str:
    """JSON if the operation takes it, else a form, else the first type that it names."""
    definite = sorted((each for each in types if "*" not in each), key=lambda each: essence(each) != FORM)
    return _json_type(types) or next(iter(definite), "application/json")


def _json_type(types: list[str]) -> str | None:
    found = [each for each in types if is_json(each) and "*" not in each]
    return min(found, key=lambda each: essence(each) != "application/json", default=None)


def _strings(part: Part) -> list[str]:
    return [item.of(str) for item in part.items()]


def present(fields: dict[str, Json]) -> dict[str, Json]:
    return {name: value for name, value in fields.items() if value}
