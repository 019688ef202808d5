"""A package of workflows that stands alone: its files, and the libraries that it needs."""

import ast
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import requires

from swfc_runtime.loading import EMBEDDED_IMPORT, INSTALLED_IMPORT

from ..expressions.tree import Expr, Intrinsic, Literal, Object
from ..ir import nodes as ir
from ..ir.traverse import expressions, functions, nodes, statements
from .expressions import needs_libjq
from .module import HEADER, formatted, template
from .needs import keys_of, needs
from .reach import FACADES, FOLDER, RUNTIME, Reach, file_of, source_of

EMBEDDED = "_runtime"

# A project's own checks are not meant for this copy, in which an import that is never reached may dangle.
_RUNTIME_HEADER = f"{HEADER}its runtime. Do not edit.\n# mypy: ignore-errors\n# ruff: noqa\n# fmt: off\n"

_EXPORTS = {
    "calls.context": ("CallSettings", "idempotency_key"),
    "errors": ("WorkflowError", "WorkflowWaiting"),
    "hosts.memory": ("MemoryHost",),
}

# The libraries that are installed under another name than they are imported.
_DISTRIBUTIONS = {
    "google": "protobuf",
    "grpc": "grpcio",
    "grpc_tools": "grpcio-tools",
    "nats": "nats-py",
    "yaml": "pyyaml",
}

_FETCHING = (f"{RUNTIME}.calls.documents", f"{RUNTIME}.calls.yaml_documents")

# The effects that fetch a part only if they have this argument. Otherwise the part is embedded.
_REMOTE_PARTS = {
    "publish": ["document"],
    "subscribe": ["document"],
    "openapi": ["document"],
    "script": ["script", "source"],
    "service": ["document"],
}


@dataclass(frozen=True)
class Package:
    files: dict[str, bytes]
    """By their paths inside the package."""
    libraries: set[str]
    """The top-level modules that it may import."""
    dependencies: list[str]
    extras: dict[str, str]
    """What only unusual data would call for."""


def package(modules: Mapping[str, tuple[ir.Module, str]]) -> Package:
    """Takes the IR and the text of each module."""
    names = sorted(modules)
    exports = {module: [name for name in found if name not in names] for module, found in _EXPORTS.items()}
    common = {"header": f"{HEADER}the workflows in this package. Do not edit.", "workflows": names}
    texts = {
        "__init__.py": formatted(template("package_init.py").render(common, exports=exports)),
        "__main__.py": template("package_main.py").render(common) + "\n",
        "py.typed": "",
    }
    entries = [text.replace(f"from .{EMBEDDED}.", f"from {RUNTIME}.") for text in texts.values()]
    effects = {kind for module, _ in modules.values() for kind in needs(module).effects}
    roots = [*entries, *(text for _, text in modules.values())]
    reach = Reach(roots, effects)
    texts |= {f"{name}.py": _embedding(modules[name][1]) for name in names}
    files = {path: text.encode() for path, text in texts.items()} | dict(_runtime(reach))

    needed = Reach(roots, effects, _spared([module for module, _ in modules.values()])).libraries
    return Package(
        dict(sorted(files.items())),
        reach.libraries,
        sorted(map(requirement, needed)),
        {"jq": requirement("jq")} if "jq" in reach.libraries - needed else {},
    )


def requirement(library: str) -> str:
    """With the versions that swfc itself asks for."""
    name = _DISTRIBUTIONS.get(library, library.replace("_", "-"))
    stated = (line.partition(";")[0].strip() for line in requires("swfc") or ())
    return next((line for line in stated if re.split(r"[^\w.-]", line)[0].lower() == name), name)


def _embedding(text: str) -> str:
    # The last one, since only the docstring can hold such a line too, and that comes before it.
    before, _, after = text.rpartition(INSTALLED_IMPORT)
    return before + EMBEDDED_IMPORT + after


def _spared(modules: Sequence[ir.Module]) -> list[str]:
    """What loads only for some expressions or arguments, where these workflows have none such."""
    bodies = [function.body for module in modules for function in functions(module)]
    values = [value for body in bodies for stmt in statements(body) for value in expressions(stmt)]
    values += [value for module in modules for _, value in module.constants]
    fetches = any(_may_fetch(node) for body in bodies for node in nodes(body))
    return [*([] if any(map(needs_libjq, values)) else ["jq"]), *([] if fetches else _FETCHING)]


def _may_fetch(node: Expr) -> bool:
    match node:
        case Intrinsic("perform", (Literal(kind), given)) | Intrinsic(
            "call_defined", (_, Literal(kind), given)
        ):
            return _may_have(given, _REMOTE_PARTS[kind]) if kind in _REMOTE_PARTS else _can_fetch(kind)
    return False


def _may_have(value: Expr, path: Sequence[str]) -> bool:
    if not path or (keys := keys_of(value)) is None:
        return True
    if path[0] not in keys:
        return False
    if isinstance(value, Object):
        return _may_have(value.entries[keys.index(path[0])][1], path[1:])
    return not isinstance(value, Literal) or _may_have(Literal(value.value[path[0]]), path[1:])


@cache
def _can_fetch(kind: str) -> bool:
    return not Reach([], [kind]).modules.isdisjoint(_FETCHING)


def _runtime(reach: Reach) -> Iterator[tuple[str, bytes]]:
    files = {module: file for module in reach.modules if (file := file_of(module))}
    for module, file in files.items():
        text = _facade(module, reach) if module in FACADES else file.read_text(encoding="utf-8")
        yield f"{EMBEDDED}/{file.relative_to(FOLDER).as_posix()}", (_RUNTIME_HEADER + text).encode()
    # A data file comes along if reached code names it, or a folder of data that it lies in.
    named = {part for text in reach.strings for part in text.split("/")}
    for file in FOLDER.rglob("*"):
        path = file.relative_to(FOLDER)
        folders = (folder for folder in path.parents if not (FOLDER / folder / "__init__.py").exists())
        is_named = file.name in named or any(folder.name in named for folder in folders)
        if is_named and file.is_file() and file not in files.values() and "__pycache__" not in path.parts:
            yield f"{EMBEDDED}/{path.as_posix()}", file.read_bytes()


def _facade(module: str, reach: Reach) -> str:
    source = source_of(module)
    assert source is not None
    lines, kept = [f'"""{ast.get_docstring(source.tree)}"""', ""], []
    for node in source.tree.body:
        if isinstance(node, ast.ImportFrom):
            used = [alias for alias in node.names if (module, alias.asname or alias.name) in reach.names]
            lines += [ast.unparse(ast.ImportFrom(node.module, used, node.level))] if used else []
            kept += [alias.asname or alias.name for alias in used]
    return "\n".join([*lines, "", f"__all__ = {sorted(kept)}", ""])
