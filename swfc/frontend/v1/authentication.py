"""Authentication policies. Credentials that come from secrets are passed on by name, never by value."""

from collections.abc import Iterator, Mapping
from typing import Any

from ...expressions.tree import Expr, Index, Intrinsic, Literal
from ...ir import build
from ...ir.build import NULL
from ...source.nodes import Node
from . import shapes
from .shapes import Shape
from .site import Site
from .values import compiled, is_expression, warn_of_secrets

_GRANTS = (
    "authorization_code",
    "client_credentials",
    "password",
    "refresh_token",
    "urn:ietf:params:oauth:grant-type:token-exchange",
)
_CLIENT_METHODS = (
    "client_secret_basic",
    "client_secret_post",
    "client_secret_jwt",
    "private_key_jwt",
    "none",
)

# A field is a shape, or a mapping of fields with the names of those that it must have.
_Group = tuple[Mapping[str, Any], tuple[str, ...]]

_LOGIN: _Group = ({"username": shapes.text, "password": shapes.text}, ("username", "password"))
_TOKEN: _Group = ({"token": shapes.text, "type": shapes.text}, ("token", "type"))
_OPENID: Mapping[str, Shape | _Group] = {
    "authority": shapes.text,
    "grant": shapes.one_of(*_GRANTS),
    "client": (
        {
            "id": shapes.text,
            "secret": shapes.text,
            "assertion": shapes.text,
            "authentication": shapes.one_of(*_CLIENT_METHODS),
        },
        (),
    ),
    "request": ({"encoding": shapes.one_of("application/x-www-form-urlencoded", "application/json")}, ()),
    "issuers": shapes.list_of(shapes.text),
    "scopes": shapes.list_of(shapes.text),
    "audiences": shapes.list_of(shapes.text),
    "username": shapes.text,
    "password": shapes.text,
    "subject": _TOKEN,
    "actor": _TOKEN,
}
_ENDPOINTS: _Group = (dict.fromkeys(("token", "revocation", "introspection"), shapes.text), ())
_SCHEMES: dict[str, _Group] = {
    "basic": _LOGIN,
    "bearer": ({"token": shapes.text}, ("token",)),
    "digest": _LOGIN,
    "oauth2": ({**_OPENID, "endpoints": _ENDPOINTS}, ("authority", "grant")),
    "oidc": (_OPENID, ("authority", "grant")),
}
_PERFORMED = ("basic", "bearer")


def authentication(site: Site, node: Node) -> Expr:
    """A policy, or `use` with the name of one."""
    if isinstance(node.value, str):
        site.fields.wrong_type(node, "a mapping", f"to name a policy, write `{{use: {node.value}}}`")
        return NULL
    entries = site.fields.mapping(node, (*_SCHEMES, "use"))
    scheme = site.fields.one_key(node, entries, (*_SCHEMES, "use"))
    if scheme == "use":
        named = site.unit.definition(entries["use"], "authentications", "authentication policy")
        return NULL if named is None else policy(site, named)
    return NULL if scheme is None else _scheme(site, scheme, entries[scheme])


def policy(site: Site, node: Node) -> Expr:
    entries = site.fields.mapping(node, _SCHEMES)
    scheme = site.fields.one_key(node, entries, _SCHEMES)
    return NULL if scheme is None else _scheme(site, scheme, entries[scheme])


def _scheme(site: Site, scheme: str, node: Node) -> Expr:
    if scheme not in _PERFORMED:
        site.unit.not_performed(node, f"{scheme} authentication")
    if isinstance(node.value, dict) and "use" in node.value:
        name = site.fields.text(site.fields.mapping(node, ["use"])["use"])
        return Literal({"scheme": scheme, "use": name})
    fields: dict[str, Expr] = {}
    secrets: dict[str, list[str | int]] = {}
    for name, shape, item in _leaves(site, node, _SCHEMES[scheme], ""):
        if not is_expression(item):
            fields[name] = shape(site, item)
        elif path := _secret_path(result := compiled(site, item)):
            secrets[name] = path
        else:
            fields[name] = warn_of_secrets(site, item, result)
    parts = {"fields": build.record(fields)} if fields else {}
    return build.record(
        {"scheme": Literal(scheme), **parts, **({"secrets": Literal(secrets)} if secrets else {})}
    )


def _leaves(site: Site, node: Node, group: _Group, prefix: str) -> Iterator[tuple[str, Shape, Node]]:
    known, required = group
    for key, item in site.fields.mapping(node, known, required).items():
        if isinstance(known[key], tuple):
            yield from _leaves(site, item, known[key], f"{prefix}{key}.")
        else:
            yield prefix + key, known[key], item


def _secret_path(result: Expr) -> list[str | int]:
    """`["a", "b"]` for `$secrets.a.b`, and nothing for any other expression."""
    match result:
        case Intrinsic("secret", (Literal(name),)):
            return [name]
        case Index(target, Literal(str() | int() as key)) if path := _secret_path(target):
            return [*path, key]
    return []
