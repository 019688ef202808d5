"""Performs calls. Each protocol is one file, which is imported when a run first needs it."""

from importlib import import_module

from ..errors import Fault, Json
from ..host import Answer, Effect
from .context import CallContext

PERFORMERS = {
    "function": ("functions", "perform"),
    "http": ("http", "perform"),
    "openapi": ("openapi", "perform"),
    "schema": ("documents", "fetch_schema"),
}


async def answer(effect: Effect, context: CallContext) -> Answer:
    kind, key = effect["kind"], effect["key"]
    try:
        if kind not in PERFORMERS:
            raise Fault("configuration", f"This version of swfc checks `{kind}` but cannot perform it")
        module, function = PERFORMERS[kind]
        perform = getattr(import_module(f".{module}", __package__), function)
        return {"key": key, "value": await perform(effect["args"], context, key)}
    except Fault as fault:
        return {"key": key, "error": fault.problem}


def refusal(workflow: dict[str, Json], context: CallContext) -> dict[str, Json] | None:
    """The error that a run is sure to meet if it makes all its calls."""
    if unbound := [name for name in workflow["functions"] if name not in context.functions]:
        names = ", ".join(map(repr, unbound))
        return Fault("configuration", f"No function is bound to {names}: use --bind or functions=").problem
    return None
