"""Warnings for 1.x that is valid, but seldom means what its author meant."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence

from ...expressions.jq import parse
from ...ir import nodes as ir
from ...ir.traverse import goes_on
from ...source.nodes import Node
from .commands import embedded
from .site import Site
from .values import is_expression, source_of

_STEP = r"""(?:\.[A-Za-z_]\w*|\.?\[(?:-?\d*|"[^"]*")\])\??"""
_PATH = re.compile(rf"(?:\$(?P<variable>\w+)|(?=\.))(?:{_STEP})*", re.ASCII)
# Hidden files, file extensions and domains are spelt like paths.
_FILE_OR_DOMAIN = re.compile(
    r"""\.(?:env(?:\.\w+)?|git|github|gitkeep|\w+ignore|(?:bash|zsh|npm)rc|venv|ssh|htaccess|NET|DS_Store
    |csv|tsv|txt|md|jsonl?|ya?ml|toml|xml|html?|css|js|py|sh|pdf|docx?|xlsx?|png|jpe?g|gif|svg|mp[34]
    |tar|(?:\w+\.)?t?gz|zip|log|bak|tmp|exe|parquet|(?:\w+\.)*(?:com|io)|example\.\w+|org|net)""",
    re.VERBOSE,
)
# One string, in which `@sh` quotes whatever is interpolated.
_SAFE_COMMAND = re.compile(r'@sh\s*"(?:\\\([^()]*\)|\\[^(]|[^"\\])*"|"(?:\\[^(]|[^"\\])*"')
_EMBEDDED = re.compile(r"\$\{([^{}]{1,500})\}")
_DIRECTIVES = ("continue", "exit", "end")

# Where a task has values in which only `${ }` is jq. `*` is any key.
_VALUES = (
    ("with",),
    ("emit", "event", "with"),
    ("raise", "error"),
    ("run", "workflow", "input"),
    ("run", "*", "environment"),
    ("run", "*", "stdin"),
)
_TRANSFORMS = (("set",), ("input", "from"), ("output", "as"), ("export", "as"))
# A program's argument may well be a path for the program's own use.
_PROGRAM_TEXT = (("run", "*", "arguments"),)


def check_values(site: Site, owner: Node) -> None:
    """Those of a task, or of the workflow's own `input` and `output`."""
    variables = {*site.variables, "input", "output", "task"}
    values = [node for path in _VALUES for node in _at(owner, path)]
    values += [node for path in _TRANSFORMS for node in _at(owner, path) if isinstance(node.value, dict)]
    # An AsyncAPI subscription holds bare jq and tasks.
    skipped = {node for node in _at(owner, ("with", "subscription")) if _text(owner, "call") == "asyncapi"}
    for value in values:
        for node in _strings(value, skipped):
            _check_bare_path(site, node, variables)
            if not site.interpolates:
                _check_embedded(site, node, variables)
    for path in _PROGRAM_TEXT:
        for value in _at(owner, path):
            for node in _strings(value, skipped):
                _check_embedded(site, node, variables)
    for node in _at(owner, ("run", "*", "command")):
        _check_command(site, node)


def check_cases(site: Site, tasks: Sequence[tuple[Node, ir.Task]]) -> None:
    """A case is only a jump, so its target runs on into whatever follows."""
    positions = {task.info.name: index for index, (_, task) in enumerate(tasks)}
    for own, (node, _) in enumerate(tasks):
        names = (jump.written() for jump in _at(node, ("switch", "*", "*", "then")))
        targets = {positions[name] for name in names if name in positions and name not in _DIRECTIVES} - {own}
        for index in targets:
            definition, first = tasks[index]
            if index + 1 in targets and not any(_at(definition, ("then",))) and goes_on(first):
                second = tasks[index + 1][1].info.name
                message = f"`{first.info.name}` runs on into `{second}`, which is the target of another case"
                hint = "give it `then: end` or the task to go on with, or `then: continue` if this is meant"
                site.report.warning(first.info.span, "fall-through", message, hint)


def _check_bare_path(site: Site, node: Node, variables: Collection[str]) -> None:
    text = node.written().strip()
    path = _PATH.fullmatch(text)
    if path is None or site.unit.loose or _FILE_OR_DOMAIN.fullmatch(text):
        return
    if path["variable"] is None or path["variable"] in variables:
        hint = f"write `${{ {text} }}` to evaluate it"
        site.report.warning(node.span, "bare-path", f"`{text}` is text here, not an expression", hint)


def _check_embedded(site: Site, node: Node, variables: Collection[str]) -> None:
    if (found := _embedded(node.written(), variables)) is not None:
        message = f"`{found[0]}` stays text, because it is only a part of the value"
        hint = f'make the whole value one expression: ${{ "... \\({found[1].strip()}) ..." }}'
        site.report.warning(node.span_at(found.start(), len(found[0])), "embedded-expression", message, hint)


def _check_command(site: Site, node: Node) -> None:
    command = node.written()
    found = list(embedded(command))
    is_built = is_expression(node) and all(end == len(command.rstrip()) for _, end, _ in found)
    if is_built and not _SAFE_COMMAND.fullmatch(source_of(node)):
        message = "this command is built by an expression, so data can become shell syntax"
        hint = 'keep the command fixed, pass the data in `arguments`, and read it as "$1"'
        site.report.warning(node.span, "shell-injection", message, hint)
    for start, end, quoting in found:
        if quoting == "'":
            message = f"`{command[start:end]}` stays text, because it is inside single quotes"
            inner = command[start + 2 : end - 1].strip()
            hint = f'use double quotes, or pass ${{ "... \\({inner}) ..." }} in `arguments`'
            site.report.warning(node.span_at(start, end - start), "embedded-expression", message, hint)


def _embedded(text: str, variables: Collection[str]) -> re.Match[str] | None:
    """The first `${ }` that holds jq. Shells and templates write `${name}`, which jq may know too."""
    for found in _EMBEDDED.finditer(text):
        if (found[1][0] in " .$" or "(" in found[1]) and parse(found[1], variables)[0] is not None:
            return found
    return None


def _at(node: Node, path: Sequence[str]) -> Iterator[Node]:
    if not path:
        yield node
    elif path[0] == "*":
        for child in _children(node):
            yield from _at(child, path[1:])
    elif isinstance(node.value, dict) and path[0] in node.value:
        yield from _at(node.value[path[0]], path[1:])


def _text(node: Node, key: str) -> str | None:
    return next((found.written() for found in _at(node, (key,))), None)


def _children(node: Node) -> Collection[Node]:
    if isinstance(node.value, Mapping):
        return node.value.values()
    return node.value if isinstance(node.value, list) else ()


def _strings(node: Node, skipped: Collection[Node]) -> Iterator[Node]:
    """Those that are not expressions."""
    return (each for each in node.scalars(skipped) if isinstance(each.value, str) and not is_expression(each))
