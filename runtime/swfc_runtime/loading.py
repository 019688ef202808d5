"""Imports generated code that is not in a file."""

import linecache
from hashlib import sha256
from types import ModuleType


def import_text(name: str, text: str) -> ModuleType:
    """A fresh module, whose lines show in tracebacks. Nothing else can import it."""
    module = ModuleType(name)
    file = f"<swfc {name} {sha256(text.encode()).hexdigest()[:12]}>"
    linecache.cache[file] = (len(text), None, text.splitlines(keepends=True), file)
    exec(compile(text, file, "exec", dont_inherit=True), vars(module))
    return module
