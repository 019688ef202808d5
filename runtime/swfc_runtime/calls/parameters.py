"""Placing a call's parameters where an OpenAPI operation declares them, each in its style."""

import json
from collections.abc import Callable, Iterator
from functools import partial

from .. import jq
from ..errors import Fault, Json
from ..uris import PLACEHOLDER, encode, segment
from .arguments import scalar
from .media import FORM, MULTIPART, essence

_SEPARATORS = {"spaceDelimited": " ", "pipeDelimited": "|", "tabDelimited": "\t"}
# `allowReserved` spares neither `#`, `&` nor `+`, which would change what the query says.
_RESERVED = ":/?@!$'()*,;=[]"
_COOKIE_OCTETS = "!#$&'()*+/:<=>?@[]^`{|}"

Escape = Callable[[str], str]


def place(operation: dict[str, Json], given: dict[str, Json]) -> dict[str, Json]:
    """The encoded `path` and parts of the `query`, the `headers` and, if there is one, the `body`."""
    segments: dict[str, str] = {}
    query: list[str] = []
    cookies: list[str] = []
    headers = {"accept": f"{operation['accept']}, */*;q=0.1"} if "accept" in operation else {}
    declared = operation.get("parameters", [])
    _require(operation, declared, given)
    for parameter in declared:
        name = parameter["name"]
        if (value := given.get(name)) is None:
            continue
        if parameter.get("json"):
            value = json.dumps(value, ensure_ascii=False) if isinstance(value, str) else jq.tostring(value)
        match parameter["in"]:
            case "path":
                segments[name] = _in_path(operation, parameter, value)
            case "query":
                query += _form(parameter, value, partial(encode, safe=_reserved(parameter)))
            case "cookie":
                cookies += _form(parameter, value, partial(encode, safe=_COOKIE_OCTETS))
            case _:
                headers[name.lower()] = _joined(parameter, value, str)
    if cookies:
        headers["cookie"] = "; ".join(filter(None, (headers.get("cookie"), *cookies)))
    # A fragment is how documents tell apart operations that share a path.
    path = PLACEHOLDER.sub(lambda found: segments[found[1]], operation["path"].partition("#")[0])
    request = {"path": path, "query": query, "headers": headers}
    names = {parameter["name"] for parameter in declared}
    body = _body(operation, {name: value for name, value in given.items() if name not in names}, given)
    if body is not None:
        content_type = headers.setdefault(
            "content-type", operation.get("body", {}).get("type", "application/json")
        )
        if isinstance(body, dict) and essence(content_type) in (FORM, MULTIPART):
            body = _form_body(operation, body, essence(content_type))
        request["body"] = body
    return request


def _require(operation: dict[str, Json], declared: list[Json], given: dict[str, Json]) -> None:
    missing = [
        f"`{each['name']}`" for each in declared if each.get("required") and given.get(each["name"]) is None
    ]
    if missing:
        noun = "parameter" if len(missing) == 1 else "parameters"
        raise _invalid(operation, f"requires the {noun} {', '.join(missing)}")


def _invalid(operation: dict[str, Json], problem: str) -> Fault:
    return Fault("validation", f"The operation `{operation['id']}` {problem}")


def _body(operation: dict[str, Json], rest: dict[str, Json], given: dict[str, Json]) -> Json:
    declared = operation.get("body", {})
    fields = [field["name"] for field in declared.get("fields", [])]
    rest |= {name: given[name] for name in fields if name in given}
    whole = next(
        (name for name in (declared.get("name"), "body") if name in rest and name not in fields), None
    )
    if whole is None:
        body = rest or None
    elif len(rest) == 1:
        body = rest[whole]
    elif whole != "body":
        # The body has a property with the name that Swagger gives to the body itself.
        body = rest
    else:
        others = ", ".join(f"`{name}`" for name in rest if name != whole)
        raise _invalid(operation, f"does not declare {others}, and `body` is already the whole body")
    if body is None and declared.get("required"):
        raise _invalid(operation, "requires a body")
    if body is None or isinstance(body, dict):
        _require(operation, declared.get("fields", []), body or {})
    return body


def _form_body(operation: dict[str, Json], body: dict[str, Json], kind: str) -> Json:
    styles = {field["name"]: field for field in operation.get("body", {}).get("fields", [])}
    present = {name: value for name, value in body.items() if value is not None}
    if kind == MULTIPART:
        joined = {name: field for name, field in styles.items() if name in present and not _explodes(field)}
        return present | {name: _joined(field, present[name], str) for name, field in joined.items()}
    parts = []
    for name, value in present.items():
        field = styles.get(name, {"name": name})
        if field.keys().isdisjoint(("style", "explode", "allowReserved")):
            # With no style, OpenAPI writes an object in a form as JSON.
            items = value if isinstance(value, list) else [value]
            value = [jq.tostring(item) for item in items if item is not None]
        parts += _form(field, value, partial(encode, safe=_reserved(field)))
    return "&".join(parts)


def _reserved(parameter: dict[str, Json]) -> str:
    return _RESERVED if parameter.get("allowReserved") else ""


def _explodes(parameter: dict[str, Json]) -> bool:
    """For a query, a cookie or a form. In a path or a header nothing explodes unless it says so."""
    return bool(parameter.get("explode", parameter.get("style", "form") in ("form", "cookie")))


def _in_path(operation: dict[str, Json], parameter: dict[str, Json], value: Json) -> str:
    explode = parameter.get("explode", False)
    match parameter.get("style"):
        case "matrix":
            parts = _form(parameter | {"explode": explode}, value, encode)
            text = "".join(f";{part.removesuffix('=')}" for part in parts)
        case "label":
            text = "." + _joined(parameter, value, encode, "." if explode else ",")
        case _:
            text = _joined(parameter, value, encode)
    if not text:
        # `DELETE /pets/{id}` must not become `DELETE /pets/`.
        raise _invalid(operation, f"requires the parameter `{parameter['name']}`, which is empty")
    return segment(text)


def _form(parameter: dict[str, Json], value: Json, escape: Escape) -> list[str]:
    """The `name=value` parts of a query, a form or a cookie header."""
    name = escape(parameter["name"])
    if parameter.get("style") == "deepObject":
        return list(_deep(name, value, escape))
    if value in ([], {}):
        return []
    if not _explodes(parameter):
        return [f"{name}={_joined(parameter, value, escape)}"]
    return [f"{name if key is None else key}={text}" for key, text in _members(parameter, value, escape)]


def _deep(name: str, value: Json, escape: Escape) -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _deep(f"{name}%5B{escape(key)}%5D", item, escape)
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _deep(f"{name}%5B{index}%5D", item, escape)
    elif value is not None:
        yield f"{name}={escape(jq.tostring(value))}"


def _joined(parameter: dict[str, Json], value: Json, escape: Escape, separator: str = ",") -> str:
    if (style := parameter.get("style")) in _SEPARATORS:
        separator = escape(_SEPARATORS[style])
    between = "=" if parameter.get("explode") else separator
    members = _members(parameter, value, escape)
    return separator.join(text if key is None else f"{key}{between}{text}" for key, text in members)


def _members(parameter: dict[str, Json], value: Json, escape: Escape) -> list[tuple[str | None, str]]:
    """An object's keys and values, or else values without keys."""
    field = f"parameters.{parameter['name']}"
    if isinstance(value, dict):
        present = {key: item for key, item in value.items() if item is not None}
        return [(escape(key), escape(scalar(item, f"{field}.{key}"))) for key, item in present.items()]
    items = value if isinstance(value, list) else [value]
    return [(None, escape(scalar(item, f"{field}[]"))) for item in items if item is not None]
