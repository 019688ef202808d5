"""Expressions inside a shell command. Each becomes a variable, so that its value is never read as syntax.

`echo "Hello, ${ .name }"` becomes `echo "Hello, ${SWFC_1}"`.
"""

import re
from collections.abc import Iterator

from ...expressions.tree import Expr, Literal
from ...ir import build
from ...source.nodes import Node
from .braces import closing
from .shapes import text
from .site import Site
from .values import expression, is_expression

# What no shell accepts. `${HOME}`, `${#1}` and `${$}` are the shell's own.
_OPENING = re.compile(r"""\$\{(?=[\s.("\[]|\$[A-Za-z_])""")
_HEREDOC = re.compile(r"""<<(?P<tabs>-?)[ \t]*(?P<word>(?:'[^']*'|"[^"]*"|\\.|[^\s;&|<>()'"\\])+)""")
_COMMENT = re.compile(r"(?<![^\s;&|(])#.*")
_CLOSERS = {"$((": "))", "$(": ")", "(": ")", "`": "`", '"': '"', "'": "'"}
_IN_TEXT = ("$((", "$(", "`")
_OPENERS = {"'": (), '"': _IN_TEXT, "<<": _IN_TEXT, "$((": ("$((", "$(", "(")}

Found = tuple[int, int, str]


def command_fields(site: Site, node: Node) -> dict[str, Expr]:
    """`command`, and by variable the `values` and `integers` that it refers to."""
    written = node.value if isinstance(node.value, str) else None
    if written is not None and not written.strip():
        hint = "write what the shell is to run"
        site.report.error(node.span, "invalid-value", "the command is empty", hint)
    found = [each for each in embedded(written or "") if each[2] != "'"]
    if not written or not found or (is_expression(node) and found[0][1] == len(written.rstrip())):
        return {"command": text(site, node)}
    groups: dict[str, dict[str, Expr]] = {}
    pieces, done = [], 0
    for number, (start, end, quoting) in enumerate(found, 1):
        name, inner = f"SWFC_{number}", Node(written[start:end], node.span_at(start, end - start))
        groups.setdefault("integers" if quoting == "$((" else "values", {})[name] = expression(site, inner)
        pieces += [written[done:start], f"${{{name}}}" if quoting else f'"${{{name}}}"']
        done = end
    command = Literal("".join((*pieces, written[done:])))
    return {"command": command} | {key: build.record(values) for key, values in groups.items()}


def embedded(command: str) -> Iterator[Found]:
    """The start and end of each `${ }`, and what it stands in: `'`, `"`, `$((` or nothing."""
    return _scan(command, 0, len(command), "")


def _scan(command: str, at: int, stop: int, outermost: str) -> Iterator[Found]:
    inside = [outermost]
    heredocs: list[re.Match[str]] = []
    while at < stop:
        top = inside[-1]
        is_code = top not in _OPENERS
        if _OPENING.match(command, at) and (end := closing(command, at + 2, stop)):
            yield at, end, _quoting(inside)
            at = end
        elif command[at] == "\\" and top != "'":
            at += 2
        elif len(inside) > 1 and command.startswith(_CLOSERS[top], at):
            at += len(_CLOSERS[inside.pop()])
        elif opener := next((x for x in _OPENERS.get(top, _CLOSERS) if command.startswith(x, at)), None):
            inside.append(opener)
            at += len(opener)
        elif is_code and (comment := _COMMENT.match(command, at)):
            at = comment.end()
        elif is_code and _quoting(inside) != "$((" and (heredoc := _HEREDOC.match(command, at)):
            heredocs.append(heredoc)
            at = heredoc.end()
        elif is_code and command[at] == "\n":
            at += 1
            for heredoc in heredocs:
                word = re.sub(r"""['"\\]""", "", heredoc["word"])
                indent = "\t*" if heredoc["tabs"] else ""
                last = re.compile(rf"^{indent}{re.escape(word)}$|\Z", re.MULTILINE).search(command, at, stop)
                end, after = last.span() if last else (stop, stop)
                yield from _scan(command, at, end, "<<" if word == heredoc["word"] else "'")
                at = after
            heredocs = []
        else:
            at += 1


def _quoting(inside: list[str]) -> str:
    nearest = next(each for each in reversed(inside) if each != "(")
    return '"' if nearest == "<<" else nearest if nearest in _OPENERS else ""
