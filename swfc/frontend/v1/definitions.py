"""The `use` section."""

from dataclasses import replace

from ...ir import nodes as ir
from ...ir.build import DATA, NULL
from ...source.nodes import Node
from . import authentication, errors, resources, shapes, stages
from .site import Site, Target, Unit
from .tasks import BODIES, task, task_list
from .values import expression

_NAMED = ("authentications", "catalogs", "errors", "functions", "retries", "timeouts")


def read_definitions(unit: Unit, node: Node | None) -> None:
    """Learns their names. Each is lowered where it is used, with the variables of that place."""
    fields = unit.fields
    sections = fields.mapping(node, (*_NAMED, "extensions", "secrets"))
    unit.definitions = {section: fields.entries(sections.get(section)) for section in _NAMED}
    unit.functions = {name: unit.compilation.name(name) for name in unit.definitions["functions"]}
    for secret in fields.items(sections.get("secrets")):
        fields.text(secret)
    for _, name, definition in fields.named_items(sections.get("extensions"), "extension"):
        entries = fields.mapping(definition, ("extend", "when", "before", "after"), ["extend"])
        if "extend" in entries:
            fields.choice(entries["extend"], (*BODIES, "composite", "all"))
            unit.not_performed(definition, "extensions")
            unit.extensions.append((name, entries))


def functions(site: Site) -> list[ir.Function]:
    unit, lowered = site.unit, []
    for name, node in unit.definitions["functions"].items():
        done = Target(f"{name} done")
        inner = replace(site, exit=done.jump, end=unit.end_from_afar).at("use", "functions", name)
        body = (task(inner, name, node, ()), *done.here(), ir.Return(DATA))
        lowered.append(ir.Function(unit.functions[name], (DATA,), body))
    return lowered


def check_unused(site: Site) -> None:
    """Reports the mistakes in what no task has used."""
    unit = site.unit
    site = replace(site, any_variable=True, extended=False, exit=lambda: (), end=lambda: ())
    checks: dict[str, shapes.Shape] = {
        "authentications": authentication.policy,
        "catalogs": shapes.record({"endpoint": resources.endpoint}, ["endpoint"]),
        "errors": errors.error,
        "retries": lambda site, node: errors.retry_policy(site, site, node, NULL).condition or NULL,
        "timeouts": stages.timeout,
    }
    for section, check in checks.items():
        for node in unit.definitions[section].values():
            if node not in unit.used:
                check(site, node)
    for _, entries in unit.extensions:
        if "when" in entries:
            expression(site, entries["when"])
        task_list(site, entries.get("before"))
        task_list(site, entries.get("after"))
