"""Performs calls. Each protocol is one file, which is imported when a run first needs it."""

import json
import uuid
from importlib import import_module

from ..errors import Fault, Json
from ..host import Answer, Effect
from .context import CallContext, set_idempotency_key

PERFORMERS = {
    "a2a": ("a2a", "perform"),
    "channel": ("catalog", "channel"),
    "container": ("containers", "perform"),
    "function": ("functions", "perform"),
    "grpc": ("grpc", "perform"),
    "http": ("http", "perform"),
    "log": ("log", "perform"),
    "mcp": ("mcp", "perform"),
    "mcp-stdio": ("mcp", "perform"),
    "message": ("asyncapi", "message"),
    "openapi": ("openapi", "perform"),
    "publish": ("asyncapi", "publish"),
    "rego": (".policies.rego", "perform"),
    "schema": ("documents", "fetch_schema"),
    "script": ("process", "script"),
    "service": ("services", "perform"),
    "shell": ("process", "shell"),
    "subscribe": ("asyncapi", "subscribe"),
    "unsubscribe": ("asyncapi", "unsubscribe"),
}

PROCESSES = frozenset({"container", "script", "shell", "mcp-stdio"})


async def answer(effect: Effect, context: CallContext) -> Answer:
    kind, key = effect["kind"], effect["key"]
    try:
        if kind not in PERFORMERS:
            raise Fault("configuration", f"This host does not know the effect `{kind}`: upgrade swfc")
        module, function = PERFORMERS[kind]
        perform = getattr(import_module(f".{module}", __package__), function)
        unique = str(uuid.uuid5(uuid.NAMESPACE_URL, json.dumps([context.run_id, key])))
        set_idempotency_key(unique)
        return {"key": key, "value": await perform(effect["args"], context, unique)}
    except Fault as fault:
        return {"key": key, "error": fault.problem}


def refusal(workflow: dict[str, Json], context: CallContext) -> dict[str, Json] | None:
    """The error that a run is sure to meet if it makes all its calls."""
    if unbound := [name for name in workflow["functions"] if name not in context.functions]:
        names = ", ".join(map(repr, unbound))
        return Fault("configuration", f"No function is bound to {names}: use --bind or functions=").problem
    if not context.resources.settings.allow_run and not PROCESSES.isdisjoint(workflow["effects"]):
        return Fault("configuration", "The workflow starts processes: allow that with --allow-run").problem
    return None
