"""One package a language, each lowering to the IR."""

from ..ir import nodes as ir
from ..source.diagnostics import Report
from .compilation import Compilation, Document
from .v1 import workflow as v1


def lower(document: Document, report: Report) -> ir.Module:
    """The workflow with its sub-workflows. If the report has errors, the module is only fit to be checked."""
    compilation = Compilation(report)
    if document.path is not None:
        compilation.documents[document.path] = document
    compilation.workflow(document, v1.name_of(document))
    workflows = []
    while compilation.queue:
        workflows.append(v1.lower(compilation, *compilation.queue.popleft()))
    return ir.Module(tuple(workflows), tuple(compilation.constants))
