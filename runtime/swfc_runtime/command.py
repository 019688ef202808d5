"""`python -m PKG WORKFLOW`. A package may have no libraries at all, so it reads JSON and not YAML."""

import asyncio
import json
import runpy
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from contextlib import redirect_stdout
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from . import jq
from .calls.context import CallSettings
from .errors import Json, WorkflowError, WorkflowWaiting
from .hosts.memory import MemoryHost
from .running import python_spelling

_WAITING = 3


def main(name: str) -> None:
    package = import_module(name)
    parser = _parser(package)
    if sum(word in ("-", "--input=-", "--context=-") for word in sys.argv) > 1:
        parser.error("only one of --input and --context can be standard input")
    options = parser.parse_args()
    try:
        with redirect_stdout(sys.stderr):
            functions = options.bind and _functions(options.bind, parser)
            output = asyncio.run(_run(getattr(package, options.workflow), functions, options))
    except WorkflowError as error:
        parser.exit(1, f"error: {error}\n  type: {error.type}\n  instance: {error.instance or '/'}\n")
    except WorkflowWaiting as waiting:
        parser.exit(_WAITING, f"{waiting}. Give events with --events FILE.\n")
    except KeyboardInterrupt:
        parser.exit(1, "Aborted!\n")
    try:
        text = json.dumps(output, indent=2, ensure_ascii=False, allow_nan=False)
    except (ValueError, RecursionError):
        text = jq.tojson(output)
    sys.stdout.buffer.write(f"{text}\n".encode(errors="backslashreplace"))


async def _run(module: ModuleType, functions: object, options: Namespace) -> Json:
    settings = CallSettings(allow_run=options.allow_run, base_urls=dict(options.base_url))
    async with MemoryHost(events=options.events, wait_for_events=False, settings=settings) as host:
        return await module.run(
            options.input, functions=functions, secrets=options.secrets, context=options.context, host=host
        )


def _parser(package: ModuleType) -> ArgumentParser:
    parser = ArgumentParser(
        f"python -m {package.__name__}",
        description="Run a workflow, and print its output as JSON.",
        epilog="Exits with 0 if it completes, 1 if it faults, 2 on wrong usage, and 3 if it waits for an "
        "event that cannot come.",
        allow_abbrev=False,
    )

    def workflow(name: str) -> str:
        """As the module or as the document spells it: `place_order`, `place-order` or `placeOrder`."""
        letters = python_spelling(name).replace("_", "").lower()
        alike = [known for known in package.WORKFLOWS if known.replace("_", "") == letters]
        return str(alike[0]) if len(alike) == 1 else python_spelling(name)

    add = parser.add_argument
    add("workflow", type=workflow, choices=package.WORKFLOWS)
    add("--input", type=_data, default={}, metavar="DATA", help="JSON text, @FILE, or - for standard input")
    add("--context", type=_data, metavar="DATA", help="what the context starts as, given like the input")
    add("--bind", type=Path, metavar="FILE.py", help="your own functions, found by name")
    add("--events", type=_events, default=[], metavar="FILE", help="CloudEvents, one a line")
    add("--secrets", type=_secrets, metavar="FILE", help="a JSON object of secrets")
    add("--allow-run", action="store_true", help="let the workflow start processes")
    add(
        "--base-url",
        type=_base_url,
        action="append",
        default=[],
        metavar="[FUNCTION=]URL",
        help="where functions with no address go",
    )
    return parser


def _data(value: str) -> Json:
    if value == "-":
        return _json(_text(None), "standard input")
    if value.startswith("@"):
        return _json(_text(value[1:]), value[1:])
    if value.endswith(".json"):
        raise ArgumentTypeError(f"write @{value} to read that file")
    return _json(value, "the text")


def _secrets(path: str) -> Json:
    if not isinstance(found := _json(_text(path), path), dict):
        raise ArgumentTypeError(f"{path} must hold an object of names and secrets")
    return found


def _events(path: str) -> list[Json]:
    events = []
    for number, line in enumerate(_text(path).split("\n"), 1):
        if line.strip():
            events.append(event := _json(line, where := f"line {number} of {path}"))
            if not (isinstance(event, dict) and isinstance(event.get("type"), str)):
                raise ArgumentTypeError(f"{where} is not a CloudEvent: it must be an object with a `type`")
    return events


def _base_url(value: str) -> tuple[str, str]:
    function, _, url = ("", "", value) if "=" not in value.partition("://")[0] else value.partition("=")
    if not url.startswith(("http://", "https://")):
        raise ArgumentTypeError(f"{value!r} has no address that starts with http:// or https://")
    return function, url


def _text(path: str | None) -> str:
    try:
        data = sys.stdin.buffer.read() if path is None else Path(path).read_bytes()
        return data.decode(json.detect_encoding(data))
    except (OSError, UnicodeDecodeError) as error:
        reason = error.strerror if isinstance(error, OSError) else "it is not UTF-8"
        raise ArgumentTypeError(f"cannot read {path or 'standard input'}: {reason}") from None


def _json(text: str, where: str) -> Json:
    try:
        return json.loads(text, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise ArgumentTypeError(f"{where} cannot be read as JSON: {error}") from None


def _without_repeats(pairs: list[tuple[str, Json]]) -> Json:
    found: dict[str, Json] = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"the key {key!r} is there twice")
        found[key] = value
    return found


def _functions(path: Path, parser: ArgumentParser) -> dict[str, Any]:
    """Like a script, the file can import what lies beside it."""
    sys.path.append(str(path.resolve().parent))
    try:
        return runpy.run_path(str(path))
    except Exception as error:
        parser.error(f"argument --bind: {path}: {type(error).__name__}: {error}")
