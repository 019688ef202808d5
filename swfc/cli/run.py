"""`swfc run`."""

import asyncio
import json
import sys
from contextlib import redirect_stdout
from pathlib import Path
from types import ModuleType
from typing import Any

import click

from swfc_runtime import MemoryHost, WorkflowError, WorkflowWaiting, jq

from ..compiler import deep_recursion
from . import inputs
from .sources import FILE, check_all, optimisation, show_and_stop_on_errors

_EXIT = {"completed": 0, "faulted": 1, "waiting": 3}


@click.command()
@click.argument("source", metavar="SRC", type=FILE)
@click.option(
    "--input",
    "input_",
    metavar="DATA",
    default="{}",
    help="JSON or YAML text, @FILE, or - for standard input.",
)
@click.option("--context", metavar="DATA", help="What $context starts as, given like the input.")
@click.option("--bind", type=FILE, metavar="FILE.py", help="Your own functions, found by name.")
@click.option("--events", type=FILE, help="CloudEvents, one a line, all there from the start.")
@click.option("--secrets", type=FILE, help="A JSON or YAML mapping of secrets.")
@click.option(
    "--record", type=click.Path(dir_okay=False, path_type=Path), help="Write what happened here, as JSON."
)
@optimisation
def run(
    source: Path,
    input_: str,
    context: str | None,
    bind: Path | None,
    events: Path | None,
    secrets: Path | None,
    record: Path | None,
    level: int,
) -> None:
    """Compile a workflow, run it, and print its output as JSON.

    Exits with 0 if it completes, 1 if it faults or has errors, 2 on wrong usage, and 3 if it waits for an
    event that cannot come.

    \b
    Example:
      swfc run checkout.yaml --input '{"total": 250}'
    """
    if input_ == context == "-":
        raise click.UsageError("only one of --input and --context can be standard input")
    if record is not None and not record.parent.is_dir():
        raise click.BadParameter(f"there is no folder {record.parent}", param_hint="--record")
    good, diagnostics = check_all([source], optimise=level > 0)
    # A function that is about to be bound is no news; one that is not refuses the run by name.
    show_and_stop_on_errors([found for found in diagnostics if found.code != "unbound-function"])
    with redirect_stdout(sys.stderr):
        arguments = {
            "input": inputs.data("--input", input_),
            "context": None if context is None else inputs.data("--context", context),
            "secrets": secrets and inputs.secrets(secrets),
            "functions": bind and inputs.functions(bind),
        }
        given = inputs.events(events) if events else []
        outcome = asyncio.run(_run(good[source].imported(), arguments, given, traced=record is not None))
    if outcome["status"] == "completed":
        click.echo(_json(outcome["output"]), nl=False)
    if record is not None:
        try:
            record.write_bytes(_json(outcome))
        except OSError as error:
            raise click.FileError(str(record), error.strerror) from error
    sys.exit(_EXIT[outcome["status"]])


async def _run(
    module: ModuleType, arguments: dict[str, Any], events: list[Any], *, traced: bool
) -> dict[str, Any]:
    outcome: dict[str, Any] = {"status": "completed", "output": None, "error": None}
    tasks: dict[int, dict[str, Any]] = {}
    emitted: list[Any] = []

    def on_task(task: dict[str, Any]) -> None:
        tasks[task["visit"]] = {key: task[key] for key in ("name", "reference", "status")}

    listeners: dict[str, Any] = {"on_task": on_task, "on_emit": emitted.append} if traced else {}
    async with MemoryHost(events=events, wait_for_events=False, **listeners) as host:
        try:
            outcome["output"] = await module.run(**arguments, host=host)
        except WorkflowError as error:
            outcome |= {"status": "faulted", "error": error.to_json()}
            click.echo(f"error: {error}\n  type: {error.type}\n  instance: {error.instance}", err=True)
        except WorkflowWaiting as waiting:
            outcome["status"] = "waiting"
            click.echo(f"{waiting}: give the events with --events FILE.", err=True)
    return outcome | {"tasks": list(tasks.values()), "emitted": emitted}


def _json(value: Any) -> bytes:
    """UTF-8 whatever the terminal's encoding, with jq's spelling of the numbers that JSON lacks."""
    with deep_recursion():
        try:
            text = json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False)
        except ValueError:
            text = json.dumps(json.loads(jq.tojson(value)), indent=2, ensure_ascii=False)
    return (text + "\n").encode(errors="backslashreplace")
