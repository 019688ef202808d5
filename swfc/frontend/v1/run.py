"""The `run` task: sub-workflows and processes."""

import re

from ...expressions.tree import Expr, Literal
from ...ir import build
from ...ir import nodes as ir
from ...ir.build import DATA
from ...source.nodes import Node
from ...source.suggest import suggest
from ..compilation import Document
from .header import SEMVER, identity_of
from .processes import PROCESSES
from .shapes import anything
from .site import Site, Task

_RETURNS = ("stdout", "stderr", "code", "all", "none")


def run(task: Task) -> ir.Block:
    site, node = task.site, task.entries["run"]
    entries = site.fields.mapping(node, (*PROCESSES, "workflow", "await", "return"))
    awaited = site.fields.flag(entries.get("await"), True)
    returned = site.fields.choice(entries.get("return"), _RETURNS, "stdout")
    kind = site.fields.one_key(node, entries, (*PROCESSES, "workflow"))
    if kind is None:
        return ()
    if kind == "workflow":
        if returned not in ("stdout", "none"):
            message = f"a sub-workflow has no `{returned}` to return"
            site.report.error(
                entries["return"].span, "invalid-value", message, "leave `return` out to get its output"
            )
        block = _workflow(site, entries[kind], awaited)
        return (*block, ir.Assign(DATA, build.NULL)) if awaited and returned == "none" else block
    fields: dict[str, Expr] = {kind: build.record(PROCESSES[kind](site, entries[kind]))}
    if not awaited:
        if returned != "none" and "return" in entries:
            message = "`return` has no effect: a task that does not wait gives its input"
            site.report.warning(entries["return"].place, "no-effect", message, "remove it, or `await: false`")
        return (ir.Assign(None, build.perform(kind, build.record(fields | {"await": Literal(False)}))),)
    if returned != "stdout":
        fields["return"] = Literal(returned)
    return (ir.Assign(DATA, build.perform(kind, build.record(fields))),)


def _workflow(site: Site, node: Node, awaited: bool) -> ir.Block:
    entries = site.fields.mapping(node, ("namespace", "name", "version", "input"), ("namespace", "name"))
    data = anything(site, entries["input"]) if "input" in entries else DATA
    if "namespace" not in entries or "name" not in entries or (document := _find(site, entries)) is None:
        return ()
    site.unit.neighbours.adopt(document)
    workflow = site.unit.compilation.workflow(document, entries["name"].written())
    if awaited:
        return (ir.Assign(DATA, ir.Await(build.flow("run_workflow", workflow, data))),)
    return (ir.Assign(None, build.flow("start_workflow", workflow, data)),)


def _find(site: Site, entries: dict[str, Node]) -> Document | None:
    namespace, name = site.fields.text(entries["namespace"]), site.fields.text(entries["name"])
    version = entries["version"].written() if "version" in entries else "latest"
    neighbours = site.unit.neighbours
    versions: dict[str, list[Document]] = {}
    for document in neighbours.mentioning(name):
        if (identity := identity_of(document))[:2] == (namespace, name):
            versions.setdefault(identity[2], []).append(document)
    if not versions:
        others = sorted(
            {"/".join(identity_of(each)[:2]) for each in neighbours.mentioning("document")} - {"/"}
        )
        otherwise = "put its file in the same folder as this one"
        if neighbours.unreadable:
            otherwise = f"`{neighbours.unreadable[0]}` could not be read: check that file"
        others = [other for other in others if other != "/".join(identity_of(site.unit.document)[:2])]
        message = f"no file beside this one holds the workflow `{namespace}/{name}`"
        site.report.error(
            entries["name"].span, "undefined-name", message, suggest(f"{namespace}/{name}", others, otherwise)
        )
        return None
    if version == "latest":
        version = max(versions, key=_precedence)
    if version not in versions:
        message = f"the workflow `{namespace}/{name}` has no version `{version}` here"
        site.report.error(
            entries["version"].span, "undefined-name", message, suggest(version, [*versions, "latest"])
        )
        return None
    first, *copies = versions[version]
    if copies and first is not site.unit.document:
        files = " and ".join(f"`{each.path.name}`" for each in (first, copies[0]) if each.path)
        message = f"{files} both hold version `{version}` of `{namespace}/{name}`"
        site.report.error(
            entries["name"].span, "ambiguous-target", message, "remove one, or change its version"
        )
    return first


def _precedence(version: str) -> tuple[object, ...]:
    """SemVer's order: a pre-release comes before its release, and its numbers before its words."""
    found = SEMVER.fullmatch(version)
    release, early = (found["release"], found["early"]) if found else (version, None)
    parts = [(0, int(part), "") if part.isdecimal() else (1, 0, part) for part in (early or "").split(".")]
    return [int(number) for number in re.findall("[0-9]{1,100}", release)], early is None, parts
