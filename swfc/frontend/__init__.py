"""One package a language, each lowering to the IR."""

from ..ir import nodes as ir
from ..source.diagnostics import Report
from .compilation import Compilation, Document
from .v1 import workflow as v1

DIALECTS = ("eventmesh",)


def lower(document: Document, report: Report, dialect: str | None) -> list[ir.Module]:
    """A module for each workflow of the file. If the report has errors, they are only fit to be checked."""
    if dialect not in (None, *DIALECTS):
        raise ValueError(f"{dialect!r} is not one of the dialects {DIALECTS}")
    compilation = Compilation(report, dialect)
    if document.path is not None:
        compilation.documents[document.path] = document
    compilation.workflow(document, v1.name_of(document))
    workflows = []
    while compilation.queue:
        workflows.append(v1.lower(compilation, *compilation.queue.popleft()))
    return [ir.Module(tuple(workflows), tuple(compilation.constants), compilation.origins)]
