"""Cascade's CDL: an application of workflows, each a list of states."""

from ...ir import nodes as ir
from ...source.diagnostics import Report
from ..compilation import Compilation, Document
from .application import read_application
from .workflow import lower_workflow

__all__ = ["is_cascade", "lower_file"]


def is_cascade(document: Document) -> bool:
    root = document.root.value
    if not isinstance(root, dict) or "document" in root:
        return False
    version, spec = (root[key].value if key in root else None for key in ("apiVersion", "spec"))
    return (
        (isinstance(version, str) and version.startswith("cascade.io/"))
        or "workflows" in root
        or (isinstance(spec, dict) and "workflows" in spec)
    )


def lower_file(document: Document, report: Report) -> list[ir.Module]:
    """A module for each workflow."""
    application = read_application(document, report)
    modules = [
        lower_workflow(application, Compilation(report, None), pointer, node)
        for pointer, node in application.workflows.items()
    ]
    application.policies.check_unused()
    return modules
