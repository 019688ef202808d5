"""Embedding the local documents that a workflow names, so that its module stands alone."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from swfc_runtime.uris import is_remote

from ...source.diagnostics import Report
from ...source.nodes import Node
from .channels import embed_channel
from .files import Files
from .operations import check_parameters, embed_operation
from .protos import IsComputed, Proto
from .schemas import EmbeddedSchema, embed_schema

__all__ = ["EmbeddedSchema", "Folder", "check_parameters", "is_remote"]


class Folder:
    """The folder of one workflow; `path` is None for text that has none. None means an error was reported."""

    def __init__(self, path: Path | None, report: Report) -> None:
        self._path = path
        self._report = report
        self._files = Files(path, report)
        self._protos: dict[Path, Proto] = {}

    def find(self, uri: Node, *, required: bool = True) -> Path | None:
        """A file that is not `required` draws only a warning if it is missing."""
        if required:
            return self._files.find(str(uri.value), uri.span)
        trial = Report()
        path = Files(self._path, trial).find(str(uri.value), uri.span)
        self._report.add_as_warnings(trial)
        return path

    def inline_schema(self, node: Node) -> EmbeddedSchema | None:
        return embed_schema(self._files, node, None)

    def schema_file(self, uri: Node) -> EmbeddedSchema | None:
        if "#" in str(uri.value):
            return embed_schema(self._files, Node({"$ref": uri}, uri.span), None)
        path = self.find(uri)
        root = self._files.read(path, uri.span) if path else None
        return embed_schema(self._files, root, path) if root else None

    def document(self, uri: Node) -> Node | None:
        """A JSON or YAML file."""
        path = self.find(uri)
        return self._files.read(path, uri.span) if path else None

    def proto(
        self,
        uri: Node,
        service: Node,
        method: Node,
        arguments: Node | None = None,
        *,
        lenient: bool = False,
        computed: IsComputed = lambda node: isinstance(node.value, str),
    ) -> dict[str, Any]:
        """The `proto` of a gRPC call, which is checked against it. If `lenient`, a mismatch only warns."""
        path = self.find(uri, required=False)
        if path is None or self._path is None:
            return {"missing": uri.value}
        if path not in self._protos:
            self._protos[path] = Proto(path, Path(os.path.abspath(self._path)), uri, self._report)
        trial = Report()
        self._protos[path].check(service, method, arguments, computed, trial if lenient else self._report)
        self._report.add_as_warnings(trial)
        return self._protos[path].embedded

    def channel(self, uri: Node, call: Mapping[str, Node], computed: IsComputed) -> dict[str, Any] | None:
        """The operation of an AsyncAPI call, which is checked against it."""
        path = self.find(uri, required=False)
        return embed_channel(self._files, path, uri, call, computed) if path else {"missing": uri.value}

    def operation(self, uri: Node, operation_id: Node) -> dict[str, Any] | None:
        path = self.find(uri)
        return embed_operation(self._files, path, uri, operation_id) if path else None
