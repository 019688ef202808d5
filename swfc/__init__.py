"""Compiles workflow YAML into standalone, typed asyncio Python."""

from swfc_runtime.version import VERSION as __version__

from .compiler import CompileError, CompileResult, compile_file, compile_text, load
from .source.diagnostics import Diagnostic

__all__ = [
    "CompileError",
    "CompileResult",
    "Diagnostic",
    "__version__",
    "compile_file",
    "compile_text",
    "load",
]
