"""Imports generated code that is not in a file, and finds the workflows in any generated code.

A built package has its own copy of every class, so things are known here by name.
"""

import linecache
from hashlib import sha256
from importlib import import_module
from types import ModuleType

from .definitions import Workflow

INSTALLED_IMPORT = "\nfrom swfc_runtime.v1 import "
EMBEDDED_IMPORT = "\nfrom ._runtime.v1 import "


def import_text(name: str, text: str) -> ModuleType:
    """A fresh module, whose lines show in tracebacks. Nothing else can import it."""
    module = ModuleType(name)
    file = f"<swfc {name} {sha256(text.encode()).hexdigest()[:12]}>"
    linecache.cache[file] = (len(text), None, text.splitlines(keepends=True), file)
    vars(module)["__source__"] = text
    exec(compile(text, file, "exec", dont_inherit=True), vars(module))
    return module


def modules_of(module: ModuleType) -> list[ModuleType]:
    """The workflow modules of a built package, or else the module itself."""
    if hasattr(module, "__path__") and hasattr(module, "WORKFLOWS"):
        return [import_module(f"{module.__name__}.{name}") for name in module.WORKFLOWS]
    return [module]


def workflows_of(module: ModuleType) -> dict[str, Workflow]:
    """By the names that effects know them by. The one that `run` runs comes first."""
    found = (value for value in vars(module).values() if type(value).__name__ == Workflow.__name__)
    return {workflow.body.__name__: workflow for workflow in found}


def source_of(module: ModuleType) -> str:
    """Text that `import_text` can run on the installed runtime."""
    text: str | None = vars(module).get("__source__")
    if text is None:
        import inspect

        text = inspect.getsource(module)
    # The last one, since only the docstring can hold such a line too, and that comes before it.
    before, found, after = text.rpartition(EMBEDDED_IMPORT)
    return before + INSTALLED_IMPORT + after if found and INSTALLED_IMPORT not in after else text


def is_error(error: BaseException, name: str) -> bool:
    """`isinstance`, for `WorkflowError` or `WorkflowWaiting` from any copy of the runtime."""
    return any(kind.__name__ == name for kind in type(error).__mro__)
