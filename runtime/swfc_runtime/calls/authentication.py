"""Turning an authentication policy into credentials, and keeping them out of what a workflow sees."""

import re
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from ..errors import Fault, Json
from ..uris import encode
from .arguments import mapping, scalar, string, wrong
from .context import CallContext, secret

# Hiding a shorter text would garble messages wherever it occurs by chance.
_SHORTEST_HIDDEN = 6

_CREDENTIAL_HEADER = re.compile(
    r"(proxy-)?authorization|cookie|.*(api[-_]?key|(auth|access|private|security)[-_]?token|secret|password)"
)


class Authorization(NamedTuple):
    scheme: str
    parameter: str


async def authorize(policy: Json, context: CallContext) -> Authorization | None:
    """The credentials that a policy stands for, with its secrets looked up."""
    if policy is None:
        return None
    policy = mapping(policy, "authentication")
    scheme = string(policy.get("scheme"), "authentication.scheme").lower()
    if scheme not in _SCHEMES:
        raise Fault("configuration", f"swfc does not perform {scheme} authentication yet")
    return _SCHEMES[scheme](_fields(policy, scheme, context.secrets))


def basic(username: str, password: str) -> Authorization:
    return Authorization("Basic", b64encode(f"{username}:{password}".encode(errors="replace")).decode())


def _basic(fields: dict[str, Json]) -> Authorization:
    username = scalar(fields.get("username"), "authentication.basic.username")
    if ":" in username:
        raise Fault("expression", "`authentication.basic.username` cannot contain a colon")
    return basic(username, scalar(fields.get("password"), "authentication.basic.password"))


def _bearer(fields: dict[str, Json]) -> Authorization:
    # A token that was read from a file usually ends in a line break.
    token = scalar(fields.get("token"), "authentication.bearer.token").strip()
    if not (token and token.isascii() and token.isprintable()):
        raise Fault("expression", "`authentication.bearer.token` must be one line of ASCII, and not empty")
    return Authorization("Bearer", token)


_SCHEMES: dict[str, Callable[[dict[str, Json]], Authorization]] = {"basic": _basic, "bearer": _bearer}
_NEEDED = {"basic": ("username", "password"), "bearer": ("token",)}


def _fields(policy: dict[str, Json], scheme: str, secrets: Mapping[str, Json]) -> dict[str, Json]:
    fields = dict(mapping(policy.get("fields"), "authentication.fields"))
    for field, path in mapping(policy.get("secrets"), "authentication.secrets").items():
        fields[field] = _secret_at(path, f"authentication.secrets.{field}", secrets)
    if policy.get("use") is None:
        return fields
    name = string(policy["use"], "authentication.use")
    held = secret(secrets, name)
    if scheme == "bearer" and isinstance(held, str):
        held = {"token": held}
    fields = (held if isinstance(held, dict) else {}) | fields
    if lacking := [f"`{field}`" for field in _NEEDED[scheme] if fields.get(field) is None]:
        raise Fault(
            "configuration", f"The secret {name!r} needs {' and '.join(lacking)} for {scheme} authentication"
        )
    return fields


def _secret_at(path: Json, field: str, secrets: Mapping[str, Json]) -> Json:
    if not isinstance(path, list) or not path:
        raise wrong(field, "the path of a secret", path)
    name = string(path[0], field)
    value = secret(secrets, name)
    for step in path[1:]:
        match value, step:
            case dict(), str() if step in value:
                value = value[step]
            case list(), int() if -len(value) <= step < len(value):
                value = value[step]
            case _:
                raise Fault("authorization", f"The secret {name!r} was supplied without {step!r}")
    return value


def is_credential(header: str) -> bool:
    """Whether a header of that lower-case name carries credentials."""
    return _CREDENTIAL_HEADER.fullmatch(header) is not None


def conceal(text: str, headers: Mapping[str, str], secrets: Mapping[str, Json]) -> str:
    """The text without the run's secrets and the credentials among the headers, which servers may echo."""
    known = {*_strings(dict(secrets)), *_credentials(headers)}
    spellings = {form for each in known if len(each) >= _SHORTEST_HIDDEN for form in (each, encode(each))}
    for spelling in sorted(spellings, key=lambda form: (-len(form), form)):
        text = text.replace(spelling, "***")
    return text


def _credentials(headers: Mapping[str, str]) -> Iterator[str]:
    for name, value in headers.items():
        if is_credential(name):
            yield (parameter := value.rpartition(" ")[2])
            if value.startswith("Basic "):
                with suppress(ValueError):
                    yield b64decode(parameter).decode().partition(":")[2]


def _strings(value: Json) -> Iterator[str]:
    if isinstance(value, str):
        yield value.strip()
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
