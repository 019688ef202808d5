"""The pipeline from text to a module, and the library's functions around it."""

import linecache
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path
from types import ModuleType

from .backend.module import formatted, module_name, write_module
from .frontend import lower
from .frontend.compilation import Document
from .ir import nodes as ir
from .passes import CHECKS, OPTIONAL, PASSES
from .source.diagnostics import Diagnostic, Report
from .source.nodes import Node
from .source.reader import read_file, read_text
from .source.rendering import render

# Every stage recurses on the nesting of the source, which the reader bounds.
_RECURSION_LIMIT = 20_000
_deep = threading.RLock()
_loads = count(1)


class CompileError(Exception):
    """The source has errors. `diagnostics` holds them all, and the warnings."""

    def __init__(self, diagnostics: list[Diagnostic]) -> None:
        super().__init__(diagnostics)
        self.diagnostics = diagnostics

    def __str__(self) -> str:
        return render(self.diagnostics)


@dataclass(frozen=True)
class CompileResult:
    modules: dict[str, str]
    """Each module's name, and its source text."""
    diagnostics: list[Diagnostic]


@dataclass(frozen=True)
class Checked:
    """A source without errors. What is made from it is made when it is first asked for."""

    module: ir.Module
    diagnostics: list[Diagnostic]
    optimise: bool = True

    @property
    def name(self) -> str:
        return module_name(self.module)

    @cached_property
    def lowered(self) -> ir.Module:
        module = self.module
        with deep_recursion():
            for transform in PASSES:
                if self.optimise or transform not in OPTIONAL:
                    module = transform(module)
        return module

    def text(self) -> str:
        with deep_recursion():
            return formatted(write_module(self.lowered))

    def imported(self) -> ModuleType:
        module = ModuleType(self.name)
        file = f"<swfc {self.name} {next(_loads)}>"
        with deep_recursion():
            text = write_module(self.lowered)
            code = compile(text, file, "exec", dont_inherit=True)
        linecache.cache[file] = (len(text), None, text.splitlines(keepends=True), file)
        exec(code, vars(module))
        return module


def check_file(path: str | os.PathLike[str], *, optimise: bool = True) -> Checked:
    report = Report()
    with deep_recursion():
        return _check(read_file(Path(path), report), Path(path), report, optimise)


def check_text(
    text: str,
    name: str = "workflow.yaml",
    folder: str | os.PathLike[str] | None = None,
    *,
    optimise: bool = True,
) -> Checked:
    report = Report()
    with deep_recursion():
        return _check(
            read_text(text, name, report), None if folder is None else Path(folder, name), report, optimise
        )


def compile_file(path: str | os.PathLike[str], *, optimise: bool = True) -> CompileResult:
    """Compile a workflow file. Raises `CompileError` if it has errors."""
    return _result(check_file(path, optimise=optimise))


def compile_text(
    text: str,
    *,
    name: str = "workflow.yaml",
    folder: str | os.PathLike[str] | None = None,
    optimise: bool = True,
) -> CompileResult:
    """Compile a workflow as if it were the file `name`. It can name other files only if it has a `folder`."""
    return _result(check_text(text, name, folder, optimise=optimise))


def load(path: str | os.PathLike[str], *, workflow: str | None = None, optimise: bool = True) -> ModuleType:
    """Compile a workflow file and import it, without writing anything."""
    checked = check_file(path, optimise=optimise)
    if workflow not in (None, checked.name, checked.module.workflows[0].name):
        raise LookupError(
            f"{path} has no workflow named {workflow!r}, only {checked.module.workflows[0].name!r}"
        )
    return checked.imported()


@contextmanager
def deep_recursion() -> Iterator[None]:
    """The limit belongs to the process, so threads take turns."""
    with _deep:
        limit = sys.getrecursionlimit()
        sys.setrecursionlimit(max(limit, _RECURSION_LIMIT))
        try:
            yield
        finally:
            sys.setrecursionlimit(limit)


def _check(root: Node | None, path: Path | None, report: Report, optimise: bool) -> Checked:
    if root is not None:
        module = lower(Document(root, path), report)
        for check in CHECKS:
            module = check(module, report)
        if not report.error_count:
            return Checked(module, report.diagnostics, optimise)
    raise CompileError(report.diagnostics)


def _result(checked: Checked) -> CompileResult:
    return CompileResult({checked.name: checked.text()}, checked.diagnostics)
