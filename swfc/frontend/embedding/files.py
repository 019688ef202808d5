"""Finding and reading the files beside a workflow."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from ...source.diagnostics import Report
from ...source.nodes import Node
from ...source.positions import Span
from ...source.reader import read_file
from ...source.suggest import nearest

_LOCAL_SCHEME = re.compile(r"\A(file:(//(localhost(?=/))?)?|classpath:/*)", re.IGNORECASE)
_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+:")


def is_local(uri: str) -> bool:
    return bool(_LOCAL_SCHEME.match(uri)) or not (_SCHEME.match(uri) or uri.startswith("//"))


def node_at(node: Node, path: Iterable[str | int]) -> Node:
    """The node at the end of the path, or the last one on the way that exists."""
    for step in path:
        match node.value, step:
            case dict(fields), str(key) if key in fields:
                node = fields[key]
            case list(items), int(index):
                node = items[index]
            case _:
                break
    return node


def spot(node: Node) -> Span:
    """Where to point at a value: a scalar itself, and otherwise its key."""
    return node.place if isinstance(node.value, dict | list) else node.span


class Files:
    def __init__(self, folder: Path | None, report: Report) -> None:
        self.report = report
        self._folder = None if folder is None else Path(os.path.abspath(folder))
        self._trees: dict[Path, Node | None] = {}
        self._shown_folder: str | None = None

    def locate(self, uri: str, beside: Path | None = None) -> Path | None:
        """The file that a URI names, relative to the file `beside`, or else to the workflow."""
        if self._folder is None or not is_local(uri):
            return None
        start = self._folder if beside is None or uri.startswith("classpath:") else beside.parent
        written = _LOCAL_SCHEME.sub("", uri)
        # People write a name with a space or a `%` both as a URI and as a path.
        paths = (Path(os.path.normpath(start / name)) for name in (written, unquote(written)))
        return next((path for path in paths if os.path.isfile(path)), None)

    def find(self, uri: str, span: Span, beside: Path | None = None) -> Path | None:
        """Like `locate`, but says why there is none."""
        if path := self.locate(uri, beside):
            return path
        if not is_local(uri):
            message, hint = (
                f"`{uri}` is not a local file",
                "copy the file beside the workflow, and give its path",
            )
        elif self._folder is None:
            message = f"cannot find `{uri}`: this workflow was compiled from text, and so has no folder"
            hint = "compile the workflow from a file"
        else:
            message = f"cannot find the file `{uri}`"
            hint = _hint(_LOCAL_SCHEME.sub("", uri), self._folder if beside is None else beside.parent)
        self.report.error(span, "missing-file", message, hint)
        return None

    def read(self, path: Path, wanted_at: Span) -> Node | None:
        """The file's tree, or None if it has mistakes. Messages name it the way they name the workflow."""
        if path not in self._trees:
            if self._shown_folder is None:
                # Only the workflow itself can have asked for the first file.
                self._shown_folder = os.path.dirname(wanted_at.source.name)
            name = os.path.join(self._shown_folder, os.path.relpath(path, self._folder))
            before = self.report.error_count
            tree = read_file(path, self.report, os.path.normpath(name))
            self._trees[path] = tree if self.report.error_count == before else None
        return self._trees[path]


def _hint(written: str, start: Path) -> str:
    if os.path.isdir(start / written):
        return "that is a folder; name a file in it"
    if "\\" in written:
        return "separate folders with `/`"
    parent, name = os.path.split(written)
    with suppress(OSError, ValueError):
        if similar := nearest(name, sorted(os.listdir(start / parent))):
            return f"did you mean `{os.path.join(parent, similar)}`?"
    return "a path starts from the folder of the file that it is written in"
