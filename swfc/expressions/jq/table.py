"""The parser of jq. Building its table takes a quarter of a small run, so it is kept beside the bytecode.

lark's own `cache` writes in place and checks nothing, so two processes at once could leave a wrong table.
"""

import io
import zlib
from contextlib import suppress
from functools import cache
from importlib.util import cache_from_source
from pathlib import Path
from typing import Any
from uuid import uuid4

import lark
from lark import Lark
from lark.lexer import Lexer


class _FedByHand(Lexer):
    """Spares lark from building a lexer that is never used."""

    def __init__(self, configuration: object) -> None:
        pass

    def lex(self, *arguments: Any) -> Any:
        return iter(())


@cache
def parser() -> Lark:
    return kept_in(Path(cache_from_source(__file__)).with_suffix(".table"))


def kept_in(path: Path) -> Lark:
    grammar = Path(__file__).with_name("grammar.lark").read_text(encoding="utf-8")

    def checksum(table: bytes) -> bytes:
        return b"%08x" % zlib.crc32(f"{lark.__version__} {__name__} {grammar}".encode() + table)

    with suppress(OSError):
        stamp, _, table = path.read_bytes().partition(b"\n")
        if stamp == checksum(table):
            loaded: Lark = Lark.load(io.BytesIO(table))
            return loaded
    built = Lark(grammar, start="query", parser="lalr", lexer=_FedByHand)
    built.save(saved := io.BytesIO())
    draft = path.with_suffix(f".{uuid4().hex}")
    with suppress(OSError):
        try:
            draft.write_bytes(checksum(saved.getvalue()) + b"\n" + saved.getvalue())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    return built
