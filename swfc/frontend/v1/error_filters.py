"""Warns of a `catch` whose filter is meant for a standard error, and would let it pass."""

from swfc_runtime.errors import STANDARD_TYPES, STATUS, error_matches

from ...source.nodes import Node
from ...source.suggest import nearest
from ..fields import entries_of
from .site import Site
from .values import is_expression

_HOSTS = ("serverlessworkflow.io/", "open-workflow-specification.org/")


def check_type(site: Site, wanted: Node) -> None:
    node = entries_of(wanted).get("type")
    # EventMesh's own errors are bare words.
    if node is None or is_expression(node) or site.unit.is_eventmesh:
        return
    written = node.written()
    word = written.rstrip("/").rpartition("/")[2].lower()
    is_address = any(host in written for host in _HOSTS)
    kind = nearest(word, STATUS) if is_address else word if written.lower() in STATUS else None
    if kind is not None and not error_matches({"type": STANDARD_TYPES + kind}, {"type": written}):
        message = f"`{written}` is not the type of the standard {kind} error, so this does not catch it"
        site.report.warning(node.span, "uncaught-error", message, f"write `{STANDARD_TYPES}{kind}`")
