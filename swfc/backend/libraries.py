"""Which libraries a package cannot do without.

A kind of call may load a library for only some arguments, such as PyYAML for a remote document. Where the
arguments show that it will not, that import is spared.
"""

from collections.abc import Iterator, Mapping, Sequence

from swfc_runtime.calls.asyncapi_documents import family

from ..expressions.tree import Constant, Expr, Intrinsic, Literal, Object
from ..ir import nodes as ir
from ..ir.traverse import expressions, functions, nodes, statements
from .expressions import needs_libjq
from .needs import keys_of, needs
from .reach import RUNTIME, Reach

_FETCHING = (f"{RUNTIME}.calls.documents", f"{RUNTIME}.calls.yaml_documents")
_NATS = (f"{RUNTIME}.calls.asyncapi_nats", "nats")

# For a kind of effect: an argument, and what loads only if the effect has it.
_LOADED_FOR: dict[str, dict[tuple[str, ...], tuple[str, ...]]] = {
    "openapi": {("document",): _FETCHING},
    "publish": {("document",): _FETCHING},
    "rego": {
        ("policy", "server"): (f"{RUNTIME}.calls.http",),
        ("policy", "wasm"): (f"{RUNTIME}.policies.rego_wasm", "wasmtime"),
    },
    "script": {("script", "source"): _FETCHING},
    "service": {("document",): _FETCHING},
    "subscribe": {("document",): _FETCHING},
}


def needed_libraries(modules: Sequence[ir.Module], texts: Sequence[str]) -> set[str]:
    """By their top-level modules. `texts` is the package's generated code."""
    always = () if any(map(_needs_libjq, modules)) else ("jq",)
    found = Reach(texts, [], always).libraries
    for kind, spared in {use for module in modules for use in _uses(module)}:
        found |= Reach([], [kind], (*always, *spared)).libraries
    return found


def _needs_libjq(module: ir.Module) -> bool:
    steps = (stmt for function in functions(module) for stmt in statements(function.body))
    values = [*(value for stmt in steps for value in expressions(stmt)), *dict(module.constants).values()]
    return any(map(needs_libjq, values))


def _uses(module: ir.Module) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Each effect's kind, with the modules that it will not load."""
    yield from ((kind, ()) for kind in needs(module).effects if kind not in _LOADED_FOR)
    constants: dict[Expr, Expr] = dict(module.constants)
    for node in (node for function in functions(module) for node in nodes(function.body)):
        match node:
            case Intrinsic("perform", (Literal(kind), given)) | Intrinsic(
                "call_defined", (_, Literal(kind), given, *_)
            ) if kind in _LOADED_FOR:
                yield kind, tuple(_spared(kind, given, constants))


def _spared(kind: str, given: Expr, constants: Mapping[Expr, Expr]) -> Iterator[str]:
    for path, modules in _LOADED_FOR[kind].items():
        if _at(given, path, constants) is None:
            yield from modules
    match kind, _at(given, ("embedded", "servers"), constants):
        case "publish", Literal(dict(servers)):
            if all(family(server["protocol"]) != "nats" for server in servers.values()):
                yield from _NATS


def _at(value: Expr, path: Sequence[str], constants: Mapping[Expr, Expr]) -> Expr | None:
    """None if nothing can be there. Where only a run can tell, the expression that decides."""
    value = constants[value] if isinstance(value, Constant) else value
    if not path or (keys := keys_of(value)) is None:
        return value
    if path[0] not in keys:
        return None
    if isinstance(value, Object):
        return _at(value.entries[keys.index(path[0])][1], path[1:], constants)
    return _at(Literal(value.value[path[0]]), path[1:], constants) if isinstance(value, Literal) else value
